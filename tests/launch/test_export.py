from pathlib import Path

import numpy as np
import pytest
import soundfile

from segmentation.formats.alignments import read_alignment
from segmentation.formats.labels import without_silence
from segmentation.formats.wrd import read_wrd
from tests.helpers.alignments import write
from tests.helpers.commands import metrics, vqapc

pytestmark = pytest.mark.usefixtures("scratch_folder")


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
