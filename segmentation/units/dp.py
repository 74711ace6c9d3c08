"""DPDP: duration-penalised units (Kamper and van Niekerk 2020; thesis section 2.4).

The best split of the first t frames is

    best[t] = penalty + min over codes k and starts s of best[s] + costs[s:t, k].sum()

with t - s between the shortest and the longest length. For each code the minimum over s is one
over a sliding window. Time is cut into blocks as wide as that window (van Herk 1992): the
window is then the current block so far, kept as a running minimum, plus a tail of the block before,
tabulated once. Each frame costs O(codes) whatever the lengths. No sum is ever subtracted from
another, and totals restart at each block, so float32 stays accurate on long inputs.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from vqapc_jax.core import InputError
from vqapc_jax.core.devices import scan_unroll
from vqapc_jax.core.errors import check_shape
from vqapc_jax.model.quantiser import best_code

_UNBOUNDED_BLOCK = 64


class Units(NamedTuple):
    """When no split satisfies the lengths, `cost` is infinite and every frame counts as padding."""

    codes: Int[Array, "*batch frames"]  # the code of each frame's unit, -1 on padding
    starts: Bool[Array, "*batch frames"]  # true on the first frame of each unit
    cost: Float[Array, "*batch"]


class _Open(NamedTuple):
    """For each code, the cheapest path whose last unit has that code and may end here."""

    cost: Float[Array, "*frames codes"]
    start: Int[Array, "*frames codes"]


def _cheaper(earlier: _Open, later: _Open) -> _Open:
    keep = earlier.cost <= later.cost
    return _Open(jnp.minimum(earlier.cost, later.cost), jnp.where(keep, earlier.start, later.start))


def _trailing_sums(costs: Float[Array, "frames codes"], width: int) -> Float[Array, "frames codes"]:
    """Row t sums the `width` rows that end at t, as a head of one block and a tail of another."""
    if width == 1:
        return costs
    frames, codes = costs.shape
    blocks = jnp.pad(costs, ((width, -frames % width), (0, 0))).reshape(-1, width, codes)
    tails = jnp.pad(jax.lax.cumsum(blocks[:-1, 1:], axis=1, reverse=True), ((0, 0), (0, 1), (0, 0)))
    return (jnp.cumsum(blocks[1:], axis=1) + tails).reshape(-1, codes)[:frames]


def _best_last_units(
    costs: Float[Array, "frames codes"], penalty: Array | float, shortest: int, longest: int | None
) -> tuple[Int[Array, " frames"], Int[Array, " frames"], Bool[Array, " frames"]]:
    """For a split ending at each frame: its last unit's start and code, and whether one exists."""
    frames, codes = costs.shape
    width = _UNBOUNDED_BLOCK if longest is None else longest - shortest + 1
    nothing = _Open(jnp.full(codes, jnp.inf), jnp.zeros(codes, jnp.int32))

    def frame_step(carry: tuple, inputs: tuple) -> tuple[tuple, tuple]:
        recent, running, elapsed = carry
        frame, cost, shortest_cost, tail = inputs
        # `recent` is a ring of the last `shortest` totals; this slot holds the oldest.
        slot = frame % shortest
        entering = _Open(recent[slot] + shortest_cost, jnp.full(codes, frame + 1 - shortest))
        allowed = running = _cheaper(_Open(running.cost + cost, running.start), entering)
        if tail is not None:
            elapsed = elapsed + cost
            allowed = _cheaper(_Open(tail.cost + elapsed, tail.start), running)
        total = allowed.cost.min() + penalty
        return (recent.at[slot].set(total), running, elapsed), (allowed, entering)

    def tail_step(carry: tuple, inputs: tuple) -> tuple[tuple, _Open]:
        later, remaining = carry
        entering, cost = inputs
        here = _cheaper(_Open(entering.cost + remaining, entering.start), later)
        return (here, remaining + cost), later

    def block_step(carry: tuple, inputs: tuple) -> tuple[tuple, tuple]:
        recent, running, tails = carry
        (recent, running, _), (allowed, entered) = jax.lax.scan(
            frame_step, (recent, running, jnp.zeros(codes)), (*inputs, tails), unroll=scan_unroll()
        )
        # Only the least cost is needed at each frame. Whose it is, is found for the whole block.
        code = best_code(-allowed.cost)
        cost, start = (part[jnp.arange(width), code] for part in allowed)
        choices = start, code, cost < jnp.inf
        base = jnp.nan_to_num(recent.min(), posinf=0.0)
        if tails is None:
            return (recent - base, _Open(running.cost - base, running.start), None), choices
        _, tails = jax.lax.scan(
            tail_step,
            (nothing, jnp.full(codes, -base)),
            (entered, inputs[1]),
            reverse=True,
            unroll=scan_unroll(),
        )
        return (recent - base, nothing, tails), choices

    costs = jnp.pad(costs, ((0, -frames % width), (0, 0)))
    inputs = jnp.arange(len(costs)), costs, _trailing_sums(costs, shortest)
    blocks = tuple(part.reshape(-1, width, *part.shape[1:]) for part in inputs)
    tails = None if longest is None else _Open(*(jnp.tile(part, (width, 1)) for part in nothing))
    recent = jnp.full(shortest, jnp.inf).at[-1].set(0.0)
    _, choices = jax.lax.scan(block_step, (recent, nothing, tails), blocks)
    starts, last_codes, possible = (part.reshape(-1)[:frames] for part in choices)
    return starts, last_codes, possible


