"""Frames of a made-up language, whose words and their times are known."""

import numpy as np

from vqapc_jax.intervals import Interval


def speak(recordings=30, types=25, rate=50, pauses=True, seed=0, length=12):
    """A word is a few phones, coloured by the word as in an encoder's frames.

    Returns each recording's frames by name, and the words.
    """
    rng = np.random.default_rng(seed)
    phones, silence = rng.normal(size=(12, 32)), 2 * rng.normal(size=32)
    lexicon = [
        phones[rng.choice(12, rng.integers(3, 6))] + rng.normal(size=32) for _ in range(types)
    ]
    # Its first and last phones are marked too, as the ends of real words are.
    onset, offset = rng.normal(size=(2, 32))
    frames, words = {}, []
    for name in (f"r{index:02}" for index in range(recordings)):
        pause = np.tile(silence, (round(0.3 * rate) * pauses, 1))
        parts = [pause]
        for label in rng.integers(types, size=length):
            own = lexicon[label].copy()
            own[[0, -1]] += onset, offset
            start = sum(map(len, parts))
            parts.append(
                own.repeat((rng.uniform(0.06, 0.1, len(own)) * rate).round().astype(int), 0)
            )
            words.append(Interval(name, start / rate, (start + len(parts[-1])) / rate, f"w{label}"))
        clean = np.concatenate([*parts, pause])
        frames[name] = (clean + 0.5 * rng.normal(size=clean.shape)).astype(np.float32)
    return frames, words


def store(folder, frames):
    folder.mkdir(parents=True, exist_ok=True)
    for name, hidden in frames.items():
        np.save(folder / f"{name}.npy", hidden)
    return folder
