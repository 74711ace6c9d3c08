"""One chain's sweeps over the corpus: the compiled entry point."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path

import numba
from numpy.random import Generator

from segmentation.adaptor_grammar import moves, parameters
from segmentation.adaptor_grammar.lattice import propose
from segmentation.adaptor_grammar.seating import open_collocation
from segmentation.adaptor_grammar.state import COLLOCATION, WORD, Chain, allocating


@allocating
def _start(chain: Chain, rng: Generator, fitted: int, collocations: bool) -> None:
    """Parse everything before counting anything, so that early utterances decide nothing."""
    chain.unit_probability[:] = 1 / len(chain.unit_probability)
    parameters.set_rules(chain, 0.5, 0.5, 0.5)
    for line in range(fitted):
        propose(chain, rng, chain.offsets[line], chain.offsets[line + 1], collocations)
    for line in range(fitted):
        start, end = chain.offsets[line], chain.offsets[line + 1]
        if collocations:
            moves.seat_utterance(chain, rng, chain.seats, start, end)
        else:
            chain.seats[end - 1] = open_collocation(chain, rng, start, end)[0]


@allocating
def _sweep(chain: Chain, rng: Generator, fitted: int, collocations: bool, adapt: bool) -> None:
    parameters.resample_rules(chain, rng, fitted)
    if collocations:
        for line in range(fitted):
            moves.resample_utterance(chain, rng, chain.offsets[line], chain.offsets[line + 1])
    for index in range(chain.restaurants[COLLOCATION].allocated):
        if chain.tables[COLLOCATION, index].customers:
            moves.resample_label(chain, rng, index)
    if adapt:
        for level in range(WORD, (COLLOCATION if collocations else WORD) + 1):
            parameters.resample_pitman_yor(chain, rng, level)


def _entry_point(sources: str) -> Callable[..., None]:
    # Numba's cache watches only this file, but its key includes what the function closes over.
    @numba.njit(nogil=True)
    def advance(
        chain: Chain, rng: Generator, fitted: int, collocations: bool, adapt: bool, sweeps: int
    ) -> None:
        """Sweep the first `fitted` utterances, then mark their parse and sample one of the rest."""
        assert sources
        if not chain.restaurants[WORD].customers:
            _start(chain, rng, fitted, collocations)
        for _ in range(sweeps):
            _sweep(chain, rng, fitted, collocations, adapt)
        moves.mark_utterance(chain, chain.offsets[0], chain.offsets[fitted])
        for line in range(fitted, len(chain.offsets) - 1):
            propose(chain, rng, chain.offsets[line], chain.offsets[line + 1], collocations)

    # With a read-only installation and home there is nowhere to keep it.
    with contextlib.suppress(RuntimeError):
        advance.enable_caching()
    return advance


_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
advance = _entry_point(hashlib.sha256(_SOURCES).hexdigest())
