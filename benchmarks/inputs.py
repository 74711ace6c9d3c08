"""Seeded inputs of any size, on which nothing in the product was tuned."""

import json
from pathlib import Path

import numpy as np

from vqapc_jax.core.timebase import SAMPLE_RATE
from vqapc_jax.intervals import Interval

_DEMO = Path(__file__).parents[1] / "launch" / "demo" / "synthetic_digits.ogg"


def noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def utterances(seconds: int) -> list[np.ndarray]:
    """Noise in clips of 1 to 15 s, each of another length."""
    ends = np.random.default_rng(seconds).integers(SAMPLE_RATE, 15 * SAMPLE_RATE, seconds).cumsum()
    return np.split(noise(seconds * SAMPLE_RATE), ends[ends < (seconds - 1) * SAMPLE_RATE])


def speech(seconds: int, name: str = "speech") -> tuple[np.ndarray, list[Interval]]:
    """The demo's words in a new order, each at its own speed and level, with their reference."""
    import soxr

    from segmentation.formats.wrd import read_wrd
    from vqapc_jax.audio import read_audio

    rng, source = np.random.default_rng(seconds), read_audio(_DEMO)
    words, parts, end = read_wrd(_DEMO.with_suffix(".wrd")), [], 0
    reference = []
    while end < seconds * SAMPLE_RATE:
        # Every ten words hold every digit, so that even a short recording can be learnt from.
        for label in rng.permutation(sorted({word.label for word in words})):
            word = words[rng.choice([i for i, each in enumerate(words) if each.label == label])]
            clip = source[round(word.start_s * SAMPLE_RATE) : round(word.end_s * SAMPLE_RATE)]
            clip = soxr.resample(clip, rng.uniform(0.92, 1.08), 1) * rng.uniform(0.3, 1)
            start = end + rng.integers(SAMPLE_RATE // 4, SAMPLE_RATE // 2)
            parts += [np.zeros(start - end, np.float32), clip]
            end = start + len(clip)
            reference.append(Interval(name, start / SAMPLE_RATE, end / SAMPLE_RATE, str(label)))
    samples = np.concatenate(parts, dtype=np.float32)
    return samples + 1e-4 * noise(len(samples)), reference


def _lexicon(rng: np.random.Generator, words: int) -> list[list[int]]:
    return [rng.integers(50, size=2 + rng.poisson(2)).tolist() for _ in range(words)]


def text(utterances: int) -> list[list[int]]:
    """Words of a Zipfian lexicon, with about as many units a line as Brent's corpus has."""
    rng = np.random.default_rng(utterances)
    lexicon, shares = _lexicon(rng, 1300), 1 / np.arange(1, 1301)
    words = rng.choice(len(lexicon), (utterances, 4), p=shares / shares.sum())
    return [[unit for word in row[: rng.integers(1, 5)] for unit in lexicon[word]] for row in words]


def captions(count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Phones and concepts as in the paper: five of 65 concepts, each with its word."""
    rng = np.random.default_rng(count)
    lexicon = [[*word, word[0]] for word in _lexicon(rng, 65)]
    chosen = (rng.choice(len(lexicon), 5, replace=False) for _ in range(count))
    return [(np.concatenate([lexicon[i] for i in each]), rng.permutation(each)) for each in chosen]


def caption_features(count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The same with the paper's 140 acoustic and 512 visual features."""
    rng = np.random.default_rng(count)

    def around(means: np.ndarray) -> np.ndarray:
        return (means + rng.standard_normal(means.shape, np.float32)) / 8

    phones, concepts = noise(50, 140), noise(65, 512)
    return [(around(phones[said]), around(concepts[shown])) for said, shown in captions(count)]


def write_captions(path: Path, count: int) -> None:
    rows = (
        {"id": str(index), "concepts": [f"c{i}" for i in shown], "phones": [f"p{i}" for i in said]}
        for index, (said, shown) in enumerate(captions(count))
    )
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def found_words(count: int) -> tuple[list[Interval], list[Interval]]:
    """A reference, and segments that are a little off and mostly in the right cluster."""
    rng = np.random.default_rng(count)
    labels, shifts = rng.integers(100, size=count), rng.uniform(0, 0.08, (count, 2))
    reference = [
        Interval(f"r{i // 1000}", i % 1000, i % 1000 + 0.5, f"w{w}") for i, w in enumerate(labels)
    ]
    found = [
        Interval(
            word.recording, word.start_s + late, word.end_s + long, word.label[: 2 + (late < 0.06)]
        )
        for word, (late, long) in zip(reference, shifts.tolist(), strict=True)
    ]
    return reference, found
