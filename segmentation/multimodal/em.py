"""Training: EM for the tables, and gradient ascent on the same likelihood for the kernels."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jaxtyping import Array, Key

from segmentation.algorithms.fitting import replace_params
from segmentation.multimodal import kernels, tables
from segmentation.multimodal.batches import Batch, Pair, content_order, make_batches, usable
from segmentation.multimodal.config import KERNEL_RATE, GroundingConfig
from segmentation.multimodal.model import Inputs, Model, Tables, apply_kernels, log_likelihood
from vqapc_jax.core import InputError
from vqapc_jax.core.devices import FULL_PRECISION

_KMEANS_ROWS = 16_384
_VISUAL_SHARPNESS, _ACOUSTIC_SHARPNESS = 20.0, 8.0
_LARGEST_TABLE = 2**28
# The iterations at which the visual and the acoustic kernel begin to learn. Before the concepts'
# words differ, the visual one would give every region to the concept that is best on average.
_KERNELS_START = 8, 3
# Null gets its context once the words have a start, or it would learn them itself. That takes
# longer where the regions' concepts must be learnt too.
_CONTEXT_START = {"symbols": 2, "features": 20}
# With fewer batches than this, an equal share of the kernels' rate would be too long a step.
_FEWEST_STEPS = 16


class Training(NamedTuple):
    model: Model
    optimizer: Any  # Adam's state for the kernels
    iterations: int
    log_likelihood: Array  # for each segment, as the last iteration met it


class _Counts(NamedTuple):
    slopes: Tables  # of the log-likelihood by each table
    phones: Array
    log_likelihood: Array
    segments: Array


def _weights(model: Model) -> list[Any]:
    return [each and nnx.state(each, nnx.Param) for each in (model.visual, model.acoustic)]


def _with_weights(model: Model, weights: Sequence[Any]) -> Model:
    return model._replace(
        visual=model.visual and replace_params(model.visual, weights[0]),
        acoustic=model.acoustic and replace_params(model.acoustic, weights[1]),
    )


@jax.jit(donate_argnames="counts")
def _e_step(model: Model, optimizer: Any, counts: _Counts, batch: Batch, rates: list) -> tuple:
    """The E-step of one batch, and one update of the kernels."""
    weights = _weights(model)

    def objective(tables: Tables, weights: Any) -> tuple[Array, Array | None]:
        current = _with_weights(model._replace(tables=tables), weights)
        classes = apply_kernels(current, batch)
        return log_likelihood(current, classes, batch).sum(), classes.phones

    differentiate = jax.value_and_grad(objective, (0, 1), has_aux=True)
    (total, phones), (slopes, ascent) = differentiate(model.tables, weights)
    updates, optimizer = optax.scale_by_adam().update(ascent, optimizer)
    moved = _with_weights(model, list(map(optax.tree.add_scale, weights, rates, updates)))
    used = jnp.zeros(())
    if phones is not None:
        used = jnp.einsum("tbv,tb->v", phones, batch.speech_mask * 1.0, precision=FULL_PRECISION)
    counts = optax.tree.add(counts, _Counts(slopes, used, total, batch.speech_mask.sum()))
    return (moved.visual, moved.acoustic), optimizer, counts


@jax.jit
def _no_counts(like: Tables, prior: Array) -> _Counts:
    slopes, phones = jax.tree.map(jnp.zeros_like, (like, prior))
    return _Counts(slopes, phones, jnp.zeros(()), jnp.zeros(()))


@jax.jit
def _m_step(
    old: Tables, counts: _Counts, iteration: Array, context_from: Array | int
) -> tuple[Tables, Array, Array]:
    expected = jax.tree.map(jnp.multiply, old, counts.slopes)
    prior = (counts.phones + 1) / (counts.phones + 1).sum()
    new = tables.reestimate(expected, iteration, context_from)
    return new, prior, counts.log_likelihood / counts.segments


def em_iteration(
    training: Training, batches: Sequence[Batch], kernel_rate: float = KERNEL_RATE
) -> Training:
    """One pass over the captions. The kernels move after each batch, and the tables at the end."""
    model, optimizer, done, _ = training
    counts = _no_counts(model.tables, model.phone_prior)
    rate = kernel_rate / max(len(batches), _FEWEST_STEPS)
    rates = [rate * (done >= start) for start in _KERNELS_START]
    for batch in batches:
        (visual, acoustic), optimizer, counts = _e_step(model, optimizer, counts, batch, rates)
        model = model._replace(visual=visual, acoustic=acoustic)
    context_from = _CONTEXT_START["features" if model.visual else "symbols"]
    new, prior, mean = _m_step(model.tables, counts, done, context_from)
    return Training(model._replace(tables=new, phone_prior=prior), optimizer, done + 1, mean)


def _first_kernel(
    rows: Sequence[np.ndarray], classes: int, kind: str | nnx.Module, sharpness: float, key: Array
) -> tuple[nnx.Module | None, int]:
    """The kernel for one side of the pairs, if that is features, and its number of classes."""
    if rows[0].ndim == 1:
        if not isinstance(kind, str):
            raise InputError("a kernel needs features, and its side of the pairs is symbols")
        # One more stands for all symbols that only later captions have.
        return None, 2 + max(int(each.max()) for each in rows)
    stride = -(-sum(map(len, rows)) // _KMEANS_ROWS)
    sample = np.concatenate(rows[::stride], dtype=np.float32)
    sample = sample[content_order(sample)]
    means_key, weights_key, fit_key = jax.random.split(key, 3)
    if kind == "gaussian":
        return kernels.gaussian_kernel(sample, classes, means_key, sharpness), classes
    kernel = (
        kernels.MLPKernel(jnp.asarray(sample), classes, rngs=nnx.Rngs(weights_key))
        if isinstance(kind, str)
        else nnx.clone(kind)
    )
    kernel.eval()
    classes = nnx.clone(kernel)(sample[:1]).shape[-1]  # type: ignore[operator]
    teacher = kernels.gaussian_kernel(sample, classes, means_key, sharpness)
    return kernels.imitate(kernel, teacher, sample, fit_key), classes


def start_training(
    pairs: Sequence[Pair],
    config: GroundingConfig,
    key: Key[Array, ""],
    *,
    visual: nnx.Module | None = None,
    acoustic: nnx.Module | None = None,
) -> Training:
    """Uniform tables, and kernels that begin as K-means."""
    if not (indices := usable(pairs)):
        raise InputError("no caption has both speech and regions")
    speech, regions, _ = zip(*(pairs[index] for index in indices), strict=True)
    keys, pair = jax.random.split(key), pairs[indices[0]]
    kind, clusters = visual or config.visual_kernel, config.concepts
    visual, concepts = _first_kernel(regions, clusters, kind, _VISUAL_SHARPNESS, keys[0])
    kind, clusters = acoustic or config.acoustic_kernel, config.phone_clusters
    acoustic, phones = _first_kernel(speech, clusters, kind, _ACOUSTIC_SHARPNESS, keys[1])
    if concepts * phones * (config.positions if config.model == "word" else 1) > _LARGEST_TABLE:
        raise InputError(
            f"{concepts} concepts and {phones} phones need a table of over {_LARGEST_TABLE} entries"
        )
    first: Tables = (
        tables.paper_tables(concepts, phones)
        if config.model == "paper"
        else tables.word_tables(concepts, phones, config.positions, in_context=acoustic is None)
    )
    prior = jnp.full(phones, 1 / phones, jnp.float32)
    inputs = Inputs(*pair.widths, config.acoustic_scale or 1.0)
    model = Model(first, visual, acoustic, prior, inputs)
    return Training(model, optax.scale_by_adam().init(_weights(model)), 0, jnp.zeros(()))


def train(
    pairs: Sequence[Pair],
    config: GroundingConfig,
    key: Key[Array, ""],
    *,
    visual: nnx.Module | None = None,
    acoustic: nnx.Module | None = None,
    on_iteration: Callable[[float], object] = lambda log_likelihood: None,
) -> Model:
    """Fit a model by EM.

    Args:
        pairs: Each caption's speech and regions.
        config: Which model, its sizes, and how long to train.
        key: For the kernels' start.
        visual: A module from rows of features to rows of logits, in place of the config's.
        acoustic: The same for speech.
        on_iteration: Told the mean log-likelihood of a segment, in nats, after each iteration.
    """
    training = start_training(pairs, config, key, visual=visual, acoustic=acoustic)
    batches, _ = make_batches(pairs)
    rate = KERNEL_RATE if config.kernel_rate is None else config.kernel_rate
    for _ in range(config.iterations):
        training = em_iteration(training, batches, rate)
        if not np.isfinite(mean := float(training.log_likelihood)):
            raise InputError(
                "the likelihood is not finite; scale the features or lower kernel_rate"
            )
        on_iteration(mean)
    return training.model
