"""Layer 5: when the whole plan can happen, and for how long."""

from collections.abc import Callable
from functools import partial

from dialogue.questions.answers import no, the_time, when
from dialogue.questions.question import Answer, Case, Subject, layer
from dialogue.questions.timing_answers import (
    THIS_ORDER,
    deadline,
    from_encoding,
    from_faults,
    from_schedule,
    is_late,
    timing,
)
from planning.model.expression import Atom
from planning.model.numbers import decimal
from planning.simulation.run import FaultKind, faults_of
from planning.simulation.support import rests_on
from planning.timing import whole_plan
from planning.timing.encoding import Encoding
from planning.timing.findings import Finding
from planning.words import listed


def _by_deadline(case: Case, subject: Subject) -> Answer:
    """Whether the plan is in time as it stands. If it is late, the witness is a schedule that is in time."""
    limit, ends = deadline(case), f"The plan ends at {decimal(case.run.makespan)}"
    missed = [fault.message for fault in faults_of(case.run, FaultKind.DEADLINE)]
    if case.deadline is not None and case.run.makespan > case.deadline:
        missed.insert(0, f"{ends}, after the deadline of {decimal(case.deadline)}.")
    if not missed:
        if limit is None:
            return from_faults(case, [], f"{ends}, and there is no deadline for its end.")
        return from_faults(case, [], f"{ends}, within the deadline of {decimal(limit)}.")
    schedule, failure, _ = timing(case)
    if failure or schedule is None:
        return no(*dict.fromkeys([*missed, *failure, THIS_ORDER]))
    rescheduled = f"Rescheduled, it is in time: it can end at {decimal(schedule.shortest)}."
    return Answer(False, (*missed, rescheduled), schedule.earliest, good=False)


def _literals_as_stated(case: Case, _: Subject) -> Answer:
    differing = [
        f"{d.about} is stated to be {d.stated.claim or 'unknown'}, but here it is {d.own.claim or 'unknown'}."
        for d in case.differences
        if d.question == "CQPPT-07"
    ]
    if differing:
        return no(*differing)
    facts = [variable for variable in rests_on(case.run) if isinstance(variable, Atom)]
    literals = listed(timed for fact in facts for timed in case.task.timelines.get(fact, ()))
    if not literals:
        return from_faults(case, [], "The plan rests on no timed literal.")
    return from_faults(case, [], f"The plan rests on {literals}, and nothing stated differs from that.")


def _fits(case: Case, subject: Subject) -> Answer:
    return from_encoding(case, partial(whole_plan.fits, duration=the_time(subject)))


def _starts_at(case: Case, subject: Subject) -> Answer:
    return from_encoding(case, partial(whole_plan.can_start_at, time=the_time(subject)))


def _critical_path(case: Case, _: Subject) -> Answer:
    return from_schedule(case, whole_plan.critical_path)


def _asking(find: Callable[[Encoding], Finding]) -> Callable[[Case, Subject], Answer]:
    return lambda case, _: from_encoding(case, find)


_question = layer(5, "plan-timing", "plan")
_published = partial(_question, published=True)

QUESTIONS = (
    _published("CQPPT-01", "At what times can the plan start?", _asking(whole_plan.start_range)),
    _question(
        "CQPPT-02", "At what times can the plan end?", _asking(whole_plan.end_range), raised=when(is_late)
    ),
    _question("CQPPT-03", "Does the plan end by the deadline?", _by_deadline, defeats=True),
    _question(
        "CQPPT-04",
        "How short can the plan be, from its first start to its last end?",
        _asking(whole_plan.shortest_duration),
    ),
    _published(
        "CQPPT-05",
        "How long can the plan be, from its first start to its last end?",
        _asking(whole_plan.longest_duration),
    ),
    _published("CQPPT-06", "Can the plan be done in at most this long?", _fits, takes="plan, time"),
    _question(
        "CQPPT-07",
        "Are the timed literals that the plan rests on as stated?",
        _literals_as_stated,
        category="state-validity",
        defeats=True,
    ),
    _question("CQPPT-08", "Which steps have no slack?", _critical_path),
    _question(
        "CQPPT-09",
        "By how much can any one step overrun, with the plan rescheduled around it?",
        _asking(whole_plan.overrun),
    ),
    _published("CQPPT-16", "Can the plan start at this time?", _starts_at, takes="plan, time"),
)
