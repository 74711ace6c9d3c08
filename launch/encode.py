"""Write NAME.npz for each recording, with the encoder's frames as `hidden`, and their `codes`."""

import itertools

from launch.harness.command import Command
from launch.harness.flags import Flags
from launch.harness.run_folder import Plan, check_outside, open_run
from launch.stages import encoding, model
from vqapc_jax.config import EncoderConfig
from vqapc_jax.encoding.npz import write_encoded


def main(flags: Flags, plan: Plan) -> None:
    audio = encoding.EncoderStage(flags, plan)
    if features := flags.get(EncoderConfig).features:
        check_outside(plan.common.out, features, "features")
    files = {recording.name: f"{recording.name}.npz" for recording in audio.recordings}
    plan.outputs += files.values()
    with open_run(plan) as run:
        encoder, unwritten = audio.encoder(run), dict(files)
        with run.timed("encoding"):
            for name, parts in itertools.groupby(audio.stream(run, encoder), lambda f: f.recording):
                write_encoded(run.path / unwritten.pop(name), parts, encoder)
            # These are shorter than one frame.
            for file in unwritten.values():
                write_encoded(run.path / file, [], encoder)
    print(model.summary(run), f"Wrote {len(files)} .npz files in {run.path}", sep="\n")


COMMAND = Command("encode", [*encoding.ENCODING, *model.TRAINING], main)

if __name__ == "__main__":
    COMMAND.launch()
