"""Train the agent on many seeds, on real or simulated segments. Writes episodes.csv."""

import functools
import itertools

from launch.harness.command import Command
from launch.harness.flags import Flags
from launch.harness.hosts import HostFlags
from launch.harness.run_folder import Plan, one_file, open_run
from launch.options import ActionFlags, TaskFlags
from launch.stages import learning
from rl.listeners.heard import read_heard
from rl.sweep.grid import ActionSet
from vqapc_jax.core import InputError, blaming


def _action_sets(options: ActionFlags, learner: learning.LearningStage) -> list[ActionSet]:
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
        return [ActionSet(functools.partial(task.simulate, *pair)) for pair in grid]
    raise InputError("give either --heard, or both --actions and --valid")


def main(flags: Flags, plan: Plan) -> None:
    plan.settings["actions"] = options = flags.get(ActionFlags)
    plan.inputs["heard"] = one_file(options.heard)
    learner = learning.LearningStage(flags, plan, lists=True)
    action_sets = _action_sets(options, learner)

    with open_run(plan) as run:
        learner.learn(run, action_sets)
    print(learning.summary(run), f"Wrote {run.path / 'episodes.csv'}", sep="\n")


COMMAND = Command("sweep", [ActionFlags, TaskFlags, *learning.LEARNING, HostFlags], main)

if __name__ == "__main__":
    COMMAND.launch()
