"""Layer 5: when the whole plan can happen, and for how long."""

from functools import partial

from dialogue.questions.question import Answer, Case, Layer, no, when
from dialogue.questions.timing_answers import THIS_ORDER, from_faults, from_schedule, in_own_order, timing
from planning.model.expression import Atom
from planning.model.numbers import decimal
from planning.simulation.run import FaultKind, faults_of
from planning.simulation.support import rests_on
from planning.timing import whole_plan
from planning.words import listed

LAYER = Layer(5, "The timing of the plan", "plan-timing", "plan", published=(1, 5, 6, 16))


@LAYER.question("CQPPT-03", "Does the plan end by the deadline?", defeats=True)
def _by_deadline(case: Case) -> Answer:
    """Whether the plan is in time as it stands. If it is late, the witness is a schedule that is in time."""
    limit, ends = case.first_deadline, f"The plan ends at {decimal(case.run.makespan)}"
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


@LAYER.question(
    "CQPPT-07",
    "Are the timed literals that the plan rests on as stated?",
    category="state-validity",
    defeats=True,
)
def _literals_as_stated(case: Case) -> Answer:
    if differing := [d.sentence for d in case.differences if d.question == "CQPPT-07"]:
        return no(*differing)
    facts = [variable for variable in rests_on(case.run) if isinstance(variable, Atom)]
    literals = listed(timed for fact in facts for timed in case.task.timelines.get(fact, ()))
    if not literals:
        return from_faults(case, [], "The plan rests on no timed literal.")
    return from_faults(case, [], f"The plan rests on {literals}, and nothing stated differs from that.")


_shortest, _longest = in_own_order(whole_plan.shortest_duration), in_own_order(whole_plan.longest_duration)
_critical_path = partial(from_schedule, find=whole_plan.critical_path)
_end_range = in_own_order(whole_plan.end_range)
_overrun = in_own_order(whole_plan.overrun)
_with_time = partial(LAYER.add, takes="plan, time")

LAYER.add("CQPPT-01", "At what times can the plan start?", in_own_order(whole_plan.start_range))
LAYER.add("CQPPT-02", "At what times can the plan end?", _end_range, raised=when(lambda case: case.is_late))
LAYER.add("CQPPT-04", "How short can the plan be, from its first start to its last end?", _shortest)
LAYER.add("CQPPT-05", "How long can the plan be, from its first start to its last end?", _longest)
_with_time("CQPPT-06", "Can the plan be done in at most this long?", in_own_order(whole_plan.fits))
LAYER.add("CQPPT-08", "Which steps have no slack?", _critical_path)
LAYER.add("CQPPT-09", "By how much can any one step overrun, with the plan rescheduled around it?", _overrun)
_with_time("CQPPT-16", "Can the plan start at this time?", in_own_order(whole_plan.can_start_at))
