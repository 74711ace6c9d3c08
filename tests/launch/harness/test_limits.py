"""Past a limit a command refuses at once."""

import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile

from rl.config import EpisodeConfig
from rl.environment import make_environment
from rl.sweep import Run, sweep
from rl.task import Task
from tests.helpers.commands import vqapc
from tests.helpers.paths import SWEEP
from vqapc_jax.core import InputError, limits

pytestmark = pytest.mark.usefixtures("in_first_release")

HUNDRED = ",".join(map(str, range(100, 200)))
SHARES = ",".join(str(number / 100) for number in range(100))


def flac_that_claims(name, hours):
    soundfile.write(name, np.zeros(1000), 1000)
    content = bytearray(Path(name).read_bytes())
    content[22:26] = (hours * 3600 * 1000).to_bytes(4)  # STREAMINFO's count of samples
    Path(name).write_bytes(content)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train --audio=241.flac", "241.flac: 241.0 hours long, and the limit is 240"),
        ("train --audio=wav.scp", "wav.scp: 100,200.0 hours of audio, and the limit is 100,000"),
        ("train --audio=slow.wav", "slow.wav: its rate, 2 Hz, is not"),
        ("segment --audio=200.flac", "200.0 hours needs at least 59.9 GB of memory"),
        ("segment_text --text=text", "text:2: 11 units in one utterance"),
        ("make_recording --clips=. --words=w --per_word=1 --noises=999999", "GB of memory"),
        ("sweep --actions=1000001 --valid=10", "--actions must be at most 1000000"),
        (f"sweep --actions={HUNDRED} --valid=10 --seeds=10001", "1,000,100 runs in the sweep"),
        ("sweep --actions=1000000 --valid=10 --seeds=100000", "100,000 runs needs at least"),
        ("acquire --seeds=1000 --episodes=100000", "100,000,000 episodes in the sweep"),
        (f"acquire --task={'a,' * 1000}a", "1,001 words in the task, and the limit is 1,000"),
        ("sweep --heard=acquire/heard.tsv --explorer_replay_size=2000000000", "must be at most"),
        ("sweep --heard=acquire/heard.tsv --explorer_batch_size=1000000", "must be at most"),
        ("sweep --heard=acquire/heard.tsv --explorer_novelty=1e300", "must be at most"),
        ("sweep --heard=acquire/heard.tsv --explorer_target_update=4294967296", "must be below"),
        (
            f"sweep --explorer_gamma={SHARES} --explorer_novelty={SHARES} "
            f"--explorer_impatience={SHARES} --explorer_learning_rate={SHARES}",
            "100,000,000 combinations of settings",
        ),
    ],
    ids=lambda text: text[:40],
)
def test_past_a_limit_nothing_is_allocated_or_written(monkeypatch, capsys, arguments, cause):
    monkeypatch.setattr(limits, "machine_memory", lambda: 16e9)
    monkeypatch.setattr("segmentation.formats.wordseg.UTTERANCE_UNITS", 10)
    for hours in (200, 241):
        flac_that_claims(f"{hours}.flac", hours)
    Path("wav.scp").write_text("".join(f"{number} 200.flac\n" for number in range(501)))
    soundfile.write("slow.wav", np.zeros(100), 2)
    Path("text").write_text("a b\n" + "a " * 11)
    for folder in ("w", "_background_noise_"):
        Path(folder).mkdir()
        shutil.copy("words.flac", folder)
    command, *flags = arguments.split()
    __import__(f"launch.{command}")
    tracemalloc.start()
    try:
        assert vqapc(command, *flags) == 1
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not Path("run").exists()


def test_real_segments_and_the_api_meet_the_same_limits(monkeypatch, capsys):
    run = Run(make_environment("standard", Task(("a",)), ["a", ""]), 0)
    with pytest.raises(InputError, match="100,000,000 episodes"):
        sweep([run] * 1000, EpisodeConfig(episodes=100_000))
    for module in ("rl.task", "rl.environment.speaking", "rl.sweep.scheduler"):
        monkeypatch.setattr(f"{module}.ACTIONS", 2)
    assert vqapc("sweep", *SWEEP) == 1
    assert "heard.tsv: 3 actions, and the limit is 2" in capsys.readouterr().err
