"""A lower bound on the cost of any plan, by the landmark-cut method of Helmert and Domshlak (2009).

Each round finds a set of calls of which every plan needs one, adds the cost of the cheapest to the bound, and takes
that cost off all of them. Deletes and numbers are ignored.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from heapq import heappop, heappush
from math import inf

from planning.model.expression import Atom
from planning.model.graphs import closure
from planning.model.ground import ground, ground_goals
from planning.model.plan import Call
from planning.model.task import Task

_INITIAL, _GOAL = 0, 1
_NEGLIGIBLE = 1e-9


@dataclass(eq=False, slots=True)
class _Operator:
    """The start or the end of a call, over numbered facts."""

    needs: set[int]
    adds: set[int]
    cost: float = 0


def least_cost(task: Task, costs: Mapping[Call, float]) -> float:
    """No plan costs less than this. `costs` has every reachable call, and none is negative."""
    operators, total = list(_operators(task, costs)), 0.0
    readers: dict[int, list[_Operator]] = defaultdict(list)
    for operator in operators:
        for fact in operator.needs:
            readers[fact].append(operator)
    while True:
        cost, last_need = _costliest_needs(operators, readers)
        if not _NEGLIGIBLE < cost < inf:
            return total
        cut = _cut(last_need)
        least = min(operator.cost for operator in cut)
        total += least
        for operator in cut:
            operator.cost -= least


def _operators(task: Task, costs: Mapping[Call, float]) -> Iterator[_Operator]:
    """A start for each call, which bears its cost, and an end that needs the start. The last operator is the goal."""
    given = task.problem.facts | {timed.fact for timed in task.problem.timed if timed.holds}
    numbers: dict[Hashable, int] = dict.fromkeys(given, _INITIAL)

    def numbered(*facts: Hashable) -> set[int]:
        return {numbers.setdefault(fact, len(numbers) + 2) for fact in facts}

    for call, cost in costs.items():
        action, started = ground(task, call), ("started", call)
        needs, adds = numbered(*action.start.needs), numbered(started, *action.start.possible_adds)
        yield _Operator(needs | {_INITIAL}, adds, cost)
        if action.end:
            needs = numbered(started, *action.throughout.needs, *action.end.needs)
            yield _Operator(needs, numbered(*action.end.possible_adds))
    goals = (goal for goal in ground_goals(task) if isinstance(goal, Atom))
    yield _Operator(numbered(*goals) | {_INITIAL}, {_GOAL})


def _costliest_needs(
    operators: list[_Operator], readers: Mapping[int, list[_Operator]]
) -> tuple[float, dict[_Operator, int]]:
    """The cost of the goal if only the costliest need of each operator counts, and that need for each operator."""
    lacking = {operator: len(operator.needs) for operator in operators}
    costs: dict[int, float] = {}
    last_need: dict[_Operator, int] = {}
    queue = [(0.0, _INITIAL)]
    while queue:
        cost, fact = heappop(queue)
        if fact in costs:
            continue
        costs[fact] = cost
        for operator in readers.get(fact, ()):
            lacking[operator] -= 1
            if not lacking[operator]:
                last_need[operator] = fact
                for added in operator.adds.difference(costs):
                    heappush(queue, (cost + operator.cost, added))
    return costs.get(_GOAL, inf), last_need


def _cut(last_need: Mapping[_Operator, int]) -> list[_Operator]:
    """The operators that lead from what the initial state reaches into the facts that give the goal for free."""
    free_from: dict[int, list[int]] = defaultdict(list)
    following: dict[int, list[_Operator]] = defaultdict(list)
    for operator, need in last_need.items():
        following[need].append(operator)
        for added in operator.adds if not operator.cost else ():
            free_from[added].append(need)
    near_goal = closure([_GOAL], free_from.__getitem__)
    before = closure([_INITIAL], lambda fact: (f for op in following[fact] for f in op.adds - near_goal))
    return [op for fact in before for op in following[fact] if not op.adds.isdisjoint(near_goal)]
