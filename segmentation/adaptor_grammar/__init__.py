"""A Pitman-Yor adaptor grammar (Johnson, Griffiths and Goldwater 2007; thesis section 2.5.2).

    unigram:  Utterance -> Word+                        Word -> Unit+
    colloc:   Utterance -> Colloc+    Colloc -> Word+   Word -> Unit+

Word and Colloc are adapted. The sampler is sequential by nature, so it runs in Numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
