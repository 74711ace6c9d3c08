"""The agents' hyperparameters as flags. Those that the program traces may be lists."""

import dataclasses
import itertools
import math

from launch.harness.flags import Flags
from rl.agent.interface import SIZES
from rl.dqn import DQNConfig
from rl.explorer import ExplorerConfig
from rl.lanes import AgentConfig
from rl.limits import SWEEP_RUNS
from rl.sweep.grid import Variant
from vqapc_jax.core import Config, InputError
from vqapc_jax.core.limits import check_limit


def _with_lists(config: type[AgentConfig]) -> type[Config]:
    fields = []
    for field in dataclasses.fields(config):
        kind, default, metadata = field.type, field.default, dict(field.metadata)
        if field.name not in SIZES:
            kind, default = tuple[kind, ...], (default,)  # type: ignore[valid-type]
            metadata["help"] += " For sweep, may be a list."
        fields.append((field.name, kind, dataclasses.field(default=default, metadata=metadata)))
    shared = {"prefix": config.prefix, "__doc__": config.__doc__}
    return dataclasses.make_dataclass(
        config.__name__, fields, bases=(Config,), namespace=shared, frozen=True
    )


_CONFIGS: dict[str, type[AgentConfig]] = {"explorer": ExplorerConfig, "thesis": DQNConfig}
AGENT_FLAGS = {name: _with_lists(config) for name, config in _CONFIGS.items()}


def read_variants(flags: Flags, agent: str) -> list[Variant]:
    """One for each combination of the listed values."""
    for other in AGENT_FLAGS.keys() - {agent}:
        flags.refuse([AGENT_FLAGS[other]], f"without --agent={other}")
    group = AGENT_FLAGS[agent]
    lists = {
        name: tuple(dict.fromkeys(value)) if isinstance(value, tuple) else (value,)
        for name, value in vars(flags.get(group)).items()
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
