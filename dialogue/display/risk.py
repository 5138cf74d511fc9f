"""What a report shows of the risk that uncertain durations put on a plan."""

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from dialogue.display.plots import Histogram
from dialogue.display.report import Brief, Cell, Line, Row, Section, Table
from dialogue.support.clock import moment
from planning.model.numbers import TOLERANCE
from planning.model.plan import Plan
from planning.model.task import Task
from planning.model.uncertain import ranges_in
from planning.words import listed

if TYPE_CHECKING:
    from planning.uncertainty.assessment import Risk

AT_RISK, RISK = "What can go wrong", "Risk"

_BINS = 40


class PlanRisk(NamedTuple):
    """A risk, and the time at which the plan is agreed to end.

    A risk that `is_from_record` lacks the norms that were never invoked. The agents who `know_more` have
    stated a chance that the record does not explain.
    """

    risk: "Risk"
    agreed_end: Fraction
    is_from_record: bool = False
    know_more: Sequence[str] = ()

    @property
    def in_time(self) -> str:
        """A sentence on how often the plan ends validly by the agreed time."""
        risk = self.risk
        share = float((risk.valid & (risk.ends <= float(self.agreed_end + TOLERANCE))).mean())
        is_certain = risk.guarantee != "none" and risk.worst_makespan <= self.agreed_end + TOLERANCE
        outcomes = "all" if is_certain and risk.proved else percentage(share, is_certain) + " of the"
        return f"It ends by {moment(self.agreed_end)}, as agreed, in {outcomes} outcomes."

    @property
    def scope(self) -> str:
        """A sentence on what a page cannot know, and the command can. It is empty if they know the same."""
        if not self.is_from_record:
            return ""
        if self.know_more:
            return (
                f"For {listed(self.know_more, 12)}, uncertain durations can break the plan in a way that the record "
                "does not show, such as a norm that was never invoked. The command planmoot risk gives the chance."
            )
        return "This counts only the norms that were invoked. The command planmoot risk counts all."


def is_uncertain(task: Task, plan: Plan) -> bool:
    """Whether the task has a range for a step of the plan, or for a private step that goes with it."""
    private = (step for work in task.problem.known.private_work for step in work.steps)
    return bool(ranges_in(Plan((*plan.steps, *private)), task.problem.uncertain))


def plan_risk(task: Task, plan: Plan, agreed_end: Fraction) -> PlanRisk | None:
    """The plan's risk as `planmoot risk` finds it with no options. None if no duration is uncertain any more."""
    if not is_uncertain(task, plan):
        return None
    from planning.uncertainty.assessment import risk  # NumPy is slow to import.

    found = risk(task, plan)
    return PlanRisk(found, agreed_end) if found.steps else None


def percentage(share: float, may_be_all: bool) -> str:
    """A share of the outcomes. It is never rounded up to all of them."""
    return f"{share if share >= 1 - 1e-9 and may_be_all else min(share, 0.999):.1%}"


def end_histogram(risk: "Risk", agreed_end: Fraction | None = None, judges: bool = True) -> Histogram:
    """The spread of the plan's end, with two percentiles, and the deadline if it is near, or else the agreed end.

    With `judges`, the outcomes that fail are shown apart from the others.
    """
    import numpy as np  # It is slow to import, and most reports have no risk.

    low, high = risk.ends.min(), risk.ends.max()
    margin = max(high * 0.01, 0.01) if high - low < 0.01 else 0
    edges = np.linspace(low - margin, high + margin, _BINS + 1)
    works = risk.valid if judges else np.ones_like(risk.valid)
    valid, failed = (np.histogram(risk.ends[own], edges)[0] / len(risk.ends) for own in (works, ~works))
    marks = {f"{n}% by {moment(risk.round_percentiles[n])}": risk.round_percentiles[n] for n in (50, 95)}
    if risk.deadline is not None and float(risk.deadline) < high + 2 * (high - low):
        marks[f"deadline {moment(risk.deadline)}"] = risk.deadline
    elif agreed_end is not None:
        marks[f"agreed end {moment(agreed_end)}"] = agreed_end
    # With no deadline, a valid outcome may be any amount later than agreed. So it is not called on time.
    good, bad = (
        (f"valid and by {moment(risk.deadline)}", "late or invalid")
        if risk.deadline
        else ("valid", "invalid")
    )
    share = percentage(risk.on_time, risk.guarantee != "none")
    labels = (f"{good}: {share}" if judges else "all outcomes", f"{bad}: {max(1 - risk.on_time, 0.001):.1%}")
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
    risk, sentences = assessed.risk, [assessed.scope]
    if risk.left_out:
        sentences.append(f"This leaves out what may go wrong for {listed(risk.left_out, 12)}.")
    if not assessed.know_more:
        sentences += assessed.in_time, chance_sentences(risk) if risk.guarantee == "none" else ""
    first, end = risk.steps[0], moment(risk.round_percentiles[95])
    sentences.append(f"{risk.ids[first.step - 1]} {risk.titles[first.step - 1]} takes {first.range}.")
    sentences.append(f"If later steps wait for those that overrun, 95% of the outcomes end by {end}.")
    return Brief(AT_RISK, [Line("", sentence) for sentence in sentences if sentence])


def risk_section(assessed: PlanRisk) -> Section:
    """If an agent may know of a danger that the page does not, this has only the ends, and no word on validity."""
    risk, judges = assessed.risk, not assessed.know_more
    can_fail = judges and 0 < risk.on_time < 1
    head = ["Step", "Takes", "Correlation with the end"] + (["With failure"] if can_fail else [])
    rows: list[Row] = []
    for step in risk.steps:
        name = Cell(risk.titles[step.step - 1], "code", f"step {risk.ids[step.step - 1]}")
        cells = [name, Cell(str(step.range)), Cell(f"{step.on_end:.2f}"), Cell(f"{step.on_failure:.2f}")]
        rows.append(cells[: len(head)])
    plot = end_histogram(risk, assessed.agreed_end, judges)
    found = (
        [*risk.because, chance_sentences(risk)]
        if judges
        else [f"At worst it ends at {moment(risk.worst_makespan)}."]
    )
    method = "The steps keep their order but not their agreed times: each starts as early as is safe."
    lead = " ".join([assessed.scope, *found, method]).strip()
    return Section(RISK, lead, [Table("The steps that matter most", head, rows)], [plot])
