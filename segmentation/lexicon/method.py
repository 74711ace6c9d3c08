"""The lexicon method from end to end."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Key
from numpy.typing import ArrayLike

from segmentation.lexicon import detector, isolated, views
from segmentation.lexicon.chunks import in_chunks, thin
from segmentation.lexicon.clusters import cluster
from segmentation.lexicon.embedding import train_encoder
from segmentation.lexicon.recurrence import RecurringWords
from segmentation.lexicon.similarity import plain_embedding
from segmentation.lexicon.sound import Sound, Spans, gather_sound, join
from segmentation.piece_checks import check_states
from vqapc_jax.features import Piece
from vqapc_jax.intervals import Interval
from vqapc_jax.settings import Config, setting

# Only this many words are compared in pairs. The rest are embedded and assigned one by one.
_SAMPLE = 2048
STYLES = ("isolated", "recurring", "open")


@dataclasses.dataclass(frozen=True)
class LexiconConfig(Config):
    style: str = setting(
        "auto",
        "The kind of speech: separate words, or connected ones of a small or large vocabulary.",
        choices=("auto", *STYLES),
    )
    widen_words: bool = setting(True, "Let separate words take in faint sound beside them.")
    recurrence_passes: int = setting(
        8, "Tilings of connected speech with recurring spans.", at_least=1, at_most=1000
    )
    detector_steps: int = setting(
        800,
        "Updates of the boundary detector. With 0 its teacher's cuts are kept.",
        at_least=0,
        at_most=10**6,
    )
    embedding_rounds: int = setting(
        8,
        "Rounds of training for the word embedding. With 0 the plain one is used.",
        at_least=0,
        at_most=10**4,
    )
    cluster_distance: float = setting(
        0.5, "Mean cosine distance up to which clusters merge.", above=0, at_most=2
    )


class Lexicon(NamedTuple):
    words: list[Interval]  # labelled with a cluster, 0 for the largest
    embeddings: np.ndarray  # a unit vector for each word
    styles: dict[str, int]  # how many words were cut in each way


def _cut(
    sound: Sound, states: Sequence[np.ndarray] | None, config: LexiconConfig, key: Array
) -> dict[str, Spans]:
    apart = isolated.spoken_apart(sound)
    if config.style != "auto":
        apart[:] = config.style == "isolated"
    words = {"isolated": isolated.cut_isolated(sound, sound.stretches[apart])}
    connected = sound.stretches[~apart]
    if len(connected):
        recurring = RecurringWords(sound, connected)
        if config.style == "recurring" or (
            config.style == "auto" and recurring.are_most_of_the_speech()
        ):
            words["recurring"] = recurring.cut(config.recurrence_passes)
        else:
            words["open"] = guesses = detector.cut_between_vowels(sound, connected)
            if steps := config.detector_steps:
                words["open"] = detector.cut_by_detector(
                    sound, connected, guesses, states, steps, key
                )
    return words


@jax.jit
def _strips(spectrum: Array, spans: Array) -> Array:
    return jax.vmap(views.paced_strip, (None, 0))(spectrum, spans)


def _embed(
    spectrum: Array, words: Spans, rounds: int, key: Array, on_round: Callable[[], object]
) -> np.ndarray:
    encoder: Callable[[Array], Array] = plain_embedding
    if rounds:
        sample = in_chunks(functools.partial(_strips, spectrum), thin(words, _SAMPLE))
        encoder = train_encoder(sample, rounds, key, on_round)
    encode = jax.jit(lambda strips: encoder(jax.vmap(views.view)(strips)))
    return in_chunks(lambda chunk: encode(_strips(spectrum, chunk)), words)


def find_lexicon(
    pieces: Sequence[Piece],
    config: LexiconConfig,
    key: Key[Array, ""],
    *,
    states: Sequence[np.ndarray] | None = None,
    speech: Sequence[ArrayLike] | None = None,
    on_round: Callable[[], object] = lambda: None,
) -> Lexicon:
    """Find the words in `pieces`, which are in order within each recording, and cluster them.

    Args:
        pieces: Of one or more recordings.
        config: The method's settings.
        key: For the detector and the embedding.
        states: A model's states for each piece, with a row for each of its 10 ms frames. They help
            with a large vocabulary.
        speech: For each piece, the first frame and the end of each stretch of speech, in order and
            counted from the start of the piece. Unset, `find_speech` gives them.
        on_round: Called after each round of the embedding's training.
    """
    if states is not None:
        check_states(pieces, states)
    if not pieces or not len((sound := gather_sound(pieces, speech)).stretches):
        return Lexicon([], np.zeros((0, 0), np.float32), {})
    cut_key, embedding_key = jax.random.split(key)
    by_style = _cut(sound, states, config, cut_key)
    words = join(list(by_style.values()))
    order = np.argsort(words[:, 0])
    words, apart = words[order], order < len(by_style["isolated"])

    vectors = _embed(
        jnp.asarray(sound.spectrum), words, config.embedding_rounds, embedding_key, on_round
    )
    labels = cluster(thin(vectors, _SAMPLE), vectors, config.cluster_distance)
    if config.widen_words:
        words[apart] = isolated.widen(sound, words)[apart]
    styles = {style: len(spans) for style, spans in by_style.items() if len(spans)}
    return Lexicon(sound.intervals(words, labels), vectors, styles)
