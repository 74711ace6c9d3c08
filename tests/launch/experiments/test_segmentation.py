import shutil

import numpy as np
import pytest
import soundfile

from launch.acquire import DEMO
from launch.experiments import segmentation_tables as tables
from segmentation.formats.wrd import read_wrd, write_wrd
from tests.helpers.commands import metrics, vqapc
from vqapc_jax.audio import read_audio

TINY = "--rnn_num_layers=1 --rnn_hidden_size=8 --code_dim=8 --batch_size=3 --steps=2 --sweeps=4"


def test_the_published_counts_give_the_published_rates():
    printed = {
        tables.TABLE_10.title: [
            "14.40% 32.20% 30.20%",
            "-50.60% -3.80% -9.00%",
            "29.15% 33.47% 33.19%",
        ],
        tables.TABLE_11.title: [
            "15.00% 22.20% 23.60%",
            "-53.80% -15.20% -17.80%",
            "32.47% 26.18% 28.71%",
        ],
        tables.TABLE_19.title: ["30.20% 56.40%", "-9.00% 47.00%", "33.19% 38.37%"],
    }
    for table in (tables.TABLE_10, tables.TABLE_11, tables.TABLE_19):
        lines = tables.compare(
            table, {system: {} for system in table.columns.values()}
        ).splitlines()
        cells = [" ".join(" ".join(line.split("|")[2:]).split()) for line in lines[6:9]]
        assert cells == printed[table.title]


def test_a_run_averages_its_trials_and_goes_on_from_those_that_it_has(tmp_path, capsys):
    soundfile.write(tmp_path / "a.wav", read_audio(DEMO)[: 20 * 16000], 16000)
    words = [w._replace(recording="a") for w in read_wrd(DEMO.with_suffix(".wrd")) if w.end_s < 20]
    write_wrd(tmp_path / "a.wrd", words)
    out = tmp_path / "run"
    flags = {"audio": tmp_path / "a.wav", "reference": tmp_path / "a.wrd", "out": out}
    flags |= {"listener": "reference", "cache_dir": tmp_path, "segmentation_runs": 2}
    assert vqapc("reproduce", *TINY.split(), experiment="eskmeans", **flags) == 0
    results = (out / "results.md").read_text()
    assert results in capsys.readouterr().out and "2 steps on this audio" in results
    ag, es = (
        np.mean([len(read_wrd(out / f"trials/{name}/seed_{seed}/words.wrd")) for seed in (0, 1)])
        for name in ("ag_512", "eskmeans")
    )
    assert f"| Number of segments | 455 | {ag:.0f} | 735 | {es:.0f} |" in results
    assert metrics(out)["eskmeans"]["here"]["recognition_rate"] > 0.5

    kept = [out / "trials/ag_512/seed_0/words.wrd", *(out / "models").rglob("_CHECKPOINT_METADATA")]
    written = [path.stat().st_mtime_ns for path in kept]
    shutil.rmtree(out / "trials/eskmeans/seed_1")
    assert vqapc("reproduce", *TINY.split(), experiment="eskmeans", **flags) == 0
    assert (out / "results.md").read_text() == results
    assert len(kept) == 2 and [path.stat().st_mtime_ns for path in kept] == written


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ([], "--experiment is required"),
        (["--experiment=codebooks", "--codebook_size=8"], "--codebook_size has no effect"),
        (["--experiment=codebooks", f"--audio={DEMO.parent}"], "--reference is required"),
    ],
)
def test_a_mistake_stops_it_before_any_work(tmp_path, capsys, arguments, cause):
    assert vqapc("reproduce", *arguments, out=tmp_path / "run") == 1
    assert cause in capsys.readouterr().err and not (tmp_path / "run").exists()
