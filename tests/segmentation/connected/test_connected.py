"""The method for connected speech, on a made-up language and on real speech."""

import jax
import numpy as np
import pytest
from sklearn import metrics

from segmentation import make_segmenter, read_wrd, score_words
from segmentation.lexicon.clusters import link_by_average
from segmentation.lexicon.connected import word_types
from segmentation.lexicon.connected.method import find_words_in_frames
from tests.helpers.language import speak
from vqapc_jax import Clock, Frames, Interval, encode_corpus, load_encoder
from vqapc_jax.audio import find_recordings, open_audio


def discover(frames, rate=50):
    return find_words_in_frames(
        [Frames(k, 0, Clock(rate), v) for k, v in frames.items()], None
    ).words


@pytest.mark.parametrize("rate, pauses, types", [(50, True, 10), (100, False, 60)])
def test_words_and_the_size_of_the_lexicon_are_found_at_any_rate(rate, pauses, types):
    frames, words = speak(types=types, rate=rate, pauses=pauses)
    scores = score_words(words, found := discover(frames, rate))
    assert scores["token_f"] > 0.85 and scores["lexicon_ari"] > 0.9
    assert len({word.label for word in found}) == pytest.approx(types, rel=0.25)


def test_one_recording_of_separate_words_needs_no_audio_and_no_silent_ends():
    frames, words = speak(recordings=60, types=6, length=1)
    starts = dict(zip(frames, np.cumsum([0, *map(len, frames.values())]) / 50 - 0.3, strict=False))
    truth = [Interval("a", a + starts[n], b + starts[n], label) for n, a, b, label in words]
    scores = score_words(truth, discover({"a": np.concatenate([*frames.values()])[15:-15]}))
    assert scores["whole_word_f"] > 0.95 and scores["lexicon_ari"] > 0.9


def test_the_scale_of_the_features_does_not_matter():
    frames, _ = speak(recordings=9)
    scales = 2.0 ** np.linspace(-70, 70, 32).round().astype("f4")
    assert discover({name: each * scales for name, each in frames.items()}) == discover(frames)


@pytest.mark.parametrize("hidden", [np.ones((1, 32)), np.zeros((90, 32)), np.eye(32)[:9]])
def test_frames_that_say_nothing_still_give_a_tiling(hidden):
    words = discover({"a": hidden.astype("f4")})
    assert sum(word.end_s - word.start_s for word in words) == pytest.approx(len(hidden) / 50)


def test_the_silhouette_is_scikit_learns():
    rng = np.random.default_rng(0)
    vectors, labels = rng.normal(size=(40, 5)), np.append(rng.integers(4, size=39), 4)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    expected = metrics.silhouette_score(vectors, labels, metric="cosine")
    assert word_types.silhouette(vectors @ vectors.T, labels) == pytest.approx(expected, abs=1e-5)


def test_rare_words_outside_the_first_sample_keep_their_own_types(monkeypatch):
    monkeypatch.setattr(word_types, "_SAMPLE", 128)
    rng = np.random.default_rng(0)
    truth = np.r_[rng.integers(5, size=600), np.arange(5, 105).repeat(2)]
    vectors = (rng.normal(size=(105, 96))[truth] + 0.3 * rng.normal(size=(800, 96))).astype("f4")
    labels = word_types.find_types(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    assert metrics.adjusted_rand_score(truth, labels) == 1
    assert (np.diff(np.bincount(labels)) <= 0).all()


def test_a_frequent_word_is_not_split_by_its_noise_while_rare_ones_stay_apart():
    rng = np.random.default_rng(0)
    truth = np.r_[rng.integers(2, size=400), np.arange(2, 42)]
    vectors = (rng.normal(size=(42, 200))[truth] + rng.normal(size=(440, 200))).astype("f4")
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    assert metrics.adjusted_rand_score(truth, word_types.find_types(vectors, 0.48)) > 0.9
    linked = link_by_average(vectors @ vectors.T)(0.48)
    assert metrics.adjusted_rand_score(truth, linked) < 0.7


def test_a_minute_of_read_speech_gives_its_words(data):
    """With an encoder that was fine-tuned on transcripts."""
    recordings, key = find_recordings(data / "recordings/read_speech")[::16], jax.random.key(0)
    encoder, names = load_encoder("facebook/wav2vec2-base-960h"), {r.name for r in recordings}
    encoded = encode_corpus(encoder, open_audio(recordings), key)
    found = make_segmenter("lexicon").segment(encoder, encoded, key).words
    words = [w for w in read_wrd(data / "recordings/read_speech.wrd") if w.recording in names]
    scores = score_words(words, found)
    assert scores["whole_word_f"] > 0.6 and scores["token_f"] > 0.38 and scores["lexicon_ari"] > 0.6
