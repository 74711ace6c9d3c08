import threading

import numpy as np
import pytest

from rl.listeners import listen, open_cache
from vqapc_jax.intervals import Interval

ANYWHERE = Interval("a", 0.0, 1.0, "0")


def test_what_was_heard_survives_an_interruption(tmp_path):
    class Counting:
        def __init__(self, identity, patience):
            self.identity, self.patience, self.calls = identity, patience, 0

        def hear(self, segment, clip):
            if self.calls == self.patience:
                raise KeyboardInterrupt
            self.calls += 1
            return "one" * int(clip[0] % 2)

    def heard(listener):
        with open_cache(tmp_path) as cache:
            return list(
                listen(listener, [ANYWHERE] * 5, np.arange(5, dtype=np.float32)[:, None], cache)
            )

    with pytest.raises(KeyboardInterrupt):
        heard(Counting("a", patience=3))
    same, other = Counting("a", patience=9), Counting("b", patience=9)
    assert heard(same) == heard(other) == ["", "one", "", "one", ""]
    assert (same.calls, other.calls) == (2, 5)


def test_the_cache_folder_may_be_a_string(tmp_path):
    with open_cache(f"{tmp_path}/new/cache") as cache:
        assert cache.execute("SELECT count(*) FROM heard").fetchone() == (0,)
    assert (tmp_path / "new/cache/heard-v1.sqlite").is_file()


def test_clips_that_are_heard_at_once_keep_their_order(tmp_path):
    second_done = threading.Event()

    class Overtaking:
        identity, clips_at_once = "a", 2

        def hear(self, segment, clip):
            assert clip[0] or second_done.wait(60)
            second_done.set()
            return str(int(clip[0]))

    clips = np.arange(7, dtype=np.float32)[:, None]
    with open_cache(tmp_path) as cache:
        for _ in ("heard", "remembered"):
            assert "".join(listen(Overtaking(), [ANYWHERE] * 7, clips, cache)) == "0123456"
