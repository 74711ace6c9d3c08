import json
import subprocess
import sys

from tests.helpers.paths import ROOT


def test_the_benchmark_writes_its_table_and_its_json(tmp_path):
    command = [sys.executable, "-m", "benchmarks", "TP", "--interface=api", f"--out={tmp_path}"]
    subprocess.run(command, check=True, cwd=ROOT)
    rows = json.loads((tmp_path / "results.json").read_text())["api"]
    assert [(row["feature"], row["size"]) for row in rows] == [
        ("TP", n) for n in (100, 10**4, 10**5)
    ]
    assert "| TP | 100, 10,000, 100,000 lines |" in (tmp_path / "results.md").read_text()
