"""Planning for one goal after another, each with only the objects near it. This solves tasks too large to search whole.

The plan for each goal starts where the last one ended, and keeps the goals that are met. Rescheduling makes the parts
overlap.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from random import Random

from planning.engines import kairos
from planning.engines.lowering.objects import nearby_objects, with_only
from planning.engines.lowering.rewriting import UnsupportedTask
from planning.model.expression import And, Atom
from planning.model.ground import ground_goals
from planning.model.plan import Plan, concatenated
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.simulation.state import State

_FEWEST_GOALS = 4
_SECONDS, _MORE_SECONDS = 0.4, 0.02
"""The time for one goal, and what each failure adds to it."""


def solve(task: Task, seed: int) -> Plan:
    """A plan. The search goes on until there is one, or the worker is stopped."""
    goals = [goal for goal in ground_goals(task) if isinstance(goal, Atom)]
    if task.timelines or task.problem.constraints or task.domain.constraints:
        raise UnsupportedTask("there are timed literals or constraints")
    if len(goals) < max(_FEWEST_GOALS, len(ground_goals(task))):
        raise UnsupportedTask("the goal is not a list of several facts")
    random = Random(seed)
    return _in_turn(task.with_problem(metric=None), _ordered(task, goals, random), random)


def _ordered(task: Task, goals: Sequence[Atom], random: Random) -> list[Atom]:
    """The goals in a random order, but `(on b c)` before `(on a b)`."""
    shuffled = random.sample(goals, len(goals))
    about: dict[str, list[Atom]] = defaultdict(list)
    for goal in shuffled:
        for subject in goal.args[:1]:
            about[subject].append(goal)
    earlier = {goal: [other for arg in goal.args[1:] for other in about[arg]] for goal in shuffled}
    with suppress(CycleError):
        return list(TopologicalSorter(earlier).static_order())
    return shuffled


def _in_turn(task: Task, goals: list[Atom], random: Random) -> Plan:
    """A goal that fails is moved before the goals that may have blocked it, further each time that it fails."""
    failures = Counter[Atom]()
    parts: list[Run] = []
    while (done := len(parts)) < len(goals):
        state = parts[-1].final if parts else State.initial(task)
        rest = task.with_problem(
            facts=frozenset(state.facts), values=state.values, goal=And(tuple(goals[: done + 1]))
        )
        if part := _part(rest, goals[done], _SECONDS + _MORE_SECONDS * failures.total(), random):
            parts.append(part)
            continue
        failures[goals[done]] += 1
        place = max(0, done - random.randint(1, 2 ** failures[goals[done]]))
        goals.insert(place if done else random.randrange(len(goals)), goals.pop(done))
        del parts[place:]
    return reduce(concatenated, (part.plan for part in parts))


def _part(task: Task, goal: Atom, seconds: float, random: Random) -> Run | None:
    """A valid run for a task whose only unmet goal is this one, or None. More and more objects are tried."""
    if goal in task.problem.facts:
        return check(task, Plan())
    tried = None
    for spare in (1, 3, len(task.objects)):
        if (objects := nearby_objects(task, goal.args, spare, random)) != tried:
            tried = objects
            plan = kairos.first_plan(with_only(task, objects), random.randrange(2**31), seconds)
            if plan is not None and (run := check(task, plan)).valid:
                return run
    return None
