"""Settings of the whole process, which a command may choose and a library may not."""

import contextlib
import os
import sys
import sysconfig
import warnings
from pathlib import Path
from typing import Any

import jax

from vqapc_jax.core.devices import usable_cores

_COMPILED_BYTES = 2**29
_WORTH_KEEPING_S = 0.05


def keep_compiled_programs(cache: Path) -> None:
    """Turn on JAX's persistent compilation cache, unless the user has placed it elsewhere."""
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    folder, show = cache / "compiled", warnings.showwarning
    try:
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError:
        return  # A read-only home need not stop a command that keeps nothing else there.

    def start_afresh(message: Any, *details: Any, **more: Any) -> None:
        if "persistent compilation cache" not in str(message):
            return show(message, *details, **more)
        # JAX compiles anyway, but never replaces an entry that a kill or a full disk cut short.
        with contextlib.suppress(OSError):
            for entry in (*folder.glob("*-cache"), *folder.glob("*-atime")):
                entry.unlink()

    warnings.showwarning = start_afresh
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_compilation_cache_max_size", _COMPILED_BYTES)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", _WORTH_KEEPING_S)


def place_numba_cache(cache: Path) -> None:
    """librosa does not import unless Numba can write beside it, in the home folder, or here."""
    if not os.access(sysconfig.get_path("purelib"), os.W_OK):
        os.environ.setdefault("NUMBA_CACHE_DIR", str(cache / "numba"))
        if numba := sys.modules.get("numba"):
            numba.core.config.reload_config()


def use_two_cpu_devices() -> None:
    """Two CPU devices train faster than one that divides each small kernel between its cores."""
    chosen = "JAX_NUM_CPU_DEVICES" in os.environ or "device_count" in os.environ.get(
        "XLA_FLAGS", ""
    )
    if not chosen and usable_cores() > 1:
        jax.config.update("jax_num_cpu_devices", 2)
