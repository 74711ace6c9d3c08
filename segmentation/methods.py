"""The table of word discovery methods. It names them as text, so that help needs no JAX."""

import pkgutil
from typing import TYPE_CHECKING

from vqapc_jax.core import Config, InputError

if TYPE_CHECKING:
    from segmentation.segmenter import Segmenter

METHODS = {
    "lexicon": "segmentation.lexicon.method:LexiconSegmenter",
    "ag": "segmentation.units.segmenters:GrammarSegmenter",
    "tp": "segmentation.units.segmenters:TPSegmenter",
    "eskmeans": "segmentation.eskmeans:ESKMeansSegmenter",
}


def method_configs(*names: str) -> dict[str, Config]:
    """The fields of the named methods, or of all, with their defaults."""
    methods = (pkgutil.resolve_name(METHODS[name])() for name in names or METHODS)
    configs: dict[str, Config] = {}
    for name, config in (field for each in methods for field in vars(each).items()):
        if not isinstance(config, Config):
            raise InputError(f"a method's field {name!r} must be a Config")
        if type(configs.setdefault(name, config)) is not type(config):
            raise InputError(f"two methods have different configs named {name!r}; rename one")
    return configs


def make_segmenter(name: str, **configs: Config) -> "Segmenter":
    """The method of `METHODS` with this name.

    Args:
        name: Such as "lexicon".
        configs: Its fields, such as `units=UnitConfig(...)`. Those of other methods are ignored.
    """
    if name not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {name!r}")
    known = method_configs() if configs else {}
    for field, config in configs.items():
        if type(config) is not type(known.get(field)):
            raise InputError(f"no method has a config named {field!r} of {type(config).__name__}")
    own = {field: configs[field] for field in method_configs(name) if field in configs}
    return pkgutil.resolve_name(METHODS[name])(**own)
