"""Flags to files: one absl program for each command, and the report."""

import sys

from launch.interrupts import guard_start

# Only this file runs before the imports of `python -m launch.COMMAND`.
if sys.argv[:1] == ["-m"] and sys.orig_argv[-len(sys.argv)].startswith("launch."):
    guard_start()
