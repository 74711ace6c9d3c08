"""Reading an alignment from a `.wrd` file, a TextGrid or a folder of TextGrids."""

from pathlib import Path

from segmentation.textgrid import read_textgrid
from segmentation.wrd import read_wrd
from vqapc_jax.errors import InputError
from vqapc_jax.file_names import name_files
from vqapc_jax.intervals import Interval

_SUFFIX = ".textgrid"


def alignment_files(source: Path | None) -> dict[str, Path]:
    """Each TextGrid by its recording, named as audio files are. Any other file has no name."""
    if source is None:
        return {}
    if not source.is_dir():
        return {source.stem if source.suffix.lower() == _SUFFIX else "": source}
    if not (files := name_files(source, [_SUFFIX])):
        raise InputError(f"{source}: holds no .TextGrid files")
    return files


def read_alignment(source: Path, tier: str | None = None) -> list[Interval]:
    """All intervals, `SIL` included. `tier` applies to TextGrids."""
    return [
        interval
        for name, path in alignment_files(source).items()
        for interval in (
            read_textgrid(path, name, tier) if name else read_wrd(path, keep_silence=True)
        )
    ]
