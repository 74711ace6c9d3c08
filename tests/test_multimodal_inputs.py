"""Features of regions and of speech, and the measures."""

import json
import re

import jax
import numpy as np
import pytest
import safetensors.numpy
from flax import nnx
from PIL import Image

from launch.grounding.regions import load_resnet, resnet_features
from segmentation.multimodal import ctc, segments
from segmentation.multimodal.captions import read_captions
from segmentation.multimodal.decoding import Alignment
from segmentation.multimodal.results import as_record, make_result
from segmentation.multimodal.scoring import score_results
from vqapc_jax.errors import InputError

pytestmark = pytest.mark.xdist_group("ground")

MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
PICTURE = np.random.default_rng(0).integers(256, size=(50, 70, 3), dtype=np.uint8)


def captions_of(folder, *records):
    lines = [json.dumps({"id": index} | record) for index, record in enumerate(records)]
    (folder / "c.jsonl").write_text("\n".join(lines))
    return read_captions(folder / "c.jsonl")


def check_resnet(folder, name, oracle):
    torch = pytest.importorskip("torch")
    Image.fromarray(PICTURE).save(folder / "p.png")
    regions = [{"image": "p.png", "box": [left, 5, 40, 40]} for left in (30, 0)]
    captions = captions_of(folder, {"phones": [], "regions": regions})
    (found,) = resnet_features(captions, load_resnet(name), 40)
    crops = (np.float32([PICTURE[5:45, 30:], PICTURE[5:45, :40]]) / 255 - MEAN) / DEVIATION
    with torch.no_grad():
        expected = oracle(torch.tensor(crops).permute(0, 3, 1, 2)).flatten(1)
    assert abs(found[0] - found[1]).max() > 1e-3
    np.testing.assert_allclose(found, torch.nn.functional.normalize(expected), atol=2e-5)


def test_resnet_from_a_folder_equals_that_of_transformers(tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    config = transformers.ResNetConfig(
        embedding_size=4, hidden_sizes=[4, 8, 12, 16], depths=[3, 4, 6, 3], layer_type="basic"
    )
    network, weights = transformers.ResNetModel(config).eval(), {}
    for name, value in network.state_dict().items():
        if "normalization" in name and value.ndim:
            value += torch.rand_like(value) / 5
        for pattern, timms in (
            (r"encoder.stages.(\d).layers", lambda m: f"layer{int(m[1]) + 1}"),
            (r"layer\.(\d).convolution", lambda m: f"conv{int(m[1]) + 1}"),
            (r"layer\.(\d).normalization", lambda m: f"bn{int(m[1]) + 1}"),
            ("shortcut.convolution", "downsample.0"),
            ("shortcut.normalization", "downsample.1"),
            ("embedder.embedder.convolution", "conv1"),
            ("embedder.embedder.normalization", "bn1"),
        ):
            name = re.sub(pattern, timms, name)
        weights[name] = value.numpy()
    safetensors.numpy.save_file(weights, tmp_path / "model.safetensors")
    check_resnet(tmp_path, str(tmp_path), lambda x: network(x).pooler_output)


def test_resnet_by_name_equals_that_of_timm(tmp_path):
    network = pytest.importorskip("timm").create_model("resnet34.a1_in1k", True, num_classes=0)
    check_resnet(tmp_path, "timm/resnet34.a1_in1k", network.eval())


def test_other_weights_are_refused(tmp_path):
    safetensors.numpy.save_file({"other": np.zeros(1)}, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match=r"cannot load the ResNet-34 .* lacks 'bn1\.weight'"):
        load_resnet(str(tmp_path))


def test_the_lstm_equals_that_of_pytorch():
    torch = pytest.importorskip("torch")
    theirs, ours = torch.nn.LSTM(3, 5).requires_grad_(False), ctc.LSTM(3, 5, rngs=nnx.Rngs(0))
    ours.input.kernel[...] = theirs.weight_ih_l0.numpy().T
    ours.input.bias[...] = (theirs.bias_ih_l0 + theirs.bias_hh_l0).numpy()
    ours.recurrent.kernel[...] = theirs.weight_hh_l0.numpy().T
    inputs = torch.randn(7, 2, 3)
    np.testing.assert_allclose(ours(inputs.numpy()), theirs(inputs)[0], atol=1e-5)


def test_the_recogniser_learns_phones_without_their_times():
    rng = np.random.default_rng(0)
    spoken = [rng.permutation(4)[: rng.integers(2, 5)] for _ in range(80)]
    frames = [2 * np.eye(segments.MFCCS)[p.repeat(rng.integers(6, 12, len(p)))] for p in spoken]
    frames = [each + rng.normal(0, 0.2, each.shape) for each in frames]
    config = ctc.RecogniserConfig(steps=150, size=16, learning_rate=0.05)
    network = ctc.train_recogniser(frames[:60], spoken[:60], config, jax.random.key(0))
    heard = list(ctc.recognise(network, frames[60:]))
    assert ctc.error_rate(spoken[60:], [each.phones for each in heard]) < 0.1
    assert [each.hidden.shape for each in heard] == [(len(each), 16) for each in frames[60:]]


def test_every_phone_gets_a_frame():
    times = np.array([[0.0, 0.001], [0.1075, 0.2075], [0.29, 0.4]])
    assert segments.to_spans(times, 25).tolist() == [[0, 1], [10, 20], [24, 25]]


def test_the_measures_of_a_worked_example(tmp_path):
    record = {"concepts": ["x", "y"], "phones": [*"abcde"], "alignment": [*"xxyy", None]}
    captions = captions_of(tmp_path, record, record)
    paths = np.array([[0, 0, 1, 1, -1], [0, 0, 0, 1, 1]])
    results = [make_result(captions[0], Alignment(path, np.arange(2)), None) for path in paths]
    assert score_results(captions, results) == pytest.approx(
        {
            "accuracy": 8 / 10,
            "purity": 7 / 9,
            "coverage": 9 / 10,
            "word_phones": 9 / 4,
            "true_word_phones": 2,
            "boundary_f": 4 / 6,  # 0, 2, 4 twice against 0, 2, 4 and 0, 3, 5
            "token_f": 2 / 4,
            "type_f": 2 * 2 / (4 + 2),  # ab, cd, abc and de against ab and cd
            "grouping_f": 0,  # no spelling is found twice
        }
    )


def test_segments_are_mapped_to_phones_and_frames(tmp_path):
    record = {"concepts": ["x", "y"], "audio": "a.wav", "words": [[0, 1, "y"], [2, 3, "x"]]}
    phones = {"phones": [*"abc"], "times": [[0, 0.5], [0.5, 1], [2, 3]], "alignment": [*"yyx"]}
    (caption,) = captions_of(tmp_path, record | phones)
    times = np.array([[0.1, 0.4], [0.4, 0.7], [2.0, 2.2], [2.2, 3.5]])
    result = make_result(caption, Alignment(np.array([1, 1, 1, 0]), np.arange(2)), times)
    assert as_record(caption, result) == {
        "id": 0,
        "alignment": ["y", None, "x"],
        "words": [[0.1, 0.7, "y"], [2.0, 2.2, "y"], [2.2, 3.5, "x"]],
    }
    scores = score_results([caption], [result])
    assert (scores["accuracy"], scores["frame_accuracy"]) == pytest.approx((2 / 3, 140 / 200))
