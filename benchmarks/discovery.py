"""The word discovery table of docs/results.md.

    python -m benchmarks.discovery RECORDINGS MODELS

MODELS has, under the name of each recording's file or folder, the output of `vqapc train` on it.
"""

import functools
import itertools
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import jax
import numpy as np

from benchmarks import simple_cuts
from segmentation.formats.wrd import read_wrd
from segmentation.lexicon import LexiconConfig, find_lexicon
from segmentation.methods import METHODS, make_segmenter
from segmentation.metrics import score_words
from vqapc_jax.audio.corpus import find_recordings, read_pieces
from vqapc_jax.core.timebase import boundary_seconds
from vqapc_jax.encoding import Encoded, encode_pieces
from vqapc_jax.features import Piece
from vqapc_jax.intervals import Interval
from vqapc_jax.model import VQAPC
from vqapc_jax.training.checkpoints import load_checkpoint

MEASURES = {
    "digits.flac": ("whole_word_f", "lexicon_ari"),
    "commands.flac": ("whole_word_f", "lexicon_ari"),
    "gapless.flac": ("whole_word_f", "token_f", "lexicon_ari"),
    "an4": ("whole_word_f", "token_f", "lexicon_ari"),
    "read_speech": ("whole_word_f", "boundary_f", "token_f", "lexicon_ari"),
    "mboshi": ("boundary_f", "token_f"),
}
SEEDS = range(3)
# Cuts do not depend on the embedding, so these leave out its training.
REMOVALS = {
    "without the learnt embedding": {},
    "and without widening": {"widen_words": False},
    "and with one pass of recurrence": {"recurrence_passes": 1},
    "and without the detector": {"detector_steps": 0},
    "and without the model's states": {"states": None},
    "and always cutting between syllables": {"style": "open"},
}

Results = Iterator[list[Interval]]


def simple(rule: Callable[[np.ndarray], Iterator[np.ndarray]], pieces: Sequence[Piece]) -> Results:
    whole = {
        name: np.concatenate([piece.log_mel for piece in own])
        for name, own in itertools.groupby(pieces, lambda piece: piece.recording)
    }
    for setting in zip(*map(rule, whole.values()), strict=True):
        yield [
            Interval(name, *span, "")
            for (name, frames), cuts in zip(whole.items(), setting, strict=True)
            for span in itertools.pairwise(map(boundary_seconds, [0, *cuts, len(frames)]))
        ]


def method(name: str, model: VQAPC, encoded: Sequence[Encoded]) -> Results:
    for seed in SEEDS:
        yield make_segmenter(name).segment(model, encoded, jax.random.key(seed)).words


def removal(changes: dict, encoded: Sequence[Encoded]) -> Results:
    settings = {"states": [each.hidden for each in encoded], "embedding_rounds": 0} | changes
    find = functools.partial(find_lexicon, states=settings.pop("states"))
    for seed in SEEDS:
        pieces = [each.piece for each in encoded]
        yield find(pieces, LexiconConfig(**settings), jax.random.key(seed)).words


def main(recordings: str, models: str) -> None:
    table = defaultdict(list)
    for name, measures in MEASURES.items():
        path, checkpoint = Path(recordings, name), load_checkpoint(Path(models, name))
        pieces = list(read_pieces(find_recordings(path), checkpoint.recipe.features))
        encoded = list(encode_pieces(checkpoint.model, pieces))
        reference = read_wrd(path.with_suffix(".wrd"))
        rules = simple_cuts.even, simple_cuts.between_energy_peaks, simple_cuts.spectral_change
        rows = [
            *((m, np.mean, method(m, checkpoint.model, encoded)) for m in METHODS),
            *((rule.__name__, np.max, simple(rule, pieces)) for rule in rules),
            *((title, np.mean, removal(changes, encoded)) for title, changes in REMOVALS.items()),
        ]
        for title, combine, results in rows:
            scores = [score_words(reference, words) for words in results]
            table[title].append(
                ", ".join(f"{combine([s[m] for s in scores]):.3f}" for m in measures)
            )
            print(name, title, table[title][-1], file=sys.stderr, flush=True)
    print("\n".join(f"| {' | '.join([title, *cells])} |" for title, cells in table.items()))


if __name__ == "__main__":
    main(*sys.argv[1:])
