"""The lexicon method from end to end."""

import functools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Key
from numpy.typing import ArrayLike

from segmentation.algorithms.chunks import subsample
from segmentation.algorithms.spans import Spans, join
from segmentation.lexicon import detector, isolated, patches
from segmentation.lexicon.acoustics import Acoustics, measure_acoustics
from segmentation.lexicon.clusters import NO_WORDS, Lexicon, cluster
from segmentation.lexicon.connected.config import ConnectedConfig
from segmentation.lexicon.connected.method import find_words_in_frames
from segmentation.lexicon.embedding import train_encoder
from segmentation.lexicon.recurrence import RecurringWords
from segmentation.lexicon.similarity import downsampled_embedding
from segmentation.segmenter import Segmentation, Segmenter
from segmentation.units.sequences import UnitConfig, find_units, unit_intervals
from vqapc_jax.core import Config, InputError, setting
from vqapc_jax.core.batching import in_chunks
from vqapc_jax.core.limits import SAMPLE_RATES
from vqapc_jax.core.progress import OnProgress, no_progress
from vqapc_jax.core.timebase import SAMPLE_RATE
from vqapc_jax.encoding.interface import Encoder, Frames, check_frames
from vqapc_jax.features import FeatureConfig, Piece, stream_pieces
from vqapc_jax.features.checks import check_states
from vqapc_jax.features.vad import find_speech
from vqapc_jax.intervals import Interval
from vqapc_jax.log_mel import check_samples

# Only this many words are compared in pairs. The rest are embedded and assigned one by one.
_SAMPLE = 2048
STYLES = ("isolated", "recurring", "open")


class LexiconConfig(Config):
    """The lexicon method."""

    style: str = setting(
        "auto",
        "Separate words; connected ones, cut by the spectrum, of a small or a large vocabulary; or "
        "connected ones, cut by the encoder's frames.",
        choices=("auto", *STYLES, "connected"),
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
        "Rounds of training for the word embedding. With 0 words are only downsampled.",
        at_least=0,
        at_most=10**4,
    )
    cluster_distance: float = setting(
        0.5, "Mean cosine distance up to which spectral embeddings merge.", above=0, at_most=2
    )

    @property
    def apart(self) -> bool | None:
        """Whether the words are spoken apart, unless that is to be detected."""
        return None if self.style == "auto" else self.style == "isolated"


def _cut(
    acoustics: Acoustics, states: Sequence[np.ndarray] | None, config: LexiconConfig, key: Array
) -> dict[str, Spans]:
    apart = isolated.spoken_apart(acoustics, config.apart)
    words = {"isolated": isolated.cut_isolated(acoustics, acoustics.speech[apart])}
    connected = acoustics.speech[~apart]
    if len(connected):
        recurring = RecurringWords(acoustics, connected)
        if config.style == "recurring" or (
            config.style == "auto" and recurring.are_most_of_the_speech()
        ):
            words["recurring"] = recurring.cut(config.recurrence_passes)
        else:
            words["open"] = guesses = detector.cut_between_vowels(acoustics, connected)
            if steps := config.detector_steps:
                words["open"] = detector.cut_by_detector(
                    acoustics, connected, guesses, states, steps, key
                )
    return words


@jax.jit
def _padded_patches(spectrum: Array, spans: Array) -> Array:
    return jax.vmap(patches.paced_patch, (None, 0))(spectrum, spans)


