import base64
import csv
import html.parser
import importlib
import io
import json
import shutil
import subprocess
import sys
import tracemalloc
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile

from launch.acquire import DEMO
from launch.cli import COMMANDS
from launch.command import CommonFlags
from launch.flags import Flags, Group
from launch.run_folder import RunFolder
from launch.stages import hearing
from launch.stages.training import ScheduleFlags
from rl.task import Task
from segmentation.wrd import read_wrd, write_wrd
from vqapc_jax import corpus
from vqapc_jax.audio import read_audio
from vqapc_jax.intervals import Interval
from vqapc_jax.presets import PRESETS

pytestmark = pytest.mark.xdist_group("commands")

TINY = [
    "--rnn_hidden_size=16",
    "--code_dim=16",
    "--codebook_size=8",
    "--batch_size=6",
    "--steps=30",
]
QUICK = [
    "--seeds=3",
    "--episodes=4",
    "--method=tp",
    "--unit_s=0.5",
    "--listener=reference",
    "--task=One,two",
]
AWKWARD_NAME = "<b onclick=x>é & $1 {{2}}"


def vqapc(command, *arguments, **named):
    flags = [*arguments, *(f"--{name}={value}" for name, value in named.items())]
    return importlib.import_module(f"launch.{command}").COMMAND.execute(flags)


def table(path, delimiter=","):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter=delimiter))


def metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    """The first minute of the demo."""
    audio = tmp_path_factory.mktemp("speech") / f"{AWKWARD_NAME}.wav"
    soundfile.write(audio, read_audio(DEMO)[: 60 * 16000], 16000)
    words = [
        w._replace(recording=audio.stem) for w in read_wrd(DEMO.with_suffix(".wrd")) if w.end_s < 60
    ]
    write_wrd(audio.with_suffix(".wrd"), words)
    return {
        "audio": audio,
        "reference": audio.with_suffix(".wrd"),
        "cache_dir": audio.parent / "cache",
    }


@pytest.fixture(scope="module")
def acquired(speech, tmp_path_factory):
    out = tmp_path_factory.mktemp("acquired")
    assert vqapc("acquire", *TINY, *QUICK, **speech, out=out) == 0
    return out


def test_acquire_writes_files_that_agree(acquired):
    words, heard = read_wrd(acquired / "words.wrd"), table(acquired / "heard.tsv", "\t")
    assert [(row["recording"], float(row["start"])) for row in heard] == [
        word[:2] for word in words
    ]
    assert {word.start_s for word in words} <= {
        unit.start_s for unit in read_wrd(acquired / "units.wrd")
    }
    valid = sum(row["heard"] in ("one", "two") for row in heard)
    rows = [[*map(int, row.values())] for row in table(acquired / "episodes.csv")]
    assert [row[:4] for row in rows] == [
        [len(words), valid, s, e] for s in range(3) for e in range(4)
    ]
    assert metrics(acquired)["learning"][0]["mean_steps"] == pytest.approx(np.mean(rows, axis=0)[4])
    assert metrics(acquired)["whole_word_f"] > 0.56
    config = json.loads((acquired / "config.json").read_text())
    assert config["settings"]["model"]["codebook_size"] == 8 and config["versions"]["jax"]


def test_a_reference_tells_how_many_segments_are_the_word_that_was_heard(tmp_path, monkeypatch):
    said = [(0, "One"), (1, "two"), (2, "won"), (3, "<unk>"), (5, "two")]
    reference = [Interval("a", start, start + 0.5, label) for start, label in said]
    segments = [Interval("a", start + 0.1, start + 0.6, "0") for start in range(6)]
    monkeypatch.setattr(hearing, "listen", lambda *_: ["one"] * 5 + [""])
    (flags := Flags([Group(CommonFlags), *hearing.HEARING_GROUPS])).parse(["--listener=reference"])
    run = RunFolder(tmp_path)
    hearing.HearingStage(flags, Task(("one", "two")), reference).hear(run, [], segments)
    assert hearing.summary(run).endswith("1 are that word and 3 are not")
    assert (run.metrics["recognition_rate"], run.metrics["over_segmentation"]) == (5 / 3, 0.5)


