"""Keeping what was heard, so that a rerun or an interruption does not pay for it again."""

import collections
import contextlib
import functools
import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rl.listeners.base import Clip, Listener
from vqapc_jax.core import InputError
from vqapc_jax.core.files import local_path
from vqapc_jax.intervals import Interval

_FILE = "heard-v1.sqlite"
_LOOK_UP = "SELECT word FROM heard WHERE clip = ? OR (clip = ? AND word != '')"


@contextlib.contextmanager
def open_cache(folder: str | Path) -> Iterator[sqlite3.Connection]:
    """A table from a hash of listener and audio to the word. It holds no audio and no file name."""
    folder = local_path(folder)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with contextlib.closing(
            sqlite3.connect(folder / _FILE, timeout=60, isolation_level=None)
        ) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS heard (clip BLOB PRIMARY KEY, word TEXT)")
            yield cache
    except sqlite3.Error as error:
        raise InputError(
            f"{folder / _FILE}: {error}; delete it or choose another cache_dir"
        ) from error


def _key(identity: str | None, clip: Clip) -> bytes | None:
    return None if identity is None else hashlib.sha256(identity.encode() + clip.tobytes()).digest()


def listen(
    listener: Listener,
    segments: Iterable[Interval],
    clips: Iterable[Clip],
    cache: sqlite3.Connection,
) -> Iterator[str]:
    """Yield the task word heard in each segment, or "". Each answer is stored at once.

    Args:
        listener: If it has `clips_at_once`, its `hear` runs in that many threads. If it has a
            `former_identity`, it gets the words stored under that, but not the answers of no word.
        segments: Where each clip is from.
        clips: The 16 kHz audio of each.
        cache: From `open_cache`.
    """
    identities = listener.identity, getattr(listener, "former_identity", None)
    at_once = getattr(listener, "clips_at_once", 1)
    waiting: collections.deque[tuple[bytes | None, Callable[[], str]]] = collections.deque()

    def answer() -> str:
        key, result = waiting.popleft()
        word = result()
        if key:
            cache.execute("INSERT OR REPLACE INTO heard VALUES (?, ?)", [key, word])
        return word

    with ThreadPoolExecutor(at_once) as pool:
        for segment, clip in zip(segments, clips, strict=True):
            key, former_key = (_key(identity, clip) for identity in identities)
            if row := cache.execute(_LOOK_UP, [key, former_key]).fetchone():
                waiting.append((None, functools.partial(str, row[0])))
            elif at_once > 1:
                waiting.append((key, pool.submit(listener.hear, segment, clip).result))
            else:
                waiting.append((key, functools.partial(listener.hear, segment, clip)))
            # Twice as many wait as are heard, so that no thread idles behind a slow clip.
            if len(waiting) > 2 * (at_once - 1):
                yield answer()
        while waiting:
            yield answer()
