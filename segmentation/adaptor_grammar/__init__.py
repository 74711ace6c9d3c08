"""A Pitman-Yor adaptor grammar for word segmentation (thesis section 2.5.2).

    unigram:  Utterance -> Word+                        Word -> Unit+
    colloc:   Utterance -> Colloc+    Colloc -> Word+   Word -> Unit+

Word and Colloc are adapted. The sampler is sequential by nature, so it runs in Numba.
"""

from segmentation.adaptor_grammar.sampler import GrammarConfig, sample_parses, segment_ag

__all__ = ["GrammarConfig", "sample_parses", "segment_ag"]
