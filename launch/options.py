"""The flags that no config of the library has. They need no JAX, so that help is quick."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from rl.config import ACTIONS
from rl.task import DIGITS
from segmentation.methods import METHODS
from vqapc_jax.config import PRESETS
from vqapc_jax.core import Config, InputError, setting

EXPORTS = {
    "textgrid": "textgrids",
    "classes": "classes.txt",
    "wordseg": "prepared.txt",
    "clips": "clips",
}
# Each is an `Experiment` in `experiments/`.
EXPERIMENTS = {
    "tables": "learning:LearningTables",
    "table15": "learning:Table15",
    "table17": "learning:Table17",
    "curves": "learning:Curves",
    "segmentation": "segmentation:SegmentationTables",
    "codebooks": "segmentation:Codebooks",
    "eskmeans": "segmentation:AgainstESKMeans",
    "multimodal": "grounding:Multimodal",
}


class CommonFlags(Config):
    """Every command."""

    out: Path = setting(Path("run"), "Folder for the results.")
    seed: int = setting(0, "Seed of everything random.", at_least=0, below=2**31)
    overwrite: bool = setting(False, "Delete the results of an earlier run in the folder first.")
    cache_dir: Path | None = setting(
        None, "Where work is kept between runs. Unset, the user's cache folder."
    )

    @property
    def cache(self) -> Path:
        return self.cache_dir or platformdirs.user_cache_path("vqapc-jax")

    @contextlib.contextmanager
    def using_cache(self) -> Iterator[Path]:
        """Yield the cache folder. If the block cannot write there, the error names the flag."""
        try:
            yield self.cache
        except OSError as error:
            at_fault = Path(error.filename or "")
            if not (at_fault.is_relative_to(self.cache) or at_fault in self.cache.parents):
                raise
            raise InputError(
                f"{self.cache}: {error.strerror}; give --cache_dir a folder that can be written"
            ) from error


class AudioFlags(Config):
    """The audio."""

    audio: Path | None = setting(
        None, "An audio or video file, a folder searched recursively, or a Kaldi data directory."
    )


class CheckpointFlags(Config):
    """A trained model."""

    checkpoint: Path | None = setting(
        None,
        "The --out folder of a run that trained a model, or a PyTorch file (also s3prl's). "
        "Unset, a model is trained on the audio.",
    )


class PresetFlags(Config):
    """What to train."""

    preset: str = setting("small", "Defaults of the flags that list presets.", choices=PRESETS)
    validation_audio: Path | None = setting(
        None, "Audio to validate on. Unset, a few pieces of --audio are held out."
    )


class TaskFlags(Config):
    """The task."""

    task: tuple[str, ...] = setting(DIGITS, "The words to say, in order.")
    use_clusters: bool = setting(True, "Tell the explorer which real segments share a cluster.")


class FoundFlags(Config):
    """What to score."""

    found: Path | None = setting(
        None, "The discovered words, in any form that --reference takes, or a folder of frames."
    )
    found_tier: str | None = setting(
        None, "The tier of --found's TextGrids. Unset, `words` or the only one."
    )
    phones: Path | None = setting(
        None, "The true phones, in any form that --reference takes, for the measures that use them."
    )
    phone_tier: str = setting("phones", "The tier of phones in TextGrids.")
    tolerance: float = setting(
        0.03, "Seconds by which boundaries may differ and still match.", at_least=0, at_most=1
    )
    frame_rate: float | None = setting(
        None, "Frames a second, where the files of --found do not state it.", above=0
    )
    shared_only: bool = setting(
        False, "Score only the recordings that both the reference and the result name."
    )


class ExportFlags(Config):
    """What to export."""

    format: tuple[str, ...] = setting(("textgrid",), "What to write.", choices=EXPORTS)
    found: Path | None = setting(None, "The words, such as a words.wrd.")
    units: Path | None = setting(None, "The units, such as a units.wrd.")


class ImportFlags(Config):
    """What to import."""

    text: Path | None = setting(None, "The segmented text, from any WordSeg algorithm.")
    units: Path | None = setting(None, "The units from which the prepared text was exported.")


class TextFlags(Config):
    """The text."""

    text: Path | None = setting(None, "One utterance a line, with spaces between units.")
    train_text: Path | None = setting(None, "Fit on this text instead, and only apply to --text.")
    method: str = setting(
        "ag", "An adaptor grammar, or transitional probabilities.", choices=("ag", "tp")
    )


class ActionFlags(Config):
    """The agent's actions."""

    heard: Path | None = setting(None, "A heard.tsv, whose segments are the actions.")
    actions: tuple[int, ...] | None = setting(
        None, "Numbers of simulated actions.", at_least=1, at_most=ACTIONS
    )
    valid: tuple[int, ...] | None = setting(
        None,
        "Numbers of them that are task words. Each is paired with each of --actions.",
        at_least=1,
    )


class ClipFlags(Config):
    """The clips."""

    clips: Path | None = setting(None, "A Speech Commands folder, with one folder for each word.")
    words: tuple[str, ...] = setting(DIGITS, "The words to use.")
    per_word: int = setting(50, "Clips of each word.", at_least=1)
    noises: int | None = setting(
        None, "Clips of noise. Unset, one for ten words.", at_least=0, at_most=10**6
    )


class TrainedFlags(Config):
    """A trained grounding model."""

    trained: Path | None = setting(
        None, "The --out folder of an earlier run, whose model aligns these captions untouched."
    )


class ExperimentFlags(Config):
    """The experiment."""

    experiment: str | None = setting(None, "Which experiment to run.", choices=EXPERIMENTS)


class ReferenceFlags(Config):
    """The reference."""

    reference: Path | None = setting(
        None,
        "The true words, as .wrd, TextGrid, CTM, Audacity or TIMIT files. Only scores use them.",
    )
    word_tier: str | None = setting(
        None, "The reference TextGrids' tier of words. Unset, `words` or the only one."
    )


class MethodFlags(Config):
    """Word discovery."""

    method: str = setting("lexicon", "How words are found.", choices=METHODS)


class CaptionFlags(Config):
    """The captions."""

    captions: Path | None = setting(None, "Captions, as JSON Lines. Unset, the demo.")
