"""Learning curves, laid out as the thesis's are."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rl.lanes import Record
from vqapc_jax.core.files import atomic_path

_EARLY_EPISODES = 15


def figure_name(number: int) -> str:
    return f"figure{number}.png"


def draw_curves(folder: Path, number: int, records: Mapping[str, Record]) -> str:
    """Draw the mean over seeds of all episodes and of the first ones. Returns a Markdown image."""
    figure = Figure(figsize=(11, 4), layout="constrained")
    figure.suptitle(f"Our version of the thesis's Figure {number}")
    for axes, shown in zip(figure.subplots(1, 2), (None, _EARLY_EPISODES), strict=True):
        axes.set_prop_cycle(color=matplotlib.color_sequences["tab10"])
        for name, record in records.items():
            curve = record.steps.mean(axis=0)[:shown]
            label = name if record.finished.all() else f"{name} (capped: a lower bound)"
            axes.plot(np.arange(1, len(curve) + 1), curve, ".-", linewidth=1, label=label)
        axes.set(xlabel="Episode", ylabel="Actions", ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    with atomic_path(folder / figure_name(number)) as scratch:
        figure.savefig(scratch, dpi=120)
    return f"![Figure {number}]({figure_name(number)})"
