import pytest

from segmentation.adaptor_grammar.config import GrammarConfig
from segmentation.methods import METHODS, make_segmenter, method_configs
from segmentation.segmenter import Segmenter
from segmentation.tp import TPConfig
from segmentation.units.sequences import UnitConfig
from vqapc_jax.core import InputError


class Clashing(Segmenter):
    units: TPConfig = TPConfig()

    def segment(self, model, encoded, key, on_progress):
        raise NotImplementedError


def test_a_method_takes_its_own_configs_and_no_misspelt_one():
    segmenter = make_segmenter("tp", tp=TPConfig("mi"), grammar=GrammarConfig())
    assert vars(segmenter) == {"units": UnitConfig(), "tp": TPConfig("mi")}
    with pytest.raises(InputError, match="no method has a config named 'unit'"):
        make_segmenter("tp", unit=UnitConfig())
    with pytest.raises(InputError, match="'tp' of GrammarConfig"):
        make_segmenter("tp", tp=GrammarConfig())
    with pytest.raises(InputError, match="one of lexicon, ag"):
        make_segmenter("guess")


def test_one_name_cannot_stand_for_two_configs(monkeypatch):
    monkeypatch.setitem(METHODS, "clashing", f"{__name__}:Clashing")
    with pytest.raises(InputError, match="different configs named 'units'"):
        method_configs()
