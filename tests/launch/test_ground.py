"""`ground` and the multimodal experiment, as a user runs them."""

import json
import re
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
import soundfile
from PIL import Image

from launch import ground, reproduce
from launch.ground import DEMO_CAPTIONS
from segmentation.multimodal import batches, decoding, em, model_file
from segmentation.multimodal.captions import make_caption, read_captions
from segmentation.multimodal.config import EncoderOptions, GroundingConfig, InputConfig
from segmentation.multimodal.decoding import Alignment
from segmentation.multimodal.grounder import fit_encoders, load_grounder, train_grounder
from segmentation.multimodal.inputs import images
from segmentation.multimodal.model import Inputs
from tests.helpers.captions import read, run, write
from vqapc_jax.config import PRESETS
from vqapc_jax.core import InputError
from vqapc_jax.features import FeatureConfig
from vqapc_jax.model import ModelConfig
from vqapc_jax.training.checkpoints import Checkpoint, save_checkpoint
from vqapc_jax.training.trainer import initial_state

# Two pairs of words have the same phones, which no bag of phones could tell apart.
LEXICON = {"<b>cat</b>": "kæt", "tack": "tæk", "ʃip": "ʃip", "piʃ": "piʃ", "ŋu": "ŋu"}
FILLERS = "ðəz", "wɔ", "rɛd", "mo", "lɜf", "bʌ"


def toy_captions(count, seed):
    rng = np.random.default_rng(seed)
    for index in range(count):
        concepts = rng.permutation([*LEXICON])[: rng.integers(1, 4)].tolist()
        parts = [(LEXICON[name], name) for name in concepts] + [(rng.choice(FILLERS), None)] * (
            index % 2
        )
        said = [(p, parts[i][1]) for i in rng.permutation(len(parts)) for p in parts[i][0]]
        phones, alignment = zip(*said, strict=True)
        yield {"id": index, "concepts": concepts, "phones": phones, "alignment": [*alignment]}


