"""Score discovered words, or an encoder's frames, against true words and phones.

Writes metrics.json.
"""

from pathlib import Path

from launch.harness.command import Command
from launch.harness.flags import Flags, required
from launch.harness.run_folder import Plan, RunFolder, open_run
from launch.options import FoundFlags, ReferenceFlags
from launch.report.summaries import label_notice, word_summary
from segmentation.formats.alignments import READERS, alignment_files, read_alignment
from segmentation.formats.labels import known_words
from segmentation.metrics import score_words
from segmentation.metrics.frames import score_frames
from segmentation.metrics.reference import check_reference, read_reference
from segmentation.metrics.term_discovery import score_terms
from segmentation.metrics.words import TOLERANCE_S, score_inner_boundaries
from vqapc_jax.audio.corpus import Recording
from vqapc_jax.core import InputError, blaming
from vqapc_jax.core.file_names import list_files
from vqapc_jax.encoding.stored import SUFFIXES, StoredFeatures, feature_files
from vqapc_jax.intervals import Interval


def _names(intervals: list[Interval]) -> set[str]:
    return {each.recording for each in intervals}


def _within(intervals: list[Interval], recordings: set[str]) -> list[Interval]:
    return [each for each in intervals if each.recording in recordings]


def _filled(template: str, run: RunFolder) -> str:
    shown = {name: "undefined" if value is None else value for name, value in run.metrics.items()}
    shown |= {name: f"{value:.2f}" for name, value in shown.items() if isinstance(value, float)}
    return template.format(**shown)


def _summary(run: RunFolder) -> str:
    templates = [
        "R-value {r_value}, type F {type_f}",
        "Inner boundaries: F {inner_boundary_f}, R-value {inner_r_value}",
    ]
    if "phone_inner_boundary_f" in run.metrics:
        templates.append(
            "Those of phones: F {phone_inner_boundary_f}, R-value {phone_inner_r_value}"
        )
    if "ned" in run.metrics:
        templates.append(
            "Phones: NED {ned} over {pairs} pairs, coverage {coverage}, "
            "grouping F {grouping_f}, type F {phone_type_f}"
        )
    if run.metrics["recordings_left_out"]:
        templates.append("Recordings: {recordings} scored, {recordings_left_out} left out")
    if run.metrics["recordings_without_segments"]:
        templates.append(
            "The result has nothing in {recordings_without_segments} of the {recordings} "
            "recordings, whose words count as missed; --shared_only leaves them out"
        )
    return _filled("\n".join(templates), run)


def _phones(options: FoundFlags, words: list[Interval]) -> list[Interval]:
    """Of the recordings that `words` describes."""
    if not options.phones:
        return []
    phones = read_alignment(options.phones, options.phone_tier, _names(words), phones=True)
    check_reference(options.phones, phones, sorted(_names(known_words(words))))
    return _within(phones, _names(words))


def _score_frames(
    plan: Plan, path: Path, tier: str | None, folder: Path, options: FoundFlags
) -> None:
    files = feature_files(folder)
    described = _names(read_alignment(path, tier, files)) if options.shared_only else files
    stored = StoredFeatures(
        folder, options.frame_rate, [n for n in files if n in described] or None
    )
    recordings = [Recording(name, files[name], s) for name, s in stored.durations_s.items()]
    with blaming(f"{folder} at {stored.clock.frame_rate:g} frames a second"):
        words = read_reference(path, tier, recordings)
    phones, plan.inputs["found"] = _phones(options, words), stored.files
    with open_run(plan) as run:
        run.metrics |= score_frames(stored.encode(stored.without_audio()), words, phones)
        run.metrics |= {"recordings": len(recordings), "frame_rate": stored.clock.frame_rate}
        run.metrics["encoder_trained_on_labels"] = stored.trained_on_labels
    template = "Frames: word AP {word_ap} over {words} words"
    template += ", PNMI {pnmi} with {codes_used} codes" * ("pnmi" in run.metrics)
    print(_filled(template, run) + label_notice(run.metrics))


def _score_words(
    plan: Plan, path: Path, tier: str | None, found_path: Path, options: FoundFlags
) -> None:
    if options.frame_rate:
        raise InputError("--frame_rate has no effect unless --found is a folder of frames")
    result = read_alignment(found_path, options.found_tier)
    alignment = read_alignment(path, tier, _names(result))
    if found_path.is_dir() and _names(result) - _names(alignment):
        # Its files may be named by their paths, which only the reference shows.
        result = read_alignment(found_path, options.found_tier, _names(alignment))

    named, shared = _names(alignment) | _names(result), _names(alignment) & _names(result)
    if options.shared_only and shared:
        alignment, result = _within(alignment, shared), _within(result, shared)
    try:
        check_reference(path, alignment, sorted(_names(result)))
    except InputError as error:
        advice = ", or score the rest with --shared_only" * bool(shared and _names(result) - shared)
        raise InputError(f"{error}{advice}") from None
    reference, scored = known_words(alignment), _names(alignment)
    if not reference:
        raise InputError(f"{path}: the reference holds no words")
    phones, plan.inputs["found"] = _phones(options, alignment), alignment_files(found_path)
    with open_run(plan) as run:
        run.metrics |= score_words(alignment, result, options.tolerance) | {
            "recordings": len(scored),
            "recordings_left_out": len(named - scored),
            "recordings_without_segments": len(_names(reference) - _names(result)),
        }
        if options.phones:
            run.metrics |= score_terms(alignment, phones, result)
            inner = score_inner_boundaries(phones, result, options.tolerance)
            run.metrics |= {f"phone_{name}": value for name, value in inner.items()}
    print(word_summary(run), _summary(run), sep="\n")


def main(flags: Flags, plan: Plan) -> None:
    plan.settings["reference"] = truth = flags.get(ReferenceFlags)
    plan.settings["found"] = options = flags.get(FoundFlags)
    path, found = required(truth.reference, "reference"), required(options.found, "found")
    plan.inputs["reference"] = alignment_files(path)
    plan.inputs["phones"] = alignment_files(options.phones, phones=True)
    plan.former = {"found_tier": None, "tolerance": TOLERANCE_S}
    if found.suffix in SUFFIXES and found.is_file():
        raise InputError(f"{found}: frames are scored across recordings, so give their folder")
    frames = found.is_dir() and (
        options.frame_rate or len(list_files(found, SUFFIXES)) > len(list_files(found, READERS))
    )
    (_score_frames if frames else _score_words)(plan, path, truth.word_tier, found, options)


COMMAND = Command("evaluate", [ReferenceFlags, FoundFlags], main)

if __name__ == "__main__":
    COMMAND.launch()
