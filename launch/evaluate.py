"""Score discovered words against true words and phones. Writes metrics.json."""

from launch.harness.command import Command
from launch.harness.flags import Flags, required
from launch.harness.run_folder import Plan, RunFolder, open_run
from launch.options import FoundFlags, ReferenceFlags
from launch.report.summaries import word_summary
from segmentation.formats.alignments import alignment_files, read_alignment
from segmentation.formats.labels import known_words
from segmentation.metrics import score_words
from segmentation.metrics.reference import check_reference
from segmentation.metrics.term_discovery import score_terms
from vqapc_jax.core import InputError
from vqapc_jax.intervals import Interval


def _names(intervals: list[Interval]) -> set[str]:
    return {each.recording for each in intervals}


def _within(intervals: list[Interval], recordings: set[str]) -> list[Interval]:
    return [each for each in intervals if each.recording in recordings]


def _summary(run: RunFolder) -> str:
    templates = ["R-value {r_value}, type F {type_f}"]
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
    shown = {name: "undefined" if value is None else value for name, value in run.metrics.items()}
    shown |= {name: f"{value:.2f}" for name, value in shown.items() if isinstance(value, float)}
    return "\n".join(templates).format(**shown)


def main(flags: Flags, plan: Plan) -> None:
    plan.settings["reference"] = truth = flags.get(ReferenceFlags)
    plan.settings["found"] = options = flags.get(FoundFlags)
    path = required(truth.reference, "reference")
    found_path = required(options.found, "found")
    result = read_alignment(found_path, options.found_tier)
    alignment = read_alignment(path, truth.word_tier, _names(result))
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
    if options.phones:
        phones = read_alignment(options.phones, options.phone_tier, scored, phones=True)
        check_reference(options.phones, phones, sorted(_names(reference)))

    plan.inputs = {"reference": alignment_files(path), "found": alignment_files(found_path)}
    plan.inputs["phones"] = alignment_files(options.phones, phones=True)
    plan.former = {"found_tier": None}
    with open_run(plan) as run:
        run.metrics |= score_words(alignment, result) | {
            "recordings": len(scored),
            "recordings_left_out": len(named - scored),
            "recordings_without_segments": len(_names(reference) - _names(result)),
        }
        if options.phones:
            run.metrics |= score_terms(alignment, _within(phones, scored), result)
    print(word_summary(run), _summary(run), sep="\n")


COMMAND = Command("evaluate", [ReferenceFlags, FoundFlags], main)

if __name__ == "__main__":
    COMMAND.launch()
