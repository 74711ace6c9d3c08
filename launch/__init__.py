"""Flags to files: one absl script for each command, and what the scripts share."""

import sys

# Only this file runs before the imports of `python -m launch.COMMAND`.
if sys.argv[:1] == ["-m"] and (_module := sys.orig_argv[-len(sys.argv)]).startswith("launch."):
    from launch.cli import before_importing

    before_importing(_module.removeprefix("launch."), sys.argv[1:])
