"""absl flags, derived from the fields of config dataclasses."""

import dataclasses
import types
import typing
from collections.abc import Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from absl import flags

from vqapc_jax.config import PRESETS
from vqapc_jax.core import Config, InputError
from vqapc_jax.core.files import local_path

C = TypeVar("C", bound=Config)
# Help shows their values in place of those configs' defaults.
Presets = Mapping[str, Iterable[Config]]

_PARSERS: dict[type, Any] = {
    bool: flags.BooleanParser().parse,
    int: flags.IntegerParser().parse,
    float: flags.FloatParser().parse,
    str: str,
    Path: lambda text: local_path(text).expanduser(),
}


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


def _help(config: type[Config], field: dataclasses.Field[Any], presets: Presets) -> str:
    own = {name: c for name, configs in presets.items() for c in configs if type(c) is config}
    defaults = {name: getattr(each, field.name) for name, each in own.items()}
    if not defaults and field.default is not None:
        defaults = {"default": field.default}
    notes = "; ".join(f"{name}: {_shown(value)}" for name, value in defaults.items())
    choices = "|".join(field.metadata["choices"])
    return f"<{choices}> " * bool(choices) + field.metadata["help"] + f" ({notes})" * bool(notes)


class Flags:
    """A command line, read back as configs."""

    def __init__(self, configs: Iterable[type[Config]], presets: Presets = PRESETS) -> None:
        self.configs, self._values = [*dict.fromkeys(configs)], flags.FlagValues()
        self._values.set_gnu_getopt()
        flags.DEFINE_bool("help", False, "Show the main flags.", self._values, short_name="h")
        flags.DEFINE_bool("helpfull", False, "Show all flags.", self._values)
        for config in self.configs:
            for field in dataclasses.fields(config):
                kind: Any = field.type
                if isinstance(kind, types.UnionType):
                    kind = typing.get_args(kind)[0]
                name, text = config.prefix + field.name, _help(config, field, presets)
                if kind is bool:
                    flags.DEFINE_bool(name, None, text, self._values)
                else:
                    flags.DEFINE(_Parser(kind), name, None, text, self._values)

    def parse(self, arguments: Sequence[str]) -> None:
        try:
            _, *stray = self._values(["vqapc", *arguments])
        except (flags.Error, UnicodeDecodeError) as error:
            raise InputError(str(error)) from error
        if stray:
            raise InputError(f"unexpected argument {stray[0]!r}; every value needs its flag")

    def is_set(self, name: str) -> bool:
        return bool(self._values[name].value)

    def help(self, fields: Mapping[type[Config], Iterable[str]]) -> str:
        """A paragraph for each of these fields."""
        names = (config.prefix + field for config, own in fields.items() for field in own)
        lines = (f"--{name}: {self._values[name].help}" for name in names)
        return "\n".join(flags.text_wrap(line, 100, "      ", "  ") for line in lines)

    def full_help(self) -> str:
        """Every flag, under the first sentence of its config's docstring."""
        titles = ((config, (config.__doc__ or "").partition(".")[0]) for config in self.configs)
        return "\n\n".join(f"{title}:\n{self.help({c: vars(c())})}" for c, title in titles)

    def given(self, config: type[Config]) -> dict[str, Any]:
        """The fields of `config` that the command line sets."""
        fields = dataclasses.fields(config)
        values = {f.name: self._values[config.prefix + f.name].value for f in fields}
        return {name: value for name, value in values.items() if value is not None}

    def over(self, base: C) -> C:
        """`base` with the given flags applied."""
        try:
            return dataclasses.replace(base, **self.given(type(base)))
        except InputError as error:
            # A config's messages begin with the name of the field at fault.
            raise InputError(f"--{base.prefix}{error}") from None

    def get(self, config: type[C]) -> C:
        return self.over(config())

    def refuse(self, configs: Iterable[type[Config]], when: str, but: Container[str] = ()) -> None:
        """Refuse any flag of `configs`, apart from some fields, as having no effect `when`."""
        for config in configs:
            if idle := [name for name in self.given(config) if name not in but]:
                raise InputError(f"--{config.prefix}{idle[0]} has no effect {when}")


def required(path: Path | None, flag: str) -> Path:
    if path is None:
        raise InputError(f"--{flag} is required")
    return path
