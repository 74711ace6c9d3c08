import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.cluster import KMeans

from vqapc_jax.encoding.kmeans import nearest, seed_means, update_means

KEY = jax.random.key(0)


def test_a_k_means_step_equals_scikit_learns():
    rng = np.random.default_rng(0)
    points, weights = jnp.array(rng.normal(size=(60, 3))), jnp.array(rng.random(60))
    means = seed_means(points, weights, 4, KEY)
    oracle = KMeans(4, init=np.array(means), n_init=1, max_iter=1)
    oracle.fit(np.array(points), sample_weight=np.array(weights))
    updated = update_means(points, weights, nearest(points, means)[0], means)
    np.testing.assert_allclose(updated, oracle.cluster_centers_, atol=1e-5)
    assert weights @ nearest(points, updated)[1] == pytest.approx(oracle.inertia_, rel=1e-4)


def test_padding_never_seeds_a_mean_and_an_empty_cluster_stays():
    points, weights = jnp.array([[1.0], [2.0], [99.0]]), jnp.array([1.0, 1.0, 0.0])
    means = seed_means(points, weights, 5, KEY)
    assert set(means.ravel().tolist()) == {1, 2}
    assert (update_means(points, weights, nearest(points, means)[0], means) == means).all()
