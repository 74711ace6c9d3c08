"""Reading files, and writing them so that a failure never leaves half of one."""

import contextlib
import hashlib
import os
import re
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar, cast

from vqapc_jax.core.errors import InputError, WriteError, combine_errors

T = TypeVar("T")
R = TypeVar("R")

# Threads mostly wait for a disk or a network, so there are more of them than cores.
_THREADS, _FILES_PER_TASK = 8, 64
# `Path` leaves one of a URL's two slashes. A Windows drive has one letter.
_URL = re.compile(r"[a-zA-Z][\w+.-]+:/")

_observers: list[Callable[[Path, Path], None]] = []


def local_path(path: str | Path) -> Path:
    """Refuse a URL, which would be taken for a folder named after its scheme, such as `gs:`."""
    if _URL.match(str(path)):
        raise InputError(f"{path}: is a URL; mount the bucket, or copy the files, and give a path")
    return Path(path)


def is_utf8(text: str) -> bool:
    """Python keeps the bytes that it could not decode as characters that cannot be encoded."""
    return text.encode(errors="replace").decode() == text


def read_lines(path: str | Path) -> list[str]:
    """The lines of a UTF-8 text file, without their endings."""
    lines = []
    try:
        with Path(path).open(encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(file, 1):
                if not is_utf8(line):
                    raise InputError(f"{path}:{number}: not UTF-8 text; save it as UTF-8")
                lines.append(line.rstrip("\n"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return lines


def map_files(read: Callable[[T], R], files: Iterable[T]) -> list[R]:
    """`read` each file, in threads. The `InputError`s of all that fail are raised as one."""
    abandoned = threading.Event()

    def attempt(file: T) -> R | InputError:
        try:
            return read(file)
        except InputError as error:
            # Its traceback would keep the file's buffers alive.
            return InputError(*error.args)

    def attempt_all(batch: list[T]) -> list[R | InputError]:
        return [attempt(file) for file in batch if not abandoned.is_set()]

    listed = list(files)
    size = min(_FILES_PER_TASK, 1 + len(listed) // _THREADS)
    batches = (listed[first : first + size] for first in range(0, len(listed), size))
    with ThreadPoolExecutor(_THREADS) as pool:
        try:
            results = [result for batch in pool.map(attempt_all, batches) for result in batch]
        finally:
            abandoned.set()
    if errors := [result for result in results if isinstance(result, InputError)]:
        raise combine_errors(errors)
    return cast(list[R], results)


@contextlib.contextmanager
def before_replacing(observer: Callable[[Path, Path], None]) -> Iterator[None]:
    """In the block, `atomic_path` first gives `observer` the path and its finished scratch file."""
    _observers.append(observer)
    try:
        yield
    finally:
        _observers.remove(observer)


@contextlib.contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block ends without an error."""
    path = local_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        for observer in _observers:
            observer(path, scratch)
        scratch.replace(path)
    except OSError as error:
        raise WriteError(f"{path}: {error.strerror}") from error
    finally:
        scratch.unlink(missing_ok=True)


def private_folder(cache_dir: str | Path, name: str) -> Path:
    """Speech can be rebuilt from its features, so other users may not read this folder."""
    (folder := local_path(cache_dir) / name).mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


@contextlib.contextmanager
def cache_path(path: str | Path, cache_dir: str | Path) -> Iterator[Path]:
    """`atomic_path` in a cache. A full disk is no fault of one input, and raises `OSError`."""
    try:
        with atomic_path(path) as scratch:
            yield scratch
    except WriteError as error:
        cause = cast(OSError, error.__cause__)
        raise OSError(cause.errno, cause.strerror, str(cache_dir)) from error


def write_bytes(path: str | Path, content: bytes) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: str | Path, text: str) -> None:
    write_bytes(path, text.encode())


def digest(path: str | Path) -> str:
    """A hash of a file's content."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
