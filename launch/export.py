"""Write discovered words and units for other programs.

textgrid  textgrids/RECORDING.TextGrid, for Praat        needs --found or --units
classes   classes.txt, for ZeroSpeech's evaluation       needs --found
wordseg   prepared.txt, for WordSeg; see import_text     needs --units
clips     clips/CLUSTER/*.wav, one file for each word    needs --found and --audio
"""

from collections.abc import Sequence
from pathlib import Path

from launch.harness.command import Command
from launch.harness.flags import Flags, required
from launch.harness.progress import share_bar
from launch.harness.run_folder import Plan, check_outside, open_run
from launch.options import EXPORTS, AudioFlags, ExportFlags
from segmentation.formats.alignments import alignment_files, read_alignment
from segmentation.formats.class_file import format_classes
from segmentation.formats.clips import write_clips
from segmentation.formats.labels import without_silence
from segmentation.formats.textgrid import check_fits_textgrids, write_textgrids
from segmentation.metrics.reference import check_within
from segmentation.timed_text import format_prepared
from vqapc_jax.audio.corpus import Recording, files_by_name, find_recordings
from vqapc_jax.audio.reading import check_decodes
from vqapc_jax.core import InputError, blaming
from vqapc_jax.core.files import write_text
from vqapc_jax.intervals import Interval

_NEEDS = {"classes": ["found"], "wordseg": ["units"], "clips": ["found", "audio"]}


def _read(path: Path, tier: str | None, recordings: Sequence[Recording]) -> list[Interval]:
    names = [recording.name for recording in recordings]
    intervals = without_silence(read_alignment(path, tier, names, phones=tier == "units"))
    if not intervals:
        raise InputError(f"{path}: holds nothing to export")
    if recordings:
        check_within(path, intervals, recordings)
    return intervals


def main(flags: Flags, plan: Plan) -> None:
    plan.settings["export"] = options = flags.get(ExportFlags)
    plan.settings["audio"] = audio = flags.get(AudioFlags)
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
                with blaming(path):
                    check_fits_textgrids(tiers[tier])
    if "wordseg" in options.format:
        texts["wordseg"] = format_prepared(tiers["units"])
    if "classes" in options.format:
        with blaming(options.found):
            texts["classes"] = format_classes(tiers["words"])

    plan.inputs = {
        flag: alignment_files(given[flag], phones=flag == "units") for flag in ("found", "units")
    }
    plan.inputs["audio"] = files_by_name(recordings)
    outputs = {format: EXPORTS[format] for format in options.format}
    plan.outputs += outputs.values()
    if "clips" in outputs:
        check_outside(plan.common.out, given["audio"], "audio")
        plan.checks = [lambda: check_decodes(each.path for each in recordings)]
    with open_run(plan) as run, run.timed("export"):
        for format, text in texts.items():
            write_text(run.path / outputs[format], text)
        if "textgrid" in outputs:
            durations = {recording.name: recording.duration_s for recording in recordings}
            write_textgrids(run.path / outputs["textgrid"], tiers, durations)
        if "clips" in outputs:
            with share_bar("Cutting") as advance:
                write_clips(run.path / outputs["clips"], tiers["words"], recordings, advance)
        run.metrics |= {tier: len(intervals) for tier, intervals in tiers.items()}
    print(*(f"Wrote {run.path / name}" for name in outputs.values()), sep="\n")


COMMAND = Command("export", [ExportFlags, AudioFlags], main)

if __name__ == "__main__":
    COMMAND.launch()
