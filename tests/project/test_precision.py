"""float32 products ask for float32. A CPU gives it anyway, so these read the lowered programs."""

import collections
import dataclasses
import re

import jax
import numpy as np
import pytest
from flax import nnx

from segmentation.lexicon import similarity
from segmentation.multimodal import ctc, decoding, em, resnet
from segmentation.multimodal.batches import Pair, make_batches
from segmentation.multimodal.config import GroundingConfig
from segmentation.multimodal.kernels import MLPKernel
from tests.helpers.models import MODEL, TRAINING, normal, tiny, utterances
from vqapc_jax.core import devices
from vqapc_jax.encoding import inference
from vqapc_jax.encoding.wav2vec2.network import Architecture, Wav2Vec2
from vqapc_jax.training import update
from vqapc_jax.training.batches import Windows
from vqapc_jax.training.trainer import initial_state

KEY = jax.random.key(0)
FULL, ROUNDED = ("f32", True), ("bf16", False)


def products(program):
    """For each kind of product, the type of its factors and whether it asks for full precision."""
    lines = re.findall(r"stablehlo\.(?:dot_general|convolution).*", program)
    types = (re.search(r": \(tensor<(?:\d+x)*(\w+)>", line)[1] for line in lines)
    return set(zip(types, (line.count("HIGHEST") == 2 for line in lines), strict=True))


def lowered(function, *arguments):
    """The products of the program for a GPU and a TPU, which needs neither."""
    leaves, tree = jax.tree.flatten(arguments)
    flat = jax.jit(lambda *leaves: jax.tree.leaves(function(*tree.unflatten(leaves))))
    return products(jax.export.export(flat, platforms=["cuda", "tpu"])(*leaves).mlir_module())


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_training_rounds_only_the_factors_that_it_is_told_to(precision):
    config = dataclasses.replace(TRAINING, precision=precision)
    state = jax.eval_shape(lambda: initial_state(MODEL, config, KEY))
    batch = devices.replicate(Windows(utterances(), 8, 30, 2, (0,)).batch(0, range(8)), 1)

    def step(replica, batch):
        one = jax.vmap(lambda b: update._update(MODEL, config, replica, b), axis_name=devices.AXIS)
        return one(batch)

    found = lowered(step, (state.params, state.optimizer), batch)
    assert found == ({FULL} if precision == "float32" else {FULL, ROUNDED})


def test_encoding_is_float32():
    graph, weights = nnx.split(model := tiny())
    arguments = weights, normal(2, 5, 80), model.initial_state(2), np.ones(2, bool)
    assert lowered(lambda *each: inference._advance((graph, None), *each), *arguments) == {FULL}


def test_a_pretrained_encoder_is_float32():
    sizes = Architecture("wavlm", (4,) * 7, hidden_size=48, intermediate_size=8)
    network, windows = Wav2Vec2(sizes, 1), jax.numpy.zeros(2, int)

    def encode(samples, norms):
        return network(network.front_end(samples, norms), windows)

    assert lowered(encode, normal(720), normal(3, 2, 4)) == {FULL}


def test_grounding_is_float32():
    pairs = [Pair(normal(6, 4), normal(2, 3))] * 8
    config = GroundingConfig(concepts=2, phone_clusters=2)
    training, (batch, *_) = em.start_training(pairs, config, KEY), make_batches(pairs)[0]
    model = training.model
    sums = em._no_counts(model.tables, model.phone_prior)
    assert lowered(em._e_step, model, training.optimizer, sums, batch, [0.1, 0.1]) == {FULL}
    assert lowered(decoding._decode, model, batch) == {FULL}
    assert lowered(lambda x: MLPKernel(x, 2, rngs=nnx.Rngs(0))(x), normal(6, 4)) == {FULL}


def test_the_distances_between_words_are_float32():
    patches = normal(3, 28, 40)
    assert lowered(similarity.downsampled_embedding, patches) == {FULL}
    assert lowered(similarity.dtw_similarity, patches[0], patches) == {FULL}


def test_the_image_network_is_float32():
    weights = collections.defaultdict(lambda: np.ones(3), {"conv.weight": np.ones((3, 3, 1, 1))})
    layer = resnet._Convolution(weights, "conv", "norm")
    assert lowered(layer, normal(1, 4, 4, 3)) == {FULL}


def test_the_phone_recogniser_is_trained_in_float32(monkeypatch):
    class Lowered(Exception):
        pass

    def lower_the_update(function):
        def instead(*arguments):
            monkeypatch.undo()
            raise Lowered(lowered(function, *arguments))

        return instead

    monkeypatch.setattr(jax, "jit", lower_the_update)
    with pytest.raises(Lowered) as caught:
        ctc.train_recogniser(
            [normal(20, ctc.MFCCS)], [np.arange(3)], ctc.RecogniserConfig(size=2), KEY
        )
    assert caught.value.args[0] == {FULL}
