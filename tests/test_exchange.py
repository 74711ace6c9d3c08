"""`evaluate`, `export` and `import_text`, and the formats that they share with other programs."""

from pathlib import Path

import numpy as np
import pytest
import soundfile
from test_commands import metrics, vqapc

from segmentation.alignments import read_alignment
from segmentation.labels import without_silence
from segmentation.timed_text import format_prepared, time_words
from segmentation.wrd import read_wrd, write_wrd
from vqapc_jax.errors import InputError
from vqapc_jax.intervals import Interval

HEADER = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n'
LONG = (
    HEADER
    + """xmin = 0
xmax = 3
tiers? <exists>
size = 1
item []:
    item [1]:
        class = "IntervalTier"
        name = "Wörter"
        xmin = 0
        xmax = 3
        intervals: size = 3
        intervals [1]:
            xmin = 0
            xmax = 0.5
            text = ""
        intervals [2]:
            xmin = 0.5
            xmax = 1.25
            text = "ʃa ""b"" c"
        intervals [3]:
            xmin = 1.25
            xmax = 3
            text = "sp"
"""
)
SHORT = HEADER + "".join(
    f"{line.split(' = ')[-1].removeprefix('tiers? ')}\n"
    for line in LONG.removeprefix(HEADER).splitlines()
    if not line.endswith(":")
)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(**files):
    for name, text in files.items():
        Path(name).write_text(text.replace(";", "\n"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [LONG, SHORT], ids=["long", "short"])
def test_textgrids_are_read_in_each_of_praats_forms(text, encoding):
    Path("a b.TextGrid").write_text(text, encoding, newline="\r\n")
    words = without_silence(read_alignment(Path("a b.TextGrid")))
    assert words == [("a b", 0.5, 1.25, 'ʃa "b" c')]


@pytest.mark.parametrize("text", [LONG, SHORT], ids=["long", "short"])
def test_a_textgrid_that_was_cut_short_is_refused(text):
    for length in range(len(text) - 1):
        Path("a.TextGrid").write_text(text[:length])
        with pytest.raises(InputError, match=r"a\.TextGrid: "):
            read_alignment(Path("a.TextGrid"))


def test_exported_textgrids_serve_as_word_and_phone_references():
    write(words='x/a 0.5 1 "<é>;y/a 0 1 w;b 1 2 w', units="x/a 0.5 1 p;y/a 0 1 q;b 1 2 q")
    assert vqapc("export", found="words", units="units") == 0
    grids = Path("run/textgrids")
    Path(grids, "._b.TextGrid").write_bytes(b"\0")
    for tier in ("words", "units"):
        assert sorted(without_silence(read_alignment(grids, tier))) == sorted(read_wrd(Path(tier)))
    flags = {"reference": grids, "phones": grids, "phone_tier": "units", "found": "words"}
    assert vqapc("evaluate", **flags, out="scores") == 0
    scores = metrics(Path("scores"))
    assert [scores[key] for key in ("token_f", "r_value", "coverage", "ned")] == [1, 1, 1, 0]


def test_recordings_on_one_side_only_are_counted_or_left_out_openly(capsys):
    write(reference="a 0 1 x;b 0 1 x;hum 0 9 SIL", part="a 0 1 0;hum 0 1 0", more="a 0 1 0;c 0 1 0")
    assert vqapc("evaluate", reference="reference", found="part") == 0
    assert "nothing in 1 of the 3 recordings" in capsys.readouterr().out
    scores = metrics(Path("run"))
    assert (scores["whole_word_precision"], scores["whole_word_recall"]) == (0.5, 0.5)
    assert vqapc("evaluate", "--shared_only", reference="reference", found="more", out="m") == 0
    assert "1 scored, 3 left out" in capsys.readouterr().out
    assert metrics(Path("m"))["whole_word_f"] == 1


def test_each_word_gets_its_own_audio_inside_the_folder():
    samples = np.random.default_rng(0).integers(-9000, 9000, 32_000, np.int16)
    soundfile.write("a: b.wav", samples, 16_000)
    write(words="a: b 0 0.5 ..;a: b 0.5 1 ..;a: b 1 1.25 ../é")
    assert vqapc("export", found="words", audio="a: b.wav", format="clips,textgrid") == 0
    clips = sorted(Path("run/clips").glob("*/*"), key=lambda path: path.name)
    assert [path.parent.name for path in clips] == ["%2E%2E", "%2E%2E", "%2E.%2Fé"]
    np.testing.assert_allclose(
        soundfile.read(clips[2], dtype="int16")[0], samples[16_000:20_000], atol=1
    )
    assert "xmax = 2 " in Path("run/textgrids/a: b.TextGrid").read_text()


@pytest.mark.parametrize("labels", [["1", "12", "11", "2"], ["u", "uu", "a b", "1"]])
def test_any_segmentation_of_the_prepared_text_comes_back_as_its_times(labels):
    rng, time, units = np.random.default_rng(0), 0.0, []
    for i in range(400):
        time += rng.random() < 0.03
        units.append(Interval("ab"[i // 200], time, time := time + 0.5, str(rng.choice(labels))))
    remaining, lines, expected = iter(units), [], []
    for names in map(str.split, format_prepared(units).splitlines()):
        assert len(names) <= 20
        words = np.split(names, 1 + np.flatnonzero(rng.random(len(names) - 1) < 0.5))
        lines.append(" ".join(map("".join, words)))
        expected += [[next(remaining) for _ in word] for word in words]
    found = time_words(lines, units, place="text")
    assert [w[:3] for w in found] == [(w[0].recording, w[0].start_s, w[-1].end_s) for w in expected]
    spellings = [tuple(unit.label for unit in word) for word in expected]
    pairs = set(zip(spellings, (word.label for word in found), strict=True))
    assert len(pairs) == len(set(spellings)) == len({word.label for word in found})


def test_the_way_through_a_text_segmenter_and_back():
    codes = [[1, 12, 11, 2], [11, 2, 1, 12], [1, 12, 1, 12], [11, 2, 11, 2]]
    units = [
        Interval("a", 5 * row + i, 5 * row + i + 1, str(code))
        for row, line in enumerate(codes)
        for i, code in enumerate(line)
    ]
    write_wrd(Path("units"), units)
    assert vqapc("export", units="units", format="wordseg") == 0
    options = {"method": "tp", "threshold": "absolute"}
    assert vqapc("segment_text", text="run/prepared.txt", **options, out="text") == 0
    assert vqapc("import_text", text="text/segmented.txt", units="units", out="back") == 0
    words = read_wrd(Path("back/words.wrd"))
    assert [word.start_s for word in words] == [0, 2, 5, 7, 10, 12, 15, 17]
    assert "".join(word.label for word in words) == "01100011"


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("evaluate --reference=units --found=other", "units: the reference describes other"),
        ("evaluate --reference=units --found=other --shared_only", "describes other"),
        ("evaluate --reference=units --found=more", "lacks 1 of the 2 recordings, such as 'b'"),
        ("evaluate --reference=more --found=units --phones=units", "units: the reference lacks"),
        ("evaluate --reference=silent --found=units", "silent: the reference holds no words"),
        ("evaluate --reference=folder --found=units", "folder: holds no .TextGrid"),
        ("evaluate --reference=b.TextGrid --found=units", "b.TextGrid: No such file"),
        ("evaluate --reference=units --found=units --phones=a.TextGrid", "only ['Wörter']"),
        ("evaluate --reference=ms --found=units", "ms: its median interval is 400 s"),
        ("segment --audio=a.wav --reference=units", "at 3.0 s, after 'a' has ended"),
        ("evaluate --reference=u.TextGrid --found=units", "no interval tier 'words'"),
        ("evaluate --reference=units --found=p.TextGrid", "no interval tier 'words'"),
        ("export", "--found is required"),
        ("export --found=units --format=clips", "--audio is required"),
        ("export --found=units --format=wordseg", "--units is required"),
        ("export --found=brief --audio=. --format=clips", "run: is inside --audio"),
        ("make_recording --clips=. --words=. --per_word=1", "run: is inside --clips"),
        ("export --found=silent", "silent: holds nothing"),
        ("export --found=other", "other: the recording '../b c' cannot name"),
        ("export --found=other --format=classes", "other: a class file cannot name"),
        ("export --found=overlapping", "overlap at 1.0 s"),
        ("export --found=more --audio=a.wav", "more: names the recording 'b'"),
        ("export --found=units --audio=a.wav", "at 3.0 s, after 'a' has ended"),
        ("import_text --units=units --text=short", "short: ends after 2 of the 3 units"),
        ("import_text --units=units --text=long", "long:3: has 'u2' where the units have ended"),
        ("import_text --units=units --text=wrong", "wrong:1: has 'u11u2' where"),
        ("import_text --units=units --text=joined", "joined:1: 'u12u2' joins"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(capsys, arguments, cause):
    write(units="a 0 1 1;a 1 2 12;a 3 4 2", other="../b c 0 1 x", more="a 0 1 x;b 0 1 x")
    write(silent="a 0 1 SIL", overlapping="a 0 2 x;a 1 3 x", **{"a.TextGrid": LONG})
    write(short="u1u12", long="u1 u12;u2;u2", wrong="u11u2;u2", joined="u1 u12u2")
    write(ms="a 100 500 x", brief="a 0 1 x")
    for tier in ("units", "phones"):
        Path(f"{tier[0]}.TextGrid").write_text(LONG.replace("Wörter", tier))
    soundfile.write("a.wav", np.zeros(32_000), 16_000)
    Path("folder").mkdir()
    assert vqapc(*arguments.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not Path("run").exists()


def test_textgrids_are_found_through_links_as_audio_is():
    for folder in ("grids", "elsewhere"):
        Path(folder).mkdir()
        Path(folder, "a.TextGrid").write_text(LONG)
    Path("grids/link").symlink_to("../elsewhere")
    assert {word.recording for word in read_alignment(Path("grids"))} == {"a", "link/a"}
