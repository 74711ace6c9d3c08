"""Every command and method with encoders other than VQ-APC."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from launch.ground import DEMO_CAPTIONS
from segmentation import METHODS, read_wrd, write_wrd
from segmentation.multimodal import read_captions
from segmentation.multimodal.inputs.frames import CaptionFeatures, caption_frames
from tests.helpers.audio import SPEECH, save
from tests.helpers.commands import QUICK, metrics, vqapc
from tests.helpers.language import speak, store
from tests.helpers.paths import SEGMENT
from tests.helpers.wav2vec2 import save_tiny
from vqapc_jax.audio.corpus import find_recordings

pytestmark = pytest.mark.usefixtures("scratch_folder")
SMALL = "--codes=8", "--chains=1", "--sweeps=4", "--es_clusters=10", "--es_iterations=3"


@pytest.fixture(scope="module")
def language(tmp_path_factory):
    folder, (frames, words) = tmp_path_factory.mktemp("language"), speak(recordings=9, types=10)
    write_wrd(folder / "truth.wrd", words)
    return {"features": store(folder / "frames", frames), "reference": folder / "truth.wrd"}


@pytest.mark.parametrize("method", METHODS)
def test_every_method_works_on_features_alone_at_their_own_rate(language, method):
    assert vqapc("segment", *SMALL, **language, frame_rate=50, method=method) == 0
    assert metrics(Path("run"))["boundary_f"] > (0.9 if method == "lexicon" else 0.3)
    units = read_wrd("run/units.wrd")
    assert units[-1].end_s == len(np.load(language["features"] / "r08.npy")) / 50
    if method != "eskmeans":
        assert np.mean([u.end_s - u.start_s for u in units]) == pytest.approx(0.25, abs=0.03)
    assert not Path("run/checkpoints").exists()


@pytest.mark.parametrize("scale", [1e-5, 1e4])
def test_units_keep_their_length_at_any_scale_of_the_features(scale):
    frames = {name: scale * each for name, each in speak(recordings=9, types=10)[0].items()}
    assert (
        vqapc("segment", *SMALL, features=store(Path("f"), frames), frame_rate=50, method="tp") == 0
    )
    lengths = [unit.end_s - unit.start_s for unit in read_wrd("run/units.wrd")]
    assert np.mean(lengths) == pytest.approx(0.25, abs=0.03)


def test_labels_are_scored_as_words_with_arrays_beside_them():
    store(Path("found"), {"a": np.ones((50, 2))})
    Path("found/a.txt").write_text("0\t1\tx\n")
    Path("truth.wrd").write_text("a 0 1 one\n")
    assert vqapc("evaluate", reference="truth.wrd", found="found") == 0
    assert metrics(Path("run"))["token_f"] == 1


def test_evaluate_scores_what_encode_writes(language, capsys):
    features, truth = language.values()
    assert vqapc("encode", "--codes=8", features=features, frame_rate=50, out="frames") == 0
    assert vqapc("evaluate", reference=truth, phones=truth, found="frames", out="a") == 0
    assert vqapc("evaluate", reference=truth, found=features, frame_rate=50, out="b") == 0
    a, b = metrics(Path("a")), metrics(Path("b"))
    assert a["word_ap"] == b["word_ap"] > 0.9 and 0.3 < a["pnmi"] < 1 and "pnmi" not in b
    assert vqapc("evaluate", reference=truth, found="frames", frame_rate=100, out="c") == 1
    assert "state a frame_rate of 50, not 100" in capsys.readouterr().err
    assert vqapc("evaluate", reference=truth, found="frames/r00.npz", out="c") == 1
    assert "give their folder" in capsys.readouterr().err
    assert vqapc("encode", features="frames", out="frames/again") == 1
    assert "is inside --features" in capsys.readouterr().err


def test_a_pretrained_encoder_and_its_stored_frames_give_the_same_words(speech, capsys):
    save_tiny("model", head="ForCTC")
    flags = *QUICK, "--codes=8"
    assert vqapc("acquire", *flags, **speech, encoder="model", out="a") == 0
    assert "not unsupervised" in capsys.readouterr().out
    assert "not unsupervised" in Path("a/report.html").read_text()
    audio = {name: speech[name] for name in ("audio", "cache_dir")}
    assert vqapc("encode", "--codes=8", **audio, encoder="model", out="frames") == 0
    assert vqapc("segment", *QUICK[2:4], **speech, features="frames", out="b") == 0
    assert read_wrd("a/words.wrd") == read_wrd("b/words.wrd")
    assert vqapc("evaluate", reference=speech["reference"], found="frames", out="c") == 0
    assert all(metrics(Path(out))["encoder_trained_on_labels"] for out in "bc")
    assert metrics(Path("b"))["whole_word_recall"] > 0.5
    # Other weights in the same folder make another run.
    save_tiny("model", head="ForCTC", seed=1)
    assert vqapc("acquire", *flags, **speech, encoder="model", out="a") == 1
    assert "another --encoder" in capsys.readouterr().err


def test_mfccs_and_other_layers_of_vqapc_are_encoded():
    audio = save("a.wav")
    assert vqapc("encode", "--codes=8", audio=audio, encoder="mfcc", out="mfcc") == 0
    assert vqapc("encode", SEGMENT[0], audio=audio, out="last") == 0
    assert vqapc("encode", SEGMENT[0], audio=audio, layer=1, out="first") == 0
    mfcc, last, first = (np.load(f"{out}/a.npz") for out in ("mfcc", "last", "first"))
    assert mfcc["hidden"].shape == (251, 39) and len(set(mfcc["codes"])) == 8
    np.testing.assert_allclose(mfcc["hidden"].std(axis=0), 1, atol=1e-3)
    assert (first["codes"] == last["codes"]).all() and first["frame_rate"] == 100


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--encoder=mfcc --steps=9", "--steps has no effect with --encoder=mfcc"),
        ("--encoder=mfcc --layer=2", "layer has no effect"),
        ("--layer=4", "layer must be 1 to 3"),
        ("--codes=9", "--codes has no effect"),
        ("--frame_rate=50", "--frame_rate has no effect without features"),
        ("--features=f --encoder=mfcc", "--encoder has no effect with features"),
        ("--features=f --frame_rate=100", "its audio lasts 2.53 s"),
        ("--features=f --frame_rate=50 --style=open", "would not use this encoder"),
        ("--encoder=mfcc --frame_cost=log_probability", "needs the layer under VQ-APC's quantiser"),
        ("--encoder=f", "cannot load f"),
        ("--encoder=f/a.npy", "its folder is needed"),
        ("--encoder=./no/such/folder", "cannot load ./no/such/folder"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(flags, message, capsys):
    store(Path("f"), {"a": np.ones((len(SPEECH) // 320, 4))})
    assert vqapc("segment", *flags.split(), audio=save("a.wav")) == 1
    assert message in capsys.readouterr().err and not Path("run").exists()


def test_a_run_from_before_there_was_a_choice_of_encoder_is_not_taken_for_another(capsys):
    assert vqapc("encode", SEGMENT[0], audio=save("a.wav")) == 0
    config = json.loads(Path("run/config.json").read_text())
    del config["settings"]["encoder"]
    Path("run/config.json").write_text(json.dumps(config))
    assert vqapc("encode", SEGMENT[0], audio="a.wav", layer=1) == 1
    assert "layer was None" in capsys.readouterr().err
    assert vqapc("encode", SEGMENT[0], audio="a.wav") == 0


def test_the_frames_of_version_1_are_features_too(in_second_release):
    assert vqapc("segment", *SEGMENT[1:], features="encode", audio="words.flac") == 0
    assert read_wrd("run/units.wrd")[0].start_s * 100 % 1 == pytest.approx(0.75)


@pytest.mark.parametrize("speech_kind", ["auto", "units"])
def test_ground_learns_from_features_of_captions_without_audio(speech_kind, capsys):
    frames, words = speak(recordings=40, types=24, pauses=False)
    lines = []
    for name in frames:
        own = [[*word[1:]] for word in words if word.recording == name][:3]
        frames[name] = frames[name][: round(50 * own[-1][1])]
        lines.append({"id": name, "concepts": sorted({w[2] for w in own}), "words": own})
    Path("c.jsonl").write_text("\n".join(map(json.dumps, lines)))
    flags = {"features": store(Path("f"), frames), "frame_rate": 50, "speech": speech_kind}
    small = "--model=paper", "--iterations=8", "--phone_clusters=48", "--acoustic_scale=1"
    assert vqapc("ground", *small, captions="c.jsonl", **flags, out="a") == 0
    assert metrics(Path("a"))["frame_accuracy"] > 0.6
    # Other captions may have the same ids.
    assert vqapc("ground", captions="c.jsonl", trained="a", out="b") == 1
    assert "the new captions' must be given" in capsys.readouterr().err
    shutil.move("f", "moved")
    again = {"captions": "c.jsonl", "trained": "a", "features": "moved", "out": "b"}
    assert vqapc("ground", **again, encoder="vqapc") == 1
    assert "trained without that encoder" in capsys.readouterr().err
    assert vqapc("ground", **again, frame_rate=50) == 0
    assert Path("a/alignments.jsonl").read_text() == Path("b/alignments.jsonl").read_text()
    store(Path("moved"), {name: each[:, :9] for name, each in frames.items()})
    assert vqapc("ground", captions="c.jsonl", trained="a", features="moved", out="c") == 1
    assert "does not give the frames that the model was trained on" in capsys.readouterr().err


def test_ground_takes_a_captions_span_of_its_recordings_features():
    captions = read_captions(DEMO_CAPTIONS)[5:9]
    seconds = find_recordings(captions[0].audio)[0].duration_s
    times = (np.arange(round(50 * seconds))[:, None] + 0.5) / 50
    encoder = CaptionFeatures(store(Path("f"), {captions[0].audio.stem: times}), 50, captions)
    for caption, (frames,) in zip(captions, caption_frames(encoder, captions), strict=True):
        np.testing.assert_allclose(frames.hidden[[0, -1], 0], caption.span, atol=0.021)
