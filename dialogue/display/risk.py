"""What a report shows of the risk that uncertain durations put on a plan."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from dialogue.display.plots import Histogram
from dialogue.display.report import Brief, Cell, Line, Row, Section, Table
from dialogue.support.clock import moment
from planning.model.numbers import TOLERANCE
from planning.model.plan import Call, Plan
from planning.model.task import Task
from planning.model.uncertain import ranges_in
from planning.words import listed

if TYPE_CHECKING:
    from planning.uncertainty.assessment import Risk

AT_RISK, RISK = "What can go wrong", "Risk"

_BINS = 40


class PlanRisk(NamedTuple):
    """A risk, the name of each step that was assessed, and the time at which the plan is agreed to end."""

    risk: "Risk"
    names: Sequence[str]
    agreed_end: Fraction

    @property
    def in_time(self) -> str:
        """A sentence on how often the plan ends validly by the agreed time."""
        risk = self.risk
        share = float((risk.valid & (risk.ends <= float(self.agreed_end + TOLERANCE))).mean())
        is_certain = risk.guarantee != "none" and risk.worst_makespan <= self.agreed_end + TOLERANCE
        outcomes = "all" if is_certain and risk.proved else percentage(share, is_certain) + " of the"
        return f"It ends by {moment(self.agreed_end)}, as agreed, in {outcomes} outcomes."


def is_uncertain(task: Task, plan: Plan) -> bool:
    """Whether the task has a range for a step of the plan, or for a private step that goes with it."""
    private = (step for work in task.problem.known.private_work for step in work.steps)
    return bool(ranges_in(Plan((*plan.steps, *private)), task.problem.uncertain))


def plan_risk(task: Task, plan: Plan, agreed_end: Fraction, titles: Mapping[Call, str]) -> PlanRisk | None:
    """The plan's risk for a page. None if no duration is uncertain any more."""
    if not is_uncertain(task, plan):
        return None
    from planning.uncertainty.assessment import risk  # NumPy is slow to import.

    found = risk(task, plan)
    return PlanRisk(found, step_names(found, titles), agreed_end) if found.steps else None


def step_names(risk: "Risk", titles: Mapping[Call, str]) -> list[str]:
    named = {str(action): title for action, title in titles.items()}
    return [named.get(title, title) for title in risk.titles]


def percentage(share: float, may_be_all: bool) -> str:
    """A share of the outcomes. It is never rounded up to all of them."""
    return f"{share if share >= 1 - 1e-9 and may_be_all else min(share, 0.999):.1%}"


def end_histogram(risk: "Risk", agreed_end: Fraction | None = None) -> Histogram:
    """The spread of the plan's end, with two percentiles, and the deadline if it is near, or else the agreed end."""
    import numpy as np  # It is slow to import, and most reports have no risk.

    low, high = risk.ends.min(), risk.ends.max()
    margin = max(high * 0.01, 0.01) * (high - low < 0.01)
    edges = np.linspace(low - margin, high + margin, _BINS + 1)
    valid, failed = (
        np.histogram(risk.ends[own], edges)[0] / len(risk.ends) for own in (risk.valid, ~risk.valid)
    )
    marks = {f"{n}% by {moment(risk.round_percentiles[n])}": risk.round_percentiles[n] for n in (50, 95)}
    if risk.deadline is not None and float(risk.deadline) < high + 2 * (high - low):
        marks[f"deadline {moment(risk.deadline)}"] = risk.deadline
    elif agreed_end is not None:
        marks[f"agreed end {moment(agreed_end)}"] = agreed_end
    # With no deadline, a valid outcome may be any amount later than agreed. So it is not called on time.
    words = (
        ("valid", "invalid")
        if risk.deadline is None
        else (f"valid and by {moment(risk.deadline)}", "late or invalid")
    )
    labels = (
        f"{words[0]}: {percentage(risk.on_time, risk.guarantee != 'none')}",
        f"{words[1]}: {max(1 - risk.on_time, 0.001):.1%}",
    )
    title = f"When the plan ends, in {len(risk.ends):,} outcomes"
    return Histogram(title, edges.tolist(), valid.tolist(), failed.tolist(), marks, labels)


def chance_sentences(risk: "Risk") -> str:
    """How often the plan works, and when it ends at worst. Only with a proof does it work in all outcomes."""
    has_guarantee = risk.guarantee != "none"
    tried = f"{percentage(risk.on_time, has_guarantee)} of {len(risk.ends):,}"
    by = "" if risk.deadline is None else f" by {moment(risk.deadline)}"
    chance = f"ends validly{by} in {'all' if has_guarantee and risk.proved else tried} outcomes"
    worst = moment(risk.worst_makespan)
    if risk.left_out:
        return (
            f"If all goes as planned for {listed(risk.left_out, 12)}, it {chance}, and at worst at {worst}."
        )
    return f"It {chance}. At worst it ends at {worst}."


def risk_brief(assessed: PlanRisk) -> Brief:
    risk, names, _ = assessed
    end = moment(risk.round_percentiles[95])
    sentences = [
        *[f"This leaves out what may go wrong for {listed(risk.left_out, 12)}."] * bool(risk.left_out),
        assessed.in_time,
        *[chance_sentences(risk)] * (risk.guarantee == "none"),
        *(f"{names[step.step - 1]} takes {step.range}." for step in risk.steps[:1]),
        f"If later steps wait for those that overrun, 95% of the outcomes end by {end}.",
    ]
    return Brief(AT_RISK, [Line("", sentence) for sentence in sentences])


def risk_section(assessed: PlanRisk, with_reasons: bool = True) -> Section:
    """The reasons name steps by number, so they suit only a page that numbers them as the assessed plan does."""
    risk, names, agreed_end = assessed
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
        RISK,
        " ".join([*risk.because[: None if with_reasons else 1], chance_sentences(risk), method]),
        [Table("The steps that matter most", head, rows)],
        [end_histogram(risk, agreed_end)],
    )
