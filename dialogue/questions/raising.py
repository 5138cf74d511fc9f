"""Which question an edit answers, and which questions follow from a fault. Only the fair rules raise these."""

from collections.abc import Iterator
from fractions import Fraction
from typing import TypeAlias

from dialogue.questions.purpose import achievements, state_before
from dialogue.questions.question import Case, Subject
from dialogue.questions.scheme import new_circumstances
from dialogue.questions.timing_answers import timing
from planning.improvement.edits import Edit, Kind
from planning.model.expression import Atom, Not
from planning.model.norm import TIME
from planning.model.plan import Plan, same_steps
from planning.model.task import Task
from planning.simulation.run import Fault, FaultKind, Run
from planning.simulation.valuation import status

Raised: TypeAlias = tuple[str, Subject]
"""The id of a question, and what it is asked about."""

_OF_KIND = {
    Kind.OVERLAP: "CQAC-01",
    Kind.SWAP: "CQAC-02",
    Kind.EXCHANGE: "CQAC-02",
    Kind.SEPARATE: "CQAC-05",
    Kind.STRETCH: "CQAT-04",
    Kind.SHORTEN: "CQAT-03",
}
_CONDITIONS = (FaultKind.START_CONDITION, FaultKind.INVARIANT, FaultKind.END_CONDITION)


def question_for(case: Case, edit: Edit, edited: Run) -> Raised:
    """The question to which the `edited` run is a witness."""
    first = Subject(edit.steps[:1])
    match edit.kind:
        case Kind.RETIME:
            return _about_times(case, edited.plan)
        case Kind.INSERT:
            return _about_an_addition(case, edit, edited)
        case Kind.DROP if not edited.plan.steps:
            return "CQPP-05", Subject()
        case Kind.DROP:
            before, achieved = state_before(case.run, edit.steps[0]), achievements(case.run, edit.steps[0])
            return "CQA-15" if achieved and all(map(before.holds, achieved)) else "CQA-14", first
        case Kind.SUBSTITUTE:
            old, new = case.plan.step(edit.steps[0]).action, edit.calls[0]
            changes_hands = new and old.name == new.name and case.able_to(old) != case.able_to(new)
            return "CQAO-09" if changes_hands else "CQAO-01", first
    return _OF_KIND[edit.kind], Subject(edit.steps[:2])


def _about_an_addition(case: Case, edit: Edit, edited: Run) -> Raised:
    """A step is added to mend a fault, to undo a side effect, or to take a chance that the plan would miss."""
    for fault in case.run.faults[:1]:
        return fault.question, Subject((fault.step,) if fault.step and fault.kind in _CONDITIONS else ())
    for rank, value in enumerate(case.prefers):
        if status(case.run, value) == "-" != status(edited, value):
            return "CQSE-02" if rank else "CQSE-01", Subject()
    return "CQSE-04" if edit.steps else "CQAO-05", Subject()


def _about_times(case: Case, new: Plan) -> Raised:
    """The question about the place where the plan wastes most time, when it is compared with the `new` times."""
    old, schedule = case.run.plan, timing(case).schedule
    now = {number: new.step(twin) for number, twin in same_steps(old, new).items()}
    delay = {number: old.step(number).start - step.start for number, step in now.items()}
    # The whole plan may start late. Then each critical step may last too long, or wait too long.
    wastes = [(min(delay.values()), "CQPPT-16", Subject((), new.steps[0].start))]
    for n in schedule.critical_path if schedule else now:
        shrink = (old.step(n).duration or Fraction(0)) - (now[n].duration or 0)
        wastes.append((shrink, "CQAT-03", Subject((n,))))
        awaited = schedule.waits_for(n) if schedule else []
        if (last := max(awaited, key=lambda other: now[other].end, default=None)) is None:
            wastes.append((delay[n], "CQAT-06", Subject((n,))))
        elif old.step(last).end <= old.step(n).start:
            wastes.append((delay[n] - (old.step(last).end - now[last].end), "CQAC-08", Subject((last, n))))
        else:
            wastes.append((delay[n] - delay[last], "CQAC-06", Subject((last, n))))
    waste, question, subject = max(wastes, key=lambda each: each[0])
    # If no one place explains half of the gain, the question is about the whole plan.
    is_spread = 2 * waste < old.makespan - new.makespan
    return ("CQPPT-06", Subject((), new.makespan)) if is_spread else (question, subject)


def follow_ups(case: Case) -> Iterator[Raised]:
    """The questions that look into a fault, a difference or an unknown value. They inform, and decide nothing."""
    for fault in case.run.faults:
        if fault.kind in _CONDITIONS:
            yield from _after_a_condition(case, fault)
        elif fault.kind is FaultKind.WINDOW:
            yield from _after_a_window(case, fault)
        elif fault.kind is FaultKind.DEADLINE:
            yield from _after_a_deadline(case)
    if case.proposal is None or not all(case.run.actions):
        return
    if set(case.claimed_names) - {TIME.name, *case.values}:
        yield "CQPP-16", Subject()
    durations = zip(case.run.plan.steps, case.proposal.steps, strict=True)
    if case.differences and any((own.duration or 0) > (said.duration or 0) for own, said in durations):
        yield "CQPPT-09", Subject()
    if case.differences and dict(new_circumstances(case.run)).keys() - case.proposal.changes.keys():
        yield "CQSE-05", Subject()


def _after_a_condition(case: Case, fault: Fault) -> Iterator[Raised]:
    if fault.step and fault.kind is FaultKind.START_CONDITION and lacks_a_constant(case.task, fault):
        yield "CQA-03", Subject((fault.step,))
    if fault.step and fault.other_step and fault.step != fault.other_step:
        pair = Subject((fault.other_step, fault.step))
        overlap = case.run.plan.step(fault.other_step).end > case.run.plan.step(fault.step).start
        if fault.kind is FaultKind.INVARIANT and overlap:
            yield from (("CQAC-03", pair), ("CQAC-07", pair))
        else:
            yield "CQAC-10", pair


def _after_a_window(case: Case, fault: Fault) -> Iterator[Raised]:
    changes = (timed for fact in fault.variables for timed in case.task.timelines.get(fact, ()))
    if fault.step and all(timed.time <= fault.time for timed in changes):  # No window opens again.
        yield "CQAT-07", Subject((fault.step,))
    if fault.step == 1:
        yield "CQPPT-01", Subject()


def _after_a_deadline(case: Case) -> Iterator[Raised]:
    yield from (("CQPPT-04", Subject()), ("CQPPT-08", Subject()))
    steps = case.run.plan.steps
    if steps and (limit := case.first_deadline) is not None:
        last = max(range(1, len(steps) + 1), key=lambda number: steps[number - 1].end)
        yield from (("CQAT-08", Subject((last,), limit)), ("CQAT-09", Subject((last,))))


def lacks_a_constant(task: Task, fault: Fault) -> bool:
    """Whether a step needs a fact to be otherwise that nothing ever changes, so that no waiting can help."""
    fact = fault.condition.operand if isinstance(fault.condition, Not) else fault.condition
    constant = isinstance(fact, Atom) and task.domain.is_static(fact) and fact not in task.timelines
    return constant and fault.kind in _CONDITIONS
