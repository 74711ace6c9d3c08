"""Hear a recording, learn its units, find its words, and learn by reward to say the task.

Without --audio it runs on a demo recording of synthetic speech.
"""

import os
import sys
from pathlib import Path

from launch.command import Command, CommonFlags
from launch.flags import Flags, Group
from launch.report.page import Findings, write_report
from launch.run_folder import open_run
from launch.stages import hearing, learning, model, words
from launch.stages.stage import plan
from launch.stages.word_summary import word_summary
from vqapc_jax.errors import InputError

DEMO = Path(__file__).parent / "demo" / "synthetic_digits.ogg"

_GROUPS = [
    Group(model.AudioFlags),
    Group(model.CheckpointFlags),
    *hearing.HEARING_GROUPS,
    *learning.LEARNING_GROUPS,
    *words.WORD_GROUPS,
    *model.TRAINING_GROUPS,
]


def main(flags: Flags) -> None:
    common, learner = flags.get(CommonFlags), learning.LearningStage(flags)
    encoder = model.ModelStage(flags, flags.get(model.CheckpointFlags).checkpoint, DEMO)
    demo = encoder.source == DEMO
    finder = words.WordStage(flags, encoder.recordings, DEMO.with_suffix(".wrd") if demo else None)
    listener = hearing.HearingStage(flags, learner.task, finder.reference)

    stages = [encoder, finder, listener, learner]
    with open_run(common, plan("acquire", stages, ["report.html"])) as run:
        trained = encoder.model(run, common.seed)
        encoded = list(encoder.encode(run, trained))
        segments = finder.discover(run, trained, encoded, common.seed)
        heard = listener.hear(run, encoder.recordings, segments)
        summaries = [model.summary(run), word_summary(run), hearing.summary(run)]
        missing, record = run.metrics["missing_words"], None
        if not missing:
            record = learner.learn(run, [learner.real_actions(heard)], common.seed)[0].record
            summaries.append(learning.summary(run))
        with run.timed("report"):
            name = os.fsencode(encoder.source.resolve().name).decode(errors="replace")
            title = "the demo recording (synthetic speech)" if demo else name
            pieces = [each.piece for each in encoded]
            findings = Findings(
                title, encoder.recordings, pieces, heard, finder.reference, learner.task, record
            )
            write_report(run.path / "report.html", findings, run.metrics)
    print(*summaries, f"Report: {run.path / 'report.html'}", sep="\n")
    if missing:
        raise InputError(
            f"no segment was heard as {', '.join(missing)}, so the task cannot be learnt; "
            f"what was found is in {run.path}"
        )


COMMAND = Command("acquire", __doc__, _GROUPS, main)

if __name__ == "__main__":
    COMMAND.launch(sys.argv[1:])
