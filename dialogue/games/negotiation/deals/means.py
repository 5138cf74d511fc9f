"""The plans that an agent can offer in a deal: its own, and the other agent's plan with steps added."""

from collections.abc import Iterator

from dialogue.games.negotiation.deals.goal_graph import goal_graph, unmet_goals
from dialogue.games.plan.agents.disputes import workable
from dialogue.scenario.model import Party
from dialogue.support.search import Search
from planning.model.numbers import EPSILON
from planning.model.plan import Plan, concatenated
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.simulator import check, with_own_durations
from planning.simulation.valuation import score
from planning.timing import reschedule
from planning.timing.remainder import remainder


def ways(party: Party, task: Task, search: Search, *, exhaustive: bool = False) -> list[Run]:
    """The plans for the task that the agent brought or its planner finds, best first by its values."""
    found = search(task, party.prefers, party.library, exhaustive=exhaustive) if party.library else ()
    runs = filter(None, (workable(task, plan) for plan in (*party.plans, *found)))
    return sorted(runs, key=lambda run: score(run, party.prefers))


def completions(party: Party, task: Task, plan: Plan, own: list[Run], search: Search) -> Iterator[Run]:
    """Plans for the task that keep every step of the other agent's plan.

    First comes that plan at other times. Next comes that plan with the steps that it lacks from one of the
    agent's `own` plans, placed beside, before or after it. Last comes that plan followed by whatever the agent's
    planner finds from its final state.
    """
    run = with_own_durations(task, plan)

    def candidates() -> Iterator[Plan]:
        yield plan
        for mine in own:
            graph = goal_graph(mine)
            numbers = sorted({number for goal in unmet_goals(run) for number in graph.steps_for(goal)})
            extra = Plan(tuple(s for s in map(mine.plan.step, numbers) if s.action not in plan.actions))
            yield from (Plan(plan.steps + extra.steps), concatenated(extra, plan), concatenated(plan, extra))
        if party.library and all(fault.step is None and not fault.norm for fault in run.faults):
            rest = remainder(run, run.makespan + EPSILON, waiting=False)
            yield from (concatenated(run.plan, tail) for tail in search(rest, party.prefers, 1))

    for candidate in candidates():
        if (timed := reschedule(task, candidate)) is not None:
            yield check(task, timed)
