"""References in every format mean the same, and score 1 against themselves."""

from pathlib import Path

import numpy as np
import pytest
from test_commands import metrics, vqapc
from test_exchange import HEADER

from segmentation.alignments import read_alignment
from segmentation.labels import known_words, without_silence
from segmentation.metrics import score_words
from segmentation.term_discovery import score_terms
from segmentation.textgrid import read_textgrid
from segmentation.wrd import write_wrd
from vqapc_jax.errors import InputError
from vqapc_jax.intervals import Interval

WORD_MEASURES = ["whole_word_f", "boundary_f", "r_value", "token_f", "type_f", "lexicon_ari"]
PHONE_MEASURES = ["coverage", "grouping_precision", "grouping_recall", "grouping_f", "phone_type_f"]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def textgrid(rows, names=("words",)):
    tier = f"-1 9 {len(rows)}\n" + "".join(f'{s} {e} "{label}"\n' for s, e, label in rows)
    tiers = "".join(f'"IntervalTier" "{name}" {tier}' for name in names)
    return f"{HEADER}-1 9 <exists> {len(names)}\n{tiers}"


def lines(form):
    return lambda rows: "".join(f"{form(*row)}\n" for row in rows)


FORMATS = {
    "any.wrd": lines(lambda s, e, label: f"r {s} {e} {label}"),
    "r.TextGrid": textgrid,
    "any.ctm": lines(lambda s, e, label: f"r A {s} {e - s} {label}"),
    "ctm": lines(lambda s, e, label: f";; comment\nr 1 {s} {e - s} {label} 0.9"),
    "r.txt": lines(lambda s, e, label: f"{s:f}\t{e:f}\t{label}\n\\\t100.0\t4000.0"),
    "r.WRD": lines(lambda s, e, label: f"{round(16000 * s)} {round(16000 * e)} {label}"),
}


def intervals(*rows):
    return [Interval("r", *row) for row in rows]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("in_folder", [False, True])
def test_every_format_gives_the_same_scores(name, in_folder):
    if in_folder and name == "ctm":
        name = "any.ctm"
    pauses = ["sil", "SIL", "sp", "{sp}", "<eps>", "<p:>", "!SIL", "[noise]", "{LG}", "<VOCNOISE>"]
    unknown = ["spn", "<unk>", "{spn}", "[unk]", "<SPOKEN_NOISE>", "<usb>", "[bracketed]"]
    rows = [(0.5, 1, "One"), (1, 1, "lost"), (1, 1.5, "one"), (1.5, 2, "two")]
    rows += [(2 + i / 4, 2.25 + i / 4, label) for i, label in enumerate(pauses + unknown)]
    Path("truth").mkdir()
    Path("truth", name).write_text(FORMATS[name](rows))
    # One segment is in a pause, and one in unknown speech.
    found = intervals((0.5, 1, "0"), (1, 1.5, "0"), (1.5, 2, "1"), (2, 2.5, "2"), (5, 5.5, "2"))
    write_wrd("found.wrd", found)
    assert (
        vqapc("evaluate", reference=Path("truth", name * (not in_folder)), found="found.wrd") == 0
    )
    keys = "words segments unjudged_segments whole_word_precision whole_word_recall type_f"
    assert [metrics(Path("run"))[key] for key in keys.split()] == [3, 5, 1, 3 / 4, 1, 4 / 5]


def test_timit_is_read_as_it_comes():
    for speaker in ("FCJF0", "MCPM0"):
        Path("TIMIT/DR1", speaker).mkdir(parents=True)
        for suffix, text in {
            "WRD": "1600 4800 she\n",
            "PHN": "0 1600 h#\n1600 3200 sh\n3200 4800 iy\n4800 6400 pau\n",
            "TXT": "0 6400 She.\n",
        }.items():
            Path("TIMIT/DR1", speaker, f"SA1.{suffix}").write_text(text)
    names = ["DR1/FCJF0/SA1", "DR1/MCPM0/SA1"]
    assert read_alignment("TIMIT") == [(name, 0.1, 0.3, "she") for name in names]
    write_wrd("found.wrd", [Interval(names[0], 0.1, 0.3, "0"), Interval(names[1], 0, 0.4, "0")])
    assert vqapc("evaluate", reference="TIMIT", phones="TIMIT", found="found.wrd") == 0
    assert [metrics(Path("run"))[key] for key in ("whole_word_f", "coverage", "ned")] == [1, 1, 0]


