"""What a report shows of the risk that uncertain durations put on a plan."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from dialogue.display.plots import Histogram
from dialogue.display.report import Brief, Cell, Line, Row, Section, Table
from dialogue.support.clock import moment

if TYPE_CHECKING:
    from planning.uncertainty.assessment import Risk

AT_RISK = "What can go wrong"

_BINS = 40


class PlanRisk(NamedTuple):
    """A risk, and the name of each step of the plan that was assessed."""

    risk: "Risk"
    names: Sequence[str]


def end_histogram(risk: "Risk") -> Histogram:
    """The spread of the plan's end, with two percentiles, and the deadline if it is near."""
    import numpy as np  # It is slow to import, and most reports have no risk.

    low, high = risk.ends.min(), risk.ends.max()
    margin = max(high * 0.01, 0.01) * (high - low < 0.01)
    edges = np.linspace(low - margin, high + margin, _BINS + 1)
    on_time, failed = (
        np.histogram(risk.ends[valid], edges)[0] / len(risk.ends) for valid in (risk.valid, ~risk.valid)
    )
    marks = {f"{n}% by {moment(risk.round_percentiles[n])}": risk.round_percentiles[n] for n in (50, 95)}
    if risk.deadline is not None and float(risk.deadline) < high + 2 * (high - low):
        marks[f"deadline {moment(risk.deadline)}"] = risk.deadline
    title = f"When the plan ends, in {len(risk.ends):,} outcomes"
    return Histogram(title, edges.tolist(), on_time.tolist(), failed.tolist(), marks)


def chance_sentences(risk: "Risk") -> str:
    """How often the plan works, and when it ends at worst. Without a guarantee it never works in all outcomes."""
    share = "all" if risk.guarantee != "none" else f"{min(risk.on_time, 0.999):.1%} of {len(risk.ends):,}"
    by = "" if risk.deadline is None else f" by {moment(risk.deadline)}"
    return f"It ends validly{by} in {share} outcomes. At worst it ends at {moment(risk.worst_makespan)}."


def risk_brief(assessed: PlanRisk) -> Brief:
    risk, names = assessed
    end = moment(risk.round_percentiles[95])
    ends = f"If later steps wait for those that overrun, 95% of the outcomes end by {end}."
    lines = [Line("", f"{names[step.step - 1]} takes {step.range}.") for step in risk.steps[:1]]
    failing = [Line("", chance_sentences(risk))] * (risk.guarantee == "none")
    return Brief(AT_RISK, [*failing, *lines, Line("", ends)])


def risk_section(assessed: PlanRisk, with_reasons: bool = True) -> Section:
    """The reasons name steps by number, so they suit only a page that numbers them as the assessed plan does."""
    risk, names = assessed
    can_fail = 0 < risk.on_time < 1
    rows: list[Row] = [
        [
            Cell(names[step.step - 1], "code"),
            Cell(str(step.range)),
            Cell(f"{step.on_end:.2f}"),
            *[Cell(f"{step.on_failure:.2f}")] * can_fail,
        ]
        for step in risk.steps
    ]
    head = ["Step", "Takes", "Correlation with the end", *["With failure"] * can_fail]
    method = "The steps keep their order but not their agreed times: each starts as early as is safe."
    return Section(
        "Risk",
        " ".join([*risk.because[: None if with_reasons else 1], chance_sentences(risk), method]),
        [Table("The steps that matter most", head, rows)],
        [end_histogram(risk)],
    )
