"""Times one case of `features.py` in a process of its own, and prints a line of JSON a size.

python -m benchmarks.case FEATURE [BASELINE]
"""

import json
import resource
import statistics
import sys
import time
from collections.abc import Callable

import jax

from benchmarks.features import FEATURES
from launch.harness import runtime

_ENOUGH_S, _MOST_REPEATS = 2.0, 9
# The largest input is run once when it takes this long, which then includes any compilation.
_TOO_LONG_TO_REPEAT_S = 5.0


def peak_mb(usage: resource.struct_rusage) -> int:
    return round(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def _timed(work: Callable[[], float]) -> tuple[float, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def main(name: str, baseline: str | None = None) -> None:
    runtime.use_two_cpu_devices()
    feature = FEATURES[name]
    case = feature.baselines[baseline] if baseline else feature.ours
    assert callable(case)
    for size in feature.sizes[1:2] if baseline else feature.sizes:
        try:
            work = case(size)
            runs = [_timed(work)]
        except ModuleNotFoundError as error:
            print(json.dumps({"size": size, "skipped": f"needs {error.name}"}))
            return
        while size < feature.sizes[-1] or runs[0][1] < _TOO_LONG_TO_REPEAT_S:
            runs.append(_timed(work))
            if len(runs) > _MOST_REPEATS or sum(taken for _, taken in runs[1:]) > _ENOUGH_S:
                break
        steady = statistics.median(taken for _, taken in runs[1:] or runs)
        on_device = (jax.local_devices()[0].memory_stats() or {}).get("peak_bytes_in_use")
        row = {
            "size": size,
            "first_s": runs[0][1],
            "steady_s": steady,
            "rate": runs[-1][0] / steady,
            "peak_mb": peak_mb(resource.getrusage(resource.RUSAGE_SELF)),
            "jax_device_peak_mb": on_device and round(on_device / 2**20),
        }
        print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
