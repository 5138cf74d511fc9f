"""For each condition, the steps that can make it true, and about how many steps that takes."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from heapq import heappop, heappush
from math import inf

from planning.choosing.paths import Paths
from planning.choosing.rows import Row
from planning.choosing.steps import Draft
from planning.choosing.tables import ADD, NEVER, PAY, SET
from planning.choosing.variables import Variables

_UP, _DOWN, _OTHER = "up", "down", "other"


class Achievers:
    """`flat` has the lists of steps, one after another. `levels` has the estimate for each value of a variable."""

    def __init__(self, steps: Sequence[Draft], variables: Variables, paths: Paths) -> None:
        self._finite = variables.finite
        self.flat: list[int] = []
        self._ranges: dict[Hashable, tuple[int, int]] = {}
        self._lists: dict[Hashable, list[int]] = defaultdict(list)
        self.levels = _levels(steps, variables, paths)
        for number, step in enumerate(steps):
            # A variable with only two values is a switch. Other moves are too many to try one by one.
            is_filled_in = number in paths.bare_moves and variables.sizes[paths.moves[number]] > 3
            usable = not is_filled_in and all(need in self.levels for need in step.needs.items())
            if step.call and usable and number not in paths.followers:
                for key in dict.fromkeys(self._changes(step, variables)):
                    self._lists[key].append(number)

    def _changes(self, step: Draft, variables: Variables) -> Iterator[Hashable]:
        for variable, value in step.gives.items():
            yield variable, value
            yield variable, _OTHER
        for row in step.rows:
            if row.kind in (SET, ADD, PAY) and row.variable not in variables.sizes:
                if row.kind == SET or row.terms or row.low > 0:
                    yield row.variable, _UP
                if row.kind == SET or row.terms or row.low < 0:
                    yield row.variable, _DOWN

    def is_fact(self, row: Row) -> bool:
        return (
            row.variable in self._finite and row.variable != NEVER and row.low == row.high and not row.terms
        )

    def range_for(self, row: Row) -> tuple[int, int]:
        """Where `flat` has the steps that may make the row's test pass."""
        keys: tuple[Hashable, ...]
        if self.is_fact(row):
            keys = ((row.variable, _OTHER if row.negated else row.low),)
        else:
            limits = (_UP, row.low), (_DOWN, row.high)
            keys = tuple((row.variable, way) for way, limit in limits if abs(limit) < inf)
        if keys not in self._ranges:
            begin = len(self.flat)
            self.flat += dict.fromkeys(number for key in keys for number in self._lists.get(key, ()))
            self._ranges[keys] = begin, len(self.flat)
        return self._ranges[keys]


def _levels(steps: Sequence[Draft], variables: Variables, paths: Paths) -> dict[tuple[int, float], float]:
    """The additive heuristic of Bonet and Geffner, with moves for free. A value that is left out cannot be reached."""
    waiting: dict[tuple[int, float], list[int]] = defaultdict(list)
    lacking, totals = [len(step.needs) for step in steps], [1.0] * len(steps)
    queue = sorted((0.0, value) for value in (*variables.initial.items(), *paths.columns))
    for number, step in enumerate(steps):
        if number in paths.bare_moves:
            continue
        for need in step.needs.items():
            waiting[need].append(number)
        for given in () if step.needs else step.gives.items():
            heappush(queue, (1.0, given))
    levels: dict[tuple[int, float], float] = {}
    while queue:
        level, value = heappop(queue)
        if value in levels:
            continue
        levels[value] = level
        for number in waiting.get(value, ()):
            lacking[number] -= 1
            totals[number] += level
            for given in () if lacking[number] else steps[number].gives.items():
                if given not in levels:
                    heappush(queue, (totals[number], given))
    return levels
