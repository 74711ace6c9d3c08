"""The lines that sum up words and their scores. Scoring alone need not import discovery."""

from collections.abc import Sequence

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
