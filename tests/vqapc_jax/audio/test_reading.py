from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from launch.acquire import DEMO
from segmentation.metrics.overlaps import OverlapIndex
from tests.helpers.audio import SPEECH, WORDS, save, tone
from vqapc_jax.audio import read_audio
from vqapc_jax.audio.corpus import find_recordings, read_pieces
from vqapc_jax.audio.reading import read_clips
from vqapc_jax.core import InputError
from vqapc_jax.core.timebase import boundary_seconds
from vqapc_jax.features import FeatureConfig
from vqapc_jax.features.vad import find_speech
from vqapc_jax.intervals import Interval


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


def test_samples_that_are_not_numbers_are_refused(tmp_path):
    soundfile.write(tmp_path / "nan.wav", [0.0, np.nan], 16000, subtype="FLOAT")
    with pytest.raises(InputError, match=r"nan.wav: .*NaN"):
        read_audio(tmp_path / "nan.wav")


def test_a_truncated_file_is_an_error_and_not_a_shorter_recording(tmp_path):
    soundfile.write(tmp_path / "a.flac", np.random.default_rng(0).uniform(-1, 1, 50000), 16000)
    (tmp_path / "a.flac").write_bytes((tmp_path / "a.flac").read_bytes()[:40000])
    with pytest.raises(InputError, match=r"a\.flac"):
        read_audio(tmp_path / "a.flac")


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


@pytest.mark.parametrize(
    ("name", "kind", "rate", "gains"),
    [
        ("a.wav", "WAV PCM_U8", 16_000, [1]),
        ("a.WAV", "WAV PCM_24", 96_000, [1, 1]),
        ("a.wav", "WAVEX PCM_32", 48_000, [0, 1]),
        ("a.wav", "WAV ULAW", 8_000, [1]),
        ("quiet.wav", "WAV FLOAT", 22_050, [1e-4]),
        ("integer_scale.wav", "WAV DOUBLE", 16_000, [2**31]),
        ("clipped.wav", "WAV PCM_16", 16_000, [6]),
        ("opposite_signs.wav", "WAV PCM_16", 16_000, [1, -1]),
        ("a.Flac", "FLAC PCM_24", 44_100, [1, 0]),
        ("a.ogg", "OGG VORBIS", 32_000, [1]),
        ("a.opus", "OGG OPUS", 48_000, [1]),
        ("a.MP3", "MP3 MPEG_LAYER_III", 44_100, [1, 1]),
        ("a.sph", "NIST PCM_16", 16_000, [1]),
        ("timit.WAV", "NIST PCM_16", 16_000, [1]),
        ("a.caf", "CAF PCM_16", 16_000, [1]),
    ],
)
@pytest.mark.usefixtures("scratch_folder")
def test_each_kind_of_audio_gives_the_words_where_they_are(name, kind, rate, gains):
    format, subtype = kind.split()
    samples = soxr.resample(SPEECH, 16_000, rate)[:, None] * gains
    save(f"audio/{name}", samples, rate, format=format, subtype=subtype)
    (piece,) = read_pieces(find_recordings("audio"), FeatureConfig())
    found = [Interval("words", *map(boundary_seconds, s.tolist()), "") for s in find_speech(piece)]
    assert [OverlapIndex(WORDS).whole_word(segment) for segment in found] == WORDS
    # The listener is given the same word, at whatever level.
    (clip,) = read_clips(Path("audio", name), [(0.25, 0.5)])
    assert abs(np.corrcoef(clip, SPEECH[4000:8000])[0, 1]) > 0.8


@pytest.mark.usefixtures("scratch_folder")
def test_samples_that_would_overflow_a_spectrum_are_refused():
    with pytest.raises(InputError, match=r"a\.wav: .*far beyond full scale"):
        read_audio(save("a.wav", SPEECH * 1e20, subtype="FLOAT"))
