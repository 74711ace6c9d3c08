import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from tests.helpers.models import normal
from vqapc_jax.model.gru import GRU


def test_gru_outputs_and_gradients_equal_pytorchs():
    torch = pytest.importorskip("torch")
    ours, theirs = GRU(5, 7, rngs=nnx.Rngs(0)), torch.nn.GRU(5, 7)
    names = {
        "input_kernel": "weight_ih_l0",
        "input_bias": "bias_ih_l0",
        "hidden_kernel": "weight_hh_l0",
        "hidden_bias": "bias_hh_l0",
    }
    theirs.load_state_dict(
        {t: torch.tensor(np.array(getattr(ours, o)[...]).T) for o, t in names.items()}
    )
    inputs, initial, weights = normal(9, 3, 5), normal(3, 7), normal(9, 3, 7)

    loss, (d_layer, d_inputs, d_initial) = nnx.value_and_grad(
        lambda layer, x, h: (layer(x, h) * weights).sum(), argnums=(0, 1, 2)
    )(ours, jnp.asarray(inputs), jnp.asarray(initial))
    x, h = torch.tensor(inputs, requires_grad=True), torch.tensor(initial[None], requires_grad=True)
    expected = (theirs(x, h)[0] * torch.tensor(weights)).sum()
    expected.backward()

    assert loss == pytest.approx(expected.item(), abs=1e-4)
    np.testing.assert_allclose(d_inputs, x.grad, atol=1e-5)
    np.testing.assert_allclose(d_initial, h.grad[0], atol=1e-5)
    for our_name, their_name in names.items():
        np.testing.assert_allclose(
            d_layer[our_name][...].T, getattr(theirs, their_name).grad, atol=1e-4
        )
