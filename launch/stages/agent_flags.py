"""The agents' hyperparameters as flags. Those that the program traces may be lists."""

import dataclasses
import itertools
import math
from typing import Any, NamedTuple

from launch.flags import Flags, Group
from rl.agent import SIZES
from rl.dqn import DQNConfig
from rl.explorer import ExplorerConfig
from rl.lanes import AgentConfig
from vqapc_jax.errors import InputError
from vqapc_jax.limits import SWEEP_RUNS, check_limit
from vqapc_jax.settings import Config


class Variant(NamedTuple):
    config: AgentConfig
    swept: dict[str, Any]  # its value of each flag that was given several


def _with_lists(config: type[AgentConfig]) -> type[Config]:
    fields = []
    for field in dataclasses.fields(config):
        kind, default, metadata = field.type, field.default, dict(field.metadata)
        if field.name not in SIZES:
            kind, default = tuple[kind, ...], (default,)  # type: ignore[valid-type]
            metadata["help"] += " For sweep, may be a list."
        fields.append((field.name, kind, dataclasses.field(default=default, metadata=metadata)))
    return dataclasses.make_dataclass(config.__name__, fields, bases=(Config,), frozen=True)


_CONFIGS: dict[str, type[AgentConfig]] = {"explorer": ExplorerConfig, "thesis": DQNConfig}
AGENT_GROUPS = {
    "explorer": Group(_with_lists(ExplorerConfig), "explorer_"),
    "thesis": Group(_with_lists(DQNConfig), "dqn_"),
}


def read_variants(flags: Flags, agent: str) -> list[Variant]:
    """One for each combination of the listed values."""
    for other, group in AGENT_GROUPS.items():
        if other != agent and (given := list(flags.given(group.config))):
            raise InputError(f"--{group.prefix}{given[0]} has no effect without --agent={other}")
    group = AGENT_GROUPS[agent]
    lists = {
        name: tuple(dict.fromkeys(value)) if isinstance(value, tuple) else (value,)
        for name, value in vars(flags.get(group.config)).items()
    }
    check_limit(math.prod(map(len, lists.values())), SWEEP_RUNS, "combinations of settings")
    variants = []
    for values in itertools.product(*lists.values()):
        chosen = dict(zip(lists, values, strict=True))
        swept = {group.prefix + name: chosen[name] for name in lists if len(lists[name]) > 1}
        try:
            variants.append(Variant(_CONFIGS[agent](**chosen), swept))
        except InputError as error:
            raise InputError(f"--{group.prefix}{error}") from None
    return variants
