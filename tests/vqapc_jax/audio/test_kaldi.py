import numpy as np
import pytest

from tests.helpers.audio import NOISE, listed, save, touch_audio
from vqapc_jax.audio import reading
from vqapc_jax.audio.corpus import Recording, find_recordings, read_segments
from vqapc_jax.core import InputError
from vqapc_jax.intervals import Interval


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("data/a.flac", NOISE)
    save("data/b c.sph", np.column_stack([NOISE, NOISE[::-1]]), format="NIST")


def sound(recordings, start_s=0, end_s=99):
    return list(
        read_segments(recordings, [Interval(r.name, start_s, end_s, "") for r in recordings])
    )


def test_each_segment_is_a_recording_timed_from_its_own_start():
    recordings = listed("r a.flac", "late r 3.0 -1\nearly r 0.5 1.5\nover r 1 4.3")
    assert recordings == find_recordings("data/wav.scp")
    assert [(r.name, r.duration_s) for r in recordings] == [("early", 1), ("over", 3), ("late", 1)]
    for clip, span in zip(sound(recordings, 0.25), [(12, 24), (20, 64), (52, 64)], strict=True):
        np.testing.assert_allclose(clip, NOISE[1000 * span[0] : 1000 * span[1]], atol=1e-4)


def test_the_segments_of_a_lossy_file_take_one_pass(monkeypatch):
    save("data/a.ogg", NOISE)
    recordings = listed("r a.ogg", "".join(f"u{i} r {3 - i / 10} 4\n" for i in range(30)))
    opened, open_track = [], reading.open_track
    monkeypatch.setattr(reading, "open_track", lambda p: opened.append(p) or open_track(p))
    assert (len(sound(recordings)), len(opened)) == (30, 1)


def test_paths_start_from_the_working_folder_or_else_the_directory():
    assert listed("r a.flac")[0].duration_s == listed("r data/a.flac")[0].duration_s == 4
    save("a.flac", NOISE[:16_000])
    assert listed("r a.flac")[0].duration_s == 1
    assert listed("r a.flac\ns b c.sph")[0].duration_s == 4


@pytest.mark.parametrize(
    "command, expected",
    [
        ("flac -c -d -s a.flac |", NOISE),
        ("/usr/bin/flac -cds data/a.flac|", NOISE),
        ("sph2pipe -f wav 'b c.sph' |", (NOISE + NOISE[::-1]) / 2),
        ("tools/sph2pipe -f wav -p -c 1 'b c.sph' |", NOISE),
        ('sph2pipe -c 2 -f wav "b c.sph" |', NOISE[::-1]),
    ],
)
def test_the_usual_commands_give_the_file_that_they_decode(command, expected):
    np.testing.assert_allclose(sound(listed(f"r {command}"))[0], expected, atol=1e-4)


def test_a_segment_may_name_its_channel():
    np.testing.assert_allclose(sound(listed("r b c.sph", "u r 0 4 1"))[0], NOISE[::-1], atol=1e-4)
    with pytest.raises(InputError, match=r"b c\.sph: has only 2 of the 3 channels"):
        sound(listed("r b c.sph", "u r 0 4 2"))


@pytest.mark.parametrize(
    "command",
    [
        "flac -c -d -s a.flac | sox - -t wav - speed 0.9 |",
        "flac -c -d --skip=100 a.flac |",
        "sph2pipe -f wav -t 1:2 a.flac |",
        "flac -c -d a.flac;touch ran |",
    ],
)
def test_a_command_that_does_more_is_refused(command):
    with pytest.raises(InputError, match=r"wav\.scp:1: piped commands are not run"):
        listed(f"r {command}")


@pytest.mark.parametrize(
    "line, cause",
    [
        ("v r 0", "expected `id"),
        ("v r 0,5 1", "expected `id"),
        ("v r 2 1", "start <= end"),
        ("v r nan 1", "start <= end"),
        ("v other 0 1", "no recording 'other'"),
        ("u r 1 2", "used twice"),
        ("v r 3 5", "past the end"),
        ("v r 5 -1", "past the end"),
    ],
)
def test_a_bad_segment_is_named(line, cause):
    with pytest.raises(InputError, match=f"segments:2: .*{cause}"):
        listed("r a.flac", f"u r 0 1\n{line}")


def test_speechocean_is_read_as_it_comes(data):
    assert len(find_recordings(data / "speechocean")) == 2500


def test_wav_scp_gives_names_and_paths(tmp_path):
    touch_audio(tmp_path, "my file.wav")
    (tmp_path / "wav.scp").write_text(f"\ufeffutt1\t{tmp_path}/my file.wav\r\n\r\n")
    assert find_recordings(tmp_path / "wav.scp") == [
        Recording("utt1", tmp_path / "my file.wav", 0.1)
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a sox a.wav -t wav - |", ":1: piped"),
        ("a", ":1: expected"),
        ("a a.wav\na b.wav", ":2: .*twice"),
        ("../a a.wav", ":1: .*cannot name"),
        ("/a a.wav", ":1: .*cannot name"),
        ("a\0 a.wav", ":1: .*cannot name"),
        ("a a\0.wav", ":1: .*NUL"),
        ("", ": lists no recordings"),
    ],
)
def test_a_bad_wav_scp_line_is_named(tmp_path, text, cause):
    (tmp_path / "wav.scp").write_text(text)
    with pytest.raises(InputError, match=f"wav.scp{cause}"):
        find_recordings(tmp_path / "wav.scp")
