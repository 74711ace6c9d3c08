from segmentation.adaptor_grammar import GrammarConfig, segment_ag
from segmentation.from_samples import find_words
from segmentation.lexicon import LexiconConfig, find_lexicon
from segmentation.metrics import score_words
from segmentation.tp import TPConfig, segment_tp
from segmentation.unit_dp import segment_units
from segmentation.wrd import read_wrd, write_wrd

__all__ = [
    "GrammarConfig",
    "LexiconConfig",
    "TPConfig",
    "find_lexicon",
    "find_words",
    "read_wrd",
    "score_words",
    "segment_ag",
    "segment_tp",
    "segment_units",
    "write_wrd",
]
