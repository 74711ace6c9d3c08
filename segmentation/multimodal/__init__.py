"""Words from captions and image regions (Wang and Hasegawa-Johnson 2020).

`grounder` is the whole job. `inputs/` turn captions into arrays, `em` trains a `model` on those by
the recursions of `paper` or `word`, and `decoding` aligns. `datasets/` build caption files.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
