"""`NAME.npz`: a recording's states and codes, written without holding them in memory."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from vqapc_jax.core.files import atomic_path
from vqapc_jax.encoding import Encoded

FORMAT_VERSION = 1


def write_encoded(path: str | Path, pieces: Iterable[Encoded], hidden_size: int) -> int:
    """Write `hidden`, `codes` and `version`, and return the number of frames."""
    with (
        atomic_path(path) as scratch,
        # An array's header gives its length, which is known only after the last piece.
        tempfile.TemporaryFile(dir=scratch.parent) as hidden,
        tempfile.TemporaryFile(dir=scratch.parent) as codes,
        zipfile.ZipFile(scratch, "w") as archive,
    ):
        frames = 0
        for piece in pieces:
            hidden.write(piece.hidden.astype("<f4").tobytes())
            codes.write(piece.codes.astype("<i4").tobytes())
            frames += len(piece.codes)
        arrays = (
            ("hidden", hidden, "<f4", (frames, hidden_size)),
            ("codes", codes, "<i4", (frames,)),
        )
        for name, spool, dtype, shape in arrays:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                header = {"descr": dtype, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(member, header)
                spool.seek(0)
                shutil.copyfileobj(spool, member)
        with archive.open("version.npy", "w") as member:
            np.save(member, FORMAT_VERSION)
    return frames
