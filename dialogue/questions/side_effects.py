"""Layer 6: side effects."""

from collections.abc import Iterator
from functools import partial

from dialogue.questions.question import IF_BAD, OWN_MODEL, Answer, Case, Layer, no, when
from dialogue.questions.scheme import new_circumstances
from planning.improvement.levers import watched
from planning.model.expression import Variable
from planning.model.ground import ground
from planning.model.norm import Value
from planning.model.numbers import decimal
from planning.model.plan import Call, Plan, Step
from planning.reachability import reachable
from planning.simulation.run import Run
from planning.simulation.simulator import with_own_durations
from planning.simulation.valuation import Status, has_thresholds, measure, score, status
from planning.words import listed

LAYER = Layer(6, "Side effects", "plan-suitability", "plan", published=(1, 4))

_VERBS = {"+": "promotes", "=": "is neutral on", "-": "demotes"}


def status_phrase(run: Run, value: Value, sign: Status) -> str:
    """The status as a phrase, such as `demotes money: (spent) is 240`."""
    phrase, amount = f"{_VERBS[sign]} {value.name}", measure(run, value)
    if value.measure is None or amount is None:
        return phrase
    return f"{phrase}: {value.measure.quantity} is {decimal(amount)}"


@LAYER.question("CQSE-01", "Does the plan avoid demoting the asker's first value?", raised=IF_BAD)
def _keeps_first_value(case: Case) -> Answer:
    first = case.prefers[0] if case.prefers else case.task.default_value
    if first.demoted_if is None:
        return case.yes(f"No plan demotes {first.name}, which has no condition for that.")
    because = f"The plan {status_phrase(case.run, first, sign := status(case.run, first))}."
    return no(because) if sign == "-" else case.yes(because)


def _unstated(sign: Status, case: Case) -> list[Value]:
    """The asker's values that have this status, where the proposal does not say so.

    A demoted first value is left to CQSE-01.
    """
    if case.proposal is None:
        return []
    values, stated = case.prefers[1:] if sign == "-" else case.prefers, case.proposal.values
    return [v for v in values if has_thresholds(v) and stated.get(v.name) != sign == status(case.run, v)]


def _has_unstated(sign: Status, case: Case) -> Answer:
    if values := _unstated(sign, case):
        phrases = (status_phrase(case.run, value, sign) for value in values)
        because = (f"The proposal does not say that the plan {phrase}." for phrase in phrases)
        return case.yes(*because, good=sign == "+")
    if case.proposal is None:
        own = [value for value in case.prefers if has_thresholds(value) and status(case.run, value) == sign]
        return Answer(False, (OWN_MODEL, *(f"It {status_phrase(case.run, value, sign)}." for value in own)))
    which = "other value" if sign == "-" else "value"
    return Answer(False, (f"The plan {_VERBS[sign]} no {which} that the proposal is silent on.",))


_silent_on = "Does the plan demote another value, which the proposal is silent on?"
_unclaimed = "Does the plan promote a value that the proposal does not claim?"
LAYER.add("CQSE-02", _silent_on, partial(_has_unstated, "-"), raised=IF_BAD)
LAYER.add("CQSE-03", _unclaimed, partial(_has_unstated, "+"), raised=when(partial(_unstated, "+")))


@LAYER.question(
    "CQSE-04", "Does the plan leave open every action that is possible now and would promote a value?"
)
def _leaves_options_open(case: Case) -> Answer:
    """Whether the plan rules out no useful action: one that can run now, but not after the plan has ended."""
    objections = (
        f"{call} is possible now and would promote {listed(value.name for value in values)}, "
        "but it is not when the plan ends, or when a later window opens."
        for call, values in _opportunities(case)
        if _after(case, case.run.plan, call) is None
    )
    fine = "The plan rules out no action that is possible now and promotes a value."
    return case.yes_unless(objections, fine)


def _opportunities(case: Case) -> Iterator[tuple[Call, list[Value]]]:
    """The actions outside the plan that, done now, are better than nothing on a value that could still improve."""
    task = case.task
    unpromoted = [v for v in case.prefers if v.promoted_if is None or status(case.run, v) != "+"]
    variables = frozenset[Variable]().union(*(watched(task, value) for value in unpromoted))
    if not variables:
        return
    idle, planned = with_own_durations(task, Plan(), case.tolerance), set(case.plan.actions)
    for call in sorted(reachable(task).calls):
        action = ground(task, call)
        if call in planned or variables.isdisjoint(action.writes):
            continue
        alone = _after(case, Plan(), call) if action.start.needs <= task.problem.facts else None
        if values := [v for v in unpromoted if alone and score(alone, [v]) < score(idle, [v])]:
            yield call, values


def _after(case: Case, plan: Plan, call: Call) -> Run | None:
    """The run of the plan followed by the call, or None if the call has a fault.

    If the plan has steps, the call may also wait for a timed literal that it reads.
    """
    starts, task = [plan.makespan], case.task
    if plan.steps:
        read = task.timelines.keys() & ground(task, call).reads
        starts += sorted(t.time for fact in read for t in task.timelines[fact] if t.time > plan.makespan)
    for start in starts:
        last = Step(start + case.epsilon if plan.steps else start, call, case.epsilon)
        run = with_own_durations(task, Plan((*plan.steps, last)), case.tolerance)
        if all(fault.step != len(run.plan.steps) for fault in run.faults):
            return run
    return None


@LAYER.question("CQSE-05", "Does the plan change anything beyond the stated new circumstances?")
def _changes_more(case: Case) -> Answer:
    changes = dict(new_circumstances(case.run))
    if case.proposal is None:
        left = listed(f"{about} {claim}" for about, claim in changes.items())
        return Answer(False, (OWN_MODEL, f"It leaves {left or 'everything as it was'}."))
    if more := [f"{about} {claim}" for about, claim in changes.items() if about not in case.proposal.changes]:
        return case.yes(f"The proposal does not say that the plan leaves {listed(more)}.", good=False)
    return Answer(False, ("The plan changes nothing but what the proposal says.",))
