import pytest

from vqapc_jax.core import InputError
from vqapc_jax.training.log import read_log


def test_a_note_in_the_training_log_is_not_dropped(tmp_path):
    (tmp_path / "training.jsonl").write_text('{"version": 1, "step": 1}\n{"version": 1, "st')
    assert read_log(tmp_path) == [{"version": 1, "step": 1}]
    (tmp_path / "training.jsonl").write_text('{"version": 1, "step": 1}\nlooks good\n')
    with pytest.raises(InputError, match=r"training\.jsonl:2: "):
        read_log(tmp_path)
