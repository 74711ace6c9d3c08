"""How the measures are named and written for people."""

from collections.abc import Mapping
from typing import Any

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
