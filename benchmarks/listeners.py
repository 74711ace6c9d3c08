"""How often each offline listener is right, and how long it takes.

python -m benchmarks.listeners DATA [LISTENER ...]
"""

import itertools
import sys
import time
from pathlib import Path

import numpy as np

from rl.listeners import ListenerConfig, make_listener
from rl.listeners.reference import task_word
from rl.task import DIGITS, Task
from segmentation.formats.wrd import read_wrd
from vqapc_jax.audio import read_audio
from vqapc_jax.audio.reading import read_clips
from vqapc_jax.core.timebase import SAMPLE_RATE
from vqapc_jax.intervals import Interval

Cases = list[tuple[str, np.ndarray]]


def load_cases(data: Path) -> dict[str, Cases]:
    """Clips with the word that should be heard in each, which is "" for most sets."""

    def words(name: str) -> list[Interval]:
        return read_wrd(data / "recordings" / f"{name}.wrd")

    def cut(name: str, spans: list[Interval]) -> Cases:
        times = [(span.start_s, span.end_s) for span in spans]
        clips = read_clips(data / "recordings" / f"{name}.flac", times)
        return [
            (task_word(Task(), span.label), clip) for span, clip in zip(spans, clips, strict=True)
        ]

    folder = data / "speech_commands"
    noise = np.concatenate([read_audio(path) for path in sorted(folder.glob("_*/*.wav"))])
    pairs = [a._replace(end_s=b.end_s, label="") for a, b in itertools.pairwise(words("digits"))]
    ends = [w._replace(start_s=w.end_s - 0.15, label="") for w in words("digits")[::5]]
    return {
        "digit clips": [(w, read_audio(p)) for w in DIGITS for p in sorted(folder.glob(f"{w}/*"))],
        "noises": [("", clip) for clip in np.array_split(noise, len(noise) // SAMPLE_RATE)],
        "commands": cut("commands", words("commands")),
        "two digits": cut("digits", pairs[::5]),
        "word ends": cut("digits", ends),
        "gapless digits": cut("gapless", words("gapless")[::6]),
    }


def main(data: str, *names: str) -> None:
    cases = load_cases(Path(data))
    for name in names or ("whisper", "sphinx"):
        listener, start = make_listener(ListenerConfig(name), Task()), time.perf_counter()
        for title, clips in cases.items():
            right = [listener.hear(Interval("", 0, 1, ""), clip) == word for word, clip in clips]
            print(f"{name:8} {title:15} {np.mean(right):6.1%} right of {len(clips)}", flush=True)
        print(
            f"{name:8} {(time.perf_counter() - start) / sum(map(len, cases.values())):.3f} s a clip"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
