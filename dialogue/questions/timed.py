"""What the three layers of timing questions share: a case's temporal network, and answers drawn from it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

from dialogue.questions.question import Answer, Case, Subject
from planning.errors import UsageError
from planning.model.norm import Deadline
from planning.model.numbers import decimal
from planning.model.plan import Plan
from planning.simulation.run import Fault, Run
from planning.simulation.simulator import check
from planning.timing.findings import Finding
from planning.timing.flexibility import NoSchedule, Schedule, schedule_of
from planning.timing.layout import Layout, Terms


class Timing(NamedTuple):
    """A case's schedules. If there are none, `failure` says why, and `schedule` is without the deadlines."""

    schedule: Schedule | None
    failure: tuple[str, ...] = ()


@dataclass
class _Loaded:
    """The plan that a task was last asked about. A series of questions simulates it and builds its network once."""

    plan: Plan
    terms: Terms
    run: Run
    timing: Timing | None = None


def _loaded(case: Case) -> _Loaded:
    terms, memo = Terms(case.epsilon, case.tolerance, case.deadline), case.task.memo
    last: _Loaded | None = memo.get(_Loaded)
    if last is None or last.plan is not case.plan or last.terms != terms:
        last = memo[_Loaded] = _Loaded(case.plan, terms, case.run)
    return last


def as_run(case: Case) -> Plan:
    """The plan as it ran, with a time for each step."""
    return _loaded(case).run.plan


def timing(case: Case) -> Timing:
    loaded = _loaded(case)
    if loaded.timing is None:
        try:
            loaded.timing = Timing(schedule_of(loaded.run, loaded.terms))
        except NoSchedule as error:
            free = _without_deadlines(case, replace(loaded.terms, deadline=None))
            loaded.timing = Timing(free, error.because)
    return loaded.timing


def _without_deadlines(case: Case, terms: Terms) -> Schedule | None:
    if deadline(case) is None:
        return None
    task = replace(case.task, norms=tuple(n for n in case.task.norms if not isinstance(n, Deadline)))
    try:
        return schedule_of(check(task, case.plan, case.tolerance), terms)
    except NoSchedule:
        return None


def deadline(case: Case) -> Fraction | None:
    """The soonest of the case's own deadline and those of its norms."""
    times = [norm.time for norm in case.task.norms if isinstance(norm, Deadline)]
    return min(times + ([] if case.deadline is None else [case.deadline]), default=None)


def from_schedule(case: Case, find: Callable[[Schedule], Finding]) -> Answer:
    """The finding on the case's schedules, with a word on any fault of the plan as it stands.

    Where no schedule meets the deadline, a number is given for the plan without it, and a what-if fails.
    """
    schedule, failure = timing(case)
    if schedule is None:
        return Answer(False, failure, good=False)
    value, because, witness = find(schedule)
    if not failure:
        return Answer(value, (*because, *_mended(schedule)), witness, good=value is not False)
    if isinstance(value, bool):
        return Answer(False, failure if value else because, good=False)
    return Answer(value, (*because, "That leaves the deadline aside.", *failure), good=False)


def from_layout(case: Case, find: Callable[[Layout], Finding]) -> Answer:
    return from_schedule(case, lambda schedule: find(schedule.layout))


def from_new_order(case: Case, find: Callable[[Layout], Finding]) -> Answer:
    """For a what-if that changes the order, and so may meet a deadline that the plan's own order cannot."""
    schedule, failure = timing(case)
    if schedule is None or not failure:
        return from_layout(case, find)
    layout = schedule.layout
    value, because, witness = find(Layout(layout.trace, replace(layout.terms, deadline=deadline(case))))
    return Answer(value, because, witness, good=bool(value))


def from_faults(case: Case, faults: Sequence[Fault], *fine: str) -> Answer:
    """No, for these faults of the plan as it stands, with the schedule that mends them if there is one. Else yes."""
    if case.run.valid:
        return Answer(True, fine, case.run.plan)
    schedule, failure = timing(case)
    witness = schedule.earliest if schedule and not failure else None
    if not faults:
        return Answer(True, fine, witness)
    mend = (
        [f"Only the times are wrong: rescheduled, the plan ends at {decimal(witness.makespan)}."]
        if witness
        else []
    )
    return Answer(False, (*(fault.message for fault in faults), *mend), witness, good=False)


def _mended(schedule: Schedule) -> Iterator[str]:
    if schedule.faults:
        yield "As it stands the plan is wrong in its times, so this answer is for the plan as rescheduled."
        yield from (fault.message for fault in schedule.faults)


def the_step(case: Case, subject: Subject) -> int:
    if len(subject.steps) != 1:
        raise UsageError("This question is about one step. Give its number.")
    case.plan.step(subject.steps[0])
    return subject.steps[0]


def the_time(subject: Subject) -> Fraction:
    if subject.time is None:
        raise UsageError("This question is about a time. Give one.")
    return subject.time


def named(case: Case, step: int) -> str:
    return f"step {step} {case.plan.step(step).action}"


def after_fault(question: str, *, of_step: bool = True) -> Callable[[Case], list[Subject]]:
    """Raises a question whose answer could mend a fault filed under another."""

    def raised(case: Case) -> list[Subject]:
        steps = [fault.step for fault in case.run.faults if fault.question == question]
        if of_step:
            return [Subject((step,)) for step in dict.fromkeys(steps) if step]
        return [Subject()] if steps else []

    return raised
