import jax.numpy as jnp
import numpy as np

from tests.helpers.models import normal, tiny
from vqapc_jax.encoding import encode_pieces
from vqapc_jax.encoding.inference import run_model
from vqapc_jax.features import Piece


def test_a_thousand_durations_are_encoded_by_one_program(compilations):
    model = tiny()
    list(run_model(model, [normal(1, 80)]))
    compilations.clear()
    frames = normal(1000, 80)
    outputs = run_model(model, (frames[:length] for length in range(1000)))
    assert [len(each.codes) for each in outputs] == list(range(1000))
    assert not compilations


def test_padding_and_neighbours_never_change_an_utterance():
    model = tiny()
    pieces = [Piece("a", 0, normal(n, 80), np.zeros(n, np.float32)) for n in [300, 1, 129, 700] * 9]
    together = list(encode_pieces(model, pieces))
    for index in (0, 1, 34):
        (alone,) = encode_pieces(model, [pieces[index]])
        np.testing.assert_array_equal(alone.hidden, together[index].hidden)
        np.testing.assert_array_equal(alone.codes, together[index].codes)
    whole = model(jnp.asarray(pieces[0].features)[None])
    np.testing.assert_allclose(together[0].hidden, whole.hidden[-1][0], atol=1e-5)
