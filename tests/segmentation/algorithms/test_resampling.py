import jax
import jax.numpy as jnp
import numpy as np
import pytest

from segmentation.algorithms.spans import downsample
from segmentation.eskmeans import embed
from tests.helpers.signals import resampled


@pytest.mark.parametrize("start, end", [(3, 4), (0, 7), (5, 30)])
def test_an_embedding_is_the_interpolated_frames(start, end):
    frames = np.random.default_rng(0).normal(size=(30, 2))
    vector = jax.jit(embed)(jnp.array(frames), jnp.array(start), jnp.array(end))
    np.testing.assert_allclose(vector, resampled(frames, start, end), atol=1e-5)


@pytest.mark.parametrize("library", [np, jnp])
def test_spans_that_pass_an_end_repeat_it_in_both_libraries(library):
    frames, spans = (
        np.random.default_rng(0).normal(size=(9, 2)),
        np.array([[-3, 4], [2, 3], [5, 14]]),
    )
    found = downsample(library.asarray(frames), *library.asarray(spans).T, 6)
    positions = np.linspace(spans[:, 0], spans[:, 1] - 1, 6, axis=1)
    expected = np.stack([np.interp(positions, range(9), column) for column in frames.T], -1)
    np.testing.assert_allclose(found, expected, atol=1e-5)
