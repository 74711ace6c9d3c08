"""The line that sums up words and their scores. Scoring alone need not import discovery."""

from launch.run_folder import RunFolder


def word_summary(run: RunFolder) -> str:
    template = "Words: {segments} segments"
    if "whole_word_f" in run.metrics:
        template += (
            " for {words} true words; whole-word F {whole_word_f:.2f}, boundary F {boundary_f:.2f},"
            " token F {token_f:.2f}, lexicon ARI {lexicon_ari:.2f}"
        )
    return template.format(**run.metrics)
