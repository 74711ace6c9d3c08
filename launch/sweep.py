"""Train the agent on many seeds, on real or simulated segments. Writes episodes.csv."""

import dataclasses
import functools
import itertools
import sys
from pathlib import Path

from launch.command import Command, CommonFlags
from launch.flags import Flags, Group
from launch.hosts import HostFlags
from launch.run_folder import one_file, open_run
from launch.stages import learning
from launch.stages.stage import plan
from rl.heard import read_heard
from vqapc_jax import limits
from vqapc_jax.errors import InputError, blaming
from vqapc_jax.settings import Config, setting


@dataclasses.dataclass(frozen=True)
class ActionFlags(Config):
    heard: Path | None = setting(None, "A heard.tsv, whose segments are the actions.")
    actions: tuple[int, ...] | None = setting(
        None, "Numbers of simulated actions.", at_least=1, at_most=limits.ACTIONS
    )
    valid: tuple[int, ...] | None = setting(
        None,
        "Numbers of them that are task words. Each is paired with each of --actions.",
        at_least=1,
    )


def _action_sets(options: ActionFlags, learner: learning.LearningStage) -> list[learning.ActionSet]:
    task = learner.task
    if options.heard and not (options.actions or options.valid):
        rows = read_heard(options.heard)
        with blaming(options.heard):
            learner.check_size(1, len(rows))
        real = learner.real_actions(rows)
        if missing := task.missing_from(real.heard(0)):
            raise InputError(f"{options.heard}: no segment was heard as {', '.join(missing)}")
        return [real]
    if options.actions and options.valid and not options.heard:
        learner.check_size(
            len(set(options.actions)) * len(set(options.valid)), max(options.actions)
        )
        grid = dict.fromkeys(itertools.product(options.actions, options.valid))
        for actions, valid in grid:
            task.simulate(actions, valid, seed=0)
        return [learning.ActionSet(functools.partial(task.simulate, *pair)) for pair in grid]
    raise InputError("give either --heard, or both --actions and --valid")


def main(flags: Flags) -> None:
    common, options = flags.get(CommonFlags), flags.get(ActionFlags)
    learner = learning.LearningStage(flags, lists=True)
    action_sets = _action_sets(options, learner)
    learner.settings["actions"], learner.inputs["heard"] = options, one_file(options.heard)
    with open_run(common, plan("sweep", [learner])) as run:
        learner.learn(run, action_sets, common.seed)
    print(learning.summary(run), f"Wrote {run.path / 'episodes.csv'}", sep="\n")


_GROUPS = [Group(ActionFlags), *learning.LEARNING_GROUPS, Group(HostFlags)]
COMMAND = Command("sweep", __doc__, _GROUPS, main)

if __name__ == "__main__":
    COMMAND.launch(sys.argv[1:])
