"""Reading an alignment from a file in any format, or from a folder of files in one."""

from collections.abc import Collection
from pathlib import Path

from segmentation.labels import SILENCE
from segmentation.textgrid import read_textgrid
from segmentation.wrd import read_table
from vqapc_jax.errors import InputError
from vqapc_jax.file_names import composed, list_files, name_files
from vqapc_jax.files import map_files
from vqapc_jax.intervals import Interval

_TEXTGRID = ".textgrid"


def alignment_files(source: str | Path | None, *, phones: bool = False) -> dict[str, Path]:
    """The files of an alignment, named as audio files are. A single table has no name.

    Of a folder, these are its TextGrids, or else its CTMs, its `.wrd` files (`.phn` for `phones`),
    or its `.txt` files. Corpora keep transcripts under that last extension too.
    """
    if source is None:
        return {}
    if not (source := Path(source)).is_dir():
        return {source.stem if source.suffix.lower() == _TEXTGRID else "": source}
    suffixes = _TEXTGRID, ".ctm", ".phn" if phones else ".wrd", ".txt"
    files = list_files(source, suffixes)
    for suffix in suffixes:
        if own := [path for path in files if path.suffix.lower() == suffix]:
            return name_files(source, own)
    raise InputError(f"{source}: holds no .TextGrid, {', '.join(suffixes[1:])} files")


def read_alignment(
    source: str | Path,
    tier: str | None = None,
    recordings: Collection[str] = (),
    *,
    phones: bool = False,
) -> list[Interval]:
    """All intervals as they are written, pauses included, in seconds.

    Args:
        source: A `.wrd`, TextGrid, CTM, Audacity or TIMIT file, or a folder of them.
        tier: Of TextGrids. Unset, `words` or the only one.
        recordings: Names are given as these have them, where they differ only in how accents are
            encoded, or where a file's path within the folder is the name.
        phones: Whether to take a folder's `.phn` files, and not its `.wrd` files.
    """
    source = Path(source)
    known = {composed(name): name for name in recordings} | {name: name for name in recordings}

    def as_known(name: str, default: str) -> str:
        return known.get(name) or known.get(composed(name), default)

    def read(named: tuple[str, Path]) -> list[Interval]:
        name, path = named[0] or source.stem, named[1]
        within = name if path == source else path.relative_to(source).with_suffix("").as_posix()
        name = as_known(within, as_known(name, name))
        if path.suffix.lower() == _TEXTGRID:
            return read_textgrid(path, name, tier) or [Interval(name, 0.0, 0.0, SILENCE)]
        table = [i._replace(recording=as_known(i[0], i[0])) for i in read_table(path, name)]
        # In a folder, an empty file says that its recording has no words.
        return table or [Interval(name, 0.0, 0.0, SILENCE)] * (path != source)

    files = alignment_files(source, phones=phones)
    sources: dict[str, Path] = {}
    alignments = map_files(read, files.items())
    for path, own in zip(files.values(), alignments, strict=True):
        for name in {each.recording for each in own}:
            if (other := sources.setdefault(name, path)) != path:
                raise InputError(f"{other} and {path} both describe {name!r}; give one of them")
    return [each for own in alignments for each in own]
