"""Reports of what changed between versions."""

from collections.abc import Sequence

from drivegaze.common.errors import counted, listing
from drivegaze.reports.content import Cell
from drivegaze.reports.markdown import code_block, escape, folded, render
from drivegaze.reports.scores import MAP_HEADLINE, TEXT_HEADLINE, headline, title_of
from drivegaze.reports.table import Table, text_table
from drivegaze.results.comparison import Comparison, Difference
from drivegaze.results.entries import metric_of
from drivegaze.results.statistics import FEWEST_VIDEOS
from drivegaze.results.versions import History, Step

_MOST_CHARACTERS = 60_000  # GitHub refuses a comment of over 65,536


def conclusion(comparison: Comparison) -> str:
    old, new = comparison.old.name, comparison.new.name
    if beyond := [each for each in comparison.regressions if each.passed_limit is not None]:
        others = [each for each in comparison.regressions if each not in beyond]
        worse = f", and worse than {old} in {_places(comparison, others)}" if others else ""
        return f"Regression: {new} is beyond the limit in {_places(comparison, beyond)}{worse}."
    if comparison.regressions:
        return f"Regression: {new} is worse than {old} in {_places(comparison, comparison.regressions)}."
    if not comparison.is_decidable:
        return (
            f"No verdict on {new} against {old}: a test takes {FEWEST_VIDEOS} videos or more. With "
            "fewer, gate "
            "on the plain difference (--plain), or set a limit (--at-most, --at-least)."
        )
    better = [each for each in comparison.gated_differences if each.verdict == "better"]
    return f"No regression from {old} to {new}" + (
        f"; it is better in {_places(comparison, better)}." if better else "."
    )


def gate_table(comparison: Comparison) -> Table:
    gate = comparison.gate
    least = f"{gate.min_relative:.1%} of the old value" + (
        f" and {gate.min_absolute:g}" if gate.min_absolute else ""
    )
    note = (
        f"Means over {gate.average}. The change is new less old, with its 95% interval, paired by "
        "video. The p-values have "
        f"Holm's correction. A regression is worse{f' at p < {gate.alpha:g},' * (not gate.plain)} by "
        f"at least {least}."
    )
    limits = [f"{key} at most {limit:g}" for key, limit in gate.at_most.items()]
    limits += [f"{key} at least {limit:g}" for key, limit in gate.at_least.items()]
    note += f" Limits, overall and in every stratum: {listing(limits)}." * bool(limits)
    if comparison.unshared_axes:
        note += (
            f" The two do not have the same labels on {listing(comparison.unshared_axes)}, so those "
            "strata are not compared."
        )
    backbones = [
        f"{entry.name} is built on {entry.record.card.backbone}."
        for entry in (comparison.old, comparison.new)
        if entry.record.card.backbone
    ]
    return differences_table(
        comparison, title_of(comparison.old), comparison.gated_differences, [note, *backbones]
    )


def other_metrics_table(comparison: Comparison, everywhere: bool) -> Table | None:
    """The metrics outside the gate: in every stratum, or only overall."""
    others = [each for each in comparison.differences if not each.gated]
    shown = [each for each in others if everywhere or each.axis == "overall"]
    return differences_table(comparison, "Other metrics", shown) if shown else None


def worst_frames_table(comparison: Comparison) -> Table | None:
    frames = comparison.worst_frames()
    if frames is None or frames.empty:
        return None
    rows: list[list] = [
        [*map(str, labels), Cell(old), Cell(new)] for *labels, old, new in frames.itertuples(index=False)
    ]
    title = f"Frames that lost most {comparison.old.metric(comparison.gated[0]).heading}"
    return text_table(title, [str(name).capitalize() for name in frames.columns], rows, keys=2)


