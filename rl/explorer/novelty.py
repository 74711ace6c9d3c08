"""Visit counts, and the bonus for novelty that the explorer makes of them. No reward enters."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Key

# A word seldom has two meanings, so a cluster that led on from another observation waits for as
# long as one that was tried here this often.
_USED_ELSEWHERE = 2.5
# This many tries of an action's cluster count as half a try of the action itself.
_HALF_A_TRY = 3.0
# A small cluster is less likely to be a word. Below half the size of the largest, each halving is
# worth this many tries. Above it, size would only fix one arbitrary order for every seed.
_HALF_THE_SIZE = 0.5


class Counts(NamedTuple):
    """A stay is a series of actions during which the observation does not change."""

    tries: Float[Array, "states actions"]  # in the whole run
    stay_tries: Float[Array, " actions"]
    stay_cluster_tries: Float[Array, " actions"]  # of each action's cluster
    used: Bool[Array, " actions"]  # whether its cluster has ever ended a stay
    order: Float[Array, " actions"]  # a fixed handicap, in tries of a cluster

    def bonus(
        self, seen: Int[Array, ""], novelty: Any, impatience: Any
    ) -> Float[Array, " actions"]:
        """What an action's cluster adds to its count stays under 1, so it can only break ties."""
        cluster = self.stay_cluster_tries + _USED_ELSEWHERE * self.used + self.order
        count = self.tries[seen] + cluster / (cluster + _HALF_A_TRY)
        return novelty / (1 + count) - impatience * self.stay_tries

    def after(
        self,
        seen: Int[Array, ""],
        action: Int[Array, ""],
        clusters: Int[Array, " actions"],
        left: Bool[Array, ""],
    ) -> "Counts":
        itself = jnp.arange(len(clusters)) == action
        alike = (clusters == clusters[action]) & (clusters[action] >= 0)
        return Counts(
            self.tries.at[seen, action].add(1),
            (self.stay_tries + itself) * ~left,
            (self.stay_cluster_tries + alike) * ~left,
            self.used | (alike & left),
            self.order,
        )


def initial_counts(key: Key[Array, ""], states: int, clusters: Int[Array, " actions"]) -> Counts:
    """`clusters` are below the number of actions, and negative for an action that has none."""
    zeros = jnp.zeros(len(clusters))
    sizes = jnp.maximum(zeros.at[clusters].add(clusters >= 0)[clusters] * (clusters >= 0), 1)
    order = _HALF_THE_SIZE * jnp.log2(jnp.maximum(sizes.max() / 2 / sizes, 1))
    order += 0.1 * jax.random.uniform(key, zeros.shape)
    return Counts(jnp.zeros((states, len(zeros))), zeros, zeros, zeros > 0, order)
