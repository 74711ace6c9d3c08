"""Reading an alignment from a `.wrd` file, a TextGrid or a folder of TextGrids."""

from collections import Counter
from pathlib import Path

from segmentation.textgrid import read_textgrid
from segmentation.wrd import read_wrd
from vqapc_jax.errors import InputError
from vqapc_jax.intervals import Interval


def _is_textgrid(path: Path) -> bool:
    return path.suffix.lower() == ".textgrid"


def alignment_files(source: Path | None) -> dict[str, Path]:
    """Each TextGrid by its recording, named as audio files are. Any other file has no name."""
    if source is None:
        return {}
    if not source.is_dir():
        return {source.stem if _is_textgrid(source) else "": source}
    within = sorted(path.relative_to(source) for path in source.rglob("*") if _is_textgrid(path))
    within = [path for path in within if not any(part[0] == "." for part in path.parts)]
    if not within:
        raise InputError(f"{source}: holds no .TextGrid files")
    stems = Counter(path.stem for path in within)
    return {
        path.stem if stems[path.stem] == 1 else path.with_suffix("").as_posix(): source / path
        for path in within
    }


def read_alignment(source: Path, tier: str | None = None) -> list[Interval]:
    """All intervals, `SIL` included. `tier` applies to TextGrids."""
    return [
        interval
        for name, path in alignment_files(source).items()
        for interval in (
            read_textgrid(path, name, tier) if name else read_wrd(path, keep_silence=True)
        )
    ]
