from .config import GrammarConfig as GrammarConfig
from .sampler import sample_parses as sample_parses
from .sampler import segment_ag as segment_ag
