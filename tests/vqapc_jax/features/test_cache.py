import os
import tracemalloc

import numpy as np
import pytest
import soundfile

from vqapc_jax.audio.corpus import find_recordings, read_pieces
from vqapc_jax.core import InputError
from vqapc_jax.features import FeatureConfig, stream_pieces
from vqapc_jax.features import cache as feature_cache
from vqapc_jax.features.cache import cache_features

CONFIG = FeatureConfig(piece_s=1.0)


def write(path, seconds, seed=0):
    soundfile.write(path, np.random.default_rng(seed).uniform(-1, 1, int(16000 * seconds)), 16000)


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "audio").mkdir()
    for seed, seconds in enumerate([2.5, 0.01, 0.08, 1.0]):
        write(tmp_path / f"audio/{seed}.wav", seconds, seed)
    return tmp_path / "audio"


@pytest.fixture
def computed(monkeypatch):
    names = []

    def noting(name, *arguments):
        names.append(name)
        return stream_pieces(name, *arguments)

    monkeypatch.setattr(feature_cache, "stream_pieces", noting)
    return names


def check(corpus, config=CONFIG, **options):
    recordings = find_recordings(corpus)
    cached = cache_features(recordings, config, corpus.parent / "cache", **options)
    for stored, piece in zip(cached, read_pieces(recordings, config), strict=True):
        np.testing.assert_array_equal(stored[:], piece.features)
        np.testing.assert_array_equal(stored[2:40], piece.features[2:40])
    return cached


def test_features_are_computed_once_wherever_the_audio_moves(corpus, computed):
    check(corpus, start=3)
    assert sorted(computed) == ["0", "1", "2", "3"]
    check(corpus.rename(corpus.with_name("moved")))
    assert len(computed) == 4
    assert (corpus.parent / "cache/features-v1").stat().st_mode & 0o077 == 0


def test_changed_audio_is_noticed_even_with_its_size_and_time_kept(corpus, computed):
    check(corpus)
    before = (corpus / "3.wav").stat()
    write(corpus / "3.wav", 1.0, seed=9)
    os.utime(corpus / "3.wav", ns=(before.st_atime_ns, before.st_mtime_ns))
    check(corpus)
    assert computed[4:] == ["3"]


def test_changed_settings_are_noticed(corpus, computed):
    assert len(check(corpus)) > len(check(corpus, FeatureConfig()))
    assert len(computed) == 8


@pytest.mark.parametrize("size", [0, 3, 320, 50_001])
def test_an_entry_that_was_cut_short_is_computed_again(corpus, computed, size):
    os.truncate(check(corpus)[0].path, size)
    check(corpus)
    assert computed[4:] == ["0"]


@pytest.mark.parametrize("kept", [0, 1])
def test_an_entry_that_lacks_part_of_its_recording_is_computed_again(corpus, computed, kept):
    # Release 0.2.0 stored these for a WAV whose header had no size.
    pieces = read_pieces(find_recordings(corpus / "0.wav"), CONFIG)
    feature_cache._write(check(corpus)[0].path, list(pieces)[:kept])
    check(corpus)
    assert computed[4:] == ["0"]


def test_segments_of_one_file_have_entries_of_their_own(corpus, computed):
    (corpus / "wav.scp").write_text("r 0.wav")
    (corpus / "segments").write_text("a r 0 1\nb r 0.5 1.5")
    check(corpus, start=1)
    (corpus / "segments").write_text("a r 0 1\nb r 0.6 1.6")
    check(corpus)
    assert sorted(computed) == ["a", "b", "b"]


def test_all_files_that_fail_further_on_are_named_and_the_rest_are_kept(corpus, computed):
    for name in ("cut a.flac", "cut b.flac"):
        write(corpus / name, 3, seed=len(computed))
        os.truncate(corpus / name, 40_000)
    with pytest.raises(InputError, match=r"2 files .*cut a.flac.*cut b.flac"):
        cache_features(find_recordings(corpus), CONFIG, corpus.parent / "cache")
    for path in corpus.glob("cut*"):
        path.unlink()
    computed.clear()
    check(corpus)
    assert not computed


def test_memory_does_not_grow_with_a_recordings_length(tmp_path):
    peaks = []
    for seconds in (70, 70, 280):
        write(tmp_path / "a.wav", seconds, seed=len(peaks))
        recordings = find_recordings(tmp_path / "a.wav")
        tracemalloc.start()
        cache_features(recordings, FeatureConfig(), tmp_path / "cache")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]
