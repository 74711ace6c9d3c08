"""Spectrograms and learning curves. Those in reports hold none of the user's text."""

import io
from collections.abc import Mapping
from pathlib import Path

import matplotlib
import matplotlib.image
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from rl.lanes import Record
from vqapc_jax.core.files import atomic_path

_COLOUR = "#1f6f8b"


def spectrogram_jpeg(log_mel: np.ndarray) -> bytes:
    file = io.BytesIO()
    low, high = np.percentile(log_mel, [5, 99.9])
    options = {"vmin": low, "vmax": high, "cmap": "magma", "origin": "lower"}
    matplotlib.image.imsave(file, log_mel.T, format="jpeg", pil_kwargs={"quality": 90}, **options)
    return file.getvalue()


def learning_curve_svg(record: Record, fewest: int) -> bytes:
    """Actions per episode, with their spread over seeds and the `fewest` that could do."""
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    axes = figure.subplots()
    episodes = np.arange(1, record.steps.shape[1] + 1)
    for share, alpha in ((90, 0.15), (50, 0.3)):
        band = np.percentile(record.steps, [50 - share / 2, 50 + share / 2], axis=0)
        label = f"middle {share}% of seeds"
        axes.fill_between(episodes, *band, color=_COLOUR, alpha=alpha, linewidth=0, label=label)
    axes.plot(episodes, record.steps.mean(axis=0), ".-", color=_COLOUR, label="mean")
    axes.axhline(fewest, color="0.4", linestyle="--", linewidth=1, label="fewest possible")
    axes.set(xlabel="Episode", ylabel="Actions", yscale="log")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", frameon=False, ncols=4)
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()


_EARLY_EPISODES = 15


def figure_name(number: str) -> str:
    return f"figure{number}.png"


def draw_curves(folder: Path, number: str, records: Mapping[str, Record]) -> str:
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
