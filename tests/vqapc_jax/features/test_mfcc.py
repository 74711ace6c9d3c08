import numpy as np

from vqapc_jax.features.mfcc import mfcc


def test_mfccs_equal_the_cosine_sums():
    log_mel = np.random.default_rng(0).normal(size=(5, 80))
    basis = np.cos(np.pi / 80 * np.outer(np.arange(80) + 0.5, np.arange(20)))
    expected = log_mel @ (basis / np.linalg.norm(basis, axis=0))
    np.testing.assert_allclose(mfcc(log_mel, 20), expected, atol=1e-5)