def comparison_markdown(comparison: Comparison) -> str:
    parts = [f"### {escape(conclusion(comparison))}\n", render(gate_table(comparison))]
    others = other_metrics_table(comparison, everywhere=True)
    if others and len(str(others)) + len(parts[1]) > _MOST_CHARACTERS:
        others = other_metrics_table(comparison, everywhere=False)
    for table in filter(None, (worst_frames_table(comparison), others)):
        if len("".join(parts)) + len(text := render(table, titled=False)) < _MOST_CHARACTERS + 4_000:
            parts.append(folded(table.sections[0].title, text))
    return "\n".join([*parts, "Signature:\n", code_block([str(comparison.old.first.signature)]) + "\n"])


def history_table(history: History) -> Table:
    steps, gated, average = history.steps, history.metrics, history.average
    entries = [step.entry for step in steps]
    metrics = list(dict.fromkeys([*gated, *headline(entries, (*MAP_HEADLINE[:2], TEXT_HEADLINE[1]))]))
    has_backbone = any(entry.record.card.backbone for entry in entries)
    rows: list[list] = []
    for step in steps:
        estimates = [step.entry.estimate(metric, (), average) for metric in metrics]
        cells = [Cell(each.value, each.interval, each.deviation) if each else "" for each in estimates]
        made, backbone = step.entry.record.provenance, step.entry.record.card.backbone
        facts = [*[backbone] * has_backbone, made.time[:10], (made.commit or "")[:8]]
        rows.append([step.entry.first.version, *cells, _change(step), *facts])
    headings = [
        "Version",
        *(metric_of(entries, metric).heading for metric in metrics),
        "Against the version before",
        *["Backbone"] * has_backbone,
        "Date",
        "Commit",
    ]
    note = (
        f"Means over {average}, with 95% intervals over videos. "
        + "Mean ± standard deviation over seeds. " * any(len(entry.results) > 1 for entry in entries)
        + f"{counted(sum(bool(step.regressions) for step in steps), 'version')} brought a regression."
    )
    return text_table(f"{entries[0].model} on {title_of(entries[0])}", headings, rows, notes=[note])


def _change(step: Step) -> str:
    if not isinstance(step.comparison, Comparison):
        return step.comparison or ""
    if step.regressions:
        return f"REGRESSION in {_places(step.comparison, step.regressions)}"
    overall = [each for each in step.comparison.gated_differences if each.axis == "overall"]
    return ", ".join(f"{step.entry.metric(each.metric).label} {each.verdict}" for each in overall)


def _places(comparison: Comparison, differences: Sequence[Difference]) -> str:
    metrics = dict.fromkeys(each.metric for each in differences)
    return " and ".join(
        f"{comparison.old.metric(metric).label} "
        f"({listing([_stratum(each) for each in differences if each.metric == metric], 6)})"
        for metric in metrics
    )


def _stratum(difference: Difference) -> str:
    return "overall" if difference.axis == "overall" else f"{difference.axis} {difference.stratum}"


def change_cell(difference: Difference) -> Cell:
    low, high = difference.low, difference.high
    return Cell(difference.difference, None if low is None or high is None else (low, high), signed=True)


def p_text(difference: Difference) -> str:
    p_value = difference.p_value
    return "" if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def verdict_text(difference: Difference) -> str:
    fault = "worse" if difference.passed_limit is None else f"beyond {difference.passed_limit:g}"
    return f"{fault}: REGRESSION" if difference.regression else difference.verdict


def differences_table(
    comparison: Comparison, title: str, differences: Sequence[Difference], notes: list[str] | None = None
) -> Table:
    rows: list[list] = []
    for each in differences:
        rows.append(
            [
                comparison.old.metric(each.metric).heading,
                _stratum(each),
                verdict_text(each),
                Cell(each.old),
                Cell(each.new),
                change_cell(each),
                p_text(each),
                f"{each.videos:,}",
            ]
        )
    return text_table(
        title,
        ["Metric", "Stratum", "Verdict", "Old", "New", "Change", "p", "Videos"],
        rows,
        keys=2,
        notes=notes,
    )
