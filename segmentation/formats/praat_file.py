"""The numbers and texts of a file that Praat saved, whether as long, short or binary.

Praat's own reader loses the interval after one of no length, and Python's libraries misread signs
or exponents. The grammar is in Praat's manual, under "TextGrid file formats".
"""

import codecs
import io
import math
import re
import struct
from typing import Any

from vqapc_jax.core import InputError

_BINARY = b"ooBinaryFile"
# A text in quotes, a comment, or a word. Words that are no number or flag only explain.
_TOKEN = re.compile(r'"(?:[^"]|"")*+"|!.*|\S+')
_UTF16_STARTS = {
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    b"F\0": "utf-16-le",
    b"\0F": "utf-16-be",
}
_CUT_SHORT = "is cut short"


class TextValues:
    def __init__(self, content: bytes) -> None:
        try:
            self._text = content.decode(_UTF16_STARTS.get(content[:2], "utf-8-sig"))
        except UnicodeDecodeError:
            self._text = content.decode("latin-1")  # As Praat does.
        tokens = (each for each in _TOKEN.finditer(self._text) if each[0][0] in '"<+-0123456789')
        self._tokens = list(tokens)[::-1]

    @property
    def ended(self) -> bool:
        return not self._tokens

    def _next(self, pattern: str, expected: str) -> str:
        if self.ended:
            raise InputError(_CUT_SHORT)
        if not re.fullmatch(pattern, (token := self._tokens.pop())[0], re.DOTALL):
            line = self._text.count("\n", 0, token.start()) + 1
            raise InputError(f"line {line}: expected {expected}, not {token[0][:20]!r}")
        return token[0]

    def time(self) -> float:
        return _finite(float(self._next(r"[-+]?\d+\.?\d*(?:[eE][-+]?\d+)?", "a time")))

    def count(self) -> int:
        return int(self._next(r"\d{1,12}", "a count"))

    def flag(self) -> bool:
        return self._next("<exists>|<absent>", "<exists>") == "<exists>"

    def text(self) -> str:
        return self._next('".*"', "a text in quotes")[1:-1].replace('""', '"')

    kind = text


class BinaryValues:
    def __init__(self, content: bytes) -> None:
        self._file, self._size = io.BytesIO(content), len(content)
        self._file.seek(len(_BINARY))

    @property
    def ended(self) -> bool:
        return self._file.tell() == self._size

    def _next(self, layout: str) -> Any:
        if len(content := self._file.read(size := struct.calcsize(layout))) < size:
            raise InputError(_CUT_SHORT)
        return struct.unpack(layout, content)[0]

    def time(self) -> float:
        return _finite(self._next(">d"))

    def count(self) -> int:
        return self._next(">I")

    def flag(self) -> bool:
        return self._next("?")

    def kind(self) -> str:
        return self._next(f"{self._next('B')}s").decode("latin-1")

    def text(self) -> str:
        if (length := self._next(">H")) < 0xFFFF:
            return self._next(f"{length}s").decode("latin-1")
        # The length counts characters, of which some take two units of UTF-16.
        characters = []
        for _ in range(self._next(">H")):
            unit = self._next("2s")
            characters.append(unit + self._next("2s") if 0xD8 <= unit[0] < 0xDC else unit)
        return b"".join(characters).decode("utf-16-be", "replace")


def _finite(time: float) -> float:
    if not math.isfinite(time):
        raise InputError("has a time that is not finite")
    return time


def read_values(content: bytes) -> TextValues | BinaryValues:
    """A reader whose methods each take the file's next value, or raise `InputError`."""
    return BinaryValues(content) if content.startswith(_BINARY) else TextValues(content)
