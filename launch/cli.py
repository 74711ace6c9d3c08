"""The `vqapc` program. It imports a command only to run it, so that its own help is instant."""

import importlib
import sys

from launch.interrupts import guard_start

COMMANDS = {
    "acquire": "hear a recording, find its words, and learn to say the task",
    "make_recording": "join Speech Commands clips into one recording with its reference",
    "train": "train VQ-APC",
    "encode": "write each recording's hidden states and codes",
    "segment": "cut recordings into units and words",
    "segment_text": "cut WordSeg prepared text into words",
    "evaluate": "score discovered words against reference words",
    "export": "write TextGrids, a ZeroSpeech class file, WordSeg text or a file for each word",
    "import_text": "turn text that WordSeg segmented back into times",
    "sweep": "train the agent on many seeds",
    "make_captions": "build spoken captions for regions of COCO or MNIST",
    "ground": "learn words from captions and the image regions that they describe",
    "reproduce": "run a published experiment, and print its results beside ours",
}


def main() -> None:
    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if name in ("-h", "--help", "help"):
        print("usage: vqapc COMMAND [--help] [FLAGS]\n")
        print("\n".join(f"  {command:16}{summary}" for command, summary in COMMANDS.items()))
    elif name in COMMANDS:
        guard_start()
        importlib.import_module(f"launch.{name}").COMMAND.launch(sys.argv[2:])
    else:
        sys.exit(f"vqapc: {name!r} is not a command; choose from {', '.join(COMMANDS)}")
