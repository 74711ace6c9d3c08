"""Frozen configs whose fields carry their own default, help and allowed values."""

import dataclasses
import math
import operator
from collections.abc import Collection, Mapping
from typing import Any, ClassVar, TypeVar, dataclass_transform

from vqapc_jax.core.errors import InputError

T = TypeVar("T")

_BOUNDS = {
    "at_least": operator.ge,
    "above": operator.gt,
    "at_most": operator.le,
    "below": operator.lt,
}


def setting(default: T, help: str, *, choices: Collection[str] = (), **bounds: float) -> T:
    """Declare a field of a `Config`. `bounds` are `at_least`, `above`, `at_most` and `below`."""
    return dataclasses.field(
        default=default, metadata={"help": help, "choices": choices, "bounds": bounds}
    )


@dataclass_transform(frozen_default=True)
class Frozen:
    """Each subclass is a frozen dataclass."""

    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True)(cls)


class Config(Frozen):
    """Base of every config. It refuses values that a field's `setting` rules out."""

    # Put before its fields' names where they are listed with those of other configs.
    prefix: ClassVar[str] = ""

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
    if not field.metadata:
        raise InputError(f"{field.name} must be declared with `setting`")
    choices = field.metadata["choices"]
    if choices and value not in choices:
        raise InputError(f"{field.name} must be one of {', '.join(choices)}, not {value!r}")
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{field.name} must be finite, not {value}")
    for name, bound in field.metadata["bounds"].items():
        if not _BOUNDS[name](value, bound):
            raise InputError(f"{field.name} must be {name.replace('_', ' ')} {bound}, not {value}")
