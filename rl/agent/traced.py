"""Configs as pytrees."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax

T = TypeVar("T")


def traced(*, static: Sequence[str]) -> Callable[[type[T]], type[T]]:
    """Make a config a pytree, so that one compiled program serves all values not `static`."""

    def register(cls: Any) -> Any:
        dynamic = [field.name for field in dataclasses.fields(cls) if field.name not in static]

        def flatten(config: Any) -> tuple[list[Any], tuple[Any, ...]]:
            values = vars(config)
            return [values[name] for name in dynamic], tuple(values[name] for name in static)

        def unflatten(fixed: tuple[Any, ...], leaves: Any) -> Any:
            # Tracers cannot be checked, and their values were when the config was made.
            config = object.__new__(cls)
            vars(config).update(zip([*static, *dynamic], [*fixed, *leaves], strict=True))
            return config

        jax.tree_util.register_pytree_node(cls, flatten, unflatten)
        return cls

    return register
