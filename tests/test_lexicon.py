import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from segmentation.lexicon import LexiconConfig, find_lexicon, views
from segmentation.lexicon.chunks import thin
from segmentation.lexicon.clusters import cluster
from segmentation.lexicon.isolated import spoken_apart, widen
from segmentation.lexicon.lattice import LONGEST_WORD, Lattice
from segmentation.lexicon.recurrence import recurrence
from segmentation.lexicon.similarity import warped_similarity
from segmentation.lexicon.sound import gather_sound
from segmentation.metrics import score_words
from segmentation.wrd import read_wrd
from vqapc_jax.errors import InputError
from vqapc_jax.features import FeatureConfig, Piece
from vqapc_jax.intervals import Interval, by_recording
from vqapc_jax.timebase import boundary_seconds

KEY = jax.random.key(0)
QUICK = LexiconConfig(detector_steps=100, embedding_rounds=1)


def language(vocabulary, words, pause, seed=0, name="a"):
    """Log-Mel frames of invented words of one or two syllables, at varying speed and level."""
    rng, bins = np.random.default_rng(seed), np.arange(80)

    def syllable():
        paths = np.linspace(*rng.uniform([8, 25, 45], [24, 44, 75], (2, 3)), 20)
        formants = np.exp(-(((bins - paths[..., None]) / 4) ** 2)).sum(axis=1)
        return 4 * formants + 7 * np.sin(np.linspace(0.3, np.pi - 0.3, 20))[:, None] ** 0.5

    kinds = [
        np.concatenate([syllable() for _ in range(1 + kind % 2)]) for kind in range(vocabulary)
    ]
    pieces, reference, frame = [], [], 0
    for _ in range(words // 10):
        first, parts = frame, []
        for kind in rng.integers(vocabulary, size=10):
            length = round(len(kinds[kind]) * rng.uniform(0.9, 1.25))
            word = kinds[kind][np.linspace(0, len(kinds[kind]) - 1, length).round().astype(int)]
            parts += [word + rng.uniform(0, 1), np.full((pause, 80), -4.0)]
            reference.append(
                Interval(name, *map(boundary_seconds, (frame, frame + length)), str(kind))
            )
            frame += length + pause
        frames = np.concatenate([*parts, np.full((30, 80), -4.0)])
        frame += 30
        noisy = (frames + 0.3 * rng.normal(size=frames.shape)).astype(np.float32)
        pieces.append(Piece(name, first, noisy, np.float32(0.7) * (frames[:, 0] > 0)))
    return pieces, reference


@pytest.mark.parametrize(("pause", "style"), [(40, "isolated"), (0, "recurring")])
def test_an_invented_language_is_learnt_with_or_without_pauses(pause, style):
    pieces, reference = language(6, 200, pause)
    found = find_lexicon(pieces, QUICK, KEY)
    scores = score_words(reference, found.words)
    assert list(found.styles) == [style]
    assert scores["whole_word_f"] > 0.9 and scores["lexicon_ari"] > 0.9
    assert found.words == find_lexicon(pieces, QUICK, KEY).words


def test_a_short_utterance_follows_its_corpus_and_a_long_recording_does_not():
    (apart,) = language(3, 10, 40, name="short")[0]
    short = Piece("short", 0, apart.log_mel[:70], apart.voicing[:70])
    pieces = [short, *language(3, 100, 0, name="joined")[0], *language(3, 30, 40, name="apart")[0]]
    sound = gather_sound(pieces)
    names = np.array([pieces[index].recording for index in sound.piece_of(sound.stretches)])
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


@pytest.mark.parametrize("seed", range(10))
def test_the_best_tiling_equals_brute_force(seed):
    rng, stretches = np.random.default_rng(seed), np.array([[0, 120], [120, 125], [140, 400]])
    cue = np.zeros(400)
    cue[rng.choice(np.arange(0, 400, 2), 12, replace=False)] = 1
    lattice = Lattice(stretches, cue, prominence=0.5)
    scores = rng.normal(size=len(lattice.spans))
    table, expected = dict(zip(map(tuple, lattice.spans.tolist()), scores, strict=True)), []
    for start, end in stretches.tolist():
        marks = [frame for frame in range(start + 4, end - 3) if cue[frame]]
        nearest = set(itertools.pairwise([start, *marks, end]))
        cuts = (c for count in range(len(marks) + 1) for c in itertools.combinations(marks, count))
        tilings = (list(itertools.pairwise([start, *each, end])) for each in cuts)
        allowed = [
            t for t in tilings if all(b - a <= LONGEST_WORD or (a, b) in nearest for a, b in t)
        ]
        expected += max(allowed, key=lambda tiling: sum(table[span] for span in tiling))
    assert list(map(tuple, lattice.spans[lattice.best(scores)].tolist())) == expected


def test_warping_equals_librosas():
    librosa = pytest.importorskip("librosa")
    word, *others = np.random.default_rng(0).normal(size=(5, 7, 3)).astype(np.float32)
    for other, ours in zip(
        others, warped_similarity(jnp.array(word), jnp.array(others)), strict=True
    ):
        costs = -(word @ other.T)
        total = librosa.sequence.dtw(C=costs, weights_mul=np.array([2.0, 1, 1]), backtrack=False)
        assert ours == pytest.approx(-(total[-1, -1] + costs[0, 0]) / 14, abs=1e-5)


def test_a_span_recurs_only_elsewhere_and_not_in_itself():
    spectrum = np.random.default_rng(0).normal(size=(300, 40)).astype(np.float32)
    spectrum[100:130] = spectrum[:30]
    spans = np.array([[0, 30], [100, 130], [200, 230], [200, 231]])
    repeated, _, unique, _ = recurrence(jnp.asarray(spectrum), spans, spans, 1)
    assert repeated == pytest.approx(1, abs=1e-4) and unique < 0.5


def test_a_drawled_word_has_nearly_the_same_paced_view():
    word = language(1, 10, 0)[0][0].log_mel[:18, ::2]
    drawled = np.insert(word, [5] * 25, word[5], axis=0)
    spectrum, spans = jnp.concatenate([word, drawled]), jnp.array([[0, 18], [18, 61]])
    paced = [views.view(views.paced_strip(spectrum, span)) for span in spans]
    even = [views.even_view(spectrum, span) for span in spans]
    assert abs(paced[0] - paced[1]).mean() < 0.3 * abs(even[0] - even[1]).mean()


def test_a_sample_misses_no_word_of_a_repeating_order():
    assert set(thin(np.arange(10236) % 10, 2048)) == set(range(10))


def test_widening_takes_in_a_faint_release_and_no_silence():
    frames = np.full((120, 80), -4.0, np.float32)
    frames[30:60], frames[72:75, 50:] = 10.0, 3.0
    sound = gather_sound([Piece("a", 0, frames, np.float32(0.7) * (frames[:, 0] > 0))])
    np.testing.assert_allclose(widen(sound, np.array([[30, 60]])), [[30, 75]], atol=2)


def test_speech_of_blips_alone_can_be_cut_in_every_style():
    frames = np.full((200, 80), -4.0, np.float32)
    frames[:5] = 10.0
    piece = Piece("a", 0, frames, np.float32(0.7) * (frames[:, 0] > 0))
    for style in ("isolated", "recurring", "open"):
        assert len(find_lexicon([piece], LexiconConfig(style, True, 1, 20, 0), KEY).words) == 1


def test_clusters_are_found_from_a_sample_and_numbered_by_size():
    kinds = np.repeat([2, 0, 1], [1500, 300, 30])
    vectors = np.eye(8)[kinds] + 0.05 * np.random.default_rng(0).normal(size=(len(kinds), 8))
    labels = cluster(vectors[::10], vectors, 0.5)
    assert adjusted_rand_score(kinds, labels) == 1 and np.bincount(labels).tolist() == [
        1500,
        300,
        30,
    ]


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("digits.flac", {"whole_word_f": 0.95, "boundary_f": 0.45, "lexicon_ari": 0.6}),
        ("gapless.flac", {"whole_word_f": 0.9, "token_f": 0.55, "lexicon_ari": 0.5}),
        ("commands.flac", {"whole_word_f": 0.95}),
        # These two have no model's states here, and guard what is reached without them.
        ("read_speech", {"boundary_f": 0.47, "token_f": 0.14}),
        ("mboshi", {"boundary_f": 0.29, "token_f": 0.07}),
    ],
)
def test_scores_on_real_speech(data, name, least):
    corpus, path = pytest.importorskip("vqapc_jax.corpus"), data / "recordings" / name
    pieces = list(corpus.read_pieces(corpus.find_recordings(path), FeatureConfig()))
    config = LexiconConfig(embedding_rounds=4 * ("lexicon_ari" in least))
    scores = score_words(
        read_wrd(path.with_suffix(".wrd")), find_lexicon(pieces, config, KEY).words
    )
    assert all(scores[measure] >= bound for measure, bound in least.items()), scores


def test_find_words_takes_any_rate_and_refuses_other_arrays():
    soxr = pytest.importorskip("soxr")
    from launch.acquire import DEMO
    from segmentation import find_words, read_wrd, score_words
    from vqapc_jax import InputError
    from vqapc_jax.audio import read_audio

    samples = soxr.resample(read_audio(DEMO)[: 20 * 16000], 16000, 44100)
    truth = [word for word in read_wrd(DEMO.with_suffix(".wrd")) if word.end_s < 20]
    words = find_words(samples, 44100, LexiconConfig(embedding_rounds=0), name=DEMO.stem)
    assert score_words(truth, words)["whole_word_f"] > 0.9
    for bad in ((samples[:, None], 44100), (samples.astype(np.int16), 44100), (samples, 44)):
        with pytest.raises(InputError, match="sample"):
            find_words(*bad)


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
