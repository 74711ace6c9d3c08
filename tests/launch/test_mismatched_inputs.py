from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.helpers.alignments import LONG, write
from tests.helpers.commands import vqapc

pytestmark = pytest.mark.usefixtures("scratch_folder")


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("evaluate --reference=units --found=other", "units: the reference describes other"),
        ("evaluate --reference=units --found=other --shared_only", "describes other"),
        ("evaluate --reference=units --found=more", "lacks 1 of the 2 recordings, such as 'b'"),
        ("evaluate --reference=more --found=units --phones=units", "units: the reference lacks"),
        ("evaluate --reference=silent --found=units", "silent: the reference holds no words"),
        ("evaluate --reference=folder --found=units", "folder: holds no .textgrid, .ctm"),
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
