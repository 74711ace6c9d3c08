"""Write discovered words and units for other programs.

textgrid  textgrids/RECORDING.TextGrid, for Praat        needs --found or --units
classes   classes.txt, for ZeroSpeech's evaluation       needs --found
wordseg   prepared.txt, for WordSeg; see import_text     needs --units
clips     clips/CLUSTER/*.wav, one file for each word    needs --found and --audio
"""

import dataclasses
import itertools
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from launch.command import Command, CommonFlags
from launch.flags import Flags, Group, required
from launch.progress import bar
from launch.run_folder import Plan, check_outside, open_run
from launch.stages.audio import AudioFlags
from launch.stages.reference import check_within
from segmentation.alignments import alignment_files, read_alignment
from segmentation.class_file import format_classes
from segmentation.labels import without_silence
from segmentation.textgrid import write_textgrid
from segmentation.timed_text import format_prepared
from vqapc_jax.audio import check_decodes, encode_audio
from vqapc_jax.corpus import Recording, files_by_name, find_recordings, read_segments
from vqapc_jax.errors import InputError, blaming
from vqapc_jax.file_names import can_name_file
from vqapc_jax.files import write_bytes, write_text
from vqapc_jax.intervals import Interval, by_recording
from vqapc_jax.settings import Config, setting

_OUTPUTS = {
    "textgrid": "textgrids",
    "classes": "classes.txt",
    "wordseg": "prepared.txt",
    "clips": "clips",
}
_NEEDS = {"classes": ["found"], "wordseg": ["units"], "clips": ["found", "audio"]}
# What some file system refuses or reads as a path, and the escape character itself.
_UNSAFE_IN_A_NAME = re.compile(r'[\x00-\x1f/\\:*?"<>|%]|^\.|[. ]$')
# File systems take 255, of which the time and the extension need some.
_LONGEST_NAME_BYTES = 240

Tiers = Mapping[str, Sequence[Interval]]


@dataclasses.dataclass(frozen=True)
class ExportFlags(Config):
    format: tuple[str, ...] = setting(("textgrid",), "What to write.", choices=[*_OUTPUTS])
    found: Path | None = setting(None, "The words, such as a words.wrd.")
    units: Path | None = setting(None, "The units, such as a units.wrd.")


def _file_name(text: str) -> str:
    return _UNSAFE_IN_A_NAME.sub(lambda found: f"%{ord(found[0]):02X}", text)


def _read(path: Path, tier: str | None, recordings: Sequence[Recording]) -> list[Interval]:
    names = [recording.name for recording in recordings]
    intervals = without_silence(read_alignment(path, tier, names, phones=tier == "units"))
    if not intervals:
        raise InputError(f"{path}: holds nothing to export")
    if recordings:
        check_within(path, intervals, recordings)
    return intervals


def _check_fits_textgrids(path: Path, intervals: Sequence[Interval]) -> None:
    for name, own in by_recording(intervals).items():
        if not can_name_file(name):
            raise InputError(f"{path}: the recording {name!r} cannot name an output file")
        for before, after in itertools.pairwise(sorted(own)):
            if after.start_s < before.end_s:
                raise InputError(
                    f"{path}: segments of {name!r} overlap at {after.start_s} s, "
                    "which a TextGrid tier cannot show"
                )


def _write_textgrids(folder: Path, tiers: Tiers, recordings: Sequence[Recording]) -> None:
    grouped = {tier: by_recording(intervals) for tier, intervals in tiers.items()}
    durations = {name: 0.0 for own in grouped.values() for name in own}
    durations |= {each.name: each.duration_s for each in recordings if each.duration_s}
    for name, duration_s in durations.items():
        own_tiers = {tier: own.get(name, []) for tier, own in grouped.items()}
        write_textgrid(folder / f"{name}.TextGrid", own_tiers, duration_s)


def _clip_paths(words: Sequence[Interval]) -> Iterator[Path]:
    """The word's number makes each name unique, even where letter case is ignored."""
    for number, word in enumerate(words, 1):
        name = _file_name(f"{number:0{len(str(len(words)))}}_{word.recording}_")[:-1]
        name = name.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")
        yield Path(_file_name(word.label), f"{name}_{word.start_s:.2f}.wav")


def _write_clips(folder: Path, words: Sequence[Interval], recordings: Sequence[Recording]) -> None:
    ordered, paths = zip(*sorted(zip(words, _clip_paths(words), strict=True)), strict=True)
    with bar("Cutting", len(words), "word", iterable=read_segments(recordings, ordered)) as clips:
        for path, clip in zip(paths, clips, strict=True):
            write_bytes(folder / path, encode_audio(clip, "WAV"))


def main(flags: Flags) -> None:
    common, options, audio = flags.get(CommonFlags), flags.get(ExportFlags), flags.get(AudioFlags)
    given = vars(options) | vars(audio)
    for flag in (flag for format in options.format for flag in _NEEDS.get(format, [])):
        required(given[flag], flag)
    required(options.found or options.units, "found")
    recordings = find_recordings(audio.audio) if audio.audio else []
    tiers, texts = {}, {}
    for tier, path in (("words", options.found), ("units", options.units)):
        if path:
            tiers[tier] = _read(path, None if tier == "words" else tier, recordings)
            if "textgrid" in options.format:
                _check_fits_textgrids(path, tiers[tier])
    if "wordseg" in options.format:
        texts["wordseg"] = format_prepared(tiers["units"])
    if "classes" in options.format:
        with blaming(options.found):
            texts["classes"] = format_classes(tiers["words"])

    inputs = {
        flag: alignment_files(given[flag], phones=flag == "units") for flag in ("found", "units")
    }
    inputs["audio"] = files_by_name(recordings)
    outputs = {format: _OUTPUTS[format] for format in options.format}
    checks = []
    if "clips" in outputs:
        check_outside(common.out, given["audio"], "audio")
        checks.append(lambda: check_decodes(inputs["audio"].values()))
    plan = Plan("export", {"export": options, "audio": audio}, inputs, [*outputs.values()], checks)
    with open_run(common, plan) as run, run.timed("export"):
        for format, text in texts.items():
            write_text(run.path / outputs[format], text)
        if "textgrid" in outputs:
            _write_textgrids(run.path / outputs["textgrid"], tiers, recordings)
        if "clips" in outputs:
            _write_clips(run.path / outputs["clips"], tiers["words"], recordings)
        run.metrics |= {tier: len(intervals) for tier, intervals in tiers.items()}
    print(*(f"Wrote {run.path / name}" for name in outputs.values()), sep="\n")


COMMAND = Command("export", __doc__, [Group(ExportFlags), Group(AudioFlags)], main)

if __name__ == "__main__":
    COMMAND.launch(sys.argv[1:])
