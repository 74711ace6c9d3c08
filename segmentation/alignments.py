"""Reading an alignment from a `.wrd` file, a TextGrid or a folder of TextGrids."""

from collections.abc import Collection
from pathlib import Path

from segmentation.textgrid import read_textgrid
from segmentation.wrd import read_wrd
from vqapc_jax.errors import InputError
from vqapc_jax.file_names import composed, list_files, name_files
from vqapc_jax.files import map_files
from vqapc_jax.intervals import Interval

_SUFFIX = ".textgrid"


def alignment_files(source: Path | None) -> dict[str, Path]:
    """Each TextGrid by its recording, named as audio files are. Any other file has no name."""
    if source is None:
        return {}
    if not source.is_dir():
        return {source.stem if source.suffix.lower() == _SUFFIX else "": source}
    if not (files := name_files(source, list_files(source, [_SUFFIX]))):
        raise InputError(f"{source}: holds no .TextGrid files")
    return files


def read_alignment(
    source: Path, tier: str | None = None, recordings: Collection[str] = ()
) -> list[Interval]:
    """All intervals, `SIL` included. `tier` applies to TextGrids.

    Names are given as `recordings` has them, where they differ only in how accents are encoded,
    or where a TextGrid's path within the folder is the name.
    """
    known = {composed(name): name for name in recordings} | {name: name for name in recordings}

    def as_known(name: str, default: str) -> str:
        return known.get(name) or known.get(composed(name), default)

    def read(named: tuple[str, Path]) -> list[Interval]:
        name, path = named
        if not name:
            intervals = read_wrd(path, keep_silence=True)
            return [i._replace(recording=as_known(i.recording, i.recording)) for i in intervals]
        within = name if path == source else path.relative_to(source).with_suffix("").as_posix()
        return read_textgrid(path, as_known(within, as_known(name, name)), tier)

    return [each for own in map_files(read, alignment_files(source).items()) for each in own]
