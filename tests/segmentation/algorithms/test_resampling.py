import jax
import jax.numpy as jnp
import numpy as np
import pytest

from segmentation.eskmeans import embed
from tests.helpers.signals import resampled


@pytest.mark.parametrize("start, end", [(3, 4), (0, 7), (5, 30)])
def test_an_embedding_is_the_interpolated_frames(start, end):
    frames = np.random.default_rng(0).normal(size=(30, 2))
    vector = jax.jit(embed)(jnp.array(frames), jnp.array(start), jnp.array(end))
    np.testing.assert_allclose(vector, resampled(frames, start, end), atol=1e-5)
