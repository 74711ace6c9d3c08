"""Frozen configs whose fields carry their own default, help and allowed values."""

import dataclasses
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import jax

from vqapc_jax.errors import InputError

T = TypeVar("T")

_BOUNDS = {
    "at_least": operator.ge,
    "above": operator.gt,
    "at_most": operator.le,
    "below": operator.lt,
}


def setting(default: T, help: str, *, choices: Sequence[str] = (), **bounds: float) -> T:
    """Declare a field of a `Config`. `bounds` are `at_least`, `above`, `at_most` and `below`."""
    return dataclasses.field(
        default=default, metadata={"help": help, "choices": tuple(choices), "bounds": bounds}
    )


@dataclasses.dataclass(frozen=True)
class Config:
    """Base of every config. It refuses values that a field's `setting` rules out."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            for item in value if isinstance(value, tuple) else [value]:
                if item is not None:
                    _check(field, item)

    @classmethod
    def from_json(cls: type[T], values: Mapping[str, Any]) -> T:
        """Invert `dataclasses.asdict` after JSON, which has turned tuples into lists."""
        return cls(**{k: tuple(v) if isinstance(v, list) else v for k, v in values.items()})


def _check(field: dataclasses.Field[Any], value: Any) -> None:
    choices = field.metadata["choices"]
    if choices and value not in choices:
        raise InputError(f"{field.name} must be one of {', '.join(choices)}, not {value!r}")
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{field.name} must be finite, not {value}")
    for name, bound in field.metadata["bounds"].items():
        if not _BOUNDS[name](value, bound):
            raise InputError(f"{field.name} must be {name.replace('_', ' ')} {bound}, not {value}")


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
