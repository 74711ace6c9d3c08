"""The settings of features, model, training and encoders, and presets. They need no JAX."""

from pathlib import Path
from typing import NamedTuple

from vqapc_jax.core import Config, InputError, setting

PRECISIONS = ("float32", "bfloat16")
FRAME_RATES = 5, 1000
VQAPC_NAME = "vqapc"
# Each is an `Encoder` that takes no arguments. Any other name is that of a pretrained model.
ENCODERS = {"mfcc": "vqapc_jax.encoding.spectral:MFCCEncoder"}


class FeatureConfig(Config):
    """How log-Mel frames are cut into pieces and normalised."""

    piece_s: float = setting(
        10.0, "Longest piece that is normalised and encoded on its own.", at_least=1, at_most=60
    )
    cut_at_pauses: bool = setting(
        True, "End a piece at a quiet moment. Otherwise cut every piece_s, as the thesis does."
    )
    floored: bool = setting(True, "Raise what lies over 90 dB under a piece's peak to that level.")


class ModelConfig(Config):
    """The VQ-APC model. The defaults and names are those of the thesis's Table 2."""

    rnn_num_layers: int = setting(3, "Number of GRU layers.", at_least=1, at_most=100)
    rnn_hidden_size: int = setting(512, "Size of each GRU's state.", at_least=1, at_most=8192)
    rnn_dropout: float = setting(0.1, "Dropout on each layer's output.", at_least=0, below=1)
    rnn_residual: bool = setting(True, "From the second layer on, add the input to the output.")
    codebook_size: int = setting(
        512, "Number of codes in each quantiser.", at_least=2, at_most=2**16
    )
    code_dim: int = setting(512, "Size of a code's vector.", at_least=1, at_most=8192)
    gumbel_temperature: float = setting(
        0.5, "Temperature of the Gumbel-Softmax.", above=0, at_most=10**6
    )
    apply_vq: tuple[bool, ...] | None = setting(
        None, "For each layer, whether a quantiser follows it. Unset, only the last has one."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.quantised) != self.rnn_num_layers or not any(self.quantised):
            raise InputError(
                f"apply_vq needs {self.rnn_num_layers} values, one for each layer, "
                "and at least one of them true"
            )
        if self.rnn_residual and any(self.quantised[:-1]) and self.code_dim != self.rnn_hidden_size:
            raise InputError(
                "code_dim must equal rnn_hidden_size when a residual layer follows a quantiser"
            )

    @property
    def quantised(self) -> tuple[bool, ...]:
        return self.apply_vq or (False,) * (self.rnn_num_layers - 1) + (True,)

    @property
    def unit_layer(self) -> int:
        """The layer under the last quantiser. Its states and codes are the speech units."""
        return max(layer for layer, quantised in enumerate(self.quantised) if quantised)

    def check_layer(self, layer: int | None) -> None:
        if layer is not None and not 1 <= layer <= self.rnn_num_layers:
            raise InputError(
                f"layer must be 1 to {self.rnn_num_layers} in this VQ-APC, not {layer}"
            )


class TrainingConfig(Config):
    """Training VQ-APC. The defaults are those of the thesis's Table 2, where it gives one."""

    optimizer: str = setting("adam", "Optax optimiser.", choices=("adam", "adadelta", "sgd"))
    batch_size: int = setting(
        32, "Windows in a batch, over all devices.", at_least=1, at_most=2**16
    )
    learning_rate: float = setting(1e-4, "Learning rate.", above=0, at_most=10**6)
    epochs: int = setting(
        2000, "Passes over the audio, unless steps is set.", at_least=1, at_most=10**9
    )
    steps: int | None = setting(
        None, "Number of updates, in place of epochs.", at_least=1, at_most=10**9
    )
    n_future: int = setting(5, "How many frames ahead the model predicts.", at_least=1)
    window_frames: int = setting(
        200, "Most frames in a training window.", at_least=2, at_most=10**5
    )
    clip_norm: float = setting(1.0, "Largest global norm of the gradient.", above=0, at_most=10**9)
    diversity_weight: float = setting(
        0.1,
        "Weight of the term that keeps the codebook in use. The thesis has none.",
        at_least=0,
        at_most=10**6,
    )
    precision: str = setting(
        "float32",
        "Of the factors in the GRUs' products. Sums, states and weights stay float32.",
        choices=PRECISIONS,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.window_frames <= self.n_future:
            raise InputError(f"window_frames must be above n_future, which is {self.n_future}")


class ScheduleConfig(Config):
    """When training saves and validates. This does not affect the weights."""

    checkpoint_every: int = setting(100, "Updates between checkpoints.", at_least=1)
    validate_every: int | None = setting(
        None, "Updates between validations and log lines. Unset, as checkpoint_every.", at_least=1
    )


class EncoderConfig(Config):
    """The encoder, which turns audio into frames."""

    encoder: str | None = setting(
        None,
        "vqapc, mfcc, or a wav2vec 2.0, XLS-R, HuBERT or WavLM model, by its Hugging Face name or "
        "its folder. Unset, vqapc, but `ground` takes steps of MFCCs.",
    )
    layer: int | None = setting(
        None,
        "How many layers the frames pass through. Unset, those under VQ-APC's quantiser, or a "
        "number that suits words in a pretrained model.",
        at_least=0,
    )
    features: Path | None = setting(
        None, "In place of an encoder, a folder with NAME.npy or NAME.npz for each recording."
    )
    frame_rate: float | None = setting(
        None,
        "Frames a second of those features. Unset, the files must state it.",
        at_least=FRAME_RATES[0],
        at_most=FRAME_RATES[1],
    )
    codes: int = setting(
        64, "K-means codes, for frames that have none of their own.", at_least=2, at_most=4096
    )
    encoder_precision: str | None = setting(
        None,
        "Of the factors in a pretrained model's products. Unset, the faster on this machine.",
        choices=PRECISIONS,
    )

    @property
    def is_vqapc(self) -> bool:
        return not self.features and self.encoder in (None, VQAPC_NAME)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.frame_rate and not self.features:
            raise InputError("frame_rate has no effect without features")
        for name in ("encoder", "layer", "encoder_precision") if self.features else ():
            if getattr(self, name) is not None:
                raise InputError(f"{name} has no effect with features, which are encoded already")
        if self.encoder_precision and self.encoder in (None, VQAPC_NAME, *ENCODERS):
            raise InputError("encoder_precision has no effect without a pretrained encoder")


class Recipe(NamedTuple):
    """All that decides a model, apart from its audio and its key."""

    features: FeatureConfig
    model: ModelConfig
    training: TrainingConfig


PRESETS = {
    "small": Recipe(
        FeatureConfig(),
        ModelConfig(rnn_hidden_size=128, codebook_size=64, code_dim=128),
        TrainingConfig(learning_rate=2e-3, steps=800, window_frames=100),
    ),
    "thesis": Recipe(
        FeatureConfig(cut_at_pauses=False), ModelConfig(), TrainingConfig(precision="bfloat16")
    ),
}
