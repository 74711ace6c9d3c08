"""The word discovery tables of docs/results.md, for one encoder.

    python -m benchmarks.discovery RECORDINGS ENCODER [--models MODELS] [--seeds N]

For the encoder `vqapc`, MODELS has the output of `vqapc train` on each recording, under the name of
its file or folder.
"""

import argparse
import itertools
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import jax
import numpy as np

from benchmarks import simple_cuts
from benchmarks.baselines import word_cuts
from launch.options import CommonFlags
from segmentation.formats.wrd import read_wrd
from segmentation.lexicon import LexiconConfig
from segmentation.lexicon.connected.config import ConnectedConfig
from segmentation.lexicon.connected.method import find_words_in_frames
from segmentation.methods import METHODS, make_segmenter
from segmentation.metrics import score_words
from vqapc_jax.audio.corpus import find_recordings, open_audio
from vqapc_jax.core import Config
from vqapc_jax.core.timebase import boundary_seconds
from vqapc_jax.encoding.encoders import encode_corpus, load_encoder
from vqapc_jax.encoding.interface import Encoder, Frames, join_frames
from vqapc_jax.encoding.spectral import VQAPCEncoder
from vqapc_jax.features import Piece
from vqapc_jax.intervals import Interval
from vqapc_jax.training.checkpoints import load_checkpoint

MEASURES = {
    "digits.flac": ("whole_word_f", "lexicon_ari"),
    "commands.flac": ("whole_word_f", "lexicon_ari"),
    "gapless.flac": ("whole_word_f", "token_f", "lexicon_ari"),
    "an4": ("whole_word_f", "boundary_f", "token_f", "lexicon_ari"),
    "read_speech": ("whole_word_f", "boundary_f", "token_f", "lexicon_ari"),
    "mboshi": ("boundary_f", "token_f"),
}
# The constants of the method for connected speech were chosen on every other speaker of AN4.
HELD_OUT = "an4", slice(1, None, 2)
CACHE = CommonFlags().cache

_PLAIN = {"embedding_rounds": 0}  # Cuts do not depend on the embedding.
SPECTRAL_CHANGES = {
    "without the learnt embedding": {"lexicon": LexiconConfig(**_PLAIN)},
    "and without widening": {"lexicon": LexiconConfig(**_PLAIN, widen_words=False)},
    "and with one pass of recurrence": {"lexicon": LexiconConfig(**_PLAIN, recurrence_passes=1)},
    "and without the detector": {"lexicon": LexiconConfig(**_PLAIN, detector_steps=0)},
    "and always cutting between syllables": {"lexicon": LexiconConfig("open", **_PLAIN)},
    "connected": {"lexicon": LexiconConfig("connected")},
}
CONNECTED_CHANGES = {
    "without the matched filter": {"connected": ConnectedConfig(distil_cues=False)},
    "without loudness": {"connected": ConnectedConfig(use_loudness=False)},
    "without exemplars": {"connected": ConnectedConfig(exemplar_passes=0)},
    "without the learnt metric": {"connected": ConnectedConfig(learn_metric=False)},
    "with a fixed distance": {"connected": ConnectedConfig(learn_metric=False, merge_distance=0.6)},
    "always cutting": {"lexicon": LexiconConfig("connected")},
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


def peer(rule: Callable[..., word_cuts.Cuts], encoded: Sequence[Frames]) -> Results:
    speech = [(frames, first, end) for frames in encoded for first, end in frames.speech()]
    utterances = [frames.hidden[first:end] for frames, first, end in speech]
    for setting in rule(utterances, encoded[0].clock.frame_rate):
        yield [
            frames.interval(*span, "")
            for (frames, first, end), cuts in zip(speech, setting, strict=True)
            for span in itertools.pairwise([first, *(first + cuts), end])
        ]


def without_audio(encoded: Sequence[Frames]) -> Results:
    by_recording = itertools.groupby(encoded, lambda frames: frames.recording)
    yield find_words_in_frames([join_frames(list(own)) for _, own in by_recording], None).words


def rows(encoder: Encoder, encoded: Sequence[Frames], seeds: int) -> Iterator[tuple]:
    """A title, how the scores of its results are combined, and those results."""

    def method(name: str, **configs: Config) -> Results:
        for seed in range(seeds):
            key = jax.random.key(seed)
            yield make_segmenter(name, **configs).segment(encoder, encoded, key).words

    yield from ((name, np.mean, method(name)) for name in METHODS)
    for rule in (word_cuts.prominence, word_cuts.gradseg):
        yield rule.__name__, np.max, peer(rule, encoded)
    changes = SPECTRAL_CHANGES if encoder.spectral else CONNECTED_CHANGES
    for title, configs in changes.items():
        yield title, np.mean, method("lexicon", **configs)
    if not encoder.spectral:
        yield "without audio", np.mean, without_audio(encoded)
    for rule in (simple_cuts.even, simple_cuts.between_energy_peaks, simple_cuts.spectral_change):
        yield rule.__name__, np.max, simple(rule, [each.piece for each in encoded])


def references(path: Path) -> Iterator[list[Interval]]:
    yield (words := read_wrd(path.with_suffix(".wrd")))
    if path.name == HELD_OUT[0]:
        speakers = sorted({word.recording.split("-")[1] for word in words})[HELD_OUT[1]]
        yield [word for word in words if word.recording.split("-")[1] in speakers]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("encoder")
    parser.add_argument("--models", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rows", default="", help="a regular expression for their titles")
    options, table = parser.parse_args(), defaultdict(list)
    for name, measures in MEASURES.items():
        if options.models:
            checkpoint = load_checkpoint(options.models / name)
            encoder = VQAPCEncoder(checkpoint.model, checkpoint.recipe.features)
        else:
            encoder = load_encoder(options.encoder, cache_dir=CACHE)
        audio = open_audio(find_recordings(options.recordings / name))
        encoded = encode_corpus(encoder, audio, jax.random.key(0))
        for title, combine, results in rows(encoder, encoded, options.seeds):
            if not re.match(options.rows, title):
                continue
            found = list(results)
            for reference in references(options.recordings / name):
                named = {word.recording for word in reference}
                judged = ([word for word in own if word.recording in named] for own in found)
                scores = [score_words(reference, words) for words in judged]
                cells = (f"{combine([each[m] for each in scores]):.3f}" for m in measures)
                table[title].append(", ".join(cells))
                clusters = len({word.label for word in found[0]})
                print(name, title, table[title][-1], clusters, file=sys.stderr, flush=True)
    print("\n".join(f"| {' | '.join([title, *cells])} |" for title, cells in table.items()))


if __name__ == "__main__":
    main()
