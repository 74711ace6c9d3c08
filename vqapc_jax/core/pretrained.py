"""The files of pretrained models: from a folder, the Hugging Face cache, or else the hub."""

import contextlib
import errno
from collections.abc import Sequence
from pathlib import Path

import huggingface_hub

from vqapc_jax.core.errors import InputError

# Pinned, so that a publisher's update cannot change a default's results.
REVISIONS = {
    "facebook/wav2vec2-base-960h": "22aad52d435eb6dbaf354bdad9b0da84ce7d6156",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "rhasspy/piper-voices": "787e2bde51f316fdd6727dbe37b765f37c766413",
    "timm/resnet34.a1_in1k": "0e8757122c4c09b15fb9300c0fd09b3fe89e28bf",
}


def model_files(model: str | Path, names: Sequence[str]) -> list[Path]:
    """Find a model's files. Only one that is not cached causes a request.

    Args:
        model: A folder, a Hugging Face name, or `NAME@REVISION` with a commit, tag or branch. A
            bare name means its commit in `REVISIONS`, or else `main` as it was when first cached.
        names: The files' paths within the model, with forward slashes.

    Returns:
        The local path of each file. Those from the hub are all of one commit.
    """
    if Path(model).is_dir():
        return [Path(model, name) for name in names]
    if Path(model).exists():
        raise InputError("it is a file, and its folder is needed")
    repository, _, revision = str(model).partition("@")
    revision, paths = revision or REVISIONS.get(repository, "main"), []
    for name in names:
        # `hf_hub_download` can contact the hub even for a commit that it has.
        path = huggingface_hub.try_to_load_from_cache(repository, name, revision=revision)
        if not isinstance(path, str):
            try:
                path = huggingface_hub.hf_hub_download(repository, name, revision=revision)
            except OSError as error:
                if error.errno not in (errno.EACCES, errno.EROFS):
                    raise
                raise InputError(f"{error}; set HF_HOME to a folder that can be written") from error
        paths.append(Path(path))
        # A branch may move between two files. The cache names each folder after its commit.
        revision = paths[-1].parents[name.count("/")].name
    return paths


def first_model_file(model: str | Path, names: Sequence[str]) -> Path | None:
    """The first of `names` that the model has, if any. One that is cached goes before the rest."""
    if Path(model).is_dir():
        return next((path for name in names if (path := Path(model, name)).is_file()), None)
    repository, _, revision = str(model).partition("@")
    for name in names:
        cached = huggingface_hub.try_to_load_from_cache(repository, name, revision=revision or None)
        if isinstance(cached, str):
            return Path(cached)
    for name in names:
        with contextlib.suppress(huggingface_hub.errors.RemoteEntryNotFoundError):
            return model_files(model, [name])[0]
    return None
