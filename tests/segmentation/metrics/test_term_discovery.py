import sys
import types

import numpy as np
import pytest

from segmentation.formats.class_file import format_classes
from segmentation.formats.labels import without_silence
from segmentation.formats.wrd import read_wrd, write_wrd
from segmentation.metrics.term_discovery import score_terms
from vqapc_jax.intervals import Interval


def corpus(rng):
    """Words over few phones, and segments that are inexact, overlap and repeat."""
    spellings = [rng.choice(list("abc"), rng.integers(1, 5)).tolist() for _ in range(8)]
    lexicon = {"".join(spelling): spelling for spelling in spellings}
    lexicon |= {"SIL": ["SIL"], "noise": ["SPN"]}
    words, phones, found = [], [], []
    for name in ("x", "y"):
        time = 0.0
        for word in rng.choice(list(lexicon), 40).tolist():
            start = time
            for phone in lexicon[word]:
                phones.append(Interval(name, time, time := time + rng.integers(2, 12) / 100, phone))
            words.append(Interval(name, start, time, word))
            for _ in range(rng.integers(3)):
                early, late = rng.integers(-60, 120, size=2) * (rng.random(2) < 0.5) / 2000
                first = max(0, start - early)
                cluster = word if rng.random() < 0.6 else str(rng.integers(25))
                found.append(Interval(name, first, max(time + late, first + 0.01), f"c{cluster}"))
    return without_silence(words), phones, found


@pytest.mark.parametrize("seed", range(12))
def test_scores_and_the_class_file_agree_with_zerospeech_tde(tmp_path, monkeypatch, seed):
    # It imports pandas without declaring it, for a reader that its measures do not use.
    monkeypatch.setitem(sys.modules, "pandas", types.ModuleType("pandas"))
    from tde.measures import coverage, grouping, ned, token_type
    from tde.readers import disc_reader, gold_reader

    paths = [tmp_path / name for name in ("words", "phones", "found")]
    for path, intervals in zip(paths, corpus(np.random.default_rng(seed)), strict=True):
        write_wrd(path, intervals)
    words, phones, found = (read_wrd(path, keep_silence=True) for path in paths)
    (tmp_path / "classes").write_text(format_classes(found))

    gold = gold_reader.Gold(wrd_path=paths[0], phn_path=paths[1])
    result = disc_reader.Disc(tmp_path / "classes", gold)
    (distance := ned.Ned(result)).compute_ned()
    (covered := coverage.Coverage(gold, result)).compute_coverage()
    (groups := grouping.Grouping(result)).compute_grouping()
    (kinds := token_type.TokenType(gold, result)).compute_token_type()
    assert score_terms(words, phones, found) == pytest.approx(
        {
            "ned": distance.ned,
            "pairs": distance.n_pairs,
            "coverage": covered.coverage,
            "grouping_precision": groups.precision,
            "grouping_recall": groups.recall,
            "grouping_f": 2 / (1 / groups.precision + 1 / groups.recall),
            "phone_type_f": 2 / (1 / kinds.precision[1] + 1 / kinds.recall[1]),
        }
    )


def test_a_huge_cluster_is_counted_rather_than_listed(unchecked_shapes):
    phones = [Interval("a", i, i + 1, "pq"[i % 2]) for i in range(20_000)]
    scores = score_terms(phones, phones, [phone._replace(label="0") for phone in phones])
    assert scores["pairs"] == 199_990_000
    assert scores["ned"] == pytest.approx(10_000**2 / scores["pairs"])


def test_without_pairs_ned_is_undefined_rather_than_perfect():
    phones = [Interval("a", 0, 1, "p"), Interval("a", 1, 2, "q")]
    scores = score_terms(phones, phones, phones[:1])
    assert (scores["ned"], scores["grouping_f"], scores["coverage"]) == (None, None, 0.5)
