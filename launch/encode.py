"""Write NAME.npz for each recording, with `hidden` and `codes` every 10 ms."""

import itertools

from launch.harness.command import Command
from launch.harness.flags import Flags
from launch.harness.run_folder import Plan, open_run
from launch.options import AudioFlags, CheckpointFlags
from launch.stages import model
from vqapc_jax.encoding.npz import write_encoded


def main(flags: Flags, plan: Plan) -> None:
    encoder = model.ModelStage(flags, plan, flags.get(CheckpointFlags).checkpoint)
    files = {recording.name: f"{recording.name}.npz" for recording in encoder.recordings}
    plan.outputs += files.values()
    with open_run(plan) as run:
        trained = encoder.model(run)
        size, unwritten = trained.config.rnn_hidden_size, dict(files)
        with run.timed("encoding"):
            encoded = encoder.encode(run, trained)
            for name, pieces in itertools.groupby(encoded, lambda each: each.piece.recording):
                write_encoded(run.path / unwritten.pop(name), pieces, size)
            # These are shorter than one frame.
            for file in unwritten.values():
                write_encoded(run.path / file, [], size)
    print(model.summary(run), f"Wrote {len(files)} .npz files in {run.path}", sep="\n")


COMMAND = Command("encode", [AudioFlags, CheckpointFlags, *model.TRAINING], main)

if __name__ == "__main__":
    COMMAND.launch()