def test_the_report_is_self_contained_and_keeps_text_as_text(acquired):
    tags = Page(acquired / "report.html").tags
    assert all(a["src"].startswith("data:") for _, a in tags if "src" in a)
    assert not any("href" in attributes or "onclick" in attributes for _, attributes in tags)
    assert any(AWKWARD_NAME in attributes.get("title", "") for _, attributes in tags)
    counting = next(a["src"] for tag, a in tags if tag == "audio" and "controls" in a)
    samples, rate = soundfile.read(io.BytesIO(base64.b64decode(counting.split(",")[1])))
    assert len(samples) > 0.8 * rate and abs(samples).max() > 0.3


def test_the_report_reads_its_clips_in_one_pass(acquired, speech, tmp_path, monkeypatch):
    passes = []

    def read_segments(recordings, segments):
        passes.append(segments)
        return corpus.read_segments(recordings, segments)

    monkeypatch.setattr("launch.report.page.read_segments", read_segments)
    assert vqapc("acquire", *QUICK, **speech, checkpoint=acquired, out=tmp_path) == 0
    (segments,) = passes
    assert len(segments) > 10 and segments == sorted(segments)


def test_the_same_command_again_gives_the_same_files_without_training(acquired, speech, tmp_path):
    shutil.copytree(acquired, tmp_path / "run")
    (tmp_path / "run/episodes.csv").unlink()
    assert vqapc("acquire", *TINY, *QUICK, **speech, out=tmp_path / "run") == 0
    for name in ("words.wrd", "heard.tsv", "episodes.csv", "checkpoints/30/_CHECKPOINT_METADATA"):
        assert (tmp_path / "run" / name).read_bytes() == (acquired / name).read_bytes()


def test_the_separate_commands_give_what_acquire_does(acquired, speech, tmp_path):
    assert vqapc("train", *TINY, audio=speech["audio"], checkpoint_every=7, out=tmp_path / "t") == 0
    assert sorted(path.name for path in (tmp_path / "t/checkpoints").iterdir()) == ["28", "30"]
    assert (
        vqapc(
            "segment",
            audio=speech["audio"],
            checkpoint=tmp_path / "t",
            method="tp",
            unit_s=0.5,
            out=tmp_path / "s",
        )
        == 0
    )
    assert (tmp_path / "s/words.wrd").read_text() == (acquired / "words.wrd").read_text()
    assert (
        vqapc(
            "evaluate",
            reference=speech["reference"],
            found=tmp_path / "s/words.wrd",
            out=tmp_path / "e",
        )
        == 0
    )
    assert metrics(tmp_path / "e")["whole_word_f"] == metrics(acquired)["whole_word_f"]
    assert (
        vqapc("sweep", *QUICK[:2], QUICK[-1], heard=acquired / "heard.tsv", out=tmp_path / "r") == 0
    )
    assert (tmp_path / "r/episodes.csv").read_text() == (acquired / "episodes.csv").read_text()


@pytest.mark.parametrize("silent", [False, True])
def test_missing_words_are_named_and_the_findings_kept(acquired, speech, tmp_path, capsys, silent):
    if silent:
        speech = speech | {"audio": tmp_path / speech["audio"].name}
        soundfile.write(speech["audio"], np.zeros(60 * 16000), 16000)
    flags = [*QUICK[:-1], "--task=cat,dog"]
    assert vqapc("acquire", *flags, **speech, checkpoint=acquired, out=tmp_path) == 1
    assert "heard as cat, dog" in capsys.readouterr().err
    assert metrics(tmp_path)["missing_words"] == ["cat", "dog"]
    assert bool(read_wrd(tmp_path / "words.wrd")) != silent
    assert "cat, dog" in (tmp_path / "report.html").read_text()
    assert not (tmp_path / "episodes.csv").exists()


def test_encode_needs_no_more_memory_for_a_longer_recording(acquired, tmp_path, monkeypatch):
    # Each core holds a few minutes, and how many are held at the peak depends on their timing.
    monkeypatch.setattr("vqapc_jax.devices.usable_cores", lambda: 1)
    peaks, minute = [], np.random.default_rng(0).integers(-999, 999, 60 * 16000, np.int16)
    for minutes in (10, 30):
        folder = tmp_path / str(minutes)
        folder.mkdir()
        soundfile.write(folder / "long.wav", np.tile(minute, minutes), 16000)
        soundfile.write(folder / "blip.wav", minute[:100], 16000)
        tracemalloc.start()
        assert vqapc("encode", audio=folder, checkpoint=acquired, out=folder / "out") == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.4 * peaks[0]
    long, blip = np.load(folder / "out/long.npz"), np.load(folder / "out/blip.npz")
    assert (long["hidden"].shape, long["codes"].shape) == ((179998, 16), (179998,))
    assert blip["hidden"].shape == (0, 16) and long["hidden"].std() > 0.1


