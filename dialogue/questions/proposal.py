"""Layer 4: the plan proposal as a whole."""

from collections.abc import Iterator
from functools import partial

from dialogue.beliefs.claims import StatedNorm, believing, claim_word, topic
from dialogue.beliefs.terms import extended
from dialogue.questions.question import IF_BAD, OWN_MODEL, Answer, Case, Layer, no, when
from dialogue.questions.side_effects import status_phrase
from planning.errors import PlanmootError
from planning.model.expression import Condition, Fluent
from planning.model.ground import ground_goals
from planning.model.norm import Deadline, Forbid
from planning.model.numbers import decimal
from planning.model.plan import Plan
from planning.model.task import Task, per_task
from planning.pddl.fragments import parse_condition
from planning.reachability import unsolvable
from planning.simulation.run import UNKNOWN_STEP, FaultKind, Run, faults_of
from planning.simulation.simulator import check, with_own_durations
from planning.simulation.state import State
from planning.simulation.support import rests_on
from planning.simulation.valuation import has_thresholds
from planning.uncertainty.safety import SAFETY
from planning.words import listed

LAYER = Layer(4, "The plan proposal", "plan-suitability", "plan", published=(1, 2, 4, 5, 12, 14, 16))
_possible = partial(LAYER.question, category="plan-possibility", defeats=True)
_valid = partial(LAYER.question, category="plan-validity")
_permitted = partial(LAYER.question, category="norm-suitability", defeats=True)


@_possible("CQPP-01", "Can the whole plan be carried out?")
def _executes(case: Case) -> Answer:
    """Other questions judge the goal and the norms. This one only mentions the first such fault."""
    aside = [f for f in case.run.faults if f.norm or f.kind is FaultKind.GOAL]
    objections = (f.message for f in case.run.faults if not f.norm and f.kind is not FaultKind.GOAL)
    fine = f"Every step can be carried out, and the plan ends at {decimal(case.run.makespan)}."
    notes = (f"It is not valid all the same. {fault.message}" for fault in aside[:1])
    return case.yes_unless(objections, fine, *notes)


@_valid("CQPP-02", "Do the norms that the proposal cites bind the asker too?", raised=IF_BAD)
def _norms_are_shared(case: Case) -> Answer:
    if case.proposal is None:
        return case.yes(OWN_MODEL)
    if unshared := [norm.name for norm in case.proposal.norms if not _binds(case.task, norm)]:
        return no(*(f"The norm {name} is not one that binds this agent." for name in dict.fromkeys(unshared)))
    names = listed(norm.name for norm in case.proposal.norms)
    return case.yes(f"This agent is bound by {names} too." if names else "The proposal cites no norm.")


@per_task
def _binds(task: Task, stated: StatedNorm) -> bool:
    """Whether the task has this norm under any name, or a wider ban, or an earlier deadline."""
    try:
        norm = stated.read(task)
    except PlanmootError:
        return False
    if isinstance(norm, Forbid):
        return any(isinstance(own, Forbid) and own.pattern.covers(norm.pattern) for own in task.norms)
    if isinstance(norm, Deadline):
        return any(isinstance(own, Deadline) and own.time <= norm.time for own in task.norms)
    return str(norm) in map(str, task.norms)


@_permitted("CQPP-03", "Does every state on the way keep the norms?")
def _keeps_norms(case: Case) -> Answer:
    objections = (fault.message for fault in faults_of(case.run, FaultKind.ALWAYS))
    return case.yes_unless(objections, "No state that the plan passes through breaks a norm.")


@LAYER.question("CQPP-04", "Are the current circumstances as stated?", category="state-validity")
def _circumstances_hold(case: Case) -> Answer:
    if case.proposal is None:
        return case.yes(OWN_MODEL, f"It rests on {listed(rests_on(case.run)) or 'nothing'}.")
    objections = (d.sentence for d in case.differences if d.question == "CQPP-04")
    return case.yes_unless(objections, "The facts and values that the plan rests on are as stated.")


@per_task
def _unmet_at_first(task: Task) -> list[Condition]:
    initial = State.initial(task)
    return [goal for goal in ground_goals(task) if not initial.holds(goal)]


def _goal_held_unknown(case: Case) -> bool:
    """Whether the goal holds at first in the asker's model, and the proponent may not know that.

    A proponent that has the asker's beliefs, and still proposes steps, does so for the sake of a value.
    """
    if case.proposal is None or _unmet_at_first(case.task):
        return False
    initial, changes = State.initial(case.task), case.proposal.changes
    return bool(case.differences) or any(_claim(case.task, initial, v) == c for v, c in changes.items())


@LAYER.question(
    "CQPP-05",
    "Is the goal still to be reached?",
    category="state-suitability",
    raised=when(_goal_held_unknown),
)
def _goal_is_unmet(case: Case) -> Answer:
    if unmet := _unmet_at_first(case.task):
        return case.yes(f"The goal needs {listed(unmet)}, which is not so at first.")
    idle = check(case.task, Plan(), case.tolerance)
    if not idle.valid:
        return case.yes("The goal holds at first, but doing nothing is not enough.", idle.faults[0].message)
    return Answer(False, ("The goal holds already.",), good=not case.plan.steps)


