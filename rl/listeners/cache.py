"""Keeping what was heard, so that a rerun or an interruption does not pay for it again."""

import contextlib
import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

from rl.listeners.base import Clip, Listener
from vqapc_jax.errors import InputError
from vqapc_jax.intervals import Interval

_FILE = "heard-v1.sqlite"


@contextlib.contextmanager
def open_cache(folder: Path) -> Iterator[sqlite3.Connection]:
    """A table from a hash of listener and audio to the word. It holds no audio and no file name."""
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


def listen(
    listener: Listener,
    segments: Iterable[Interval],
    clips: Iterable[Clip],
    cache: sqlite3.Connection,
) -> Iterator[str]:
    """Yield the word heard in each segment. Every answer is stored as soon as it is known."""
    for segment, clip in zip(segments, clips, strict=True):
        if listener.identity is None:
            yield listener.hear(segment, clip)
            continue
        key = hashlib.sha256(listener.identity.encode() + clip.tobytes()).digest()
        row = cache.execute("SELECT word FROM heard WHERE clip = ?", [key]).fetchone()
        if row is None:
            row = [listener.hear(segment, clip)]
            cache.execute("INSERT OR REPLACE INTO heard VALUES (?, ?)", [key, *row])
        yield row[0]
