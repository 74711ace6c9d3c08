"""The settings of the method for connected speech."""

from vqapc_jax.core import Config, setting


class ConnectedConfig(Config):
    """The lexicon method on an encoder's frames."""

    distil_cues: bool = setting(True, "Pass the cues to a boundary through a matched filter.")
    use_loudness: bool = setting(True, "Let dips in loudness count towards a boundary.")
    cut_threshold: float = setting(
        0.7,
        "The score that a boundary needs, in standard deviations. Lower gives shorter words.",
        at_least=-1,
        at_most=10,
    )
    exemplar_passes: int = setting(
        2, "Tilings of the speech with spans like the words so far.", at_least=0, at_most=1000
    )
    learn_metric: bool = setting(
        True, "Where words are frequent, compare them along the directions that neighbours share."
    )
    merge_distance: float | None = setting(
        None,
        "Mean cosine distance up to which words are one type. Unset, that of the best silhouette.",
        above=0,
        at_most=2,
    )
