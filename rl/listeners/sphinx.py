"""PocketSphinx, whose English model comes inside its wheel."""

import importlib.metadata
import json

import pocketsphinx

from rl.listeners.base import Clip, ListenerConfig, pcm16
from rl.task import Task
from vqapc_jax.core import InputError
from vqapc_jax.core.timebase import FRAMES_PER_SECOND, SAMPLE_RATE
from vqapc_jax.intervals import Interval

_PHONES = (
    "AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW V W "
    "Y Z ZH"
)
# Task words alone would be heard in nearly anything, so a loop of phones competes with them.
_PHONE_PROBABILITY = 1e-10


def _new_decoder() -> pocketsphinx.Decoder:
    return pocketsphinx.Decoder(lm=None, samprate=SAMPLE_RATE, bestpath=False, loglevel="FATAL")


def _decode(decoder: pocketsphinx.Decoder, clip: Clip) -> list[tuple[str, float, float]]:
    """The words in a clip with their times, without silences and noises."""
    if not clip.any():
        return []
    # The front end would otherwise carry its noise estimate over from the clip before.
    decoder.reinit_feat()
    decoder.start_utt()
    decoder.process_raw(pcm16(clip), full_utt=True)
    decoder.end_utt()
    return [
        # A second pronunciation is written as `zero(2)`.
        (
            part.word.split("(")[0],
            part.start_frame / FRAMES_PER_SECOND,
            (part.end_frame + 1) / FRAMES_PER_SECOND,
        )
        for part in decoder.seg() or ()
        if part.word[0] not in "<[("
    ]


class SphinxListener:
    def __init__(self, task: Task, config: ListenerConfig = ListenerConfig()) -> None:
        self._task = task
        self._decoder = decoder = _new_decoder()
        if unknown := [word for word in task.vocabulary if decoder.lookup_word(word) is None]:
            raise InputError(
                f"the sphinx dictionary lacks {', '.join(unknown)}; use the whisper listener"
            )
        start, loop, end = range(3)
        arcs: list[tuple] = [(start, end, 1.0, word) for word in task.vocabulary]
        for phone in _PHONES.split():
            decoder.add_word(f"_{phone}", phone, update=False)
            arcs += [(state, loop, _PHONE_PROBABILITY, f"_{phone}") for state in (start, loop)]
        decoder.add_fsg("task", decoder.create_fsg("task", start, end, [*arcs, (loop, end, 1.0)]))
        decoder.activate_search("task")
        version = importlib.metadata.version("pocketsphinx")
        self.identity = json.dumps(["sphinx", 1, version, task.vocabulary])

    def hear(self, segment: Interval, clip: Clip) -> str:
        return self._task.match(" ".join(word for word, _, _ in _decode(self._decoder, clip)))


class SphinxAligner:
    """Finds where a known word is. It makes references, and discovery never sees it."""

    def __init__(self) -> None:
        self._decoder = _new_decoder()

    def locate(self, word: str, clip: Clip) -> tuple[float, float] | None:
        """The word's start and end in seconds, unless it is unknown or cannot be aligned."""
        if self._decoder.lookup_word(word.casefold()) is None:
            return None
        self._decoder.set_align_text(word.casefold())
        return next(((start, end) for _, start, end in _decode(self._decoder, clip)), None)
