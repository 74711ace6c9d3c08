import contextlib
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from rl.listeners.heard import Heard, read_heard, write_heard
from segmentation.formats.labels import without_silence
from segmentation.formats.textgrid import read_textgrid, write_textgrid
from segmentation.formats.wrd import read_wrd, write_wrd
from tests.helpers.strategies import seeded, tiers
from vqapc_jax.audio.corpus import find_recordings
from vqapc_jax.core import InputError
from vqapc_jax.intervals import Interval


@contextlib.contextmanager
def scratch(name):
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, name)


def as_windows_saves_it(path):
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")


@seeded
@given(tiers(), st.booleans())
def test_each_reader_gives_back_what_its_writer_was_given(words, windows):
    heard = [Heard(word, word.label[1:]) for word in words]
    with scratch("a") as path:
        for write, read, content in [
            (write_wrd, read_wrd, words),
            (write_heard, read_heard, heard),
            (
                lambda path, words: write_textgrid(path, {"words": words, "units": []}, 1.0),
                lambda path: without_silence(read_textgrid(path, words[0].recording)),
                words,
            ),
        ]:
            write(path, content)
            if windows:
                as_windows_saves_it(path)
            assert read(path) == content


@seeded
@given(st.integers(0, 10**4), st.integers(0, 12), st.sampled_from([*'\0"\t\n -e.9[=\udcff', ""]))
def test_a_damaged_file_is_read_or_refused_by_name(place, length, patch):
    words = [Interval("a", 0.5, 1.25, "x"), Interval("a", 2, 3, "y")]
    with scratch("a.scp") as path:
        for write, read in [
            (lambda: write_wrd(path, words), read_wrd),
            (lambda: write_heard(path, [Heard(word, "z") for word in words]), read_heard),
            (lambda: write_textgrid(path, {"words": words}, 4), lambda p: read_textgrid(p, "a")),
            (lambda: path.write_text("a absent.wav\nb flac -d absent.flac |\n"), find_recordings),
        ]:
            write()
            text = path.read_text()
            start = place % len(text)
            path.write_text(text[:start] + patch + text[start + length :], errors="surrogateescape")
            try:
                read(path)
            except InputError as error:
                assert str(path) in str(error)
