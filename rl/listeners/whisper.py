"""The default listener: Whisper, offline, scoring the task's words against its own free choice."""

import json
from typing import NamedTuple

import jax
import jax.numpy as jnp
import librosa
import numpy as np
import safetensors.flax
from flax.traverse_util import unflatten_dict
from jaxtyping import Array
from tokenizers import Tokenizer

from rl.listeners import whisper_network as network
from rl.listeners.base import Clip, ListenerConfig, at_half_scale
from rl.task import NUMERALS, Task
from vqapc_jax.core.errors import loading
from vqapc_jax.core.files import digest
from vqapc_jax.core.pretrained import model_files
from vqapc_jax.core.timebase import SAMPLE_RATE, WINDOW_SAMPLES
from vqapc_jax.intervals import Interval

_FILES = ("model.safetensors", "tokenizer.json", "generation_config.json")
# With much less silence after it, Whisper repeats a word instead of stopping.
_CONTEXT = 9 * SAMPLE_RATE
_LEAD = SAMPLE_RATE // 5
_LONGEST_WORD = 4 * SAMPLE_RATE
# How far, in nats, a word and its ending may each fall behind Whisper's free choice.
_WORD_MARGIN = 3.0
_ENDING_MARGIN = 0.5
# On a scrap of sound every token is unlikely, and a task word could be near the best by chance.
_LEAST_FREE_CHOICE = -0.5
_NODE_MULTIPLE = 16


class _Spelling(NamedTuple):
    word: str
    tokens: tuple[int, ...]


def _shortfalls(
    weights: network.Weights, states: Array, tokens: Array, least: float = -np.inf
) -> Array:
    """For each state, how much less likely each of `tokens` is than the likeliest token."""
    scores = network.next_token(weights, states)
    return scores.max(axis=1, keepdims=True, initial=least) - scores[:, tokens]


@jax.jit
def _first_tokens(
    weights: network.Weights, filters: Array, samples: Array, prompt: Array, tokens: Array
) -> tuple[list[network.KVCache], Array]:
    audio = network.encode(weights, network.spectrogram(samples, filters))
    states = network.decode(weights, audio, prompt, jnp.tri(len(prompt), dtype=bool))
    return audio, _shortfalls(weights, states[-1:], tokens, _LEAST_FREE_CHOICE)[0]


@jax.jit
def _later_tokens(
    weights: network.Weights,
    audio: list[network.KVCache],
    nodes: Array,
    ancestors: Array,
    tokens: Array,
) -> Array:
    return _shortfalls(weights, network.decode(weights, audio, nodes, ancestors), tokens)


class WhisperListener:
    # One clip's kernels leave a core idle about a fifth of the time.
    clips_at_once = 2

    def __init__(self, task: Task, config: ListenerConfig = ListenerConfig()) -> None:
        model = config.whisper_model
        advice = "Set whisper_model to a folder that holds it, or use the sphinx listener"
        with loading(f"the Whisper model {model!r}", advice):
            paths = model_files(model, _FILES)
            weights = unflatten_dict(safetensors.flax.load_file(paths[0]), sep=".")["model"]
            tokenizer = Tokenizer.from_file(str(paths[1]))
            multilingual = json.loads(paths[2].read_bytes())["is_multilingual"]

        self.identity = json.dumps(["whisper", 2, digest(paths[0]), task.vocabulary])
        self._weights = network.for_speed(weights)
        bins = weights["encoder"]["conv1"]["weight"].shape[1]
        self._filters = librosa.filters.mel(sr=SAMPLE_RATE, n_fft=WINDOW_SAMPLES, n_mels=bins)

        language = ["<|en|>", "<|transcribe|>"] if multilingual else []
        prompt = ["<|startoftranscript|>", *language, "<|notimestamps|>"]

        def tokenise(text: str) -> tuple[int, ...]:
            return tuple(tokenizer.encode(text, add_special_tokens=False).ids)

        self._prompt = tokenise("".join(prompt))
        self._end, *self._stops = (tokenise(token)[0] for token in ("<|endoftext|>", ".", "!", "?"))
        self._spellings = [
            _Spelling(word, tokenise(f" {text}"))
            for word in task.vocabulary
            for text in dict.fromkeys([word, word.capitalize(), NUMERALS.get(word, word)])
        ]
        used = {token for spelling in self._spellings for token in spelling.tokens}
        self._tokens = np.array(sorted({*used, self._end, *self._stops}))

    def hear(self, segment: Interval, clip: Clip) -> str:
        if len(clip) > _LONGEST_WORD or not clip.any():
            return ""
        samples = np.pad(at_half_scale(clip), (_LEAD, _CONTEXT - _LEAD - len(clip)))
        audio, first = _first_tokens(
            self._weights, self._filters, samples, np.array(self._prompt), self._tokens
        )
        behind = dict(zip(self._tokens.tolist(), np.asarray(first).tolist(), strict=True))
        candidates = [s for s in self._spellings if behind[s.tokens[0]] <= _WORD_MARGIN]
        if not candidates:
            return ""
        after = self._continuations(audio, [(*s.tokens, self._stops[0]) for s in candidates])

        def word_shortfall(tokens: tuple[int, ...]) -> float:
            return sum(after[tokens[:index]][token] for index, token in enumerate(tokens))

        word, tokens = min(candidates, key=lambda spelling: word_shortfall(spelling.tokens))
        # One stop stands for all three when asking whether anything follows it.
        stopped = min(after[tokens][stop] for stop in self._stops)
        ending = min(after[tokens][self._end], stopped + after[*tokens, self._stops[0]][self._end])
        return word if word_shortfall(tokens) <= _WORD_MARGIN and ending <= _ENDING_MARGIN else ""

    def _continuations(
        self, audio: list[network.KVCache], texts: list[tuple[int, ...]]
    ) -> dict[tuple[int, ...], dict[int, float]]:
        """The shortfall of each token after each prefix of `texts`."""
        texts = [(*self._prompt, *text) for text in texts]
        paths = sorted({text[:end] for text in texts for end in range(1, len(text) + 1)})
        # Padding to a few sizes keeps compilations few.
        size = -(-len(paths) // _NODE_MULTIPLE) * _NODE_MULTIPLE
        nodes, ancestors = np.zeros(size, int), np.eye(size, dtype=bool)
        for row, path in enumerate(paths):
            nodes[row] = path[-1]
            ancestors[row, : len(paths)] = [path[: len(other)] == other for other in paths]
        rows = np.asarray(_later_tokens(self._weights, audio, nodes, ancestors, self._tokens))
        return {
            path[len(self._prompt) :]: dict(zip(self._tokens.tolist(), row.tolist(), strict=True))
            for path, row in zip(paths, rows, strict=False)
            if len(path) >= len(self._prompt)
        }
