import dataclasses

import numpy as np
import pytest
from flax import nnx

from segmentation.units import UnitConfig, find_units
from vqapc_jax.encoding.spectral import VQAPCEncoder
from vqapc_jax.features import FeatureConfig, Piece, stream_pieces
from vqapc_jax.model import VQAPC, ModelConfig

WHOLE = UnitConfig(drop_pauses=False)


@pytest.fixture(scope="module")
def model():
    sizes = ModelConfig(rnn_hidden_size=8, codebook_size=6, code_dim=8)
    return VQAPCEncoder(VQAPC(sizes, rngs=nnx.Rngs(0)))


@pytest.fixture(scope="module")
def encoded(model):
    rng = np.random.default_rng(0)
    frames = [rng.normal(size=(n, 80)).astype(np.float32) for n in (200, 60, 250)]
    return list(
        model.encode_pieces([Piece("a", 1000 * i, f, f[:, 0]) for i, f in enumerate(frames)])
    )


def test_silence_has_no_units(model):
    pieces = stream_pieces("a", [np.zeros(16000)], FeatureConfig())
    assert find_units(model, list(model.encode_pieces(pieces)))[0] == []


@pytest.mark.parametrize("frame_cost", ["centroid", "log_probability", "code_vector"])
def test_without_a_penalty_each_frame_takes_its_cheapest_code(model, encoded, frame_cost):
    hidden, codes = (np.concatenate(part) for part in [*zip(*encoded, strict=True)][3:5])
    centres = model.network.quantisers[0].codebook[...]
    if frame_cost == "centroid":
        centres = [hidden[codes == c].mean(axis=0) if c in codes else [1e3] * 8 for c in range(6)]
    nearest = ((hidden[:, None] - np.array(centres)) ** 2).sum(axis=2).argmin(axis=1)
    utterances, _ = find_units(
        model, encoded, dataclasses.replace(WHOLE, frame_cost=frame_cost, penalty=0.0)
    )
    found = np.concatenate([u.codes.repeat(np.diff(u.edges)) for u in utterances])
    np.testing.assert_array_equal(found, codes if frame_cost == "log_probability" else nearest)
    assert [u.interval(0, len(u.codes), "")[1:3] for u in utterances] == [
        (0.0075, 2.0075),
        (10.0075, 10.6075),
        (20.0075, 22.5075),
    ]


@pytest.mark.parametrize("scale", [0.1, 30.0])
def test_the_target_duration_holds_at_any_scale_of_states(model, encoded, scale):
    scaled = [each._replace(hidden=scale * each.hidden) for each in encoded]
    utterances, _ = find_units(model, scaled, dataclasses.replace(WHOLE, unit_s=0.1))
    assert sum(len(utterance.codes) for utterance in utterances) == pytest.approx(51, abs=4)
