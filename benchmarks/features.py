"""Each feature through the Python API, beside its baselines.

A case takes a size and returns the work, which returns how much it did. Imports are inside the
cases, so that a host without some library skips only what needs it, and memory is each one's own.
"""

import functools
import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from benchmarks import inputs, models

Work = Callable[[], float]
Case = Callable[[int], Work]

_PRETRAINED = "facebook/wav2vec2-base-960h"


class Feature(NamedTuple):
    size_unit: str
    sizes: tuple[int, int, int]  # small, usual, and ten times the usual
    rate_unit: str
    ours: Case
    baselines: Mapping[str, Case | float] = {}  # a number is a rate that was stated elsewhere


def _doing(amount: float, function: Callable[..., Any], *arguments: Any, **options: Any) -> Work:
    def work() -> float:
        jax.block_until_ready(function(*arguments, **options))
        return amount

    return work


def _log_mel(library: str | None, seconds: int) -> Work:
    from benchmarks.baselines import log_mel as baselines
    from vqapc_jax.log_mel import log_mel

    function = getattr(baselines, library) if library else log_mel
    return _doing(seconds, function, inputs.noise(seconds * 16000))


def _pieces(samples: np.ndarray) -> list[Any]:
    from vqapc_jax.features import FeatureConfig, stream_pieces

    return list(stream_pieces("speech", [samples], FeatureConfig()))


def _features(seconds: int) -> Work:
    return _doing(seconds, _pieces, inputs.noise(seconds * 16000))


def _unit_dp(longest: int | None, frames: int) -> Work:
    from segmentation.units.dp import segment_units

    costs = jax.device_put(inputs.noise(frames, 512))
    return _doing(frames, segment_units, costs, frames, 5.0, max_frames=longest)


def _quadratic_dp(frames: int) -> Work:
    from benchmarks.baselines.unit_dp import quadratic

    return _doing(frames, quadratic, inputs.noise(frames, 512), 5.0)


def _adaptor_grammar(utterances: int) -> Work:
    """One chain, so one core. Brent's corpus is used where it is at hand, repeated if need be."""
    from segmentation.adaptor_grammar import GrammarConfig, segment_ag
    from segmentation.formats.wordseg import parse_prepared
    from vqapc_jax.core.files import read_lines

    text: list[Any] = inputs.text(utterances)
    if data := os.environ.get("VQAPC_TEST_DATA"):
        brent = parse_prepared(read_lines(Path(data, "brent/prepared.txt")))
        text = [brent[index % len(brent)] for index in range(utterances)]
    config = GrammarConfig(chains=1, sweeps=100)
    return _doing(config.sweeps * utterances, segment_ag, text, config, jax.random.key(0))


def _tp(utterances: int) -> Work:
    from segmentation.tp import segment_tp

    text = inputs.text(utterances)
    return lambda: len(segment_tp(text))


def _counting(seed: int) -> Any:
    from rl.environment import make_environment
    from rl.task import Task

    return make_environment("standard", Task(), Task().simulate(500, 200, seed))


def _sweep(agent: str, seeds: int) -> Work:
    from rl.dqn import DQNConfig
    from rl.explorer import ExplorerConfig
    from rl.sweep import Run, sweep

    config = DQNConfig() if agent == "thesis" else ExplorerConfig()
    runs = [Run(_counting(seed), seed, config) for seed in range(seeds)]
    return lambda: int(sweep(runs).steps.sum())


def _torch_dqn(seeds: int) -> Work:
    """One seed, since each takes as long."""
    import torch

    from benchmarks.baselines.dqn import TorchDQN
    from rl.dqn import DQNConfig

    def work() -> float:
        torch.manual_seed(0)
        agent = TorchDQN(_counting(0), DQNConfig())
        agent.play(50, np.random.default_rng(0))
        return agent.steps

    return work


def _em(make: Callable[[int], Any], model: str, captions: int) -> Work:
    from segmentation.multimodal.batches import Pair, make_batches
    from segmentation.multimodal.config import GroundingConfig
    from segmentation.multimodal.em import em_iteration, start_training

    pairs = [Pair(*each) for each in make(captions)]
    training = start_training(pairs, GroundingConfig(model, phone_clusters=50), jax.random.key(0))
    return _doing(captions, em_iteration, training, jax.device_put(make_batches(pairs)[0]))


def _numpy_em(make: Callable[[int], Any], captions: int) -> Work:
    from benchmarks.baselines.multimodal import expectation

    means = (inputs.noise(65, 512) / 8, inputs.noise(50, 140) / 8) * (make is not inputs.captions)
    return _doing(captions, expectation, make(captions), np.full((65, 50), 1 / 50), 0.8, *means)


def _lexicon(seconds: int) -> Work:
    from segmentation.lexicon import LexiconConfig, find_lexicon

    pieces = _pieces(inputs.speech(seconds)[0])
    return _doing(seconds, find_lexicon, pieces, LexiconConfig(), jax.random.key(0))


def _eskmeans(seconds: int) -> Work:
    from segmentation.eskmeans import ESKMeansSegmenter
    from vqapc_jax import Audio, encode_corpus, load_encoder

    encoder, key = load_encoder("mfcc"), jax.random.key(0)
    encoded = encode_corpus(encoder, [Audio("speech", [inputs.speech(seconds)[0]])], key)
    return _doing(seconds, ESKMeansSegmenter().segment, encoder, encoded, key)


