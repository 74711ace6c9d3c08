"""Each command as a user runs it: a new process, from its imports to its files."""

import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import inputs
from benchmarks.case import peak_mb


class Timed(NamedTuple):
    size_unit: str
    sizes: tuple[int, ...]
    arguments: Callable[[Path, int], list[str]]  # writes the input into the folder
    only_by_name: bool = False  # for one that needs gigabytes of disk


def _speech(folder: Path, seconds: int) -> list[str]:
    import soundfile

    from segmentation.formats.wrd import write_wrd

    path = folder / f"speech_{seconds}.flac"
    if not path.exists():
        samples, words = inputs.speech(seconds, path.stem)
        soundfile.write(path, samples.clip(-1, 1), 16000)
        write_wrd(path.with_suffix(".wrd"), words)
    return [f"--audio={path}"]


def _checkpoint(folder: Path) -> list[str]:
    if not (folder / "model").exists():
        _run(["train", *_speech(folder, 300), "--steps=100"], folder / "model", folder / "set-up")
    return [f"--checkpoint={folder / 'model'}"]


def _files(folder: Path, files: int, longest_s: int) -> str:
    """Noise, in files that all have different lengths."""
    import soundfile

    corpus = folder / f"{files} files up to {longest_s} s"
    corpus.mkdir(exist_ok=True)
    for index, length in enumerate(np.linspace(1280, 16000 * longest_s, files).astype(int)):
        soundfile.write(corpus / f"{index}.wav", inputs.noise(length) / 8, 16000)
    return f"--audio={corpus}"


def _durations(folder: Path, files: int) -> list[str]:
    return ["encode", _files(folder, files, 6), *_checkpoint(folder)]


def _corpus(folder: Path, hours: int) -> list[str]:
    return ["train", _files(folder, 300 * hours, 24), "--steps=600"]


def _text(folder: Path, lines: int) -> list[str]:
    (folder / "text").write_text(
        "".join(" ".join(map(str, row)) + "\n" for row in inputs.text(lines))
    )
    return ["segment_text", f"--text={folder / 'text'}"]


def _evaluate(folder: Path, words: int) -> list[str]:
    from segmentation.formats.wrd import write_wrd

    for name, intervals in zip(("reference", "found"), inputs.found_words(words), strict=True):
        write_wrd(folder / f"{name}.wrd", intervals)
    return ["evaluate", f"--reference={folder}/reference.wrd", f"--found={folder}/found.wrd"]


def _ground(folder: Path, captions: int) -> list[str]:
    inputs.write_captions(folder / "captions.jsonl", captions)
    return ["ground", f"--captions={folder / 'captions.jsonl'}"]


def _report(folder: Path, seconds: int) -> list[str]:
    """The stages before the report are made as quick as they go."""
    reference = f"--reference={folder}/speech_{seconds}.wrd"
    quick = ["--listener=reference", "--embedding_rounds=0", "--seeds=2"]
    return ["acquire", *_speech(folder, seconds), *_checkpoint(folder), reference, *quick]


def _digits(folder: Path, seconds: int) -> list[str]:
    if not (data := os.environ.get("VQAPC_TEST_DATA")):
        raise ModuleNotFoundError(name="the thesis's recording under VQAPC_TEST_DATA")
    return [
        "acquire",
        f"--audio={data}/recordings/digits.flac",
        f"--reference={data}/recordings/digits.wrd",
    ]


def _on_speech(*arguments: str, trained: bool = True) -> Callable[[Path, int], list[str]]:
    return lambda folder, seconds: [
        *arguments,
        *_speech(folder, seconds),
        *(_checkpoint(folder) if trained else ()),
    ]


_AUDIO = (5, 300, 3000)
COMMANDS = {
    "--help": Timed("", (1,), lambda folder, size: ["--help"]),
    "acquire --help": Timed("", (1,), lambda folder, size: ["acquire", "--help"]),
    "train --steps=100": Timed("s", _AUDIO, _on_speech("train", "--steps=100", trained=False)),
    "train on a corpus": Timed("h", (1, 3, 30), _corpus, only_by_name=True),
    "encode": Timed("s", _AUDIO, _on_speech("encode")),
    "encode, every duration different": Timed("files", (10, 100, 1000), _durations),
    "segment": Timed("s", _AUDIO, _on_speech("segment")),
    "segment_text --sweeps=50": Timed(
        "lines", (100, 10000, 100000), lambda *size: [*_text(*size), "--sweeps=50"]
    ),
    "evaluate": Timed("words", (10, 10000, 100000), _evaluate),
    "sweep": Timed(
        "seeds",
        (1, 100, 1000),
        lambda folder, seeds: ["sweep", "--actions=500", "--valid=200", f"--seeds={seeds}"],
    ),
    "ground": Timed("captions", (25, 2541, 25410), _ground),
    "acquire, for its report": Timed("s", (15, 300, 3000), _report),
    "acquire on the thesis's recording": Timed("s", (519,), _digits),
}


def _run(arguments: list[str], out: Path, cache: Path) -> dict[str, Any]:
    program = [sys.executable, "-c", "from launch.cli import main; main()"]
    with (out.parent / "log").open("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            [*program, *arguments, f"--out={out}", f"--cache_dir={cache}"],
            stdout=log,
            stderr=log,
            env=os.environ | {"JAX_DEBUG_LOG_MODULES": "jax._src.dispatch"},
        )
        _, status, usage = os.wait4(process.pid, 0)
        taken, process.returncode = time.perf_counter() - start, status
        log.seek(0)
        printed = log.read()
    if "ModuleNotFoundError" in printed:
        raise ModuleNotFoundError(name=printed.split()[-1])
    if status:
        raise RuntimeError(f"vqapc {' '.join(arguments)} failed: {printed[-1000:]}")
    metrics = json.loads(path.read_text()) if (path := out / "metrics.json").exists() else {}
    return {
        "seconds": taken,
        "peak_mb": peak_mb(usage),
        "busy_cores": (usage.ru_utime + usage.ru_stime) / taken,
        "programs": printed.count("Finished XLA compilation"),
        "stages": metrics.get("seconds", {}),
        "quality": {key: metrics[key] for key in ("whole_word_f", "lexicon_ari") if key in metrics},
    }


def _arguments(name: str, folder: Path, size: int) -> list[str]:
    return COMMANDS[name].arguments(folder, size)


def measure(name: str, folder: Path) -> Iterator[dict[str, Any]]:
    """The smallest input runs with an empty cache and then again. The others follow it."""
    command, cache = COMMANDS[name], folder / "cache"
    shutil.rmtree(cache, ignore_errors=True)
    again = command.sizes[:1] * (len(command.sizes) > 1)
    for index, size in enumerate([*again, *command.sizes]):
        shutil.rmtree(folder / "out", ignore_errors=True)
        row = {"size": size, "cache": "used" if index else "empty"}
        try:
            # Inputs are made elsewhere, since a child's peak memory starts from its parent's.
            with multiprocessing.get_context("spawn").Pool(1) as elsewhere:
                arguments = elsewhere.apply(_arguments, (name, folder, size))
            yield row | _run(arguments, folder / "out", cache)
        except ModuleNotFoundError as error:
            yield row | {"skipped": f"needs {error.name}"}
            return
