"""Measures of discovered words against a reference. Discovery never imports them."""

from segmentation.metrics.term_discovery import score_terms
from segmentation.metrics.words import score_words

__all__ = ["score_terms", "score_words"]
