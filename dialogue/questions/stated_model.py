"""The models that anyone can rebuild from a record, since a proposal states all that its plan rests on."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import StatedNorm, believing
from dialogue.beliefs.terms import Terms, extended
from dialogue.questions.scheme import Proposal
from planning.errors import PlanmootError
from planning.model.domain import Domain
from planning.model.plan import Plan
from planning.model.problem import Problem
from planning.model.task import Task
from planning.pddl.fragments import parse_condition
from planning.simulation.simulator import check, with_own_durations
from planning.timing import Schedule, schedule
from planning.timing.news import News, informed


def stated_model(
    proposal: Proposal,
    terms: Iterable[Terms] = (),
    beliefs: Iterable[Belief] = (),
    norms: Iterable[StatedNorm] = (),
) -> Task:
    """The task that the proposal states, with these beliefs in place of its own.

    A belief or norm in words that the proposal and `terms` lack cannot bear on the plan, and is left out.
    """
    task = Task(Domain("stated"), Problem("stated"))
    for more in (proposal.terms, *terms):
        task = extended(task, more)
    task = believing(task, proposal.beliefs)
    for belief in beliefs:
        with suppress(PlanmootError):
            task = believing(task, [belief])
    for norm in norms:
        with suppress(PlanmootError):
            task = task.with_norms(norm.read(task))
    return task.with_problem(goal=parse_condition(proposal.goal, task, "a goal")) if proposal.goal else task


def schedules(
    plan: Plan,
    proposal: Proposal,
    terms: Sequence[Terms] = (),
    views: Mapping[str, tuple[Belief, ...]] | None = None,
    norms: Sequence[StatedNorm] = (),
    news: News | None = None,
) -> dict[str, Schedule]:
    """The plan's schedule in each different view of the beliefs, named for the agents who take it.

    There is none for a view in which the plan is invalid. `news` is what a running plan has allowed for.
    """
    holders: dict[tuple[Belief, ...], list[str]] = {}
    for agent, beliefs in (views or {"": ()}).items():
        holders.setdefault(beliefs, []).append(agent)
    found = {}
    for beliefs, agents in holders.items():
        with suppress(PlanmootError):
            task = stated_model(proposal, terms, beliefs, norms)
            run = with_own_durations(informed(task, plan, news) if news else task, plan)
            if run.valid:
                found[", ".join(agents)] = schedule(run.task, run.plan)
    return found


def readers(proposal: Proposal, plan: Plan) -> dict[str, list[int]]:
    """For each action, fact and fluent, the steps that are of it or read it."""
    found: dict[str, list[int]] = {}
    for number, step in enumerate(plan.steps, 1):
        found.setdefault(step.action.name, []).append(number)
    # If the proposal states no usable model, only the actions' names are known.
    with suppress(PlanmootError):
        for number, action in enumerate(check(stated_model(proposal), plan).actions, 1):
            for variable in action.reads if action else ():
                found.setdefault(str(variable), []).append(number)
    return found
