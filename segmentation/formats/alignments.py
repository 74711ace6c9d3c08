"""Reading an alignment from a file in any format, or from a folder of files in one."""

from collections.abc import Callable, Collection
from pathlib import Path

from segmentation.formats.labels import SILENCE
from segmentation.formats.textgrid import read_textgrid
from segmentation.formats.wrd import read_table
from vqapc_jax.core import InputError
from vqapc_jax.core.file_names import composed, list_files, name_files
from vqapc_jax.core.files import map_files
from vqapc_jax.intervals import Interval

# By extension. A reader takes a file, the recording that it is named after, and a tier or None.
# A folder is read in the first format that it has, since corpora keep transcripts as `.txt` too.
READERS: dict[str, Callable[[Path, str, str | None], list[Interval]]] = {
    ".textgrid": read_textgrid,
    ".ctm": read_table,
    ".wrd": read_table,
    ".phn": read_table,
    ".txt": read_table,
}


def _reader(path: Path) -> Callable[[Path, str, str | None], list[Interval]]:
    return READERS.get(path.suffix.lower(), read_table)


def alignment_files(source: str | Path | None, *, phones: bool = False) -> dict[str, Path]:
    """The files of an alignment, named as audio files are. A single table has no name."""
    if source is None:
        return {}
    if not (source := Path(source)).is_dir():
        return {"" if _reader(source) is read_table else source.stem: source}
    suffixes = [each for each in READERS if each != (".wrd" if phones else ".phn")]
    files = list_files(source, suffixes)
    for suffix in suffixes:
        if own := [path for path in files if path.suffix.lower() == suffix]:
            return name_files(source, own)
    raise InputError(f"{source}: holds no {', '.join(suffixes)} files")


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
        own = [i._replace(recording=as_known(i[0], i[0])) for i in _reader(path)(path, name, tier)]
        # An empty file says that the recording that it is named after has no words.
        return own or [Interval(name, 0.0, 0.0, SILENCE)] * bool(named[0])

    files = alignment_files(source, phones=phones)
    sources: dict[str, Path] = {}
    alignments = map_files(read, files.items())
    for path, own in zip(files.values(), alignments, strict=True):
        for name in {each.recording for each in own}:
            if (other := sources.setdefault(name, path)) != path:
                raise InputError(f"{other} and {path} both describe {name!r}; give one of them")
    return [each for own in alignments for each in own]
