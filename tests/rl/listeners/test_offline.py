import socket
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax.traverse_util import unflatten_dict

from benchmarks.listeners import load_cases
from launch.acquire import DEMO
from rl.listeners import ListenerConfig, make_listener
from rl.listeners import whisper_network as network
from rl.listeners.base import pcm16
from rl.listeners.online import ENGINES
from rl.task import Task
from segmentation.formats.wrd import read_wrd
from segmentation.metrics.overlaps import OverlapIndex
from vqapc_jax.audio.reading import read_clips
from vqapc_jax.core import InputError
from vqapc_jax.intervals import Interval

ANYWHERE = Interval("a", 0.0, 1.0, "0")


@pytest.fixture(scope="module")
def demo_words():
    words = read_wrd(DEMO.with_suffix(".wrd"))[:20]
    clips = read_clips(DEMO, [(word.start_s - 0.1, word.end_s + 0.1) for word in words])
    return [word.label for word in words], list(clips)


@pytest.mark.parametrize(("name", "least"), [("whisper", 16), ("sphinx", 12)])
def test_offline_listeners_hear_the_demo_in_any_order(demo_words, name, least):
    listener, (words, clips) = make_listener(ListenerConfig(name), Task()), demo_words
    heard = [listener.hear(ANYWHERE, clip) for clip in clips]
    assert sum(map(str.__eq__, heard, words)) >= least
    assert [listener.hear(ANYWHERE, clip / 64) for clip in clips[2::-1]] == heard[2::-1]
    for samples in (0, 100, 16000, 16000 * 20):
        assert listener.hear(ANYWHERE, np.zeros(samples, np.float32)) == ""


def test_the_default_listener_meets_its_targets_on_real_speech(data):
    listener, cases = make_listener(ListenerConfig(), Task()), load_cases(data)
    for title, every, least in [
        ("digit clips", 5, 0.85),
        ("noises", 2, 0.95),
        ("commands", 16, 0.9),
        ("two digits", 4, 0.75),
    ]:
        right = [listener.hear(ANYWHERE, clip) == word for word, clip in cases[title][::every]]
        assert np.mean(right) >= least, title


def test_the_default_listener_follows_the_task(data):
    words = read_wrd(data / "recordings/commands.wrd")[1:16]
    listener = make_listener(ListenerConfig(), Task(tuple(word.label for word in words)))
    clips = read_clips(
        data / "recordings/commands.flac", [(w.start_s - 0.1, w.end_s + 0.1) for w in words]
    )
    assert (
        sum(listener.hear(w, clip) == w.label for w, clip in zip(words, clips, strict=True)) >= 10
    )


def test_our_whisper_equals_the_one_in_transformers():
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    sizes = {
        f"{side}_{name}": size
        for side in ("encoder", "decoder")
        for name, size in [("layers", 2), ("attention_heads", 2), ("ffn_dim", 64)]
    }
    config = transformers.WhisperConfig(d_model=128, max_source_positions=50, init_std=0.1, **sizes)
    theirs = transformers.WhisperForConditionalGeneration(config).eval()
    weights = unflatten_dict(
        {k: jnp.asarray(v.numpy()) for k, v in theirs.model.state_dict().items()}, sep="."
    )
    samples = np.random.default_rng(0).uniform(-1, 1, 16000).astype(np.float32)
    extractor = transformers.WhisperFeatureExtractor(chunk_length=1)
    features = extractor(samples, sampling_rate=16000, return_tensors="pt").input_features

    audio = jax.jit(network.encode)(
        weights, jax.jit(network.spectrogram)(jnp.asarray(samples), extractor.mel_filters.T)
    )
    # A tree that holds the two texts 5 6 7 and 5 8.
    ancestors = jnp.array([[1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 0], [1, 0, 0, 1]], bool)
    ours = network.next_token(
        weights, jax.jit(network.decode)(weights, audio, jnp.array([5, 6, 7, 8]), ancestors)
    )
    for text, nodes in [([5, 6, 7], [0, 1, 2]), ([5, 8], [0, 3])]:
        logits = theirs(features, decoder_input_ids=torch.tensor([text])).logits[0].detach()
        np.testing.assert_allclose(ours[np.array(nodes)], logits.log_softmax(-1), atol=2e-3)


def test_a_model_that_cannot_be_had_names_the_alternatives(tmp_path):
    with pytest.raises(InputError, match=r"cannot load the Whisper model.*whisper_model.*sphinx"):
        make_listener(ListenerConfig(whisper_model=str(tmp_path)), Task())
    with pytest.raises(InputError, match="lacks blicketz"):
        make_listener(ListenerConfig("sphinx"), Task(("go", "blicketz")))


def test_the_reference_listener_hears_whole_task_words_only():
    words = [Interval("a", 0, 1, "ONE"), Interval("a", 1, 2, "two"), Interval("a", 3, 4, "cat")]
    listener = make_listener(ListenerConfig("reference"), Task(), OverlapIndex(words).whole_word)
    segments = [("a", 0.2, 1.2), ("a", 0.0, 2.0), ("a", 1.5, 2.0), ("a", 3.0, 4.0), ("b", 0.0, 1.0)]
    assert [listener.hear(Interval(*s, "0"), np.zeros(1, np.float32)) for s in segments] == [
        "one",
        "",
        "",
        "",
        "",
    ]


def test_the_reference_listener_does_not_take_homophones_for_task_words():
    words = [Interval("a", i, i + 1, label) for i, label in enumerate(["to", "won", "TWO", "4"])]
    listener = make_listener(ListenerConfig("reference"), Task(), OverlapIndex(words).whole_word)
    assert [listener.hear(word, np.zeros(1, np.float32)) for word in words] == [
        "",
        "",
        "two",
        "four",
    ]


@pytest.mark.usefixtures("in_first_release")
def test_offline_listeners_open_no_socket_even_when_keys_are_set(monkeypatch):
    assert ListenerConfig().listener not in ENGINES
    for variable in (name for engine in ENGINES.values() for name in engine.variables.values()):
        monkeypatch.setenv(variable, "key")
    monkeypatch.setattr(socket.socket, "__init__", lambda *_: pytest.fail("a socket was opened"))
    words = read_wrd("words.wrd")
    (clip,) = read_clips(Path("words.flac"), [(0.2, 0.8)])
    for name in ("sphinx", "reference"):
        listener = make_listener(
            ListenerConfig(name), Task(("eight", "two")), OverlapIndex(words).whole_word
        )
        assert listener.hear(words[0], clip) == "eight"


@pytest.mark.parametrize("clip", [np.ones((800, 2), np.float32), np.ones(800, np.uint8)])
def test_a_listener_refuses_an_array_that_is_not_mono_floats(clip, unchecked_shapes):
    with pytest.raises(InputError, match="one-dimensional float"):
        pcm16(clip)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_whisper_is_rounded_only_where_that_is_faster(monkeypatch, precision):
    monkeypatch.setattr(network, "fastest_precision", lambda: precision)
    weights = network.for_speed({"encoder": {"layers": jnp.ones((2, 2), "float16")}})
    assert weights["encoder"]["layers"].dtype == precision
