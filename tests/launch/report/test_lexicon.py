import re

from launch.acquire import DEMO
from launch.report.page import Findings, list_clusters, write_report
from rl.listeners.heard import Heard
from rl.task import Task
from vqapc_jax.audio.corpus import find_recordings
from vqapc_jax.intervals import Interval


def test_clusters_come_largest_first_with_their_commonest_words():
    rows = [("a", ""), ("b", ""), ("b", ""), ("b", "one")]
    heard = [Heard(Interval("r", i, i + 1, label), word) for i, (label, word) in enumerate(rows)]
    reference = [Interval("r", i, i + 1, word) for i, word in enumerate("xyy", 1)]
    assert list_clusters(heard, reference) == [
        ("b", [1, 2, 3], ("one", 1), ("y", 2)),
        ("a", [0], None, None),
    ]


def test_thousands_of_clusters_make_a_small_page_that_accounts_for_all(tmp_path):
    labels = [*map(str, range(5000)), *["<script>"] * 7]
    heard = [
        Heard(Interval(DEMO.stem, i / 100, i / 100 + 0.4, label), "")
        for i, label in enumerate(labels)
    ]
    metrics = dict.fromkeys(
        ("audio_s", "codes_used", "codebook_size", "segments", "valid_words"), 1
    )
    findings = Findings("demo", find_recordings(DEMO), [], heard, None, Task(), None)
    write_report(tmp_path / "report.html", findings, metrics | {"missing_words": []})
    page = (tmp_path / "report.html").read_text()
    lexicon = "".join(re.findall('class="lexicon">(.*?)</table>', page, re.DOTALL))
    rows = re.findall(r'<td>(.*)</td>\n<td class="count">(\d+)', lexicon)
    assert rows[:2] == [("&lt;script&gt;", "7"), ("0", "1")] and len(rows) == 300
    assert lexicon.count("<audio") == 5 + 299
    assert "4701 more clusters" in page and len(page) < 3 * 10**6
