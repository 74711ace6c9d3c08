"""`NAME.npz`: a recording's frames and codes, written without holding them in memory."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from vqapc_jax.core.files import atomic_path
from vqapc_jax.encoding.interface import Encoder, Frames

FORMAT_VERSION = 2


def write_encoded(path: str | Path, parts: Iterable[Frames], encoder: Encoder) -> int:
    """Write `hidden`, `codes`, what the encoder states, and `version`, and count the frames."""
    with (
        atomic_path(path) as scratch,
        # An array's header gives its length, which is known only after the last part.
        tempfile.TemporaryFile(dir=scratch.parent) as hidden,
        tempfile.TemporaryFile(dir=scratch.parent) as codes,
        zipfile.ZipFile(scratch, "w") as archive,
    ):
        frames = 0
        for part in parts:
            hidden.write(part.hidden.astype("<f4").tobytes())
            codes.write(part.need_codes().astype("<i4").tobytes())
            frames += len(part.hidden)
        arrays = (
            ("hidden", hidden, "<f4", (frames, encoder.size)),
            ("codes", codes, "<i4", (frames,)),
        )
        for name, spool, dtype, shape in arrays:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                header = {"descr": dtype, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(member, header)
                spool.seek(0)
                shutil.copyfileobj(spool, member)
        notes = encoder.clock._asdict() | {"version": FORMAT_VERSION}
        if encoder.trained_on_labels is not None:
            notes["trained_on_labels"] = encoder.trained_on_labels
        for name, value in notes.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, value)
    return frames