def refusal(capsys, command, out, *flags):
    assert command.COMMAND.execute([f"--out={out}", *flags]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    return line


@pytest.fixture
def one_shape(monkeypatch):
    """More padding for less compiling."""
    monkeypatch.setattr(batches, "_round_up", lambda size: max(size, 64))


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    path = write(folder / "c.jsonl", toy_captions(300, 0))
    run(ground, folder / "out", f"--captions={path}")
    return folder


def test_words_and_null_are_found(toy):
    found, truth = read(toy / "out" / "alignments.jsonl"), list(toy_captions(300, 0))
    assert [each["id"] for each in found] == [each["id"] for each in truth]
    right = [
        one["alignment"] == other["alignment"] for one, other in zip(found, truth, strict=True)
    ]
    # Every second caption has a filler.
    assert all(right[::2]) and np.mean(right[1::2]) > 0.85


def test_neither_reference_nor_region_order_nor_line_ending_matters(toy, tmp_path):
    records = [
        {"id": c["id"], "concepts": c["concepts"][::-1], "phones": c["phones"]}
        for c in toy_captions(300, 0)
    ]
    path = write(tmp_path / "c.jsonl", records, "\r\n\r\n", "utf-8-sig")
    metrics = run(ground, tmp_path / "out", f"--captions={path}")
    earlier = json.loads((toy / "out" / "metrics.json").read_text())
    assert metrics["log_likelihood"] == earlier["log_likelihood"] and "accuracy" not in metrics
    assert read(tmp_path / "out" / "alignments.jsonl") == read(toy / "out" / "alignments.jsonl")


def test_a_trained_model_aligns_new_and_odd_captions(toy, tmp_path, capsys):
    odd = [
        {"id": "bare", "concepts": [], "phones": [*"kæt"]},
        {"id": "mute", "concepts": ["tack"], "phones": []},
        {"id": "new", "concepts": ["dog", "tack", "ox"], "phones": [*"tækdog"]},
    ]
    path = write(tmp_path / "c.jsonl", [*toy_captions(40, 1), *odd])
    metrics = run(ground, tmp_path / "out", f"--captions={path}", f"--trained={toy / 'out'}")
    assert metrics["accuracy"] > 0.95 and metrics["without_regions"] == ["bare"]
    assert re.search("regions: caption 'bare'\n.*speech: caption 'mute'", capsys.readouterr().err)
    bare, mute, new = (each["alignment"] for each in read(tmp_path / "out/alignments.jsonl")[-3:])
    assert (bare, mute, new[:3], len(new)) == ([None] * 3, [], ["tack"] * 3, 6)
    flags = f"--trained={toy / 'out'}", "--iterations=3"
    assert "--iterations has no effect" in refusal(capsys, ground, tmp_path / "other", *flags)


def test_twin_regions_and_unknown_phones_change_no_word(toy, tmp_path):
    odd = [
        {"id": "twins", "concepts": ["tack"] * 3, "phones": [*"tæk"]},
        {"id": "unknown", "concepts": ["tack", "ŋu"], "phones": [*"t?kŋu"]},
        {"id": "misspelt", "concepts": ["tack"], "phones": ["t"], "alignment": ["tak"]},
    ]
    path = write(tmp_path / "c.jsonl", [*toy_captions(40, 1), *odd])
    metrics = run(ground, tmp_path / "out", f"--captions={path}", f"--trained={toy / 'out'}")
    twins, unknown, _ = (each["alignment"] for each in read(tmp_path / "out/alignments.jsonl")[-3:])
    assert (twins, unknown) == (["tack"] * 3, ["tack"] * 3 + ["ŋu"] * 2)
    assert metrics["unreachable"] == ["misspelt"]
    assert metrics["not_in_accuracy"] == ["twins", "unknown"]


@pytest.mark.parametrize("fault", ["rows", "image", "model"])
def test_overwrite_keeps_the_old_model_when_the_new_input_is_bad(toy, tmp_path, capsys, fault):
    out = shutil.copytree(toy / "out", tmp_path / "out")
    before = (out / "model.npz").read_bytes()
    np.save(tmp_path / "f.npy", np.ones((2, 3)))
    Image.effect_noise((99, 99), 50).save(file := tmp_path / "p.png")
    file.write_bytes(file.read_bytes()[:500])
    (tmp_path / "m.npz").write_bytes(before[:200] + bytes(99) + before[299:])
    changes = {"rows": {"features": "f.npy"}, "image": {"regions": [{"image": "p.png"}]}}
    path = write(tmp_path / "c.jsonl", [GOOD | changes.get(fault, {})])
    flag = f"--trained={tmp_path / 'm.npz'}" if fault == "model" else "--regions=concepts"
    line = refusal(capsys, ground, out, f"--captions={path}", flag, "--overwrite")
    assert {"rows": "has 2 rows", "image": "as an image", "model": "damaged"}[fault] in line
    assert (out / "model.npz").read_bytes() == before


@pytest.mark.parametrize(
    ("pixel", "expected"),
    [(np.uint16(128 * 257), 128), (np.uint8([0, 0, 0, 0]), 255), (np.uint8([9, 9, 9, 255]), 9)],
)
def test_deep_and_transparent_images_look_as_they_should(tmp_path, pixel, expected):
    Image.fromarray(np.full((4, 4, *pixel.shape), pixel)).save(tmp_path / "p.png")
    path = write(tmp_path / "c.jsonl", [GOOD | {"regions": [{"image": "p.png"}]}])
    ((_, crop),) = images.crops(read_captions(path), 2)
    assert (np.asarray(crop) == expected).all()


def test_the_report_matches_colours_and_escapes_text(toy):
    page = (toy / "out" / "report.html").read_text("utf-8")
    assert "<b>cat" not in page and "&lt;b&gt;cat" in page
    sections = page.split("<section>")[1:]
    assert len(sections) == 16
    assert any("<figcaption>tack<" in section for section in sections)
    for section in sections:
        colour = re.findall(r'"region" style="--colour: (.*?)"><figcaption>tack<', section)
        assert len(colour) == section.count("<figcaption>tack<")
        assert colour == re.findall(r'"said" style="--colour: ([^"]*)">[^<]*t æ k', section)


GOOD = {"id": "odd", "concepts": ["a"], "phones": ["x"]}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"phones": "x y"}, "phones must be a list"),
        ({"phones": None}, "has no phones, which speech=phones needs"),
        ({"concepts": None}, "needs concepts or regions"),
        ({"alignment": ["a", "a"]}, "phones and alignment differ in length"),
        ({"phones": ["x"] * 20_001}, "past the limit"),
        ({"audio": "none.wav"}, "none.wav: no such file"),
        ({"audio": "p.png"}, "cannot be read as audio"),
        ({"audio": "a.wav", "times": [[0, 5]]}, "lie outside its audio"),
        ({"audio": "a.wav", "span": [0, 5]}, "span ends at 5"),
        ({"regions": [{"image": "none.png"}]}, "none.png: no such file"),
        ({"regions": [{"image": "a.wav"}]}, "cannot be read as an image"),
        ({"regions": [{"image": "p.png", "box": [15, 0, 9, 9]}]}, "lies outside"),
        ({"regions": [{"image": "p.png", "box": [0, 0, 0, 9]}]}, "height above 0"),
        ({"regions": [{"features": [float("nan")]}]}, "finite numbers"),
        ({"regions": [{"features": "f.npy", "row": 2}]}, "no row 2"),
        ({"regions": [{"features": "objects.npy"}]}, "not a .npy file of numbers"),
        ({"regions": [{"features": "f.npy", "row": 1}]}, "finite features"),
        ({"features": "f.npy"}, "has 2 rows for 1 phones"),
    ],
)
def test_a_bad_caption_is_named_by_line_and_id(tmp_path, capsys, change, cause):
    Image.new("L", (20, 10)).save(tmp_path / "p.png")
    soundfile.write(tmp_path / "a.wav", np.zeros(1600), 16000)
    np.save(tmp_path / "f.npy", [[1.0, 2.0], [np.inf, 0.0]])
    np.save(tmp_path / "objects.npy", np.array([{}]))
    path = tmp_path / "c.jsonl"
    path.write_text("\n" + json.dumps(GOOD | change))
    line = refusal(capsys, ground, tmp_path / "out", f"--captions={path}")
    assert f"{path}:2: caption 'odd': " in line and cause in line


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no captions"),
        ('{"id": 1,', ":1: not one JSON object a line"),
        ("[1]", ":1: expected an object with an id"),
        (f"{json.dumps(GOOD)}\n" * 2, ":2: caption 'odd': the id is used twice"),
        (json.dumps(GOOD | {"concepts": []}), "no caption has regions"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, capsys, text, cause):
    (path := tmp_path / "c.jsonl").write_text(text)
    assert cause in refusal(capsys, ground, tmp_path / "out", f"--captions={path}")


