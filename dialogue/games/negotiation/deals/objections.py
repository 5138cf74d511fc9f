"""Why an agent refuses a plan, as an argument: from its goal graph, its beliefs or its norms."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from dialogue.argumentation.arguments import BeliefBase
from dialogue.argumentation.formulas import Formula, atom, conjunction, implication, negation
from dialogue.beliefs.claims import StatedNorm, terms_for
from dialogue.games.negotiation.deals.goal_graph import GoalGraph, Supply, unmet_goals
from dialogue.games.negotiation.deals.protocol import Reason
from dialogue.games.plan import wording
from dialogue.questions.alignment import differences
from dialogue.questions.scheme import Proposal, propose
from dialogue.scenario.belief_state import BeliefState
from planning.model.expression import TRUE, Atom, Condition
from planning.model.plan import Call, Plan
from planning.simulation.run import Run
from planning.simulation.simulator import check, with_own_durations


class BidObjection(NamedTuple):
    """An argument against some steps, the words that name those steps, and the argument in words."""

    reason: Reason
    subject: str
    text: str


def argument_for(claim: Formula, *premises: Formula) -> Reason:
    """The argument for the claim from a minimal set of the premises. If there is none, the claim alone."""
    argument = next(BeliefBase(dict.fromkeys(premises, 1)).arguments(claim), None)
    return Reason(dict.fromkeys(map(str, sorted(argument.support if argument else {claim})), 1), str(claim))


def objections_to(
    scheme: Proposal, belief_state: BeliefState, unperformable: list[Call], plans: Callable[[], list[Run]]
) -> Iterable[BidObjection]:
    """The objections of the first kind that applies: steps that the agent cannot perform, a fault, or harm to a goal.

    `plans` gives the agent's own plans, best first. It may start the planner, so it is called only if needed.
    """
    if unperformable:
        cause = "is not a step that I can carry out."
        return [BidObjection(_against([call]), str(call), f"{call} {cause}") for call in unperformable]
    run = with_own_durations(belief_state.task.with_problem(goal=TRUE), scheme.plan)
    if not run.valid:
        return [_impossibility(belief_state, scheme, run)]
    return _harms(belief_state, scheme.plan, next(map(GoalGraph, plans()), None))


def _impossibility(belief_state: BeliefState, scheme: Proposal, run: Run) -> BidObjection:
    """The objection from the run's first fault, with the beliefs or the norm that cause the fault."""
    fault, task = run.faults[0], belief_state.task
    calls = [run.plan.step(fault.step).action] if fault.step else run.plan.actions
    topics = {*map(str, fault.variables), *(call.name for call in calls)}
    beliefs = tuple(d.own for d in differences(scheme, task, belief_state.position) if d.about in topics)
    norm = StatedNorm.of(fault.norm) if fault.norm else None
    terms = terms_for(task, (belief.about for belief in beliefs), norm=fault.norm)
    reason = replace(_against(calls), beliefs=beliefs, norm=norm, terms=terms)
    subject = str(calls[0]) if fault.step else "that plan"
    return BidObjection(reason, subject, f"{fault.message} {wording.positions(beliefs)}".strip())


def _harms(belief_state: BeliefState, plan: Plan, graph: GoalGraph | None) -> Iterator[BidObjection]:
    """An objection for each goal that the plan leaves unmet.

    The goals for which a step destroys something needed come first. `graph` is that of the plan that the agent would
    carry out otherwise, if it has one.
    """
    run = with_own_durations(belief_state.task, plan)
    unmet = unmet_goals(run)
    if graph:
        for call, supply, need in _threats(run, graph):
            for name in filter(unmet.__contains__, graph.served_by(supply)):
                goal = atom(name)
                premises = goal, implication(goal, need), implication(atom(call), negation(need))
                reason = argument_for(negation(atom(call)), *premises)
                reason = replace(reason, scheme=_means(belief_state, unmet.pop(name), graph))
                yield BidObjection(reason, str(call), _chain(call, supply, graph, name))
    for name, condition in unmet.items():
        reason = _against(run.plan.actions, atom(name))
        reason = replace(reason, scheme=_means(belief_state, condition, graph))
        yield BidObjection(reason, "that plan", f"I want {name}, and find no way to it beside that plan.")


def _against(calls: Iterable[Call], goal: Formula | None = None) -> Reason:
    """The argument against doing all of these steps. With a `goal`, the argument is that they prevent the goal."""
    steps = conjunction(map(atom, calls))
    if goal and steps == conjunction(()):
        return argument_for(goal)
    return argument_for(negation(steps), *([goal, implication(steps, negation(goal))] if goal else []))


def _threats(run: Run, graph: GoalGraph) -> Iterator[tuple[Call, Supply, Formula]]:
    """Each step of the run that last writes something that the agent's own plan needs, and leaves it wrong."""
    own = graph.run
    last = {v: act.event.step for h in run.happenings for act in h.acts if act.event.step for v in act.writes}
    added = {(act.event.step, fact) for h in own.happenings for act in h.acts for fact in act.adds}
    for supply in graph.supplies:
        variable = supply.variable
        if variable not in last or (call := run.plan.step(last[variable]).action) in own.plan.actions:
            continue
        if not isinstance(variable, Atom):  # Any change to a needed fluent counts as a threat.
            yield call, supply, atom(variable)
            continue
        needed = supply in added or (not supply.producer and variable in own.task.problem.facts)
        if needed != (variable in run.final.facts):
            yield call, supply, atom(variable) if needed else negation(atom(variable))


def _chain(call: Call, supply: Supply, graph: GoalGraph, goal: str) -> str:
    """A sentence on how the call harms the goal, by way of the steps that need the supply."""
    steps = [str(graph.run.plan.step(number).action) for number in graph.steps_between(supply, goal)]
    if not steps and str(supply.variable) == goal:
        return f"{call} undoes {goal}, which I want."
    shown = steps if len(steps) < 5 else [steps[0], "...", steps[-1]]
    way = f" for {', then '.join(shown)}," if steps else ""
    return f"{call} changes {supply.variable}. I need that{way} to reach {goal}."


def _means(belief_state: BeliefState, goal: Condition, graph: GoalGraph | None) -> Proposal:
    """A proposal of the goal with only the steps that serve it, so that the agent's other goals stay private."""
    steps = tuple(map(graph.run.plan.step, graph.steps_for(str(goal)))) if graph else ()
    return propose(check(belief_state.task.with_problem(goal=goal), Plan(steps)), belief_state.position, {})
