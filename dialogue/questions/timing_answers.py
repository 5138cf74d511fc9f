"""What the three layers of timing questions share: a case's temporal network, and the answers made from it."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from dialogue.questions.question import Answer, Answering, Case, no
from planning.model.norm import Deadline
from planning.model.numbers import decimal
from planning.model.plan import Plan
from planning.model.task import Task, per_task
from planning.reachability import unworkable
from planning.simulation.run import Fault, Run
from planning.simulation.simulator import check
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.findings import Finding, undecided
from planning.timing.flexibility import NoSchedule, Schedule, schedule_of
from planning.timing.trace import trace_of

T = TypeVar("T")

THIS_ORDER = "This holds for the plan's own order of steps. Another order may give another answer."
OTHERS_IN_ORDER = "This holds while all other steps keep their order. Another order may give another answer."


class Timing(NamedTuple):
    """A case's schedules. If there are none, `failure` says why, and `schedule` ignores the deadlines.

    A failure is `proved` if no schedule in the plan's order exists. Otherwise none was found.
    """

    schedule: Schedule | None
    failure: tuple[str, ...] = ()
    proved: bool = False


@dataclass
class _Analysis:
    """The run and timing of the plan that a task was last asked about, so that a series of questions shares them."""

    plan: Plan
    options: ScheduleOptions
    run: Run
    timing: Timing | None = None


@per_task
def _last_analysis(task: Task) -> deque[_Analysis]:
    """A place in the task for one `_Analysis`. This is the one cached result that its caller changes."""
    return deque(maxlen=1)


def _analysis(case: Case) -> _Analysis:
    options, last = ScheduleOptions(case.epsilon, case.tolerance, case.deadline), _last_analysis(case.task)
    if not last or last[0].plan is not case.plan or last[0].options != options:
        last.append(_Analysis(case.plan, options, case.run))
    return last[0]


def as_run(case: Case) -> Plan:
    """The plan as it ran, with a time for each step."""
    return _analysis(case).run.plan


def timing(case: Case) -> Timing:
    """The case's schedules. They are computed once for a series of questions about one plan."""
    analysis = _analysis(case)
    if analysis.timing is None:
        try:
            analysis.timing = Timing(schedule_of(analysis.run, analysis.options))
        except NoSchedule as error:
            free = _without_deadlines(case, replace(analysis.options, deadline=None))
            limit = case.first_deadline
            # If even the shortest schedule is late, that is a proof, unless gaps were pinned to find it.
            late = free is not None and limit is not None and free.shortest > limit and not free.pin_notes
            analysis.timing = Timing(free, error.because, error.proved or late)
    return analysis.timing


def _without_deadlines(case: Case, options: ScheduleOptions) -> Schedule | None:
    if case.first_deadline is None:
        return None
    task = replace(case.task, norms=tuple(n for n in case.task.norms if not isinstance(n, Deadline)))
    try:
        return schedule_of(check(task, case.plan, case.tolerance), options)
    except NoSchedule:
        return None


def from_schedule(case: Case, find: Callable[[Schedule], Finding]) -> Answer:
    """The answer that `find` gives for the case's schedules, with a note on any fault of the plan as it stands.

    If no schedule meets the deadline, a number is given for the plan without the deadline, and a yes-or-no
    question gets a no.
    """
    schedule, failure, _ = timing(case)
    if schedule is None:
        return _no_schedule(case)
    value, because, witness = find(schedule)
    if not failure:
        # A yes has a witness, and so holds in any case. Anything else holds only for this order.
        scope = () if value is True else (*schedule.pin_notes, THIS_ORDER)
        notes = (*_rescheduling_notes(schedule), *scope)
        return Answer(value, (*because, *notes), witness, good=value is not False)
    # No schedule meets the deadline, so `find` has answered for the plan without it.
    if isinstance(value, bool):
        return _no_schedule(case) if value else no(*because, *schedule.pin_notes, THIS_ORDER)
    aside = dict.fromkeys(
        [*because, "That leaves the deadline aside.", *failure, *schedule.pin_notes, THIS_ORDER]
    )
    return Answer(value, tuple(aside), good=False)


def _no_schedule(case: Case) -> Answer:
    """No, because the plan has no valid schedule. Raises `Undecided` if that is not proved."""
    _, failure, proved = timing(case)
    if proved:
        return no(*failure, THIS_ORDER)
    if proof := unworkable(_analysis(case).run):
        return no(*dict.fromkeys([*failure, *proof]))
    raise undecided(failure)


def in_own_order(find: Callable[..., Finding], **fixed: bool) -> Answering:
    """The answer that `find` gives for the plan's temporal network, the question's arguments and the `fixed` ones."""
    return lambda case, *args: from_schedule(case, lambda schedule: find(schedule.encoding, *args, **fixed))


def at(point_of: Callable[[int], int], find: Callable[..., T]) -> Callable[..., T]:
    """A function about a time point as a function about a step. `point_of` is `start` or `end`."""
    return lambda source, step, *rest: find(source, point_of(step), *rest)


def in_new_order(find: Callable[[Encoding, int, int], Finding], case: Case, one: int, other: int) -> Answer:
    """The answer to a question that reorders two steps. The plan need not have a valid schedule in its own order."""
    (schedule, failure, _), analysis = timing(case), _analysis(case)
    options = replace(analysis.options, deadline=case.first_deadline, own_gaps=True)
    if schedule and not failure:
        encoding = schedule.encoding
    elif unworkable(analysis.run):
        return _no_schedule(case)
    else:
        encoding = Encoding(schedule.encoding.trace if schedule else trace_of(analysis.run), options)
    value, because, witness = find(encoding, one, other)
    notes = (*(_rescheduling_notes(schedule) if schedule else ()), *(() if value else (OTHERS_IN_ORDER,)))
    return Answer(value, (*because, *notes), witness, good=bool(value))


def from_faults(case: Case, faults: Sequence[Fault], *fine: str) -> Answer:
    """No if there are `faults`, with a schedule that fixes them if there is one. Else yes, with the reasons `fine`."""
    if case.run.valid:
        return Answer(True, fine, case.run.plan)
    schedule, failure, _ = timing(case)
    witness = schedule.earliest if schedule and not failure else None
    if not faults:
        return Answer(True, fine, witness)
    because = [fault.message for fault in faults]
    if witness:
        because.append(
            f"Only the times are wrong: rescheduled, the plan ends at {decimal(witness.makespan)}."
        )
    return Answer(False, tuple(because), witness, good=False)


def _rescheduling_notes(schedule: Schedule) -> Iterator[str]:
    if schedule.faults:
        yield "As it stands the plan is wrong in its times, so this answer is for the plan as rescheduled."
        yield from (fault.message for fault in schedule.faults)
