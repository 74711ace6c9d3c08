"""Hear a recording, find its words, and learn by reward to say the task.

Without --audio it runs on a demo recording of synthetic speech.
"""

import os
from pathlib import Path

from launch.harness.command import Command
from launch.harness.flags import Flags
from launch.harness.run_folder import Plan, open_run
from launch.options import TaskFlags
from launch.report.page import Findings, write_report
from launch.report.summaries import word_summary
from launch.stages import encoding, hearing, learning, model, words
from rl.listeners.base import ListenerConfig
from vqapc_jax.core import InputError

DEMO = Path(__file__).parent / "demo" / "synthetic_digits.ogg"


_CONFIGS = [
    *encoding.ENCODING,
    *words.WORDS,
    ListenerConfig,
    TaskFlags,
    *learning.LEARNING,
    *model.TRAINING,
]


def main(flags: Flags, plan: Plan) -> None:
    plan.outputs.append("report.html")
    learner = learning.LearningStage(flags, plan)
    audio = encoding.EncoderStage(flags, plan, DEMO)
    demo = audio.source == DEMO
    finder = words.WordStage(flags, plan, audio, DEMO.with_suffix(".wrd") if demo else None)
    listener = hearing.HearingStage(flags, plan, learner.task, finder.reference)
    with open_run(plan) as run:
        encoder = audio.encoder(run)
        encoded = audio.encode_all(run, encoder)
        segments = finder.discover(run, encoder, encoded)
        heard = listener.hear(run, audio.recordings, segments)
        summaries = [model.summary(run), word_summary(run), hearing.summary(run)]
        missing, record = run.metrics["missing_words"], None
        if not missing:
            record = learner.learn(run, [learner.real_actions(heard)])[0].record
            summaries.append(learning.summary(run))
        with run.timed("report"):
            name = os.fsencode(audio.source.resolve().name).decode(errors="replace")
            title = "the demo recording (synthetic speech)" if demo else name
            pieces = [each.piece for each in encoded if each.piece]
            findings = Findings(
                title, audio.recordings, pieces, heard, finder.reference, learner.task, record
            )
            write_report(run.path / "report.html", findings, run.metrics)
    print(*summaries, f"Report: {run.path / 'report.html'}", sep="\n")
    if missing:
        raise InputError(
            f"no segment was heard as {', '.join(missing)}, so the task cannot be learnt; "
            f"what was found is in {run.path}"
        )


COMMAND = Command("acquire", _CONFIGS, main)

if __name__ == "__main__":
    COMMAND.launch()
