"""Word discovery that finds whole words and groups them across speakers."""

from segmentation.lexicon.method import Lexicon, LexiconConfig, find_lexicon

__all__ = ["Lexicon", "LexiconConfig", "find_lexicon"]
