"""The table of word discovery methods. Each is imported only when it is needed."""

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


def method_configs(*names: str) -> dict[str, type[Config]]:
    """The fields of the named methods, or of all, with the class of each."""
    methods = (pkgutil.resolve_name(METHODS[name]) for name in names or METHODS)
    configs: dict[str, type[Config]] = {}
    for name, config in (field for each in methods for field in vars(each()).items()):
        if configs.setdefault(name, type(config)) is not type(config):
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
    if unknown := configs.keys() - method_configs():
        raise InputError(f"no method has a config named {min(unknown)!r}")
    own = {field: configs[field] for field in method_configs(name) if field in configs}
    return pkgutil.resolve_name(METHODS[name])(**own)
