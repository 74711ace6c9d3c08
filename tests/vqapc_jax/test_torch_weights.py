"""`--checkpoint` with files of the original PyTorch code, and of s3prl."""

import pickle

import numpy as np
import pytest
import soundfile

from benchmarks.baselines.log_mel import kaldi
from tests.helpers.commands import vqapc
from vqapc_jax.core import InputError
from vqapc_jax.model import ModelConfig
from vqapc_jax.torch_weights import read_torch_file
from vqapc_jax.training.checkpoints import load_checkpoint

torch = pytest.importorskip("torch")


@pytest.fixture
def original():
    torch.manual_seed(0)
    from benchmarks.baselines.vqapc import TorchVQAPC

    return TorchVQAPC(ModelConfig(2, 12, codebook_size=5, code_dim=12))


@pytest.mark.parametrize("name", ["tiny.model", "tiny_zip.model"])
def test_both_formats_give_the_original_codes_outputs(data, name):
    model = load_checkpoint(data / "torch_checkpoint" / name).model
    expected = np.load(data / "torch_checkpoint/expected.npz")
    outputs = model(expected["frames"])
    real = np.arange(60) < expected["lengths"][:, None]
    np.testing.assert_allclose(outputs.predicted[real], expected["predicted"][real], atol=1e-4)
    np.testing.assert_allclose(outputs.logits[0][real], expected["logits"][real], atol=1e-4)
    np.testing.assert_allclose(
        np.stack(outputs.hidden)[:, real], expected["hidden"][:, real], atol=1e-4
    )


@pytest.mark.parametrize("residual", [True, False])
def test_encode_equals_kaldi_and_pytorch_on_each_ten_seconds(tmp_path, original, residual):
    weights = {f"module.{name}": tensor for name, tensor in original.state_dict().items()}
    torch.save(weights, tmp_path / "a.model", _use_new_zipfile_serialization=residual)
    samples = np.random.default_rng(0).integers(-9000, 9000, 13 * 16000).astype(np.int16)
    samples[20_000:30_000] = 0  # where a floor under the energies would show
    soundfile.write(tmp_path / "a.wav", samples, 16000)
    flags = {"audio": tmp_path / "a.wav", "checkpoint": tmp_path / "a.model", "out": tmp_path / "o"}
    assert vqapc("encode", **flags, rnn_residual=residual) == 0

    frames = kaldi(samples.astype(np.float32))
    expected = []
    for piece in np.split(frames, [1000]):
        first = original.rnn_layers[0](torch.tensor((piece - piece.mean(0)) / piece.std(0)))[0]
        expected.append((original.rnn_layers[1](first)[0] + residual * first).detach().numpy())
    found = np.load(tmp_path / "o/a.npz")["hidden"]
    np.testing.assert_allclose(found, np.concatenate(expected), atol=1e-3)


def s3prl_file(path, original, audio=(), **changes):
    """s3prl's one quantiser follows the last layer, and has the number 0."""
    vq = {"codebook_size": [5], "code_dim": [12], "gumbel_temperature": 0.25}
    sizes = {"num_layers": 2, "hidden_size": 12, "dropout": 0.2, "residual": True, "vq": vq}
    features = {"feat_type": "fbank", "feat_dim": 80, "frame_length": 25, "frame_shift": 10}
    config = {
        "model": {"paras": sizes | changes},
        "task": {"n_future": 5},
        "data": {"audio": features | {"decode_wav": False, "cmvn": True} | dict(audio)},
    }
    weights = {k.replace("vq_layers.1", "vq_layers.0"): v for k, v in original.state_dict().items()}
    torch.save({"config": config, "model": weights}, path)
    return str(path)


@pytest.mark.parametrize("residual", [True, False])
def test_s3prls_file_gives_the_model_of_its_config(tmp_path, original, residual):
    model = read_torch_file(s3prl_file(tmp_path / "a.ckpt", original, residual=residual))
    assert model.config == ModelConfig(2, 12, 0.2, residual, 5, 12, 0.25)
    frames, quantiser = torch.randn(30, 80), original.vq_layers["1"]
    with torch.no_grad():
        first = original.rnn_layers[0](frames)[0]
        logits = quantiser["vq_logits"](original.rnn_layers[1](first)[0] + residual * first)
        predicted = original.postnet(quantiser["codebook_CxE"].weight.T[logits.argmax(-1)])
    outputs = model(frames.numpy()[None])
    np.testing.assert_allclose(outputs.logits[0][0], logits, atol=1e-5)
    np.testing.assert_allclose(outputs.predicted[0], predicted, atol=1e-5)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"vq": None}, "APC without a quantiser"),
        ({"vq": {"codebook_size": [5, 5], "code_dim": [6, 6]}}, "2 groups of codes"),
        ({"vq": {"codebook_size": [5]}}, "lacks 'code_dim'"),
        ({"hidden_size": 16}, "rnn_hidden_size is 16 in its config, and 12 in its weights"),
        ({"audio": {"frame_shift": 20}}, "frame_shift 20, and ours have 10"),
        ({"audio": {"cmvn": False}}, "cmvn False"),
        ({"audio": {"high_freq": 4000}}, "high_freq 4000"),
    ],
)
def test_s3prl_models_that_ours_cannot_equal_are_refused(tmp_path, original, changes, message):
    with pytest.raises(InputError, match=rf"a\.ckpt: .*{message}"):
        load_checkpoint(s3prl_file(tmp_path / "a.ckpt", original, **changes))


def test_a_residual_s3prl_model_is_not_read_as_another(tmp_path, original):
    with pytest.raises(InputError, match="says that the model is residual"):
        load_checkpoint(s3prl_file(tmp_path / "a.ckpt", original), residual=False)


@pytest.mark.parametrize("zipped", [True, False, None])
def test_code_in_a_file_is_not_run(tmp_path, zipped):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    if zipped is None:
        (tmp_path / "a.model").write_bytes(pickle.dumps(Touch()))
    else:
        torch.save({"a": Touch()}, tmp_path / "a.model", _use_new_zipfile_serialization=zipped)
    with pytest.raises(InputError, match=r"a\.model: is not a PyTorch state dict"):
        load_checkpoint(tmp_path / "a.model")
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize(
    "name, value, message",
    [
        ("postnet.bias", None, "lack 'postnet.bias'"),
        ("vq_layers.1.vq_logits.weight", None, "lack a quantiser"),
        ("rnn_layers.0.weight_ih_l0", np.zeros((36, 40)), r"\(80, 36\), not \(40, 36\)"),
        ("postnet.bias", np.full(80, np.nan), "not finite"),
        ("vq_layers.1.vq_hiddens.weight", np.zeros((12, 12)), "hidden layer"),
        ("rnn_layers.0.weight_ih_l0_reverse", np.zeros((36, 80)), "hold 'rnn_layers.0.weight"),
    ],
)
def test_weights_of_another_model_are_refused(tmp_path, original, name, value, message):
    weights = original.state_dict() | {name: value if value is None else torch.tensor(value)}
    torch.save({k: v for k, v in weights.items() if v is not None}, tmp_path / "a.model")
    with pytest.raises(InputError, match=rf"a\.model: .*{message}"):
        load_checkpoint(tmp_path / "a.model")
