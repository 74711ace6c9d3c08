"""Real processes, alone or as two hosts over loopback."""

import os
import socket
import subprocess
import sys
import time

from tests.helpers.paths import ROOT

# As on a TPU slice, the back end numbers the processes otherwise than the coordinator does.
SWAPPED = """
import sys, jax
from jax._src import distributed, xla_bridge
make = xla_bridge.xla_client.make_cpu_client
def swapped(*arguments, node_id, **options):
    return make(*arguments, node_id=1 - node_id, **options)
xla_bridge.xla_client.make_cpu_client = swapped
"""


def python(*arguments, prefix=(), **environment):
    return subprocess.run(
        [*prefix, sys.executable, *arguments],
        capture_output=True,
        text=True,
        cwd=ROOT,
        env=os.environ | environment,
    )


def finish(process, status=0):
    out, errors = process.communicate(timeout=200)
    assert process.returncode == status, errors
    return out, errors


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


def hosts(start, tmp_path, *arguments, second=(), swapped=None, **options):
    """Two processes, by `jax.process_index()`. A `swapped` program has the other's process id."""
    ids = (1, 0) if swapped else (0, 1)
    if swapped:
        options["program"] = ["-c", SWAPPED + swapped]
    shared = [f"--coordinator={free_address()}", "--num_processes=2"]
    own = [[f"--process_id={ids[index]}", f"--out={tmp_path}/{index}"] for index in (0, 1)]
    return [start(*arguments, *shared, *flags, **options) for flags in (own[0], [*own[1], *second])]


def wait_for(path, process):
    give_up = time.monotonic() + 200
    while not path.exists():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < give_up, "the run hangs"
        time.sleep(0.01)