@LAYER.question("CQPP-06", "Does the stated goal cover the asker's?", raised=IF_BAD)
def _goal_is_covered(case: Case) -> Answer:
    if case.proposal is None:
        return case.yes(OWN_MODEL)
    stated = _stated_goals(extended(case.task, case.proposal.terms), case.proposal.goal)
    if left_out := [goal for goal in ground_goals(case.task) if goal not in stated]:
        return no(f"The stated goal leaves out {listed(left_out)}.")
    return case.yes("The stated goal asks for all that this agent's does.")


@per_task
def _stated_goals(task: Task, goal: str) -> frozenset[Condition]:
    return frozenset(ground_goals(_with_goal(task, goal)))


def _with_goal(task: Task, goal: str) -> Task:
    if goal == str(task.problem.goal):
        return task
    return task.with_problem(goal=parse_condition(goal, task, "a proposal"))


@_permitted("CQPP-07", "Does the social context let the proponent propose?", raised=IF_BAD)
def _may_propose(case: Case) -> Answer:
    if not case.may_propose:
        return no(f"The social context does not let {case.proponent or 'this agent'} propose.")
    if case.proponent is None:
        return case.yes("There is no scenario, so no social context limits who may propose.")
    return case.yes(f"The social context lets {case.proponent} propose.")


@_possible("CQPP-12", "Granting the stated circumstances, does the plan end as stated?")
def _ends_as_stated(case: Case) -> Answer:
    """Whether the plan ends as stated, if the stated circumstances are granted.

    A yes still counts against the plan if the plan misses the asker's goal in the asker's own circumstances.
    """
    missed = list(_missed_goals(case.run))
    if case.proposal is None:
        return case.yes_unless(missed, "The plan ends in a state that meets the goal.", OWN_MODEL)
    with_goal = _with_goal(extended(case.task, case.proposal.terms), case.proposal.goal)
    granted = believing(with_goal, case.proposal.circumstances)
    run = with_own_durations(granted, case.plan, case.tolerance)
    objections = list(_missed_goals(run))
    # If a step is unknown, the final state says nothing.
    for about, stated in case.proposal.changes.items() if all(run.actions) else ():
        if (own := _claim(granted, run.final, about)) != stated:
            objections.append(f"{about} is stated to end as {stated}, but in this model it ends as {own}.")
    if objections:
        return no(*objections)
    agreed = "Granting the stated circumstances, the plan ends as stated"
    if missed:
        return Answer(True, (f"{agreed}, but in this model that is not enough.", *missed), good=False)
    return case.yes(f"{agreed}.")


def _missed_goals(run: Run) -> Iterator[str]:
    """The messages for the goals that the run misses, or for the unknown steps that prevent a verdict on them."""
    return (fault.message for fault in faults_of(run, FaultKind.GOAL, *UNKNOWN_STEP))


def _claim(task: Task, state: State, about: str) -> str:
    """What the state says about a fact or fluent, in the words of a proposal."""
    variable = topic(task, about)
    return claim_word(state.values.get(variable) if isinstance(variable, Fluent) else variable in state.facts)


@_possible("CQPP-14", "Can each part of the goal be reached?")
def _goal_is_reachable(case: Case) -> Answer:
    if case.run.valid:
        return case.yes("This plan reaches the goal.")
    if case.library:
        return Answer(True, ("Another plan reaches the goal.",), case.library[0].plan)
    if proof := unsolvable(case.task):
        return Answer(False, (proof,), good=False, scope="any-order")
    because = "Each part of the goal can be reached if deletes are ignored, though that proves no plan."
    return case.yes(because)


def _claims_too_much(case: Case) -> bool:
    """Whether the proposal claims a value with thresholds that the plan does not promote in the asker's model.

    A value with only a measure is left to CQAO-03, because agents with one model may still know different plans.
    """
    return any(has_thresholds(value) and case.status(value) != "+" for value in case.claimed)


@LAYER.question(
    "CQPP-15", "Does the plan promote each value that is claimed for it?", raised=when(_claims_too_much)
)
def _values_are_promoted(case: Case) -> Answer:
    judged, objections = case.claimed, []
    fine = [OWN_MODEL] if case.proposal is None else []
    for value in judged:
        phrase = status_phrase(case.run, value, sign := case.status(value))
        if sign == "+":
            fine.append(f"The plan {phrase}.")
        else:
            rival = "" if has_thresholds(value) else ", and another plan does better"
            objections.append(f"In this model the plan {phrase}{rival}.")
    if unjudged := [name for name in case.claimed_names if name not in {value.name for value in judged}]:
        fine.append(f"This model cannot judge {listed(unjudged)}.")
    elif not judged:
        fine.append("No value is claimed.")
    return case.yes_unless(objections, *fine)


@_valid("CQPP-16", "Is each claimed value one that the scenario defines?", raised=IF_BAD)
def _values_are_defined(case: Case) -> Answer:
    if case.proposal is None:
        return case.yes(OWN_MODEL)
    stated, defined = case.proposal.values, {*case.vocabulary, *case.values, SAFETY.name}
    objections = (f"The scenario defines no value {name}." for name in stated if name not in defined)
    fine = f"The scenario defines {listed(stated)}." if stated else "No value is claimed."
    return case.yes_unless(objections, fine)
