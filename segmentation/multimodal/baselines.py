"""Word discovery without the regions, as groups of each caption's phones."""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Array, Key

from segmentation.adaptor_grammar import GrammarConfig, segment_ag
from segmentation.algorithms.spans import Spans
from segmentation.eskmeans import ESKMeansConfig, segment_eskmeans
from segmentation.multimodal.decoding import NULL
from segmentation.multimodal.results import Times, equal_spans, labels_at
from segmentation.multimodal.scoring import PhoneWords
from segmentation.multimodal.segments import Segments


def grammar_words(
    speech: Sequence[Segments],
    placed: Sequence[Times | None],
    config: GrammarConfig,
    key: Key[Array, ""],
    on_sweeps: Callable[[int], object],
) -> list[PhoneWords]:
    """The adaptor grammar's words. Where the phones were recognised, `placed` are the true ones."""
    parses = segment_ag([each.values.tolist() for each in speech], config, key, on_sweeps=on_sweeps)
    found: list[PhoneWords] = []
    for words, (_, times), wanted in zip(parses, speech, placed, strict=True):
        owners = np.repeat(np.arange(len(words)), np.array([*map(len, words)], int))
        if times is not None and wanted is not None:
            owners = labels_at(wanted, times, owners)
        found.append([(first, end, words[i]) for first, end, i in equal_spans(owners) if i != NULL])
    return found


def eskmeans_words(
    frames: Sequence[np.ndarray],
    phones: Sequence[Spans],
    config: ESKMeansConfig,
    key: Key[Array, ""],
) -> list[PhoneWords]:
    """ES-KMeans with the phones' edges for landmarks, as the paper gave its segmental GMM."""
    nonempty = [index for index, spans in enumerate(phones) if len(spans)]
    parts = [[frames[index][first:end] for first, end in phones[index]] for index in nonempty]
    edges = [np.cumsum([0, *map(len, each)]) for each in parts]
    fit = segment_eskmeans([np.concatenate(each) for each in parts], edges, key, config)
    words = dict(zip(nonempty, fit.words, strict=True))
    return [words.get(index, []) for index in range(len(phones))]
