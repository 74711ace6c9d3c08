"""The grammar's settings, which need neither JAX nor Numba."""

from vqapc_jax.core import Config, setting


class GrammarConfig(Config):
    """The adaptor grammar (AG)."""

    grammar: str = setting(
        "unigram",
        "Adapt words alone, or collocations of words as well.",
        choices=("unigram", "colloc"),
    )
    chains: int = setting(
        8, "Independent Markov chains, run in parallel.", at_least=1, at_most=1024
    )
    sweeps: int = setting(500, "Passes over the text in each chain.", at_least=1, at_most=10**7)
    burn_in: float = setting(0.5, "Share of the sweeps that is discarded.", at_least=0, below=1)
    thin: int = setting(5, "Sweeps between kept parses.", at_least=1, at_most=10**7)
    discount: float = setting(1e-4, "Initial Pitman-Yor discount, a.", at_least=1e-6, below=1)
    concentration: float = setting(
        1e4, "Initial Pitman-Yor concentration, b.", at_least=1e-6, at_most=1e6
    )
    resample_hyperparameters: bool = setting(True, "Resample a and b after every sweep.")
