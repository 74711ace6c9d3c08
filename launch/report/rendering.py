"""What the reports share: templates that escape text, and media inside the page."""

import base64
from collections.abc import Iterable

import jinja2
import numpy as np

from vqapc_jax.audio.reading import Samples, encode_audio
from vqapc_jax.core.timebase import SAMPLE_RATE

_GAP = np.zeros(SAMPLE_RATE // 4, np.float32)


def load_template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("launch.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    return environment.get_template(name)


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def sound_url(clips: Iterable[Samples]) -> str:
    """The clips one after another, at equal loudness."""
    parts = [part for c in clips for part in (0.7 * c / abs(c).max(initial=1e-6), _GAP)]
    return data_url("audio/mpeg", encode_audio(np.concatenate(parts), "MP3"))
