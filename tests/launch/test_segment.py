import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from launch.acquire import DEMO
from segmentation.formats.wrd import read_wrd, write_wrd
from segmentation.methods import METHODS
from segmentation.tp import TPConfig
from segmentation.units.segmenters import TPSegmenter
from tests.helpers.audio import NOISE, SPEECH, WORDS, decomposed, listed, save
from tests.helpers.commands import metrics, vqapc
from tests.helpers.paths import SEGMENT
from vqapc_jax.audio.reading import read_audio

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


@pytest.mark.parametrize("method", METHODS)
def test_neither_a_reference_nor_a_files_name_changes_what_a_method_finds(method):
    samples = read_audio(DEMO)[: 12 * 16_000]
    truth = [word for word in read_wrd(DEMO.with_suffix(".wrd")) if word.end_s < 12]
    flags = [SEGMENT[0], "--embedding_rounds=1", "--sweeps=5", "--chains=1", "--es_clusters=4"]
    write_wrd("truth.wrd", [word._replace(recording="seven") for word in truth])
    found = []
    for name, reference in (("a", []), ("seven", ["--reference=truth.wrd"])):
        audio = save(f"{name}.wav", samples)
        assert vqapc("segment", *flags, *reference, method=method, audio=audio, out=name) == 0
        found.append([[i[1:] for i in read_wrd(f"{name}/{n}.wrd")] for n in ("words", "units")])
    assert found[0] == found[1] and len(found[0][0]) > 5
    assert metrics(Path("seven"))["words"] == len(truth)


EVEN_CUTS = """
from segmentation import Segmentation, Segmenter
from vqapc_jax import Interval
from vqapc_jax.core import Config, setting

class EvenConfig(Config):
    "Even cuts."
    prefix = "even_"
    count: int = setting(2, "Words in each piece.")
    label: str = setting("0", "Their cluster.")

class Even(Segmenter):
    even: EvenConfig = EvenConfig(label="own")
    def segment(self, model, encoded, key, on_progress):
        name, label = encoded[0].piece.recording, self.even.label
        return Segmentation([Interval(name, i, i + 1, label) for i in range(self.even.count)])
"""


def test_a_new_method_takes_one_file_and_one_line():
    Path("even.py").write_text(EVEN_CUTS)
    script = "from segmentation import METHODS; METHODS['even'] = 'even:Even'"
    script += "; from launch.cli import main; main()"
    flags = [SEGMENT[0], f"--audio={save('a.wav')}", "--method=even", "--even_count=3"]
    subprocess.run([sys.executable, "-c", script, "segment", *flags], check=True)
    assert [word.start_s for word in read_wrd("run/words.wrd")] == [0, 1, 2]
    assert json.loads(Path("run/config.json").read_text())["settings"]["even"] == {
        "count": 3,
        "label": "own",
    }


class Clashing(TPSegmenter):
    model: TPConfig = TPConfig()


def test_a_methods_field_cannot_hide_the_settings_of_the_model(monkeypatch, capsys):
    monkeypatch.setitem(METHODS, "clashing", f"{__name__}:Clashing")
    assert vqapc("segment", *SEGMENT, audio=save("a.wav")) == 1
    assert "the name of other settings: model" in capsys.readouterr().err
