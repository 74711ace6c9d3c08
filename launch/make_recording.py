"""Shuffle clips of words and of noise into one recording (thesis section 5.1).

Writes recording.flac and recording.wrd, whose times are model-labelled by forced alignment.
"""

import dataclasses
import sys
from pathlib import Path

import numpy as np

from launch.command import Command, CommonFlags
from launch.flags import Flags, Group, required
from launch.progress import bar
from launch.run_folder import Plan, check_outside, open_run
from rl.listeners.sphinx import SphinxAligner
from rl.task import DIGITS
from segmentation.wrd import write_wrd
from vqapc_jax.audio import check_decodes, encode_audio, read_audio
from vqapc_jax.compose import NOISE_S, WordClip, compose, noise_clips
from vqapc_jax.corpus import Recording, find_recordings
from vqapc_jax.errors import InputError
from vqapc_jax.files import write_bytes
from vqapc_jax.limits import RECORDING_HOURS, check_limit, check_memory
from vqapc_jax.settings import Config, setting
from vqapc_jax.timebase import SAMPLE_RATE

_NOISE_FOLDER = "_background_noise_"


@dataclasses.dataclass(frozen=True)
class ClipFlags(Config):
    clips: Path | None = setting(None, "A Speech Commands folder, with one folder for each word.")
    words: tuple[str, ...] = setting(DIGITS, "The words to use.")
    per_word: int = setting(50, "Clips of each word.", at_least=1)
    noises: int | None = setting(
        None, "Stretches of noise. Unset, one for ten words.", at_least=0, at_most=10**6
    )


def _choose(folder: Path, count: int, rng: np.random.Generator) -> list[Recording]:
    clips = [clip for clip in find_recordings(folder) if clip.duration_s]
    if len(clips) < count:
        raise InputError(f"{folder}: holds {len(clips)} clips, and --per_word is {count}")
    return [clips[index] for index in rng.choice(len(clips), count, replace=False)]


def main(flags: Flags) -> None:
    common, options = flags.get(CommonFlags), flags.get(ClipFlags)
    folder, rng = required(options.clips, "clips"), np.random.default_rng(common.seed)
    if any(len(word.split()) != 1 for word in options.words):
        raise InputError("--words must be single words between commas")
    chosen = {
        clip: word
        for word in dict.fromkeys(options.words)
        for clip in _choose(folder / word, options.per_word, rng)
    }
    noises = len(chosen) // 10 if options.noises is None else options.noises
    noise = find_recordings(folder / _NOISE_FOLDER) if noises else []
    hours = (sum(clip.duration_s for clip in chosen) + noises * sum(NOISE_S) / 2) / 3600
    check_limit(hours, RECORDING_HOURS, "hours of words and noises")
    # The float32 samples are copied once as they are encoded.
    check_memory(2 * 4 * hours * 3600 * SAMPLE_RATE, f"a recording of {hours:,.1f} hours")
    inputs = {"clips": {c.path.relative_to(folder).as_posix(): c.path for c in [*chosen, *noise]}}

    outputs = ["recording.flac", "recording.wrd"]
    check_outside(common.out, folder, "clips")
    checks = [lambda: check_decodes(inputs["clips"].values())]
    with open_run(
        common, Plan("make_recording", {"clips": options}, inputs, outputs, checks)
    ) as run:
        clips = (
            noise_clips([read_audio(each.path) for each in noise], noises, rng) if noises else []
        )
        aligner, unaligned = SphinxAligner(), 0
        with bar("Aligning", len(chosen), "clip", iterable=chosen.items()) as progress:
            for clip, word in progress:
                samples = read_audio(clip.path)
                span = aligner.locate(word, samples)
                unaligned += span is None
                clips.append(WordClip(samples, word, *(span or (0.0, len(samples) / SAMPLE_RATE))))
        samples, words = compose("recording", clips, rng)
        write_bytes(run.path / "recording.flac", encode_audio(samples, "FLAC"))
        write_wrd(run.path / "recording.wrd", words)
        seconds = len(samples) / SAMPLE_RATE
        run.metrics |= {
            "audio_s": seconds,
            "words": len(words),
            "noises": noises,
            "unaligned": unaligned,
        }
    print(
        f"Wrote {len(words)} words and {noises} noises, {seconds:.0f} s, to {run.path / outputs[0]}"
    )
    if unaligned:
        print(
            f"{unaligned} words could not be aligned, and their times are those of the whole clip"
        )


COMMAND = Command("make_recording", __doc__, [Group(ClipFlags)], main)

if __name__ == "__main__":
    COMMAND.launch(sys.argv[1:])
