import os
from pathlib import Path

import numpy as np
import pytest

from tests.helpers.audio import NOISE, save, touch_audio
from vqapc_jax.audio.corpus import Recording, find_recordings
from vqapc_jax.audio.reading import check_decodes
from vqapc_jax.core import InputError


@pytest.mark.usefixtures("scratch_folder")
def test_a_pipe_is_refused_without_waiting_for_it():
    os.mkfifo("a.wav")
    with pytest.raises(InputError, match=r"a\.wav: is a folder, pipe or device"):
        find_recordings(Path())


@pytest.mark.usefixtures("scratch_folder")
def test_one_error_names_the_unreadable_files_and_counts_them():
    for number in range(100):
        save(f"{number:02}.wav", NOISE[:10])
    Path("03.wav").write_bytes(b"")
    Path("97.wav").write_bytes(b"<html>" * 20)
    with pytest.raises(InputError, match=r"^2 files .*: 03.wav: .*empty \| 97.wav: .*as audio"):
        find_recordings(Path())
    for number in range(50):
        Path(f"{number:02}.wav").write_bytes(b"")
    with pytest.raises(InputError, match=r"^51 files .* 19\.wav: [^|]*\| and 31 more$"):
        find_recordings(Path())
    damaged = [save(name, [np.nan], subtype="FLOAT") for name in ("x.wav", "y.wav")]
    with pytest.raises(InputError, match=r"^2 files .*x\.wav: .*y\.wav: "):
        check_decodes(damaged)


@pytest.mark.usefixtures("scratch_folder")
def test_librispeech_is_read_as_it_comes_and_through_kaldis_list():
    names = ["19-198-0000", "19-198-0001", "26-495-0000"]
    paths = [Path("LibriSpeech/dev", *name.split("-")[:2], f"{name}.flac") for name in names]
    for path in paths:
        save(path, NOISE[:1600])
        path.with_name(f"{path.stem[:-5]}.trans.txt").write_text("19-198-0000 WORDS")
    Path("LibriSpeech/README.TXT").write_text("text")
    expected = [Recording(name, path, 0.1) for name, path in zip(names, paths, strict=True)]
    assert find_recordings("LibriSpeech") == expected

    forms = ["{} {}", " {}   {} ", "{}\t{}"]
    lines = [form.format(*each) for form, each in zip(forms, expected, strict=True)]
    Path("wav.scp").write_text("\n".join(lines))
    assert find_recordings("wav.scp") == expected
    paths[0].unlink()
    paths[2].unlink()
    with pytest.raises(InputError, match=r"wav.scp:1: .*0000.flac: No such .*wav.scp:3: "):
        find_recordings("wav.scp")


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), (b"", "empty"), (b"words" * 99, "as audio")]
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.wav").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.wav: .*{cause}"):
        find_recordings(tmp_path / "bad.wav")


def test_a_folder_is_searched_and_files_with_one_stem_stay_distinct(tmp_path):
    touch_audio(tmp_path, "a/0.wav", "b/0.wav", "b/1.WAV", "c d.v2.wav", "e.wav", "e.flac")
    touch_audio(tmp_path, ".hidden/x.wav", "._junk.wav", "notes.txt")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    names = [recording.name for recording in find_recordings(tmp_path)]
    assert names == ["a/0", "b/0", "1", "c d.v2", "e.flac", "e.wav"]
