import tracemalloc

import numpy as np
import soundfile

from tests.helpers.commands import vqapc


def test_encode_needs_no_more_memory_for_a_longer_recording(acquired, tmp_path, monkeypatch):
    # Each core holds a few minutes, and how many are held at the peak depends on their timing.
    monkeypatch.setattr("vqapc_jax.core.devices.usable_cores", lambda: 1)
    peaks, minute = [], np.random.default_rng(0).integers(-999, 999, 60 * 16000, np.int16)
    for minutes in (10, 30):
        folder = tmp_path / str(minutes)
        folder.mkdir()
        soundfile.write(folder / "long.wav", np.tile(minute, minutes), 16000)
        soundfile.write(folder / "blip.wav", minute[:100], 16000)
        tracemalloc.start()
        assert vqapc("encode", audio=folder, checkpoint=acquired, out=folder / "out") == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.4 * peaks[0]
    long, blip = np.load(folder / "out/long.npz"), np.load(folder / "out/blip.npz")
    assert (long["hidden"].shape, long["codes"].shape) == ((179998, 16), (179998,))
    assert blip["hidden"].shape == (0, 16) and long["hidden"].std() > 0.1
