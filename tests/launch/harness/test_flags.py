import dataclasses
import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

from launch.harness.usage import COMMANDS
from launch.options import CommonFlags
from tests.helpers.commands import vqapc


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("acquire --audio=absent.wav", "absent.wav: No such file"),
        ("acquire --audio=empty", "empty: the file is empty"),
        ("acquire --audio=text", "text: cannot be read as audio"),
        ("acquire --audio=.", "holds no audio or video files"),
        ("acquire --audio=", "value is empty"),
        ("acquire --seeds=0", "--seeds must be at least 1"),
        ("acquire --seeds=many", "--seeds=many"),
        ("acquire --agent=thesis --dqn_gamma=nan", "--dqn_gamma must be finite"),
        ("acquire --method=guess", "--method must be one of"),
        ("acquire --sedes=3", "Unknown command line flag 'sedes'"),
        ("acquire stray", "unexpected argument"),
        ("acquire --task=one,,two", "task must be single words"),
        ("acquire --flagfile=absent", "absent"),
        ("acquire --checkpoint=absent", "absent: does not exist"),
        ("acquire --checkpoint=. --steps=3", "--steps has no effect"),
        ("acquire --reference=empty", "empty: the reference holds no words"),
        ("acquire --reference=text", "text: the reference describes other recordings"),
        ("acquire --whisper_model=.", "or use the sphinx listener"),
        ("acquire --unit_s=1e308", "--unit_s must be at most"),
        ("acquire --penalty=1e300", "--penalty must be at most"),
        ("acquire --rnn_hidden_size=2000000", "--rnn_hidden_size must be at most"),
        ("acquire --steps=3 --epochs=3", "either --steps or --epochs"),
        ("acquire --listener=reference --frame_cost=code_vector --code_dim=8", "needs code_dim"),
        ("train", "--audio is required"),
        ("segment_text --text=empty", "empty: holds no units"),
        ("segment_text --text=binary", "binary:1: not UTF-8"),
        ("segment_text --text=text --out=text", "text: is a file"),
        ("sweep", "give either --heard"),
        ("sweep --actions=20 --valid=30", "valid must lie between"),
        ("sweep --heard=text", "text:1: the tab-separated header lacks"),
        ("make_recording --clips=.", "zero: No such file"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(
    tmp_path, monkeypatch, capsys, arguments, cause
):
    monkeypatch.chdir(tmp_path)
    files = {"empty": b"", "text": b"other 0 1 word\n", "binary": b"\xff\xfe"}
    for name, content in files.items():
        Path(name).write_bytes(content)
    assert vqapc(*arguments.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert {path.name for path in tmp_path.iterdir()} == set(files)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_a_few_real_flags_and_helpfull_has_all_in_groups(command, capsys):
    pages = []
    for flag in ("--help", "--helpfull"):
        assert vqapc(command, flag) == 0
        pages.append(re.findall(r"^  --.*(?:\n {6}.*)*", text := capsys.readouterr().out, re.M))
    assert {*pages[0]} <= {*pages[1]} and 2 < len(pages[0]) <= 10
    configs = {CommonFlags, *importlib.import_module(f"launch.{command}").COMMAND.configs}
    assert len(pages[1]) == sum(len(dataclasses.fields(config)) for config in configs)
    assert len(set(re.findall(r"^[A-Z][^=]*?:\n  --", text, re.M))) == len(configs)


@pytest.mark.parametrize(
    "program", [["-m", "launch.acquire"], [Path(sys.executable).with_name("vqapc"), "acquire"]]
)
def test_help_imports_nothing_slow(program):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *program, "--help"], capture_output=True, text=True
    )
    assert result.returncode == 0 and "--listener: <whisper|" in result.stdout
    imported = set(re.findall(r"\| +(\w+)$", result.stderr, re.M))
    assert "absl" in imported and not imported & {"jax", "scipy", "numba", "av"}


@pytest.mark.parametrize(
    "program",
    [[Path(sys.executable).with_name("vqapc"), "sweep"], [sys.executable, "-m", "launch.sweep"]],
)
def test_both_entry_points_take_a_flagfile(tmp_path, program):
    (tmp_path / "flags").write_text("--actions=5\n--valid=9\n")
    result = subprocess.run(
        [*program, f"--flagfile={tmp_path}/flags"], capture_output=True, text=True
    )
    assert result.returncode == 1
    assert result.stderr.endswith("the 5 actions, not be 9\n") and result.stderr.count("\n") == 1
