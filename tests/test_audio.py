import numpy as np
import pytest
import soundfile

from launch.acquire import DEMO
from vqapc_jax.audio import read_audio, read_clips
from vqapc_jax.corpus import Recording, find_recordings
from vqapc_jax.errors import InputError


def tone(rate, seconds=1.0):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(round(rate * seconds)) / rate)


def touch_audio(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / name, tone(8000, 0.1), 8000, format="WAV")


@pytest.mark.parametrize(
    ("rate", "channels"), [(8000, 1), (16000, 2), (44100, 2), (96000, 6), (8000, 16)]
)
def test_any_rate_and_channel_count_gives_the_same_signal(tmp_path, rate, channels):
    # Longer than one block, so that a seam would show.
    soundfile.write(tmp_path / "a.wav", np.tile(tone(rate, 31)[:, None], channels), rate)
    samples = read_audio(tmp_path / "a.wav")
    assert len(samples) == 31 * 16000
    np.testing.assert_allclose(samples[300:-300], tone(16000, 31)[300:-300], atol=1e-3)


def test_clips_are_timed_in_seconds_of_the_original_file(tmp_path):
    soundfile.write(tmp_path / "a.flac", tone(44100, 2), 44100)
    middle, end, beyond = read_clips(tmp_path / "a.flac", [(0.51, 1.01), (1.9, 5.0), (3.0, 4.0)])
    np.testing.assert_allclose(middle[300:-300], tone(16000, 2)[8460:15860], atol=1e-3)
    assert (len(end), len(beyond)) == (1600, 0)


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), (b"", "empty"), (b"words" * 99, "as audio")]
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.wav").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.wav: .*{cause}"):
        find_recordings(tmp_path / "bad.wav")


def test_samples_that_are_not_numbers_are_refused(tmp_path):
    soundfile.write(tmp_path / "nan.wav", [0.0, np.nan], 16000, subtype="FLOAT")
    with pytest.raises(InputError, match=r"nan.wav: .*NaN"):
        read_audio(tmp_path / "nan.wav")


def test_a_truncated_file_is_an_error_and_not_a_shorter_recording(tmp_path):
    soundfile.write(tmp_path / "a.flac", np.random.default_rng(0).uniform(-1, 1, 50000), 16000)
    (tmp_path / "a.flac").write_bytes((tmp_path / "a.flac").read_bytes()[:40000])
    with pytest.raises(InputError, match=r"a\.flac"):
        read_audio(tmp_path / "a.flac")


def test_a_folder_is_searched_and_files_with_one_stem_stay_distinct(tmp_path):
    touch_audio(tmp_path, "a/0.wav", "b/0.wav", "b/1.WAV", "c d.v2.wav", "e.wav", "e.flac")
    touch_audio(tmp_path, ".hidden/x.wav", "._junk.wav", "notes.txt")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    names = [recording.name for recording in find_recordings(tmp_path)]
    assert names == ["a/0", "b/0", "1", "c d.v2", "e.flac", "e.wav"]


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


@pytest.mark.parametrize(
    "kind", ["WAV PCM_16", "FLAC PCM_16", "OGG VORBIS", "OGG OPUS", "MP3 MPEG_LAYER_III"]
)
def test_clips_in_any_order_are_the_samples_of_the_whole_file(tmp_path, capfd, kind):
    path, (format, subtype) = tmp_path / "a", kind.split()
    soundfile.write(path, soundfile.read(DEMO, 90 * 16000)[0], 16000, subtype, format=format)
    whole = soundfile.read(path, dtype="float32")[0]
    spans = [(1, 1.5), (2, 3), (2.25, 2.5), (2.75, 4), (5, 6), (37, 38), (3, 4), (89, 99), (0, 1)]
    if subtype == "OPUS":
        # Its standard leaves each decoder its own resampling, and FFmpeg's gives 48 kHz.
        theirs, whole = whole, read_audio(path)
        assert np.corrcoef(theirs, whole)[0, 1] > 0.98
    for (start, end), clip in zip(spans, read_clips(path, spans), strict=True):
        expected, inner = whole[int(start * 16000) : int(end * 16000)], slice(200, -200)
        np.testing.assert_allclose(clip[inner], expected[inner], atol=1e-4)
    np.testing.assert_allclose(read_audio(path), whole, atol=1e-4)
    assert not capfd.readouterr().err


def test_a_flac_without_a_length_is_measured(tmp_path):
    soundfile.write(tmp_path / "a.flac", tone(8000), 8000)
    content = bytearray((tmp_path / "a.flac").read_bytes())
    content[22:26] = bytes(4)  # STREAMINFO's count of samples
    (tmp_path / "a.flac").write_bytes(content)
    assert find_recordings(tmp_path / "a.flac")[0].duration_s == 1


def test_a_clip_may_start_anywhere_in_a_flac_file(tmp_path):
    soundfile.write(tmp_path / "a.flac", soundfile.read(DEMO, 5 * 16000 + 123)[0], 16000)
    whole = soundfile.read(tmp_path / "a.flac", dtype="float32")[0]
    for start in range(0, len(whole) + 2000, 1000):
        (clip,) = read_clips(tmp_path / "a.flac", [(start / 16000, 9)])
        np.testing.assert_array_equal(clip, whole[start:])
