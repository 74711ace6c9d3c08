"""Scores as people read them, on the terminal and in tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from launch.harness.run_folder import RunFolder

_NAMES_SHOWN = 10


def word_summary(run: RunFolder) -> str:
    template = "Words: {segments} segments"
    if "whole_word_f" in run.metrics:
        template += (
            " for {words} true words; whole-word F {whole_word_f:.2f}, boundary F {boundary_f:.2f},"
            " token F {token_f:.2f}, lexicon ARI {lexicon_ari:.2f}"
        )
    if run.metrics.get("unjudged_segments"):
        template += " ({unjudged_segments} segments of unknown speech are not judged)"
    summary = template.format(**run.metrics)
    if names := run.metrics.get("recordings_without_words"):
        summary += f"\nNo words in {some_of(names)}"
    return summary


def some_of(names: Sequence[object]) -> str:
    """The first few of a list that `metrics.json` has whole."""
    more = f" and {len(names) - _NAMES_SHOWN} more in metrics.json" * (len(names) > _NAMES_SHOWN)
    return ", ".join(map(repr, names[:_NAMES_SHOWN])) + more


NAMES = {
    "accuracy": "accuracy",
    "frame_accuracy": "frame accuracy",
    "purity": "purity",
    "grouping_f": "grouping F1",
    "boundary_f": "boundary F1",
    "token_f": "token F1",
    "type_f": "type F1",
    "coverage": "coverage",
    "word_phones": "phones a word",
}


def shown_scores(metrics: Mapping[str, Any]) -> dict[str, str]:
    """Those that have a value."""
    return {
        name: format(metrics[key], ".2f" if key == "word_phones" else ".1%")
        for key, name in NAMES.items()
        if metrics.get(key) is not None
    }


def label_notice(metrics: Mapping[str, Any]) -> str:
    """A line of its own, or nothing."""
    notice = "\nThe encoder was fine-tuned on labels, so these results are not unsupervised"
    return notice * bool(metrics.get("encoder_trained_on_labels"))
