import json

import numpy as np
import pytest

from launch.experiments import published
from tests.helpers.commands import episodes, vqapc


def reproduce(name, folder, *arguments):
    assert vqapc("reproduce", *arguments, experiment=name, seeds=2, episodes=2, out=folder) == 0
    listed = json.loads((folder / "config.json").read_text())["outputs"]
    assert {path.name for path in folder.glob("[a-z]*")} == {*listed, "config.json"}
    text = (folder / "results.md").read_text()
    return [line.strip("| ").split(" | ") for line in text.splitlines() if line.startswith("|")]


def test_the_tables_stand_beside_ours_and_mark_capped_means(tmp_path):
    table = reproduce(
        "tables", tmp_path, "--agent=explorer", "--environment=standard", "--max_steps=400"
    )
    rows = {tuple(row[:2]): row for row in table}
    steps = [
        int(row["steps"])
        for row in episodes(tmp_path)
        if (row["actions"], row["valid"]) == ("200", "200")
    ]
    assert rows["200", "200"][2:4] == ["38.8", f"{np.mean(steps):.1f}"]
    assert rows["500", "50"][2] == "1521.0" and rows["500", "50"][3].startswith("≥")
    assert len(episodes(tmp_path)) == 25 * 2 * 2


def test_the_curves_use_the_thesiss_segmentations(tmp_path):
    table = reproduce("curves", tmp_path, "--max_steps=50")
    assert ["ES-KMeans against AG 512", "-22%", "unknown: capped"] in table
    found = {
        (r["segmentation"], r["run"]): (int(r["actions"]), int(r["valid"]))
        for r in episodes(tmp_path)
    }
    # Tables 10, 11 and 19, which the thesis rounds from the runs of its appendix.
    averages = [(247, 72), (481, 161), (455, 151), (231, 75), (424, 111), (411, 118), (735, 282)]
    for name, average in zip(published("learning")["segmentations"], averages, strict=True):
        sizes = [size for (each, _), size in found.items() if each == name]
        assert np.mean(sizes, axis=0) == pytest.approx(average, abs=1)
