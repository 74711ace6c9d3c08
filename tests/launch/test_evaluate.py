"""References in every format mean the same."""

from pathlib import Path

import pytest

from segmentation.formats.alignments import read_alignment
from segmentation.formats.wrd import write_wrd
from tests.helpers.alignments import intervals, textgrid, write
from tests.helpers.commands import metrics, vqapc
from vqapc_jax.intervals import Interval

pytestmark = pytest.mark.usefixtures("scratch_folder")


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


def test_seconds_in_a_timit_file_are_refused(capsys):
    Path("r.wrd").write_text("0 1 one\n1 2 two\n")
    assert vqapc("evaluate", reference="r.wrd", found="r.wrd") == 1
    assert "samples in TIMIT's files" in capsys.readouterr().err


def test_the_found_words_have_a_tier_of_their_own():
    Path("r.TextGrid").write_text(textgrid([(0, 1, "a")], ["ORT", "KAN"]))
    flags = {"reference": "r.TextGrid", "found": "r.TextGrid", "word_tier": "ORT"}
    assert vqapc("evaluate", **flags, found_tier="ORT") == 0
    assert metrics(Path("run"))["token_f"] == 1


def test_recordings_on_one_side_only_are_counted_or_left_out_openly(capsys):
    write(reference="a 0 1 x;b 0 1 x;hum 0 9 SIL", part="a 0 1 0;hum 0 1 0", more="a 0 1 0;c 0 1 0")
    assert vqapc("evaluate", reference="reference", found="part") == 0
    assert "nothing in 1 of the 3 recordings" in capsys.readouterr().out
    scores = metrics(Path("run"))
    assert (scores["whole_word_precision"], scores["whole_word_recall"]) == (0.5, 0.5)
    assert vqapc("evaluate", "--shared_only", reference="reference", found="more", out="m") == 0
    assert "1 scored, 3 left out" in capsys.readouterr().out
    assert metrics(Path("m"))["whole_word_f"] == 1
