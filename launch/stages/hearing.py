"""Having a listener hear every discovered segment."""

from collections import Counter
from collections.abc import Sequence

from launch.command import CommonFlags
from launch.flags import Flags, Group
from launch.progress import bar
from launch.run_folder import RunFolder, local_models
from launch.stages.stage import Stage
from rl.heard import Heard, write_heard
from rl.listeners import ListenerConfig, listen, make_listener, open_cache
from rl.listeners.reference import task_word
from rl.task import Task
from segmentation.labels import known_words
from segmentation.metrics import in_unknown_speech
from vqapc_jax.corpus import Recording, read_segments
from vqapc_jax.intervals import Interval
from vqapc_jax.overlaps import OverlapIndex

HEARING_GROUPS = [Group(ListenerConfig)]


class HearingStage(Stage):
    def __init__(self, flags: Flags, task: Task, reference: Sequence[Interval] | None) -> None:
        super().__init__()
        config = flags.get(ListenerConfig)
        self._task, self._reference = task, reference
        with flags.get(CommonFlags).using_cache() as cache, open_cache(cache):
            self._cache_dir = cache
        self._listener = make_listener(config, task, reference and known_words(reference))
        self.settings = {"listener": config}
        if config.listener == "whisper":
            self.inputs = local_models("whisper_model", config.whisper_model)
        self.outputs = ["heard.tsv"]

    def hear(
        self, run: RunFolder, recordings: Sequence[Recording], segments: Sequence[Interval]
    ) -> list[Heard]:
        with run.timed("listening"), open_cache(self._cache_dir) as cache:
            words = listen(self._listener, segments, read_segments(recordings, segments), cache)
            with bar("Listening", len(segments), "segment", iterable=words) as progress:
                heard = [Heard(*pair) for pair in zip(segments, progress, strict=True)]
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
            run.metrics |= self._judge(heard, valid, self._reference)
        return heard

    def _judge(
        self, heard: Sequence[Heard], valid: int, reference: Sequence[Interval]
    ) -> dict[str, float | None]:
        words, index = known_words(reference), OverlapIndex(reference)
        present = sum(bool(task_word(self._task, word.label)) for word in words)
        judged = [row for row in heard if row.word and not in_unknown_speech(index, row.segment)]
        truths = [(row.word, index.closest(row.segment)) for row in judged]
        right = [
            truth is not None and task_word(self._task, truth.label) == w for w, truth in truths
        ]
        return {
            "heard_rightly": sum(right),
            "heard_wrongly": len(right) - sum(right),
            "recognition_rate": valid / present if present else None,
            "over_segmentation": len(heard) / len(words) - 1,
        }


def summary(run: RunFolder) -> str:
    counts = ", ".join(f"{word} {count}" for word, count in run.metrics["heard"].items())
    line = f"Heard: {run.metrics['valid_words']} task words ({counts})"
    if "heard_rightly" in run.metrics:
        judged = "; by the reference, {heard_rightly} are that word and {heard_wrongly} are not"
        line += judged.format(**run.metrics)
    return line
