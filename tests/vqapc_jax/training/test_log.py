import pytest

from launch.stages.training_log import read_rows
from vqapc_jax.errors import InputError


def test_a_note_in_the_training_log_is_not_dropped(tmp_path):
    (tmp_path / "training.jsonl").write_text('{"version": 1, "step": 1}\n{"version": 1, "st')
    assert read_rows(tmp_path) == [{"version": 1, "step": 1}]
    (tmp_path / "training.jsonl").write_text('{"version": 1, "step": 1}\nlooks good\n')
    with pytest.raises(InputError, match=r"training\.jsonl:2: "):
        read_rows(tmp_path)
