"""The settings of both grounding models."""

import dataclasses

from vqapc_jax.settings import Config, setting

_KERNELS = ("gaussian", "mlp")


@dataclasses.dataclass(frozen=True)
class GroundingConfig(Config):
    model: str = setting(
        "word",
        "A left-to-right word for each concept and a null concept, or the paper's bag of phones.",
        choices=("word", "paper"),
    )
    iterations: int = setting(30, "Rounds of EM.", at_least=1, at_most=10**5)
    positions: int = setting(12, "States in each concept's word.", at_least=1, at_most=64)
    concepts: int = setting(
        65, "Concepts to find, where regions are features.", at_least=1, at_most=1000
    )
    phone_clusters: int = setting(
        128, "Phone-like classes to find, where speech is features.", at_least=1, at_most=1000
    )
    visual_kernel: str = setting("gaussian", "From a region to its concept.", choices=_KERNELS)
    acoustic_kernel: str = setting("gaussian", "From a segment to its phone.", choices=_KERNELS)
    kernel_rate: float = setting(
        0.1,
        "Adam's learning rate for both kernels, summed over an iteration. With 0 they stay.",
        at_least=0,
        at_most=10,
    )
    acoustic_scale: float = setting(
        1.0,
        "Power of the speech features' likelihood; 0.25 for the steps of raw audio, which overlap.",
        above=0,
        at_most=1,
    )