@jax.jit(static_argnames=("min_frames", "max_frames"))
def segment_units(
    costs: Float[Array, "*batch frames codes"],
    length: Int[Array, "*batch"] | int,
    penalty: Float[Array, ""] | float,
    *,
    min_frames: int = 1,
    max_frames: int | None = None,
) -> Units:
    """Split frames into runs of one code, minimising frame cost plus `penalty` per run.

    Args:
        costs: Of giving each frame each code. An infinite one forbids it.
        length: Frames past this are padding, and do not affect the result.
        penalty: The cost of starting a run, in the unit of `costs`.
        min_frames: The shortest run.
        max_frames: The longest, if there is a limit.

    Returns:
        Each frame's code, whether a run starts there, and the total cost.

    >>> costs = jnp.array([[0.0, 3.0], [1.0, 0.0], [0.0, 3.0], [3.0, 0.0], [3.0, 0.0]])
    >>> segment_units(costs, 5, 2.0).codes.tolist()
    [0, 0, 0, 1, 1]
    """
    check_shape(costs, (..., None, None), "costs", "(..., frames, codes)")
    if not all(costs.shape[-2:]):
        raise InputError(f"costs must not be empty, and are {costs.shape}")
    if min_frames < 1 or (max_frames is not None and max_frames < min_frames):
        raise InputError(f"need 1 <= min_frames <= max_frames, not {min_frames} and {max_frames}")
    frames = costs.shape[-2]
    longest = max_frames if max_frames is not None and max_frames < frames else None

    def one(costs: Array, length: Array) -> tuple[Array, Array, Array]:
        length = jnp.minimum(length, frames)
        # A frame's smallest cost is paid on every path, so leaving it out only keeps sums small.
        relative = costs - jnp.nan_to_num(costs.min(axis=1, keepdims=True), posinf=0.0)
        relative = jnp.where(jnp.arange(frames)[:, None] < length, relative, 0.0)
        starts, codes, possible = _best_last_units(relative, penalty, min_frames, longest)
        feasible = (length == 0) | possible[length - 1]

        def back(unit: tuple[Array, Array], frame: Array) -> tuple[tuple, tuple]:
            ends_here = frame == unit[0] - 1
            start = jnp.where(ends_here, starts[frame], unit[0])
            code = jnp.where(ends_here, codes[frame], unit[1])
            return (start, code), (code, (frame == start) & (code >= 0))

        after_last = (
            jnp.where(feasible, length, 0).astype(starts.dtype),
            jnp.full_like(codes[0], -1),
        )
        _, (path, first) = jax.lax.scan(
            back, after_last, jnp.arange(frames), reverse=True, unroll=scan_unroll()
        )
        paid = jnp.where(path >= 0, costs[jnp.arange(frames), path] + penalty * first, 0.0)
        return path, first, jnp.where(feasible, paid.sum(), jnp.inf)

    batched = jnp.vectorize(one, signature="(f,c),()->(f),(f),()")
    return Units(*batched(costs.astype(float), jnp.asarray(length)))
