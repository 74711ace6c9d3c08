"""The published experiments, each with the figures that it is compared to."""

import abc
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from launch.harness.flags import Flags
from launch.harness.run_folder import Plan, RunFolder
from vqapc_jax.core import Config


class Experiment(abc.ABC):
    """A stage that `options.EXPERIMENTS` lists."""

    configs: ClassVar[Sequence[type[Config]]]  # whose flags it reads

    @abc.abstractmethod
    def __init__(self, flags: Flags, plan: Plan) -> None: ...

    @abc.abstractmethod
    def run(self, run: RunFolder) -> str:
        """Return the published results beside ours, as Markdown."""


def markdown_table(title: str, header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    """A table, under a heading if it has a title."""
    titles = list(header)
    lines = (f"| {' | '.join(map(str, row))} |" for row in (titles, ["---"] * len(titles), *rows))
    return f"## {title}\n\n" * bool(title) + "\n".join(lines)


def published(name: str) -> dict[str, Any]:
    """The figures in `name.toml`."""
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))
