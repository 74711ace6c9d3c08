import re

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image

from segmentation.multimodal.inputs.regions import ResNetVectors, load_resnet
from tests.helpers.captions import captions_of
from vqapc_jax.core import InputError
from vqapc_jax.core.pretrained import model_files

MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
IMAGE = np.random.default_rng(0).integers(256, size=(50, 70, 3), dtype=np.uint8)


def check_resnet(folder, name, oracle):
    torch = pytest.importorskip("torch")
    Image.fromarray(IMAGE).save(folder / "p.png")
    regions = [{"image": "p.png", "box": [left, 5, 40, 40]} for left in (30, 0)]
    captions = captions_of(folder, {"phones": [], "regions": regions})
    ((found, _),) = ResNetVectors("resnet", {"resnet": name, "crop_pixels": 40}).encode(captions)
    crops = (np.float32([IMAGE[5:45, 30:], IMAGE[5:45, :40]]) / 255 - MEAN) / DEVIATION
    with torch.no_grad():
        expected = oracle(torch.tensor(crops).permute(0, 3, 1, 2)).flatten(1)
    assert abs(found[0] - found[1]).max() > 1e-3
    np.testing.assert_allclose(found, torch.nn.functional.normalize(expected), atol=2e-5)


def transformers_resnet(*sizes):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    config = transformers.ResNetConfig(
        embedding_size=sizes[0], hidden_sizes=list(sizes), depths=[3, 4, 6, 3], layer_type="basic"
    )
    return transformers.ResNetModel(config).eval()


def timms_name(name):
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
    return name


def test_resnet_from_a_folder_equals_that_of_transformers(tmp_path):
    network, weights = transformers_resnet(4, 8, 12, 16), {}
    for name, value in network.state_dict().items():
        if "normalization" in name and value.ndim:
            value += value.clone().uniform_() / 5
        weights[timms_name(name)] = value.numpy()
    safetensors.numpy.save_file(weights, tmp_path / "model.safetensors")
    check_resnet(tmp_path, str(tmp_path), lambda x: network(x).pooler_output)


def test_resnet_by_name_equals_that_of_transformers(tmp_path):
    network, model = transformers_resnet(64, 128, 256, 512), "timm/resnet34.a1_in1k"
    weights = safetensors.numpy.load_file(*model_files(model, ["model.safetensors"]))
    for name, value in network.state_dict().items():
        value.numpy()[...] = weights[timms_name(name)]
    check_resnet(tmp_path, model, lambda x: network(x).pooler_output)


def test_other_weights_are_refused(tmp_path):
    safetensors.numpy.save_file({"other": np.zeros(1)}, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match=r"cannot load the ResNet-34 .* lacks 'bn1\.weight'"):
        load_resnet(str(tmp_path))