def test_the_demo_is_learnt_from_raw_audio_and_pixels(tmp_path, one_shape):
    metrics = run(ground, tmp_path, "--concepts=20", "--iterations=14")
    assert (metrics["speech"], metrics["regions"]) == ("steps", "features")
    assert metrics["frame_accuracy"] > 0.75
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("data:image/jpeg") == 16 * 4 and page.count('class="word"') >= 16 * 2


@pytest.fixture
def few(tmp_path):
    for path in DEMO_CAPTIONS.parent.glob("*_digits.*"):
        shutil.copy(path, tmp_path)
    return write(tmp_path / "few.jsonl", read(DEMO_CAPTIONS)[:4])


@pytest.fixture
def segments_met(toy, monkeypatch):
    """Stands in for the model, which gives everything to the first region, to see its inputs."""
    met, model = [], model_file.load_model(toy / "out" / "model.npz").model

    def align(_, pairs):
        met.append([pair.speech for pair in pairs])
        return [Alignment(np.zeros(len(p.speech), int), np.arange(len(p.regions))) for p in pairs]

    def train(pairs, *_, **__):
        return model._replace(inputs=Inputs(*pairs[0].widths, 1.0))

    monkeypatch.setattr(em, "train", train)
    monkeypatch.setattr(model_file, "_kernel", lambda *_: None)
    monkeypatch.setattr(decoding, "align", align)
    return met


def test_units_need_no_phones_and_their_encoder_is_saved(few, segments_met, tmp_path, monkeypatch):
    tiny = ModelConfig(rnn_num_layers=1, rnn_hidden_size=8, codebook_size=8, code_dim=8)
    monkeypatch.setitem(PRESETS, "small", PRESETS["small"]._replace(model=tiny))
    raw = [{k: c[k] for k in ("id", "regions", "audio", "span")} for c in read(few)]
    path = write(tmp_path / "raw.jsonl", raw)
    run(ground, tmp_path / "a", f"--captions={path}", "--speech=units", "--vqapc_steps=1")
    write(path, raw[-1:])
    run(ground, tmp_path / "b", f"--captions={path}", f"--trained={tmp_path / 'a'}")
    np.testing.assert_allclose(segments_met[1][0], segments_met[0][-1], atol=1e-5)
    (found,), (start, end) = read(tmp_path / "b" / "alignments.jsonl"), raw[-1]["span"]
    assert found["alignment"] == ["0"] * len(found["times"])
    assert start <= np.min(found["times"]) < np.max(found["times"]) <= end
    assert np.diff(found["times"]).mean() == pytest.approx(0.07, abs=0.03)


