"""The method for connected speech from end to end."""

import functools
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np

from segmentation.algorithms.spans import Spans, join
from segmentation.lexicon import isolated
from segmentation.lexicon.acoustics import Acoustics, measure_acoustics
from segmentation.lexicon.clusters import NO_WORDS, Lexicon
from segmentation.lexicon.connected import pauses, word_types
from segmentation.lexicon.connected.axis import Axis, make_axis
from segmentation.lexicon.connected.boundaries import boundary_scores
from segmentation.lexicon.connected.config import ConnectedConfig
from segmentation.lexicon.connected.exemplars import cut_words, pool_spans
from segmentation.lexicon.neighbours import embed_spans
from vqapc_jax.core.batching import in_chunks
from vqapc_jax.core.timebase import LOG_MEL_CLOCK
from vqapc_jax.encoding.interface import Frames
from vqapc_jax.intervals import Interval


def _dips(axis: Axis, acoustics: Acoustics) -> np.ndarray:
    """`Acoustics.dips_db` just before each of the encoder's frames."""
    dips, own = acoustics.dips_db(), []
    by_piece = np.split(dips, acoustics.offsets[1:-1])
    for part, piece, values in zip(axis.parts, acoustics.pieces, by_piece, strict=True):
        frames = LOG_MEL_CLOCK.convert(part.first_frame + np.arange(len(part.hidden)), part.clock)
        own.append(values.take(frames - piece.first_frame, mode="clip"))
    return np.concatenate(own)


def _on_axis(axis: Axis, acoustics: Acoustics, spans: Spans) -> Spans:
    """Spans of log-Mel frames, each as at least one of the encoder's frames."""
    pieces = acoustics.piece_of(spans)
    own = zip(pieces, spans - acoustics.offsets[pieces, None], strict=True)
    rows = join([axis.offsets[i] + axis.parts[i].rows_of(span[None]) for i, span in own])
    firsts = np.minimum(rows[:, 0], axis.offsets[pieces + 1] - 1)
    return np.column_stack([firsts, np.maximum(rows[:, 1], firsts + 1)])


def _separate_words(
    axis: Axis, acoustics: Acoustics, speech: Spans, widen: bool
) -> tuple[Spans, list[Interval]]:
    """They keep the finer times of the log-Mel frames."""
    words = isolated.cut_isolated(acoustics, speech)
    wide = isolated.widen(acoustics, words) if widen and len(words) else words
    return _on_axis(axis, acoustics, words), acoustics.intervals(wide, np.zeros(len(wide), int))


def find_words_in_frames(
    encoded: Sequence[Frames],
    heard: Sequence[Spans] | None,
    config: ConnectedConfig = ConnectedConfig(),
    *,
    apart: bool | None = None,
    widen: bool = True,
) -> Lexicon:
    """Find and group the words in any encoder's frames. Nothing in it is random.

    Args:
        encoded: As `Encoder.encode_by_piece` gives them.
        heard: `find_speech` of each one's piece, or None where there is no audio.
        config: The method's settings.
        apart: Whether the words are spoken apart, and so need no cutting. Unset, each recording's
            pauses tell.
        widen: Whether such words take in faint sound beside them.

    Returns:
        The words, with times in seconds, and their embeddings.
    """
    rows = [each.speech(heard[index] if heard else None) for index, each in enumerate(encoded)]
    if not any(map(len, rows)):
        return NO_WORDS
    axis, speech = make_axis(encoded, rows)
    dips = None
    if heard:
        acoustics = measure_acoustics([each.piece for each in encoded if each.piece], heard)
        separate = isolated.spoken_apart(acoustics, apart)
        spans, words = _separate_words(axis, acoustics, acoustics.speech[separate], widen)
        speech = speech[
            np.isin(axis.part_of(speech), acoustics.piece_of(acoustics.speech[~separate]))
        ]
        dips = _dips(axis, acoustics) if config.use_loudness else None
    else:
        speech = pauses.guess_speech(axis)
        lengths = np.diff(speech)[:, 0] * LOG_MEL_CLOCK.frame_rate / axis.clock.frame_rate
        # Guessed pauses are too rough to judge each recording by.
        separate = isolated.mostly_short(np.zeros(len(speech), int), lengths, apart)
        spans, speech = speech[separate], speech[~separate]
        words = axis.intervals(spans)
    styles = {"isolated": len(words)}
    if len(speech):
        scores = boundary_scores(axis, axis.mask(speech), dips, config.distil_cues)
        cut = cut_words(axis, speech, scores, config)
        spans, words, styles["connected"] = (
            join([spans, cut]),
            words + axis.intervals(cut),
            len(cut),
        )
    if not words:
        return NO_WORDS

    order = np.argsort(spans[:, 0], kind="stable")
    pool = functools.partial(embed_spans, pool_spans, jnp.asarray(axis.frames))
    vectors = in_chunks(pool, spans[order])
    labels, vectors = word_types.group_words(vectors, config)
    labelled = [words[i]._replace(label=str(label)) for i, label in zip(order, labels, strict=True)]
    return Lexicon(labelled, vectors, {style: count for style, count in styles.items() if count})
