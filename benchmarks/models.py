"""The cases of VQ-APC: ours, PyTorch's on the same device, and the fastest that products can go."""

import dataclasses
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from benchmarks.inputs import noise
from vqapc_jax.config import PRESETS
from vqapc_jax.core import devices
from vqapc_jax.encoding import encode_pieces
from vqapc_jax.features import Piece
from vqapc_jax.model import VQAPC
from vqapc_jax.training import Trainer

_PIECE_FRAMES, _TORCH_BATCH = 1000, 32


def torch_device() -> str:
    return "cuda" if jax.default_backend() == "gpu" else "cpu"


def training(preset: str, precision: str, steps: int) -> Callable[[], float]:
    _, model, config = PRESETS[preset]
    config = dataclasses.replace(config, precision=precision, steps=10**6)
    trainer = Trainer(
        list(noise(64, _PIECE_FRAMES, 80)), model, config, jax.random.key(0), every_state=False
    )
    return lambda: sum(report.frames for report in trainer.run(trainer.step + steps))


def torch_training(preset: str, precision: str, steps: int) -> Callable[[], float]:
    import torch

    from benchmarks.baselines.vqapc import TorchVQAPC, update

    _, sizes, config = PRESETS[preset]
    config, device = dataclasses.replace(config, precision=precision), torch_device()
    # Our float32 products are not TensorFloat-32 either.
    torch.backends.cudnn.allow_tf32 = False
    model = TorchVQAPC(sizes).to(device)
    adam = torch.optim.Adam(model.parameters(), config.learning_rate, fused=True)
    frames = torch.tensor(noise(config.window_frames, config.batch_size, 80))
    steps = max(steps // 5, 1) if device == "cpu" else steps

    def work() -> float:
        for _ in range(steps):
            update(model, adam, frames.to(device), config)
        model.postnet.bias[0].item()
        return steps * config.window_frames * config.batch_size

    return work


def ceiling(preset: str, precision: str, steps: int) -> Callable[[], float]:
    """The frames that a step's products alone allow, at the best rate of one repeated product."""
    sizes = PRESETS[preset].model
    size, codes = sizes.rnn_hidden_size, sizes.codebook_size
    # Forward, and the gradients of both factors, less that of the features. The codebook is
    # folded into the last layer, as in our step.
    weights = (2 * sizes.rnn_num_layers - 1) * 3 * size * size + codes * (size + 80)
    per_frame = 6 * weights + 4 * 80 * 3 * size
    on_cpu = jax.default_backend() == "cpu"
    (rows, inner), repeats = (1536, 512) if on_cpu else (8192, 8192), 1000 if on_cpu else 50
    columns, count = 64 if on_cpu else 8192, jax.local_device_count()

    def products(left: jax.Array, right: jax.Array) -> jax.Array:
        def again(_: int, right: jax.Array) -> jax.Array:
            product = devices.full_matmul(
                left, right.astype(precision), preferred_element_type=jnp.float32
            )
            return sum(jnp.split(product, rows // inner))

        left = left.astype(precision)
        return jax.lax.fori_loop(0, repeats, again, right)

    parallel = devices.parallel(products)
    factors = noise(count, rows, inner) / rows**0.5, noise(count, inner, columns)

    def work() -> float:
        parallel(*factors).block_until_ready()
        return 2 * count * repeats * rows * inner * columns / per_frame

    return work


def _utterances(seconds: int) -> np.ndarray:
    frames = min(100 * seconds, _PIECE_FRAMES)
    return noise(100 * seconds // frames, frames, 80)


def encoding(preset: str, seconds: int) -> Callable[[], float]:
    model = VQAPC(PRESETS[preset].model, rngs=nnx.Rngs(0))
    pieces = [Piece("", 0, frames, frames[:, 0]) for frames in _utterances(seconds)]
    return lambda: sum(len(each.codes) for each in encode_pieces(model, pieces))


def torch_encoding(preset: str, seconds: int) -> Callable[[], float]:
    import torch

    from benchmarks.baselines.vqapc import TorchVQAPC

    model = TorchVQAPC(PRESETS[preset].model).to(torch_device()).eval()
    batches = torch.tensor(_utterances(seconds)).transpose(0, 1).split(_TORCH_BATCH, dim=1)

    @torch.inference_mode()
    def work() -> float:
        for batch in batches:
            hidden, logits = model.encode(batch.to(torch_device()))
            hidden.cpu(), logits.argmax(-1).cpu()
        return 100 * seconds

    return work