def _pretrained(precision: str, seconds: int) -> Work:
    from vqapc_jax import Audio, load_encoder

    encoder, clips = load_encoder(_PRETRAINED, precision=precision), inputs.utterances(seconds)
    return _doing(seconds, lambda: len(list(encoder.encode(Audio("", [each]) for each in clips))))


def _transformers(trimmed: bool, precision: str, seconds: int) -> Work:
    from benchmarks.baselines.wav2vec2 import transformers_encoder

    options = {"trimmed": trimmed, "precision": precision}
    encode = transformers_encoder(_PRETRAINED, 7, models.torch_device(), **options)
    return _doing(seconds, encode, inputs.utterances(seconds))


def _listener(clips: int) -> Work:
    from rl.listeners import ListenerConfig, listen, make_listener, open_cache
    from rl.task import Task

    samples, words = inputs.speech(2 * clips)
    spoken = [samples[round(w.start_s * 16000) : round(w.end_s * 16000)] for w in words[:clips]]
    listener = make_listener(ListenerConfig(), Task())

    def work() -> float:
        with tempfile.TemporaryDirectory() as folder, open_cache(Path(folder)) as empty:
            return len(list(listen(listener, words[:clips], spoken, empty)))

    return work


def _evaluation(words: int) -> Work:
    from segmentation.metrics import score_words

    return _doing(words, score_words, *inputs.found_words(words))


def _case(function: Callable[..., Work], *arguments: Any) -> Case:
    return functools.partial(function, *arguments)


def _training(preset: str, precision: str, sizes: tuple[int, int, int]) -> Feature:
    baselines = {
        "torch.nn.GRU, float32": _case(models.torch_training, preset, "float32"),
        f"torch.nn.GRU, {precision}": _case(models.torch_training, preset, precision),
        f"matmul ceiling, {precision}": _case(models.ceiling, preset, precision),
    }
    return Feature("steps", sizes, "frames", _case(models.training, preset, precision), baselines)


def _encoding(preset: str) -> Feature:
    baseline = {"torch.nn.GRU": _case(models.torch_encoding, preset)}
    return Feature("s", (5, 320, 3200), "frames", _case(models.encoding, preset), baseline)


def _wav2vec2(precision: str) -> Feature:
    baselines = {f"Transformers, 7 layers, {precision}": _case(_transformers, True, precision)}
    baselines["Transformers, all layers, float32"] = _case(_transformers, False, "float32")
    return Feature("s", (5, 100, 1000), "s of audio", _case(_pretrained, precision), baselines)


def _grounding(make: Callable[[int], Any], model: str) -> Feature:
    baseline = {"NumPy loop": _case(_numpy_em, make)} if model == "paper" else {}
    return Feature("captions", (25, 2541, 25410), "captions", _case(_em, make, model), baseline)


_AUDIO, _BRENT, _SEEDS = (5, 300, 3000), 9790, (1, 100, 1000)
FEATURES = {
    "log-mel": Feature(
        "s",
        _AUDIO,
        "s of audio",
        _case(_log_mel, None),
        {"kaldi-native-fbank": _case(_log_mel, "kaldi"), "librosa": _case(_log_mel, "librosa")},
    ),
    "pieces with voicing": Feature("s", _AUDIO, "s of audio", _features),
    "training thesis": _training("thesis", "bfloat16", (1, 10, 100)),
    "training thesis float32": _training("thesis", "float32", (1, 10, 100)),
    "training small": _training("small", "float32", (2, 40, 400)),
    "encoding thesis": _encoding("thesis"),
    "encoding small": _encoding("small"),
    "wav2vec 2.0": _wav2vec2("bfloat16"),
    "wav2vec 2.0 float32": _wav2vec2("float32"),
    "unit DP": Feature(
        "frames",
        (100, 1000, 10000),
        "frames",
        _case(_unit_dp, None),
        {"quadratic NumPy": _quadratic_dp, "the original, stated": 1000 / 2.5},
    ),
    "unit DP up to 100 frames": Feature(
        "frames", (200, 1000, 10000), "frames", _case(_unit_dp, 100)
    ),
    "adaptor grammar": Feature(
        "lines",
        (100, _BRENT, 10 * _BRENT),
        "lines",
        _adaptor_grammar,
        {"WordSeg, stated": _BRENT / 1.1},
    ),
    "TP": Feature("lines", (100, 10000, 100000), "lines", _tp),
    "DQN sweep": Feature(
        "seeds",
        _SEEDS,
        "steps",
        _case(_sweep, "thesis"),
        {"eager PyTorch": _torch_dqn, "the original, stated": 1 / 0.004},
    ),
    "explorer sweep": Feature("seeds", _SEEDS, "steps", _case(_sweep, "explorer")),
    "EM concept to phone": _grounding(inputs.captions, "paper"),
    "EM image to audio": _grounding(inputs.caption_features, "paper"),
    "EM word model": _grounding(inputs.captions, "word"),
    "lexicon": Feature("s", _AUDIO, "s of audio", _lexicon),
    "ES-KMeans": Feature("s", _AUDIO, "s of audio", _eskmeans),
    "listener": Feature("clips", (3, 30, 300), "clips", _listener),
    "evaluation": Feature("words", (10, 10000, 100000), "words", _evaluation),
}