def test_a_table_is_not_taken_for_another_format():
    Path("r.txt").write_text("0001\t0.5\t1.0\t2\n")
    assert read_alignment("r.txt") == [("0001", 0.5, 1, "2")]
    Path("r.txt").write_text("5e-1\t1,0\t2 3 4\n1,0\t2,0\t\n")
    assert without_silence(read_alignment("r.txt")) == [("r", 0.5, 1, "2 3 4")]


def test_seconds_in_a_timit_file_are_refused(capsys):
    Path("r.wrd").write_text("0 1 one\n1 2 two\n")
    assert vqapc("evaluate", reference="r.wrd", found="r.wrd") == 1
    assert "samples in TIMIT's files" in capsys.readouterr().err


def test_a_folder_that_describes_a_recording_twice_is_refused():
    for name in ("units.wrd", "words.wrd"):
        write_wrd(name, intervals((0, 1, "0")))
    with pytest.raises(InputError, match=r"units\.wrd and words\.wrd both describe 'r'"):
        read_alignment(".")


@pytest.mark.parametrize(
    "command", ["text file", "short text file", "chronological text file", "binary file"]
)
def test_a_textgrid_is_read_as_praat_saved_it(command):
    call = pytest.importorskip("parselmouth").praat.call
    grid = call("Create TextGrid", -1, 3, "bell words", "bell")
    call(grid, "Insert point", 1, 0.5, "ding")
    edges, labels = [-1, -0.2, 5e-05, 1 / 3, 3], ['a "b" ! 1', "ʃé𐌰", "x = 2\n<y>", "SIL"]
    for time in edges[1:-1]:
        call(grid, "Insert boundary", 2, time)
    for number, label in enumerate(labels[:-1], 1):
        call(grid, "Set interval text", 2, number, label)
    call(grid, f"Save as {command}", str(Path("r.TextGrid").resolve()))
    assert read_textgrid("r.TextGrid", "r") == intervals(
        *zip(edges, edges[1:], labels, strict=False)
    )


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_textgrid_may_have_gaps_rounding_and_no_last_line_ending(encoding):
    rows = [(-0.2, 0.5, "é"), (1, 1, "lost"), (1, 9.0004, "kept"), (9.0004, 9, "")]
    Path("r.TextGrid").write_text(textgrid(rows).rstrip(), encoding)
    assert read_alignment("r.TextGrid")[0].start_s == -0.2
    assert known_words(read_alignment("r.TextGrid")) == intervals((0, 0.5, "é"), rows[2])


@pytest.mark.parametrize(
    "text, cause",
    [
        (textgrid([(0, 1, "a")], ["words", "words"]), "tiers 1 and 2 are both named 'words'"),
        (textgrid([(0, 1, "a")]) + '1 2 "b"', "more tiers or intervals"),
        (textgrid([("0,5", 1, "a")]), "line 6: expected a time, not '0,5'"),
        (textgrid([(2, 1, "a")]), "interval 1 ends at 1.0 s"),
    ],
)
def test_a_textgrid_that_would_be_read_in_part_is_refused(text, cause):
    Path("r.TextGrid").write_text(text)
    with pytest.raises(InputError, match=f"^r.TextGrid: .*{cause}"):
        read_alignment("r.TextGrid")


