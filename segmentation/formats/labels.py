"""What the labels of an alignment mean, whichever aligner wrote them and in whichever format."""

import functools
import re
from collections.abc import Iterable

from vqapc_jax.intervals import Interval

SILENCE = "SIL"

# Kaldi adds a phone's place in its word, as in `SIL_S`.
_BARE_PAUSE = re.compile(
    r"(?:!?sil[be]?|sp|pau|nsn|h#|#|_|!enter|!exit|sent-(?:start|end))(?:_[bies])?"
)
_BARE_UNKNOWN = re.compile(r"spn(?:_[bies])?")
_BRACKETED = re.compile(r"(?:<(.+)>|\[(.+)\]|\{(.+)\}|\++(.+?)\++)(?:_[BIESbies])?")
_NO_SPEECH = re.compile(
    r"sil(?:ence)?|sp|pau(?:se)?|p:?|eps|/?s|[be]_trans|no[-_ ]?speech"
    r"|(?:voc(?:alized)?[-_ ]?)?noise|nsn|nib|ns|br|lg|cg|ls"
    r"|laugh(?:ter)?|breath|cough|sneeze|sigh|(?:lip)?smack|click|music|applause"
)


@functools.lru_cache(maxsize=2**16)
def is_pause(label: str) -> bool:
    """Whether a label marks silence, or a noise that is not speech.

    >>> [is_pause(label) for label in ("SIL", "{sp}", "[laughter]", "<unk>", "noise")]
    [True, True, True, False, False]
    """
    if marked := _BRACKETED.fullmatch(label := label.lower()):
        return bool(_NO_SPEECH.fullmatch("".join(filter(None, marked.groups()))))
    return bool(_BARE_PAUSE.fullmatch(label))


@functools.lru_cache(maxsize=2**16)
def is_unknown(label: str) -> bool:
    """Whether a label marks speech whose words are not given: `spn`, or any other in brackets."""
    marked = _BARE_UNKNOWN.fullmatch(label.lower()) or _BRACKETED.fullmatch(label)
    return bool(marked) and not is_pause(label)


def without_silence(intervals: Iterable[Interval]) -> list[Interval]:
    """The speech, known or not. What has no length, or lies before time 0, is left out."""
    return [
        each if each.start_s >= 0 else each._replace(start_s=0.0)
        for each in intervals
        if each.end_s > max(each.start_s, 0) and not is_pause(each.label)
    ]


def known_words(intervals: Iterable[Interval]) -> list[Interval]:
    """The speech whose words are given."""
    return [each for each in without_silence(intervals) if not is_unknown(each.label)]