def test_units_take_the_features_that_their_checkpoint_was_trained_on(few, tmp_path):
    tiny = ModelConfig(rnn_num_layers=1, rnn_hidden_size=8, codebook_size=8, code_dim=8)
    recipe = PRESETS["small"]._replace(model=tiny)
    state, found = initial_state(tiny, recipe.training, key := jax.random.key(0)), []
    for piece_s in (1.0, 10.0):
        saved = Checkpoint(recipe._replace(features=FeatureConfig(piece_s)), state)
        save_checkpoint(folder := tmp_path / str(piece_s), saved)
        options = EncoderOptions(InputConfig("units", checkpoint=folder))
        found.append(fit_encoders(read_captions(few)[:1], key, options).speech[0].values)
    assert not np.allclose(found[0][-1], found[1][-1], atol=0.01)


def test_the_papers_tables_are_printed_beside_ours(few, segments_met, tmp_path):
    flags = "--experiment=multimodal", "--ctc_steps=1", "--ctc_size=4", "--sweeps=2", "--chains=1"
    metrics = run(reproduce, tmp_path / "out", f"--captions={few}", *flags)
    text = (tmp_path / "out" / "results.md").read_text()
    first = [name == c["concepts"][0] for c in read(few) for name in c["alignment"]]
    assert f"| HMM | 97.0 / {100 * np.mean(first):.1f} |" in text
    assert f"| 43.7 / {100 * metrics['eskmeans_resample']['boundary_f']:.1f} |" in text
    assert f"| 47.5 / {100 * metrics['ag_ctc_phones']['boundary_f']:.1f} |" in text
    assert "| 2541 captions, 65 concepts, 5.56 phones a word | 4 captions" in text
    assert {met[0].shape[1:] for met in segments_met} == {(), (140,), (4,)}


def test_the_papers_model_reaches_its_authors_figures(data, tmp_path):
    path = data / "captions" / "mscoco2k.jsonl"
    metrics = run(ground, tmp_path, f"--captions={path}", "--model=paper", "--iterations=10")
    assert metrics["accuracy"] > 0.96 and metrics["boundary_f"] > 0.88 and metrics["token_f"] > 0.73


def test_the_word_model_finds_the_papers_words(data, tmp_path):
    # Captions of like length make one compiled shape.
    records = [c for c in read(data / "captions" / "mscoco2k.jsonl") if 16 < len(c["phones"]) <= 24]
    path = write(tmp_path / "c.jsonl", records)
    metrics = run(ground, tmp_path / "out", f"--captions={path}", "--iterations=12")
    assert min(metrics["accuracy"], metrics["token_f"]) > 0.995 and metrics["type_f"] > 0.95


def test_the_library_trains_and_aligns_as_the_command_does(
    few, tmp_path, monkeypatch, unchecked_shapes
):
    sizes = {"iterations": 2, "concepts": 4, "phone_clusters": 4}
    run(ground, tmp_path / "out", f"--captions={few}", *(f"--{n}={v}" for n, v in sizes.items()))
    trained = train_grounder(read_captions(few), jax.random.key(0), GroundingConfig(**sizes))
    trained.save(tmp_path / "own.npz")
    own, commands = (dict(np.load(tmp_path / name)) for name in ("own.npz", "out/model.npz"))
    np.testing.assert_equal(own, commands)

    monkeypatch.chdir(tmp_path)
    line, written = read(few)[2], read(tmp_path / "out/alignments.jsonl")[2]
    caption = make_caption(audio=Path(line["audio"]), span=line["span"], regions=line["regions"])
    (result,) = load_grounder("out").align(iter([caption]))
    assert [[*word[:2], line["concepts"][word.region]] for word in result.words] == written["words"]

    assert result.words
    with pytest.raises(InputError, match="a list of captions"):
        trained.align(caption)
    with pytest.raises(InputError, match="no field 'spans'"):
        make_caption(audio="a.wav", concepts=[], spans=[0, 1])

    with pytest.raises(InputError, match="caption 0: has no regions with features"):
        trained.align([make_caption(audio=line["audio"], regions=[{"image": "a.png"}])])
    with pytest.raises(InputError, match=r"caption 'b': absent\.wav: No such file"):
        trained.align([make_caption(id="b", audio="absent.wav", regions=line["regions"])])


def test_a_recogniser_without_phones_is_refused_before_the_folder_is_made(few, tmp_path, capsys):
    write(few, [{key: c[key] for key in ("id", "regions", "audio", "span")} for c in read(few)])
    line = refusal(capsys, ground, tmp_path / "out", f"--captions={few}", "--speech=ctc_phones")
    assert "needs audio and phones" in line and not (tmp_path / "out").exists()