def untidy(rng):
    """Words that overlap, nest, repeat, differ in case, are tiny, or are no words."""
    labels = ["a", "A", "b", "c", "d", "sil", "<unk>"]
    starts, lengths = rng.integers(30, size=12) / 50, rng.choice([0, 0.01, 0.02, 0.1, 0.5], 12)
    rows = zip(starts.tolist(), (starts + lengths).tolist(), rng.choice(labels, 12), strict=True)
    words = intervals((2, 3, "a"), *((s, e, str(label)) for s, e, label in rows))
    return [words[0], *(words[i] for i in rng.integers(len(words), size=rng.integers(16)))]


def test_any_reference_scores_one_against_itself_and_nothing_scores_more():
    for rng in map(np.random.default_rng, range(300)):
        reference, other = untidy(rng), untidy(rng)
        scores = score_words(reference, reference)
        assert [scores[key] for key in WORD_MEASURES] == [1] * 6, reference
        scores = score_words(reference, other) | score_terms(reference, untidy(rng), other)
        assert max(scores[key] or 0 for key in WORD_MEASURES + PHONE_MEASURES) <= 1


def test_pronunciations_homophones_and_loose_edges_score_one_against_themselves():
    for rng in map(np.random.default_rng, range(100)):
        words, phones = [], []
        for label in ["a", "a", *rng.choice(["A", "b", "c", "d", "e", "sp", "spn"], 5).tolist()]:
            first = len(phones)
            for index in range(first, first + rng.integers(1, 3)):
                phones += intervals((index / 10, (index + 1) / 10, str(rng.integers(2))))
            words += intervals((first / 10 + rng.random() / 100, len(phones) / 10 + 0.001, label))
            phones += intervals((len(phones) / 10, (len(phones) + 1) / 10, "between"))
        scores = score_terms(words, phones, words)
        assert [scores[key] for key in PHONE_MEASURES] == [1] * 5


def test_a_few_lucky_words_are_no_perfect_lexicon():
    reference = intervals((0, 1, "a"), (1, 2, "b"), (2, 3, "c"))
    found = intervals((0, 1, "0"), (1, 2, "1"), (2, 3, "2"))
    assert [score_words(reference, found[:n])["lexicon_ari"] for n in range(4)] == [0, 0, 0, 1]


def test_segments_need_no_label_and_are_judged_if_they_barely_touch_unknown_speech():
    reference, found = intervals((0, 1, "a"), (3, 4, "<unk>")), intervals((0, 1, ""), (2, 3.1, ""))
    assert score_words(reference, found)["whole_word_precision"] == 0.5


def test_a_ctm_may_start_early_and_number_pronunciations():
    Path("a.ctm").write_text("r 1 -0.01 1.01 zero(2)\nr 1 1 1 [noise]_S\n")
    assert without_silence(read_alignment("a.ctm")) == intervals((0, 1, "zero"))


def test_the_found_words_have_a_tier_of_their_own():
    Path("r.TextGrid").write_text(textgrid([(0, 1, "a")], ["ORT", "KAN"]))
    flags = {"reference": "r.TextGrid", "found": "r.TextGrid", "word_tier": "ORT"}
    assert vqapc("evaluate", **flags, found_tier="ORT") == 0
    assert metrics(Path("run"))["token_f"] == 1


def test_overlap_excuses_only_what_the_words_share():
    reference = intervals((0.5, 1, "one"), (0.8, 1.3, "yes"))
    recalls = [
        score_words(reference, intervals((0.5, end_s, "0")))["whole_word_recall"]
        for end_s in (1.1, 1.15)
    ]
    assert recalls == [0.5, 0]


def test_tagged_text_is_segmented_as_if_it_had_no_tags():
    Path("tagged.txt").write_text("a b ;esyll ;eword c ;eword a b ;eword\nc;eword a b ;eword\n" * 3)
    Path("prepared.txt").write_text("a b c a b\nc a b\n" * 3)
    for name in ("tagged", "prepared"):
        files = {"text": f"{name}.txt", "train_text": f"{name}.txt"}
        assert vqapc("segment_text", **files, method="tp", out=name) == 0
    assert Path("tagged/segmented.txt").read_text() == Path("prepared/segmented.txt").read_text()
