"""Having a listener hear every discovered segment."""

import functools
from collections import Counter
from collections.abc import Sequence

from launch.harness.flags import Flags
from launch.harness.progress import bar
from launch.harness.run_folder import Plan, RunFolder, local_models
from rl.listeners import ListenerConfig, listen, make_listener, open_cache
from rl.listeners.heard import Heard, write_heard
from rl.listeners.reference import task_word
from rl.task import Task
from segmentation.formats.labels import known_words
from segmentation.metrics.overlaps import OverlapIndex
from segmentation.metrics.recognition import score_recognition
from vqapc_jax.audio.corpus import Recording, read_segments
from vqapc_jax.core import InputError, blaming
from vqapc_jax.intervals import Interval


class HearingStage:
    def __init__(
        self, flags: Flags, plan: Plan, task: Task, reference: Sequence[Interval] | None
    ) -> None:
        config = flags.get(ListenerConfig)
        self._task, self._reference = task, reference
        with plan.common.using_cache() as cache, open_cache(cache):
            self._cache_dir = cache
        oracle = OverlapIndex(known_words(reference)).whole_word if reference else None
        with blaming(f"--listener={config.listener}"):
            self._listener = make_listener(config, task, oracle)
        plan.settings["listener"] = config
        plan.outputs.append("heard.tsv")
        if config.listener == "whisper":
            plan.inputs |= local_models("whisper_model", config.whisper_model)

    def hear(
        self, run: RunFolder, recordings: Sequence[Recording], segments: Sequence[Interval]
    ) -> list[Heard]:
        with run.timed("listening"), open_cache(self._cache_dir) as cache:
            words = listen(self._listener, segments, read_segments(recordings, segments), cache)
            with bar("Listening", len(segments), "segment", iterable=words) as progress:
                heard = [Heard(*pair) for pair in zip(segments, progress, strict=True)]
        if strange := {row.word for row in heard} - {*self._task.vocabulary, ""}:
            raise InputError(f"the listener gave {min(strange)!r}, which is not a word of the task")
        write_heard(run.path / "heard.tsv", heard)
        counts = Counter(row.word for row in heard)
        valid = len(heard) - counts[""]
        run.metrics |= {
            "heard": {word: counts[word] for word in self._task.vocabulary},
            "missing_words": self._task.missing_from(counts),
            "valid_words": valid,
            "valid_per_segment": valid / max(len(heard), 1),
        }
        if self._reference:
            run.metrics |= score_recognition(
                self._reference, heard, functools.partial(task_word, self._task)
            )
        return heard


def summary(run: RunFolder) -> str:
    counts = ", ".join(f"{word} {count}" for word, count in run.metrics["heard"].items())
    line = f"Heard: {run.metrics['valid_words']} task words ({counts})"
    if "heard_rightly" in run.metrics:
        judged = "; by the reference, {heard_rightly} are that word and {heard_wrongly} are not"
        line += judged.format(**run.metrics)
    return line
