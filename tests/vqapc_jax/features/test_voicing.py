import numpy as np
import pytest

from tests.helpers.signals import noise
from vqapc_jax.features.voicing import voicing


@pytest.mark.parametrize("pitch", [80, 140, 300])
def test_voicing_tells_a_buzz_from_noise(pitch):
    buzz = (np.arange(8000) * pitch / 16000 % 1).astype(np.float32)
    assert np.median(voicing(buzz)) > 0.4 > 0.3 > np.median(voicing(noise(8000)))
