"""Shuffle Speech Commands clips of words and of noise into one recording.

This follows the thesis's section 5.1. Writes recording.flac and recording.wrd, whose times are
model-labelled by forced alignment.
"""

import numpy as np

from launch.harness.command import Command
from launch.harness.flags import Flags, required
from launch.harness.progress import bar
from launch.harness.run_folder import Plan, check_outside, open_run
from launch.options import ClipFlags
from rl.listeners.sphinx import SphinxAligner
from segmentation.formats.wrd import write_wrd
from vqapc_jax.audio import read_audio
from vqapc_jax.audio.compose import (
    WordClip,
    check_recording_size,
    choose_clips,
    compose,
    noise_clips,
)
from vqapc_jax.audio.corpus import find_recordings
from vqapc_jax.audio.reading import check_decodes, encode_audio
from vqapc_jax.core import InputError
from vqapc_jax.core.files import write_bytes
from vqapc_jax.core.timebase import SAMPLE_RATE

_NOISE_FOLDER = "_background_noise_"


def main(flags: Flags, plan: Plan) -> None:
    plan.settings["clips"] = options = flags.get(ClipFlags)
    folder, rng = required(options.clips, "clips"), np.random.default_rng(plan.common.seed)
    if any(len(word.split()) != 1 for word in options.words):
        raise InputError("--words must be single words between commas")
    chosen = {
        clip: word
        for word in dict.fromkeys(options.words)
        for clip in choose_clips(folder / word, options.per_word, rng)
    }
    noises = len(chosen) // 10 if options.noises is None else options.noises
    noise = find_recordings(folder / _NOISE_FOLDER) if noises else []
    check_recording_size(chosen, noises)
    files = {each.path.relative_to(folder).as_posix(): each.path for each in [*chosen, *noise]}

    plan.inputs, plan.outputs = {"clips": files}, ["recording.flac", "recording.wrd"]
    check_outside(plan.common.out, folder, "clips")
    plan.checks = [lambda: check_decodes(files.values())]
    with open_run(plan) as run:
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
        write_bytes(recording := run.path / "recording.flac", encode_audio(samples, "FLAC"))
        write_wrd(run.path / "recording.wrd", words)
        seconds = len(samples) / SAMPLE_RATE
        run.metrics |= {"audio_s": seconds, "words": len(words), "noises": noises}
        run.metrics["unaligned"] = unaligned
    print(f"Wrote {len(words)} words and {noises} noises, {seconds:.0f} s, to {recording}")
    if unaligned:
        print(f"{unaligned} words could not be aligned, and each takes its whole clip")


COMMAND = Command("make_recording", [ClipFlags], main)

if __name__ == "__main__":
    COMMAND.launch()
