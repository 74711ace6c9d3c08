from pathlib import Path

import numpy as np
import pytest

from segmentation.formats.wrd import read_wrd, write_wrd
from tests.helpers.audio import NOISE, SPEECH, WORDS, decomposed, listed, save
from tests.helpers.commands import metrics, vqapc
from tests.helpers.paths import SEGMENT

pytestmark = pytest.mark.usefixtures("scratch_folder")


def test_blips_and_silence_give_no_words_and_leave_their_neighbours_alone(capsys):
    save("alone/b.wav")
    save("mixed/b.wav")
    for name, samples in {"a": NOISE[:100], "c": np.zeros(16_000), "d": NOISE[:0]}.items():
        save(f"mixed/{name}.wav", samples)
    for folder in ("alone", "mixed"):
        flags = ["--frame_cost=log_probability", *SEGMENT]
        assert vqapc("segment", *flags, audio=folder, out=f"{folder}_words") == 0
    for name in ("words.wrd", "units.wrd"):
        assert read_wrd(f"mixed_words/{name}") == read_wrd(f"alone_words/{name}") != []
    assert metrics(Path("mixed_words"))["recordings_without_words"] == ["a", "c", "d"]
    assert capsys.readouterr().out.count("No words in") == 1
    assert vqapc("encode", SEGMENT[0], audio="mixed", out="states") == 0
    states = [np.load(f"states/{name}.npz")["hidden"] for name in "abcd"]
    assert [len(each) for each in states] == [0, 251, 98, 0]
    assert all(np.isfinite(each).all() for each in states)


def test_names_survive_every_output_and_match_however_accents_are_encoded():
    files = ["x/née 1.5.wav", "x/née 1.5.flac", "=Zoë, -2.WAV", f"{'é' * 80}{'n' * 5}.wav"]
    names = ["x/née 1.5.wav", "x/née 1.5.flac", "=Zoë, -2", files[3][:-4]]
    for file in files:
        save(decomposed(f"audio/{file}"))
    write_wrd(Path("truth.wrd"), [w._replace(recording=name) for name in names for w in WORDS])
    assert vqapc("segment", *SEGMENT, audio="audio", reference="truth.wrd", out="run") == 0
    words = read_wrd("run/words.wrd")
    assert {word.recording for word in words} == set(map(decomposed, names))

    assert (
        vqapc("export", found="run/words.wrd", audio="audio", format="textgrid,clips", out="e") == 0
    )
    assert len(list(Path("e/clips").rglob("*.wav"))) == len(words)
    for out, reference, found, score in [
        ("a", "e/textgrids", "run/words.wrd", 1),
        ("b", "run/words.wrd", "e/textgrids", 1),
        ("c", "truth.wrd", "e/textgrids", metrics(Path("run"))["boundary_f"]),
    ]:
        assert vqapc("evaluate", reference=reference, found=found, out=out) == 0
        assert (metrics(Path(out))["recordings"], metrics(Path(out))["boundary_f"]) == (4, score)


def test_a_segment_gives_the_words_of_its_own_file_and_other_times_are_another_run(capsys):
    save("data/long.flac", np.concatenate([NOISE[:16_000], SPEECH, NOISE]))
    listed("r long.flac", f"u r 1 {1 + len(SPEECH) / 16_000}")
    assert vqapc("segment", *SEGMENT, audio="data") == 0
    assert vqapc("segment", *SEGMENT, audio=save("u.flac"), out="alone") == 0
    assert read_wrd("run/words.wrd") == read_wrd("alone/words.wrd") != []
    assert metrics(Path("run"))["audio_s"] == pytest.approx(len(SPEECH) / 16_000)
    listed("r long.flac", "u r 0.5 3")
    assert vqapc("segment", *SEGMENT, audio="data") == 1
    assert "another --audio" in capsys.readouterr().err
