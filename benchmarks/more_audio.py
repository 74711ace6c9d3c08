"""Whether more audio helps: the same recordings are scored as others are added to them.

python -m benchmarks.more_audio AUDIO REFERENCE ENCODER
"""

import sys
import time

import jax
import numpy as np

from benchmarks.discovery import CACHE
from segmentation import make_segmenter, read_wrd, score_words
from vqapc_jax import encode_corpus, load_encoder
from vqapc_jax.audio import find_recordings, open_audio

MEASURES = "whole_word_f", "boundary_f", "token_f", "lexicon_ari"
SHARES = 1 / 32, 1 / 8, 1 / 2, 1


def main(audio: str, reference: str, name: str) -> None:
    recordings, words, key = find_recordings(audio), read_wrd(reference), jax.random.key(0)
    encoder, described = load_encoder(name, cache_dir=CACHE), {word.recording for word in words}
    encoded = encode_corpus(encoder, open_audio(recordings), key)
    shuffled = [recordings[i] for i in np.random.default_rng(0).permutation(len(recordings))]
    ordered = sorted(shuffled, key=lambda recording: recording.name not in described)
    scored = {recording.name for recording in ordered[: round(SHARES[0] * len(ordered))]}
    for share in SHARES:
        heard = {each.name: each.duration_s for each in ordered[: round(share * len(ordered))]}
        start = time.perf_counter()
        own = [frames for frames in encoded if frames.recording in heard]
        found = make_segmenter("lexicon").segment(encoder, own, key).words
        seconds, types = time.perf_counter() - start, len({word.label for word in found})
        scores = score_words(
            *([w for w in side if w.recording in scored] for side in (words, found))
        )
        cells = ", ".join(f"{scores[measure]:.3f}" for measure in MEASURES)
        print(f"| {sum(heard.values()) / 60:.0f} min | {cells} | {types} | {seconds:.0f} s |")


if __name__ == "__main__":
    main(*sys.argv[1:])
