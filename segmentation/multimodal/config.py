"""The settings of grounding, and the tables of its kinds of input."""

from pathlib import Path
from typing import NamedTuple

from vqapc_jax.config import EncoderConfig
from vqapc_jax.core import Config, setting

KERNEL_RATE = 0.1
_KERNELS = ("gaussian", "mlp")
# Each is an `InputEncoder` in `inputs/`.
SPEECH = {
    "features": "speech:GivenFeatures",
    "steps": "speech:EvenSteps",
    "phones": "speech:Phones",
    "frames": "encoded_speech:FrameMeans",
    "units": "encoded_speech:UnitMeans",
    "resample": "speech:ResampledPhones",
    "ctc_mean": "recognised_speech:RecogniserMeans",
    "ctc_phones": "recognised_speech:RecognisedPhones",
}
REGIONS = {
    "features": "regions:GivenVectors",
    "resnet": "regions:ResNetVectors",
    "concepts": "regions:Concepts",
}


class GroundingConfig(Config):
    """The grounding model and its EM."""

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
    kernel_rate: float | None = setting(
        None,
        "Adam's learning rate for both kernels, summed over an iteration. With 0 they stay. "
        f"Unset, {KERNEL_RATE}, or more for frames.",
        at_least=0,
        at_most=10,
    )
    acoustic_scale: float | None = setting(
        None,
        "Power of the speech features' likelihood. Unset, 1, or less for steps and frames.",
        above=0,
        at_most=1,
    )


class InputConfig(Config):
    """What the model is given of each caption."""

    speech: str = setting(
        "auto",
        "Listed phones, your features, even steps of MFCCs, even steps or units of an encoder's "
        "frames, resampled MFCCs or CTC states of timed phones, or recognised phones. Auto is "
        "frames if an encoder is named, or else features, steps or phones.",
        choices=("auto", *SPEECH),
    )
    regions: str = setting(
        "auto",
        "Your features, ResNet-34's, or listed concepts. Auto is the first that captions have.",
        choices=("auto", *REGIONS),
    )
    checkpoint: Path | None = setting(
        None, "The VQ-APC, where that is the encoder. Unset, one is trained on the captions."
    )
    vqapc_steps: int = setting(800, "Updates of that training.", at_least=1, at_most=10**9)


class SupervisedConfig(Config):
    """The paper's two encoders, which are trained on labels."""

    transcribed: Path | None = setting(
        None, "Captions with audio and phones to train the CTC recogniser. Unset, the same ones."
    )
    resnet: str = setting(
        "timm/resnet34.a1_in1k", "A Hugging Face name, NAME@REVISION, or a folder."
    )
    crop_pixels: int = setting(
        224, "Side of the square that ResNet-34 sees of a box.", at_least=32, at_most=1024
    )


class RecogniserConfig(Config):
    """The CTC phone recogniser."""

    prefix = "ctc_"

    steps: int = setting(800, "Updates of the phone recogniser.", at_least=1, at_most=10**8)
    size: int = setting(100, "Units in each of its two layers.", at_least=1, at_most=4096)
    learning_rate: float = setting(1e-2, "Its peak learning rate.", above=0, at_most=1)


class EncoderOptions(NamedTuple):
    """All that decides how captions become the models' inputs."""

    inputs: InputConfig = InputConfig()
    supervised: SupervisedConfig = SupervisedConfig()
    recogniser: RecogniserConfig = RecogniserConfig()
    encoder: EncoderConfig = EncoderConfig()
    cache_dir: Path | None = None  # for a pretrained encoder's frames


VOICES = ("en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high")


class CaptionSetConfig(Config):
    """Building captions."""

    coco: Path | None = setting(None, "COCO's instances file, in JSON.")
    images: Path | None = setting(None, "Its photographs. Unset, `images` beside that file.")
    voices: tuple[str, ...] = setting(VOICES, "Piper voices: NAME, NAME@REVISION or .onnx.")
    takes: int = setting(15, "Times that each class's name is synthesised.", at_least=2)
    smallest_box: float = setting(32.0, "Shortest side of a usable box, in pixels.", at_least=1)
    fewest_boxes: int = setting(10, "A class with fewer usable boxes is left out.", at_least=2)
    mnist: Path | None = setting(None, "A folder with MNIST's IDX files.")
    clips: Path | None = setting(None, "A Speech Commands folder, with `zero` to `nine`.")
    per_class: int = setting(200, "Most regions, and most clips, of each class.", at_least=2)
    count: int = setting(2541, "Captions in captions.jsonl.", at_least=1, at_most=10**6)
    regions: int = setting(5, "Regions in each caption.", at_least=1, at_most=100)
    held_out: float = setting(
        0.2,
        "Share of the regions and clips kept for held_out.jsonl, and its size beside count.",
        at_least=0,
        below=1,
    )
