"""The flag that names audio, which commands without a model take too."""

import dataclasses
from pathlib import Path

from vqapc_jax.settings import Config, setting


@dataclasses.dataclass(frozen=True)
class AudioFlags(Config):
    audio: Path | None = setting(
        None, "An audio or video file, a folder searched recursively, or a Kaldi data directory."
    )
