"""The pretrained encoders against Transformers, their files, windows and cache."""

import json
import shutil

import numpy as np
import pytest

from launch.acquire import DEMO
from tests.helpers.wav2vec2 import LARGE, save_tiny, their_states
from vqapc_jax import Audio, load_encoder
from vqapc_jax.audio import read_audio
from vqapc_jax.core import InputError
from vqapc_jax.encoding.wav2vec2 import windows
from vqapc_jax.encoding.wav2vec2.encoder import default_layer
from vqapc_jax.encoding.wav2vec2.network import Architecture

RNG = np.random.default_rng(0)
# They share a row, and one is a single frame.
CLIPS = [(0.1 * RNG.normal(size=n) + 0.05).astype("f4") for n in (20_011, 400, 9_919)]
BASE = Architecture("wav2vec2")


def ours(source, clips=CLIPS, layer=None, precision="float32", **options):
    encoder = load_encoder(source, layer, precision=precision, **options)
    return [each.hidden for each in encoder.encode(Audio("", [clip]) for clip in clips)]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    return folder, save_tiny(folder)


@pytest.mark.parametrize(
    "kind, layer, options",
    [
        ("Wav2Vec2", 2, LARGE | {"head": "ForPreTraining"}),  # as XLS-R is
        ("Hubert", 0, {"feat_proj_layer_norm": False, "num_conv_pos_embeddings": 15}),
        ("Hubert", 1, LARGE | {"head": "ForCTC"}),
        ("WavLM", 2, {"num_buckets": 16, "max_bucket_distance": 40, "normalise": False}),
        ("WavLM", 2, LARGE),
    ],
)
def test_each_architecture_gives_transformers_states(tmp_path, kind, layer, options):
    model = save_tiny(tmp_path, kind, **options)
    for clip, found in zip(CLIPS, ours(tmp_path, layer=layer), strict=True):
        np.testing.assert_allclose(found, their_states(model, tmp_path, clip)[layer], atol=2e-4)
    labelled = {"ForCTC": True, "ForPreTraining": False}.get(options.get("head"))
    assert load_encoder(tmp_path).trained_on_labels is labelled


def test_real_weights_give_transformers_states(data):
    transformers, name = pytest.importorskip("transformers"), "facebook/wav2vec2-base-960h"
    clip = read_audio(DEMO)[:40_000]
    expected = their_states(transformers.Wav2Vec2Model.from_pretrained(name).eval(), name, clip)[7]
    np.testing.assert_allclose(ours(name, [clip])[0], expected, atol=1e-3)
    assert (ours(name, [clip], precision="bfloat16")[0] - expected).std() < 0.02 * expected.std()


@pytest.mark.parametrize("form", ["zip", "old", "shards", "half"])
def test_every_form_of_weights_gives_the_same_frames(tiny, tmp_path, form):
    import safetensors.torch
    import torch

    folder, model = tiny
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True, ignore=lambda *_: ["model.safetensors"])
    weights = {
        name.replace("parametrizations.weight.original0", "weight_g").replace(
            "parametrizations.weight.original1", "weight_v"
        ): each
        for name, each in model.state_dict().items()
    }
    if form == "shards":
        model.save_pretrained(tmp_path, max_shard_size="10KB")
    elif form == "half":
        safetensors.torch.save_file(
            {k: v.bfloat16() for k, v in weights.items()}, tmp_path / "model.safetensors"
        )
    else:
        torch.save(
            weights, tmp_path / "pytorch_model.bin", _use_new_zipfile_serialization=form == "zip"
        )
    np.testing.assert_allclose(ours(tmp_path)[0], ours(folder)[0], atol=0.2 * (form == "half"))


