"""Discovering words, and scoring them when there is a reference."""

from collections.abc import Sequence
from pathlib import Path

import jax

from launch.harness.flags import Flags
from launch.harness.progress import share_bar
from launch.harness.run_folder import Plan, RunFolder
from launch.options import MethodFlags, ReferenceFlags
from launch.stages.encoding import EncoderStage
from segmentation.formats.alignments import alignment_files
from segmentation.formats.wrd import write_wrd
from segmentation.methods import make_segmenter, method_configs
from segmentation.metrics.reference import read_reference
from segmentation.metrics.words import score_words
from vqapc_jax.core import Config, InputError
from vqapc_jax.core.limits import check_memory
from vqapc_jax.core.timebase import FRAMES_PER_SECOND
from vqapc_jax.encoding.interface import Encoder, Frames
from vqapc_jax.intervals import Interval
from vqapc_jax.log_mel import MEL_BINS

WORDS = [ReferenceFlags, MethodFlags, *map(type, method_configs().values())]


def read_method_configs(flags: Flags, *methods: str) -> dict[str, Config]:
    return {name: flags.over(config) for name, config in method_configs(*methods).items()}


class WordStage:
    def __init__(
        self, flags: Flags, plan: Plan, audio: EncoderStage, default_reference: Path | None = None
    ) -> None:
        method, truth = flags.get(MethodFlags), flags.get(ReferenceFlags)
        configs = read_method_configs(flags) | read_method_configs(flags, method.method)
        encoder = audio.blank
        self._segmenter = make_segmenter(method.method, **configs)
        self._segmenter.check_fits(encoder)
        self._names = [recording.name for recording in audio.recordings]
        path = truth.reference or default_reference
        self.reference = read_reference(path, truth.word_tier, audio.recordings) if path else None
        # Every frame's spectrum and state are held at once, as float32.
        check_memory(
            audio.duration_s
            * 4
            * (FRAMES_PER_SECOND * MEL_BINS + encoder.clock.frame_rate * encoder.size),
            f"--audio: finding the words of {audio.duration_s / 3600:,.1f} hours",
        )
        plan.settings |= {"reference": ReferenceFlags(path, truth.word_tier), "method": method}
        if taken := configs.keys() & {*plan.settings, "run", "listener"}:
            raise InputError(f"a method's field has the name of other settings: {min(taken)}")
        plan.settings |= configs
        plan.inputs["reference"] = alignment_files(path)
        plan.outputs += ["words.wrd", "units.wrd"]

    def discover(
        self, run: RunFolder, encoder: Encoder, encoded: Sequence[Frames]
    ) -> list[Interval]:
        with run.timed("discovery"), share_bar("Finding words") as advance:
            found = self._segmenter.segment(encoder, encoded, jax.random.key(run.seed), advance)
        write_wrd(run.path / "units.wrd", found.units)
        write_wrd(run.path / "words.wrd", found.words)
        with_words = {word.recording for word in found.words}
        run.metrics |= {
            "units": len(found.units),
            "unit_penalty": found.unit_penalty,
            "styles": found.styles,
            "segments": len(found.words),
            "clusters": len({word.label for word in found.words}),
            "recordings_without_words": [name for name in self._names if name not in with_words],
        }
        if self.reference:
            run.metrics |= score_words(self.reference, found.words)
        return found.words
