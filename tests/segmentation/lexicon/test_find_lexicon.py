import jax
import numpy as np
import pytest

from segmentation.lexicon import LexiconConfig, find_lexicon
from segmentation.lexicon.acoustics import measure_acoustics
from segmentation.lexicon.isolated import spoken_apart
from segmentation.metrics import score_words
from tests.helpers.signals import language
from vqapc_jax.core import InputError
from vqapc_jax.core.timebase import boundary_seconds
from vqapc_jax.features import Piece
from vqapc_jax.intervals import by_recording

KEY = jax.random.key(0)
QUICK = LexiconConfig(detector_steps=100, embedding_rounds=1)


@pytest.mark.parametrize(("pause", "style"), [(40, "isolated"), (0, "recurring")])
def test_an_invented_language_is_learnt_with_or_without_pauses(pause, style):
    pieces, reference = language(6, 200, pause)
    found = find_lexicon(pieces, QUICK, KEY)
    scores = score_words(reference, found.words)
    assert list(found.styles) == [style]
    assert scores["whole_word_f"] > 0.9 and scores["lexicon_ari"] > 0.9
    if not pause:
        assert found.words == find_lexicon(pieces, QUICK, KEY).words


def test_a_short_utterance_follows_its_corpus_and_a_long_recording_does_not():
    (apart,) = language(3, 10, 40, name="short")[0]
    short = Piece("short", 0, apart.log_mel[:70], apart.voicing[:70])
    pieces = [short, *language(3, 100, 0, name="joined")[0], *language(3, 30, 40, name="apart")[0]]
    sound = measure_acoustics(pieces)
    names = np.array([pieces[index].recording for index in sound.piece_of(sound.speech)])
    assert "short" in names
    np.testing.assert_array_equal(spoken_apart(sound), names == "apart")


def test_a_large_vocabulary_is_cut_between_syllables():
    pieces, reference = language(2000, 200, pause=0)
    found = find_lexicon(pieces, LexiconConfig(detector_steps=300, embedding_rounds=0), KEY)
    starts = np.array([word.start_s for word in found.words])
    assert list(found.styles) == ["open"]
    assert np.mean([abs(starts - word.start_s).min() <= 0.03 for word in reference]) > 0.9
    assert len(starts) == pytest.approx(1.5 * len(reference), rel=0.1)


@pytest.mark.parametrize("style", ["auto", "isolated", "recurring", "open"])
def test_words_are_in_order_apart_and_inside_their_own_recording(style):
    pieces = language(3, 10, 14, name="z")[0] + language(3, 20, 0, name="b")[0]
    # The speech of one recording runs up to its end, and that of the next from its start.
    pieces[0] = Piece("z", 0, pieces[0].log_mel[:-50], pieces[0].voicing[:-50])
    states = [piece.log_mel[:, :5] for piece in pieces]
    config = LexiconConfig(style, detector_steps=20, embedding_rounds=0)
    found = by_recording(find_lexicon(pieces, config, KEY, states=states).words)
    assert list(found) == ["z", "b"]
    for name, words in found.items():
        frames = sum(len(piece.log_mel) for piece in pieces if piece.recording == name)
        times = [0, *(time for word in words for time in word[1:3]), boundary_seconds(frames)]
        assert times == sorted(times) and all(word.start_s < word.end_s for word in words)


@pytest.mark.parametrize(("frames", "words"), [(0, 0), (1, 0), (55, 1), (135, 2)])
def test_very_little_speech_is_no_error(frames, words):
    (piece,) = language(1, 10, 50)[0]
    pieces = [Piece("a", 0, piece.log_mel[:frames], piece.voicing[:frames])] if frames else []
    found = find_lexicon(pieces, QUICK, KEY)
    assert len(found.words) == words and np.isfinite(found.embeddings).all()


def test_speech_of_blips_alone_can_be_cut_in_every_style():
    frames = np.full((200, 80), -4.0, np.float32)
    frames[:5] = 10.0
    piece = Piece("a", 0, frames, np.float32(0.7) * (frames[:, 0] > 0))
    for style in ("isolated", "recurring", "open"):
        assert len(find_lexicon([piece], LexiconConfig(style, True, 1, 20, 0), KEY).words) == 1


@pytest.mark.parametrize(
    "name, given, cause",
    [
        ("states", [], "each of the 1 pieces"),
        ("states", [np.zeros((50, 8))], r"\(100, size\)"),
        ("states", [np.zeros((8, 100))], r"\(100, size\)"),
        ("states", [np.zeros((1, 100, 8))], r"\(100, size\)"),
        ("states", [np.zeros((100, 8), int)], "finite floats"),
        ("states", [np.full((100, 8), np.nan)], "finite floats"),
        ("speech", [], "each of the 1 pieces"),
        ("speech", [np.array([[0.1, 0.6]])], "not seconds"),
        ("speech", [np.ones(100, bool)], "rows of a first frame"),
        ("speech", [np.array([[1600, 9600]])], "frames 0 to 100"),
        ("speech", [np.array([[-5, 20]])], "frames 0 to 100"),
        ("speech", [np.array([[10, 50], [40, 60]])], "do not overlap"),
        ("speech", [np.array([[10, 10]])], "in order"),
    ],
)
def test_states_or_speech_of_another_shape_or_unit_are_refused(name, given, cause):
    pieces = [Piece("a", 0, np.zeros((100, 80), np.float32), np.zeros(100, np.float32))]
    with pytest.raises(InputError, match=f"^{name}.*{cause}"):
        find_lexicon(pieces, QUICK, KEY, **{name: given})


def test_given_speech_is_used_in_place_of_the_detectors():
    pieces = [Piece("a", 0, np.ones((100, 80), np.float32), np.zeros(100, np.float32))] * 2
    config = LexiconConfig(embedding_rounds=0, widen_words=False)
    (word,) = find_lexicon(pieces, config, KEY, speech=[[(10, 50)], []]).words
    assert word[1:3] == (boundary_seconds(10), boundary_seconds(50))