def _embed(
    spectrum: Array, words: Spans, rounds: int, key: Array, on_round: Callable[[], object]
) -> np.ndarray:
    encoder: Callable[[Array], Array] = downsampled_embedding
    if rounds:
        sample = in_chunks(functools.partial(_padded_patches, spectrum), subsample(words, _SAMPLE))
        encoder = train_encoder(sample, rounds, key, on_round)
    encode = jax.jit(lambda padded: encoder(jax.vmap(patches.crop)(padded)))
    return in_chunks(lambda chunk: encode(_padded_patches(spectrum, chunk)), words)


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
        speech: For each piece, the first frame and the end of each span of speech, in order and
            counted from the start of the piece. Unset, `find_speech` gives them.
        on_round: Called after each round of the embedding's training.

    Returns:
        The words, with times in seconds, and their embeddings.
    """
    if config.style == "connected":
        raise InputError("style=connected needs an encoder's frames; use `make_segmenter`")
    if states is not None:
        check_states(pieces, states)
    if not pieces or not len((acoustics := measure_acoustics(pieces, speech)).speech):
        return NO_WORDS
    cut_key, embedding_key = jax.random.split(key)
    by_style = _cut(acoustics, states, config, cut_key)
    words = join(list(by_style.values()))
    order = np.argsort(words[:, 0])
    words, apart = words[order], order < len(by_style["isolated"])

    vectors = _embed(
        jnp.asarray(acoustics.spectrum), words, config.embedding_rounds, embedding_key, on_round
    )
    labels = cluster(subsample(vectors, _SAMPLE), vectors, config.cluster_distance)
    if config.widen_words:
        words[apart] = isolated.widen(acoustics, words)[apart]
    styles = {style: len(spans) for style, spans in by_style.items() if len(spans)}
    return Lexicon(acoustics.intervals(words, labels), vectors, styles)


class LexiconSegmenter(Segmenter):
    """The units are found beside the words, which do not depend on them."""

    lexicon: LexiconConfig = LexiconConfig()
    connected: ConnectedConfig = ConnectedConfig()
    units: UnitConfig = UnitConfig()

    def check_fits(self, encoder: Encoder) -> None:
        self.units.check_fits(encoder)
        if (style := self.lexicon.style) in ("recurring", "open") and not encoder.spectral:
            raise InputError(f"style={style} cuts by the spectrum, and would not use this encoder")

    def segment(
        self,
        encoder: Encoder,
        encoded: Sequence[Frames],
        key: Array,
        on_progress: OnProgress = no_progress,
    ) -> Segmentation:
        self.check_fits(encoder)
        check_frames(encoder, encoded)
        config, pieces = self.lexicon, [each.piece for each in encoded if each.piece]
        heard = [find_speech(piece) for piece in pieces] if len(pieces) == len(encoded) else None
        sequences, penalty = find_units(encoder, encoded, self.units, heard)
        # On frames that are little more than the spectrum, its own methods do better.
        if encoder.spectral and config.style != "connected":
            words, _, styles = find_lexicon(
                pieces,
                config,
                key,
                states=[each.hidden for each in encoded],
                speech=heard,
                on_round=lambda: on_progress(1 / config.embedding_rounds),
            )
        else:
            words, _, styles = find_words_in_frames(
                encoded, heard, self.connected, apart=config.apart, widen=config.widen_words
            )
        return Segmentation(words, unit_intervals(sequences), penalty, styles)


def find_words(
    samples: np.ndarray,
    sample_rate: int,
    config: LexiconConfig = LexiconConfig(),
    *,
    seed: int = 0,
    name: str = "audio",
) -> list[Interval]:
    """The lexicon method without a model, whose states help only with a large vocabulary.

    Args:
        samples: One channel of floats, with full scale at 1.
        sample_rate: In Hz.
        config: The method's settings.
        seed: Of all that is random.
        name: The recording's, in the result.

    Returns:
        The words, each with its times in seconds and its cluster.
    """
    check_samples(samples)
    if sample_rate not in SAMPLE_RATES:
        rates = f"{SAMPLE_RATES[0]:,} to {SAMPLE_RATES[-1]:,} Hz"
        raise InputError(f"sample_rate must be {rates}, not {sample_rate}")
    samples = np.asarray(samples, np.float32)
    if sample_rate != SAMPLE_RATE:
        import soxr

        samples = soxr.resample(samples, sample_rate, SAMPLE_RATE)
    pieces = list(stream_pieces(name, [samples], FeatureConfig()))
    return find_lexicon(pieces, config, jax.random.key(seed)).words
