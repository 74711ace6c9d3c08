import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from scipy import stats

from vqapc_jax.model.noise import uniform_noise
from vqapc_jax.model.quantiser import Quantiser, best_code, straight_through


def test_straight_through_is_hard_forwards_and_soft_backwards():
    scores = jnp.array([0.5, 2.0, -1.0])
    assert straight_through(scores).tolist() == [0, 1, 0]
    soft = np.exp(scores) / np.exp(scores).sum()
    np.testing.assert_allclose(
        jax.jacobian(straight_through)(scores), np.diag(soft) - np.outer(soft, soft), atol=1e-6
    )


def test_the_best_code_is_the_first_of_the_highest():
    scores = np.random.default_rng(0).integers(4, size=(50, 7)).astype(np.float32)
    np.testing.assert_array_equal(best_code(jnp.asarray(scores)), scores.argmax(axis=1))


def test_noise_is_uniform_and_unrelated_to_its_neighbours():
    keys = jax.random.split(jax.random.key(0), 8)
    noise = np.stack([uniform_noise(keys, stream, 100, 256) for stream in (0, 1)])
    assert 0 < noise.min() < noise.max() < 1
    assert stats.kstest(noise.ravel(), "uniform").pvalue > 0.01
    for axis in range(4):
        halves = np.moveaxis(noise, axis, 0)
        cells = np.histogram2d(halves[::2].ravel(), halves[1::2].ravel(), 16)[0]
        assert stats.chisquare(cells.ravel()).pvalue > 0.001


def test_gumbel_noise_picks_codes_by_their_softmax():
    quantiser = Quantiser(2, 3, 3, 0.5, rngs=nnx.Rngs(0))
    quantiser.codebook[...] = jnp.eye(3)
    chosen, logits = quantiser(
        jnp.full((20000, 2), 2.0), jax.random.gumbel(jax.random.key(0), (20000, 3))
    )
    np.testing.assert_allclose(chosen.mean(axis=0), jax.nn.softmax(logits[0]), atol=0.015)
