"""The default method, which finds whole words and groups them across speakers.

`method` cuts the speech (by `isolated`, `recurrence` or `detector`), embeds each word's `patches`
(`embedding`), and clusters them (`clusters`).
"""

from segmentation.lexicon.method import Lexicon, LexiconConfig, find_lexicon

__all__ = ["Lexicon", "LexiconConfig", "find_lexicon"]
