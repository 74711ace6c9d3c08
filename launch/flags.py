"""absl flags, derived from the fields of config dataclasses."""

import dataclasses
import types
import typing
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from absl import flags

from vqapc_jax.errors import InputError
from vqapc_jax.files import local_path
from vqapc_jax.settings import Config

C = TypeVar("C", bound=Config)

_PARSERS: dict[type, Any] = {
    bool: flags.BooleanParser().parse,
    int: flags.IntegerParser().parse,
    float: flags.FloatParser().parse,
    str: str,
    Path: lambda text: local_path(text).expanduser(),
}


class Group(NamedTuple):
    """A config whose fields become flags."""

    config: type[Config]
    prefix: str = ""
    presets: Mapping[str, Config] = types.MappingProxyType({})  # shown in place of the defaults


class _Parser(flags.ArgumentParser):
    def __init__(self, kind: Any) -> None:
        self._kind = kind

    def parse(self, argument: str) -> Any:
        if not argument:
            raise ValueError("the value is empty")
        if typing.get_origin(self._kind) is tuple:
            parse = _PARSERS[typing.get_args(self._kind)[0]]
            return tuple(parse(item.strip()) for item in argument.split(","))
        return _PARSERS[self._kind](argument)


def _shown(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    return "unset" if value is None else str(value)


def _help(group: Group, field: dataclasses.Field[Any]) -> str:
    choices = field.metadata["choices"]
    defaults = {name: getattr(each, field.name) for name, each in group.presets.items()}
    if not defaults and field.default is not None:
        defaults = {"default": field.default}
    notes = [f"{name}: {_shown(value)}" for name, value in defaults.items()]
    listed = f"<{'|'.join(choices)}> " if choices else ""
    return listed + field.metadata["help"] + (f" ({'; '.join(notes)})" if notes else "")


class Flags:
    """A command line, read back as configs."""

    def __init__(self, groups: Sequence[Group]) -> None:
        self._groups = {group.config: group for group in groups}
        self._values = flags.FlagValues()
        self._values.set_gnu_getopt()
        flags.DEFINE_bool("help", False, "Show this help.", self._values, short_name="h")
        for group in groups:
            for field in dataclasses.fields(group.config):
                kind: Any = field.type
                if isinstance(kind, types.UnionType):
                    kind = typing.get_args(kind)[0]
                named = group.prefix + field.name, None, _help(group, field), self._values
                if kind is bool:
                    flags.DEFINE_bool(*named)
                else:
                    flags.DEFINE(_Parser(kind), *named)

    def parse(self, arguments: Sequence[str]) -> None:
        try:
            _, *stray = self._values(["vqapc", *arguments])
        except (flags.Error, UnicodeDecodeError) as error:
            raise InputError(str(error)) from error
        if stray:
            raise InputError(f"unexpected argument {stray[0]!r}; every value needs its flag")

    @property
    def wants_help(self) -> bool:
        return bool(self._values.help)

    def help(self) -> str:
        return (
            "\n".join(
                flags.text_wrap(f"--{name}: {self._values[name].help}", 100, "      ", "  ")
                for group in self._groups.values()
                for name in (
                    group.prefix + field.name for field in dataclasses.fields(group.config)
                )
            )
            + "\n  --flagfile: Read flags from a file, one a line."
        )

    def given(self, config: type[Config]) -> dict[str, Any]:
        """The fields of `config` that the command line sets."""
        prefix = self._groups[config].prefix
        values = {f.name: self._values[prefix + f.name].value for f in dataclasses.fields(config)}
        return {name: value for name, value in values.items() if value is not None}

    def over(self, base: C) -> C:
        """`base` with the given flags applied."""
        try:
            return dataclasses.replace(base, **self.given(type(base)))
        except InputError as error:
            # A config's messages begin with the name of the field at fault.
            raise InputError(f"--{self._groups[type(base)].prefix}{error}") from None

    def get(self, config: type[C]) -> C:
        return self.over(config())


def required(path: Path | None, flag: str) -> Path:
    if path is None:
        raise InputError(f"--{flag} is required")
    return path