@pytest.mark.parametrize(
    "damage, message",
    [
        ({"model_type": "whisper"}, "model_type is whisper"),
        ({"hidden_act": "relu"}, "hidden_act is relu"),
        ({"num_hidden_layers": 9}, "lacks 'encoder.layers.2"),
        ({"intermediate_size": 8}, r"must be of shape \(8,\)"),
        ("model.safetensors", "cannot load"),
        ("config.json", "cannot load"),
    ],
)
def test_a_model_that_would_be_misread_is_refused(tiny, tmp_path, damage, message):
    shutil.copytree(tiny[0], tmp_path, dirs_exist_ok=True)
    if isinstance(damage, dict):
        config = tmp_path / "config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | damage))
    else:
        (tmp_path / damage).write_bytes((tmp_path / damage).read_bytes()[:-99])
    with pytest.raises(InputError, match=message):
        ours(tmp_path)


def test_layers_are_chosen_and_checked(tiny):
    kinds = [(kind, depth) for kind in ("wav2vec2", "hubert", "wavlm") for depth in (12, 24)]
    chosen = [default_layer(Architecture(kind, num_hidden_layers=depth)) for kind, depth in kinds]
    assert chosen == [7, 14, 9, 21, 9, 21]
    with pytest.raises(InputError, match="layer must be 0 to 2"):
        load_encoder(tiny[0], 3)


@pytest.mark.parametrize("with_pauses", [True, False])
def test_windows_give_each_frame_once_whatever_the_blocks(with_pauses):
    samples = read_audio(DEMO)[:800_123] if with_pauses else RNG.normal(size=800_123).astype("f4")
    cuts = [
        list(windows.cut_windows([Audio("a", np.array_split(samples, blocks))], BASE))
        for blocks in (1, 37)
    ]
    assert [w[3:] for w in cuts[0]] == [w[3:] for w in cuts[1]]
    assert (len(cuts[0]) > 30) == with_pauses
    done = 0
    for _, first, own, frames, kept in cuts[1]:
        assert first == done and frames == (len(own) - 80) // 320 <= windows.LONGEST
        np.testing.assert_array_equal(own, samples[(first - kept.start) * 320 :][: len(own)])
        assert kept.start == (windows.CONTEXT if first and not with_pauses else 0)
        done += kept.stop - kept.start
    assert done == (len(samples) - 80) // 320


def test_rows_hold_every_window_once_in_few_lengths():
    slots = RNG.integers(2, windows.LONGEST + 2, 300).tolist()
    rows = windows.pack_rows(slots)
    lengths = [windows.row_length(sum(slots[index] for index in row)) for row in rows]
    assert sorted(index for row in rows for index in row) == list(range(300))
    assert len(set(lengths)) <= 8 and sum(lengths) < 1.15 * sum(slots)


def test_cached_frames_serve_only_the_same_audio_and_encoder(tiny, tmp_path):
    def entries():
        return sorted((tmp_path / "frames-v1").rglob("*.npy"))

    first = ours(tiny[0], cache_dir=tmp_path)
    assert len(entries()) == 3 and (tmp_path / "frames-v1").stat().st_mode & 0o077 == 0
    marked, cut, _ = entries()
    np.save(marked, np.load(marked) + 1)
    cut.write_bytes(cut.read_bytes()[:-8])
    again = ours(tiny[0], cache_dir=tmp_path)
    assert sorted(round(abs(a - b).max()) for a, b in zip(first, again, strict=True)) == [0, 0, 1]
    ours(tiny[0], [CLIPS[0] / 2], cache_dir=tmp_path)
    save_tiny(tmp_path / "other", seed=1)
    ours(tmp_path / "other", CLIPS[:1], cache_dir=tmp_path)
    ours(tiny[0], CLIPS[:1], layer=2, cache_dir=tmp_path)
    ours(tiny[0], CLIPS[:1], precision="bfloat16", cache_dir=tmp_path)
    assert len(entries()) == 7


@pytest.mark.parametrize("native, expected", [(True, "bfloat16"), (False, "float32")])
def test_a_cpu_rounds_only_if_that_is_faster(tiny, monkeypatch, native, expected):
    monkeypatch.setattr("jax.default_backend", lambda: "cpu")
    monkeypatch.setattr("llvmlite.binding.get_host_cpu_features", lambda: {"avx512bf16": native})
    encoder = load_encoder(tiny[0])
    assert encoder.precision == expected
    # A model that was grounded on one machine must open on the other.
    assert encoder.identity == load_encoder(tiny[0], precision="float32").identity
