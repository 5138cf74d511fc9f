"""Layer 5: when the whole plan can happen, and for how long."""

from functools import partial

from dialogue.questions.answers import when
from dialogue.questions.question import Answer, Case, Question, Subject
from dialogue.questions.timing_answers import (
    THIS_ORDER,
    deadline,
    from_encoding,
    from_faults,
    from_schedule,
    is_late,
    the_time,
    timing,
)
from planning.model.expression import Atom
from planning.model.numbers import decimal
from planning.simulation.run import FaultKind, faults_of
from planning.simulation.support import rests_on
from planning.timing import whole_plan
from planning.words import listed


def _by_deadline(case: Case, subject: Subject) -> Answer:
    """About the plan as it stands. If that is late, the witness is a schedule that is not."""
    limit, ends = deadline(case), f"The plan ends at {decimal(case.run.makespan)}"
    missed = [fault.message for fault in faults_of(case.run, FaultKind.DEADLINE)]
    if case.deadline is not None and case.run.makespan > case.deadline:
        missed.insert(0, f"{ends}, after the deadline of {decimal(case.deadline)}.")
    if not missed:
        margin = (
            "and there is no deadline for its end"
            if limit is None
            else f"within the deadline of {decimal(limit)}"
        )
        return from_faults(case, [], f"{ends}, {margin}.")
    schedule, failure, _ = timing(case)
    if failure or schedule is None:
        return Answer(False, tuple(dict.fromkeys([*missed, *failure, THIS_ORDER])), good=False)
    mend = f"Rescheduled, it is in time: it can end at {decimal(schedule.shortest)}."
    return Answer(False, (*missed, mend), schedule.earliest, good=False)


def _literals_as_stated(case: Case, _: Subject) -> Answer:
    differing = tuple(
        f"{d.about} is stated to be {d.stated.claim or 'unknown'}, but here it is {d.own.claim or 'unknown'}."
        for d in case.differences
        if d.question == "CQPPT-07"
    )
    if differing:
        return Answer(False, differing, good=False)
    facts = [variable for variable in rests_on(case.run) if isinstance(variable, Atom)]
    literals = [str(timed) for fact in facts for timed in case.task.timelines.get(fact, ())]
    if not literals:
        return from_faults(case, [], "The plan rests on no timed literal.")
    return from_faults(
        case, [], f"The plan rests on {listed(literals)}, and nothing stated differs from that."
    )


def _fits(case: Case, subject: Subject) -> Answer:
    return from_encoding(case, partial(whole_plan.fits, duration=the_time(subject)))


def _starts_at(case: Case, subject: Subject) -> Answer:
    return from_encoding(case, partial(whole_plan.can_start_at, time=the_time(subject)))


QUESTIONS = (
    Question(
        "CQPPT-01",
        5,
        "plan-timing",
        "At what times can the plan start?",
        "plan",
        lambda case, _: from_encoding(case, whole_plan.start_range),
        published=True,
    ),
    Question(
        "CQPPT-02",
        5,
        "plan-timing",
        "At what times can the plan end?",
        "plan",
        lambda case, _: from_encoding(case, whole_plan.end_range),
        raised=when(is_late),
    ),
    Question(
        "CQPPT-03", 5, "plan-timing", "Does the plan end by the deadline?", "plan", _by_deadline, defeats=True
    ),
    Question(
        "CQPPT-04",
        5,
        "plan-timing",
        "How short can the plan be, from its first start to its last end?",
        "plan",
        lambda case, _: from_encoding(case, whole_plan.shortest_duration),
    ),
    Question(
        "CQPPT-05",
        5,
        "plan-timing",
        "How long can the plan be, from its first start to its last end?",
        "plan",
        lambda case, _: from_encoding(case, whole_plan.longest_duration),
        published=True,
    ),
    Question(
        "CQPPT-06",
        5,
        "plan-timing",
        "Can the plan be done in at most this long?",
        "plan, time",
        _fits,
        published=True,
    ),
    Question(
        "CQPPT-07",
        5,
        "state-validity",
        "Are the timed literals that the plan rests on as stated?",
        "plan",
        _literals_as_stated,
        defeats=True,
    ),
    Question(
        "CQPPT-08",
        5,
        "plan-timing",
        "Which steps have no slack?",
        "plan",
        lambda case, _: from_schedule(case, whole_plan.critical_path),
    ),
    Question(
        "CQPPT-09",
        5,
        "plan-timing",
        "By how much can any one step overrun, with the plan rescheduled around it?",
        "plan",
        lambda case, _: from_encoding(case, whole_plan.overrun),
    ),
    Question(
        "CQPPT-16",
        5,
        "plan-timing",
        "Can the plan start at this time?",
        "plan, time",
        _starts_at,
        published=True,
    ),
)
