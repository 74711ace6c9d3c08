"""Write NAME.npz for each recording, with `hidden` and `codes` for every 10 ms frame."""

import itertools
import sys

from launch.command import Command, CommonFlags
from launch.flags import Flags, Group
from launch.run_folder import open_run
from launch.stages import model
from launch.stages.stage import plan
from vqapc_jax.encoded_file import write_encoded

_GROUPS = [Group(model.AudioFlags), Group(model.CheckpointFlags), *model.TRAINING_GROUPS]


def main(flags: Flags) -> None:
    common = flags.get(CommonFlags)
    encoder = model.ModelStage(flags, flags.get(model.CheckpointFlags).checkpoint)
    files = {recording.name: f"{recording.name}.npz" for recording in encoder.recordings}
    with open_run(common, plan("encode", [encoder], list(files.values()))) as run:
        trained = encoder.model(run, common.seed)
        size, unwritten = trained.config.rnn_hidden_size, dict(files)
        with run.timed("encoding"):
            encoded = encoder.encode(run, trained)
            for name, pieces in itertools.groupby(encoded, lambda each: each.piece.recording):
                write_encoded(run.path / unwritten.pop(name), pieces, size)
            # These are shorter than one frame.
            for file in unwritten.values():
                write_encoded(run.path / file, [], size)
    print(model.summary(run), f"Wrote {len(files)} .npz files in {run.path}", sep="\n")


COMMAND = Command("encode", __doc__, _GROUPS, main)

if __name__ == "__main__":
    COMMAND.launch(sys.argv[1:])