def test_training_keeps_its_loss_and_may_be_made_longer(speech, tmp_path, capsys):
    flags, losses = {"audio": speech["audio"], "out": tmp_path}, []
    for steps in (2, 2, 3):
        assert vqapc("train", *TINY, steps=steps, **flags) == 0
        losses.append(metrics(tmp_path)["training_l1"])
    assert 0 < losses[0] == losses[1] != losses[2]
    assert sorted(path.name for path in (tmp_path / "checkpoints").iterdir()) == ["2", "3"]
    assert vqapc("train", *TINY, steps=2, **flags) == 1
    assert "steps was 3" in capsys.readouterr().err


def test_default_training_saves_long_before_its_end():
    assert ScheduleFlags().checkpoint_every <= PRESETS["small"].training.steps / 8


@pytest.mark.parametrize(
    "arguments",
    [
        "train --audio=cut.flac",
        "train --audio=blip.wav",
        "encode --audio=cut.flac --checkpoint={}",
        "export --audio=cut.flac --found=words --format=clips",
    ],
)
def test_overwrite_with_bad_audio_loses_nothing(acquired, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(acquired, "run")
    soundfile.write("blip.wav", np.zeros(500), 16000)
    soundfile.write("cut.flac", np.random.default_rng(0).uniform(-1, 1, 50000), 16000)
    Path("cut.flac").write_bytes(Path("cut.flac").read_bytes()[:40000])
    Path("words").write_text("cut 0 3 a")
    assert vqapc(*arguments.format(acquired).split(), "--overwrite") == 1
    for name in ("config.json", "words.wrd", "checkpoints/30/_CHECKPOINT_METADATA"):
        assert Path("run", name).read_bytes() == (acquired / name).read_bytes()


def test_segment_text_keeps_every_line(tmp_path):
    (tmp_path / "text").write_text("\ufeff1 12 3\r\n\r\n11 2\tʃ\r\n")
    (tmp_path / "train").write_text("1 12 3 1 12 1 12\n3 3 11 2 11 2 3\n")
    flags = {"method": "tp", "threshold": "absolute", "train_text": tmp_path / "train"}
    assert vqapc("segment_text", text=tmp_path / "text", out=tmp_path, **flags) == 0
    assert (tmp_path / "segmented.txt").read_text() == "112 3\n\n112 ʃ\n"


def test_sweep_runs_the_grid_and_reports_capped_episodes(tmp_path, capsys):
    assert (
        vqapc(
            "sweep",
            actions="20,300",
            valid="10,20",
            seeds=2,
            episodes=2,
            max_steps=200,
            seed=5,
            out=tmp_path,
        )
        == 0
    )
    rows = table(tmp_path / "episodes.csv")
    assert len({(row["actions"], row["valid"]) for row in rows}) == 4 and len(rows) == 16
    assert {row["seed"] for row in rows} == {"5", "6"}
    assert {row["steps"] for row in rows if row["finished"] == "0"} == {"200"}
    assert "lower bounds" in capsys.readouterr().out


def test_make_recording_follows_section_5_1(data, tmp_path):
    assert (
        vqapc(
            "make_recording",
            clips=data / "speech_commands",
            words="six,two",
            per_word=10,
            out=tmp_path,
        )
        == 0
    )
    words, samples = read_wrd(tmp_path / "recording.wrd"), read_audio(tmp_path / "recording.flac")
    assert Counter(word.label for word in words) == {"six": 10, "two": 10}
    assert [word.label for word in words] != sorted(word.label for word in words)
    assert metrics(tmp_path)["noises"] == 2 and 19 < len(samples) / 16000 <= 22
    assert 0.3 < np.median([word.end_s - word.start_s for word in words]) < 0.7
    inside = np.zeros(len(samples), bool)
    for word in words:
        inside[round(word.start_s * 16000) : round(word.end_s * 16000)] = True
    assert np.median(abs(samples[inside])) > 3 * np.median(abs(samples[~inside]))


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
        ("acquire --whisper_model=.", "--listener=sphinx"),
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
def test_every_command_has_help(command, capsys):
    assert vqapc(command, "--help") == 0
    assert "--seed" in capsys.readouterr().out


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
