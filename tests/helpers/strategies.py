"""Generated examples, which are the same every time."""

import itertools

from hypothesis import settings
from hypothesis import strategies as st

from vqapc_jax.intervals import Interval

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=30)
LETTERS = "ab0.,-=+@'\"#%\\<&|éʃ\u0301語😀"
LABELS = st.text(LETTERS, min_size=1, max_size=4)
NAMES = st.text(LETTERS + " \t\xa0/", min_size=1, max_size=8).filter(lambda s: s == s.strip())


@st.composite
def tiers(draw, names=NAMES, labels=LABELS, ticks=10**8, per_second=10**4):
    """Intervals of one recording that do not overlap, some of which touch."""
    name, edges = draw(names), draw(st.sets(st.integers(0, ticks), min_size=2, max_size=9))
    spans = itertools.pairwise(edge / per_second for edge in sorted(edges))
    kept = [span for index, span in enumerate(spans) if not index or draw(st.booleans())]
    return [Interval(name, *span, draw(labels)) for span in kept]
