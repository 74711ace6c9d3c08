"""A pretrained model as an `Encoder`, on all cores or devices, with its frames cached."""

import functools
import hashlib
import queue
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array

from vqapc_jax.config import PRECISIONS
from vqapc_jax.core import InputError, devices
from vqapc_jax.core.batching import groups_of
from vqapc_jax.core.errors import loading
from vqapc_jax.core.files import digest
from vqapc_jax.core.timebase import SAMPLE_RATE, Clock
from vqapc_jax.encoding.cache import FrameCache
from vqapc_jax.encoding.interface import Audio, Encoder, Frames
from vqapc_jax.encoding.wav2vec2.network import Architecture
from vqapc_jax.encoding.wav2vec2.weights import find_model, load_network
from vqapc_jax.encoding.wav2vec2.windows import Window, cut_windows, pack_rows, row_length

# The front end's activations for this many frames stay in a CPU's cache.
_CPU_BLOCK, _ACCELERATOR_BLOCK = 32, 128
_FRAMES_PER_WORKER = 4096
_VARIANCE_FLOOR = 1e-7  # Transformers'


def default_layer(sizes: Architecture) -> int:
    """Word identity peaks mid-way in wav2vec 2.0, and higher in the others (Pasad et al. 2024)."""
    depth = sizes.num_hidden_layers
    share = 7 / 12 if sizes.model_type == "wav2vec2" else 9 / 12 if depth <= 12 else 21 / 24
    return round(share * depth)


def _front_end(graph: Any, weights: Any, samples: Array, group_norms: Array) -> Array:
    return nnx.merge(graph, weights).front_end(samples, group_norms)


def _context(graph: Any, weights: Any, blocks: Sequence[Array], windows: Array) -> Array:
    return nnx.merge(graph, weights)(jnp.concatenate(blocks), windows)


class Wav2Vec2Encoder(Encoder):
    """wav2vec 2.0, XLS-R, HuBERT or WavLM.

    Args:
        model: A Hugging Face name, `NAME@REVISION`, or a folder of such a model's files.
        layer: As in Transformers' `hidden_states`, where 0 is the input of the first. Unset,
            `default_layer`.
        precision: Of the factors in products: "float32" or "bfloat16". Unset, the faster on this
            machine. Sums are float32.
        cache_dir: Where to keep frames between runs, if anywhere.
    """

    def __init__(
        self,
        model: str | Path,
        layer: int | None = None,
        precision: str | None = None,
        cache_dir: str | Path | None = None,
    ) -> None:
        self._found, self._model, self._cache_dir = find_model(model), str(model), cache_dir
        self.sizes = sizes = self._found.sizes
        self.files = {path.name: path for path in (*self._found.configs, *self._found.weights)}
        self.trained_on_labels = self._found.trained_on_labels
        self.layer: int = default_layer(sizes) if layer is None else layer
        self.precision = precision or devices.fastest_precision()
        if not 0 <= self.layer <= sizes.num_hidden_layers:
            raise InputError(
                f"layer must be 0 to {sizes.num_hidden_layers} in {model}, not {layer}"
            )
        if self.precision not in PRECISIONS:
            raise InputError(f"precision must be one of {', '.join(PRECISIONS)}, not {precision!r}")
        self.clock, self.size = Clock(SAMPLE_RATE / sizes.hop), sizes.hidden_size
        # Frames that would see the samples of two windows are left unused between them.
        self._gap = -(-sizes.width // sizes.hop) - 1

    @functools.cached_property
    def network(self) -> Any:
        """The `Wav2Vec2` module, which is read when first needed."""
        with loading(self._model):
            return load_network(self._found, self.layer, self.precision)

    def load(self) -> object:
        return self.network

    @functools.cached_property
    def identity(self) -> str:
        """A hash of the files and the layer. Precision changes the frames too little to count."""
        contents = map(digest, self.files.values())
        return hashlib.sha256(repr([self.layer, *contents]).encode()).hexdigest()

    def encode(self, audio: Iterable[Audio]) -> Iterator[Frames]:
        cache = None
        if self._cache_dir:
            cache = FrameCache(self._cache_dir, f"{self.identity[:16]}-{self.precision}")
        workers = devices.workers()
        idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for device in workers:
            idle.put(device)
        on_device = functools.cache(lambda device: jax.device_put(nnx.state(self.network), device))

        def run(row: Sequence[Window]) -> list[np.ndarray]:
            device = idle.get()
            try:
                found = self._run_row(row, on_device(device), device)
            finally:
                idle.put(device)
            if cache:
                for window, hidden in zip(row, found, strict=True):
                    cache.write(window.samples, hidden)
            return found

        def start(group: Sequence[Window]) -> Iterator[Frames]:
            found: list[Any] = [
                cache and cache.read(w.samples, (w.frames, self.size)) for w in group
            ]
            missing = [index for index, hidden in enumerate(found) if hidden is None]
            packed = pack_rows([group[index].frames + self._gap for index in missing])
            rows = [[missing[index] for index in row] for row in packed]
            for device in workers if rows else ():
                on_device(device)  # here, so that it is done once
            results = pool.map(run, ([group[index] for index in row] for row in rows))

            def finish() -> Iterator[Frames]:
                for row, result in zip(rows, results, strict=True):
                    for index, hidden in zip(row, result, strict=True):
                        found[index] = hidden
                for window, hidden in zip(group, found, strict=True):
                    yield Frames(
                        window.recording, window.first_frame, self.clock, hidden[window.kept]
                    )

            return finish()

        pool = ThreadPoolExecutor(len(workers))
        running: Iterator[Frames] = iter(())
        try:
            windows = cut_windows(audio, self.sizes)
            for group in groups_of(windows, lambda w: w.frames, _FRAMES_PER_WORKER * len(workers)):
                # The next group starts before this one ends, so that no worker waits.
                earlier, running = running, start(group)
                yield from earlier
            yield from running
        finally:
            pool.shutdown(cancel_futures=True)

    def _run_row(self, row: Sequence[Window], weights: Any, device: Any) -> list[np.ndarray]:
        hop, graph = self.sizes.hop, nnx.graphdef(self.network)
        firsts = np.cumsum([0, *(window.frames + self._gap for window in row)])
        length = row_length(int(firsts[-1]))
        samples, windows = np.zeros((length + self._gap) * hop, np.float32), np.full(length, -1)
        norms = np.zeros((length + self._gap, 2, self.sizes.conv_dim[0]), np.float32)
        for index, (window, first) in enumerate(zip(row, firsts, strict=False)):
            own = window.samples
            if self._found.normalises:
                own = (own - own.mean()) / np.sqrt(own.var() + _VARIANCE_FLOOR)
            if self.sizes.feat_extract_norm == "group":
                norms[first : firsts[index + 1]] = self.network.front_end.group_norm(own)
            own = own[: (window.frames + self._gap) * hop]
            samples[first * hop :][: len(own)] = own
            windows[first : first + window.frames] = index

        front_end = devices.compiled_for(device, _front_end)
        step = _CPU_BLOCK if device.platform == "cpu" else _ACCELERATOR_BLOCK
        width = (step - 1) * hop + self.sizes.width
        blocks = [
            front_end(
                graph, weights, samples[at * hop :][:width], norms[at : at + step + self._gap]
            )
            for at in range(0, firsts[-1], step)
        ]
        blocks += blocks[-1:] * (length // step - len(blocks))  # as padding
        hidden = np.asarray(devices.compiled_for(device, _context)(graph, weights, blocks, windows))
        return [hidden[windows == index] for index in range(len(row))]
