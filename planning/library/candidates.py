"""The different plans found so far, and the choice of those that go into the library."""

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import chain, product
from math import dist, inf, isclose
from operator import le
from typing import NamedTuple

from planning.improvement.pruning import postprocess
from planning.library.symmetry import representatives
from planning.model.norm import Value
from planning.model.numbers import EPSILON
from planning.model.plan import Call, Plan
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.simulation.valuation import Score, cost, measures_time, score

_NEAR = 0.1
"""A plan that differs from a chosen plan in less than this share of its steps is chosen only if no other is left."""

_GOOD = 0.1
"""A plan is nearly as good as the best if its cost is higher by at most this share."""

_NOISE = 0.001
"""A score that improves by less than this share of itself is no progress."""


class Standing(NamedTuple):
    """How good the library is: its numbers of plans and of trade-offs, and its best scores."""

    plans: int
    trade_offs: int
    scores: list[Score]

    def is_ahead_of(self, earlier: "Standing") -> bool:
        parts = zip(chain(*self.scores), chain(*earlier.scores), strict=False)
        is_better = any(new < old and not isclose(new, old, rel_tol=_NOISE) for new, old in parts)
        return is_better or self.plans > earlier.plans or self.trade_offs > earlier.trade_offs


class Candidates:
    """The best valid plan found so far for each multiset of actions.

    With `merges_twins`, plans also count as one if they differ only in objects that the task does not tell apart.
    """

    def __init__(self, task: Task, values: Sequence[Value], merges_twins: bool = True) -> None:
        self.task, self.values, self._merges_twins = task, values, merges_twins
        self._runs: dict[tuple[Call, ...], Run] = {}
        self.engines: dict[Run, str] = {}
        self._scores: dict[Run, list[Score]] = {}
        """The score of each run on all the values together, and then on each value."""

    def __len__(self) -> int:
        return len(self._runs)

    @property
    def runs(self) -> list[Run]:
        return list(self._runs.values())

    def add(self, plan: Plan, engine: str, rival: Run | None = None) -> None:
        """Keep the plan if it is valid, unless the same plan is kept already in an order that is at least as good.

        With a `rival`, the plan must also be better than that on some value, or rank above it.
        """
        run = check(self.task, plan)
        if not run.valid:
            return
        self._scores[run] = [score(run, self.values), *(score(run, [value]) for value in self.values)]
        kept = self._runs.get(key := self._identity(plan))
        needless = rival and self._is_no_worse(rival, run) and self._sort_key(rival) <= self._sort_key(run)
        if needless or (kept and self._sort_key(kept) <= self._sort_key(run)):
            del self._scores[run]
        else:
            self._runs[key], self.engines[run] = run, engine

    def add_seeds(self, plans: Iterable[Plan]) -> None:
        """Add those of the plans that can be made valid. Add the empty plan too if the goal holds already."""
        if check(self.task, Plan()).valid:
            self.add(Plan(), "none")
        for plan in plans:
            if plan.steps and (valid := postprocess(self.task, plan, self.values)):
                self.add(valid.plan, "given")

    def add_if_best(self, plan: Plan, engine: str) -> None:
        if not self or score(check(self.task, plan), self.values) < self.best_scores()[0]:
            self.add(plan, engine)

    def best_scores(self) -> list[Score]:
        """The best score on all the values together, and then the best score on each value."""
        return [min(column) for column in zip(*(self._scores[run] for run in self.runs), strict=True)]

    def standing(self, k: int) -> Standing:
        return Standing(min(len(self), k), min(len(self.front()), k), self.best_scores())

    def leaders(self) -> list[Run]:
        """The best plan on all the values together, and then the best plan on each value."""
        ranked = sorted(self.runs, key=self._sort_key)
        columns = range(len(self.values) + 1) if ranked else ()
        return [min(ranked, key=lambda run: self._scores[run][column]) for column in columns]

    def front(self) -> list[Run]:
        """The trade-offs, best first: the plans that no other matches on every value, apart from gaps of epsilon."""
        front: list[Run] = []
        for run in sorted(self.runs, key=self._sort_key):
            if not any(self._is_no_worse(other, run, 2 * EPSILON * len(other.plan.steps)) for other in front):
                front.append(run)
        return front

    def good(self) -> list[Run]:
        """The plans that are nearly as good as the best on the first value, best first."""
        costs = {run: float(cost(run, self.values[0])) for run in sorted(self.runs, key=self._sort_key)}
        best = next(iter(costs.values()), 0)
        return [run for run, own in costs.items() if own <= best + _GOOD * abs(best)]

    def chosen(self, k: int) -> list[Run]:
        """Up to `k` plans, best first.

        They are chosen in this order: the best plan, the best for each value, the trade-offs that are furthest from
        those, the plans that are nearly as good as the best, and the rest. In the last two, unlike plans come first.
        """
        ranked, front = sorted(self.runs, key=self._sort_key), self.front()
        chosen = list(dict.fromkeys(self.leaders()))
        places = self._places([*front, *chosen])
        while len(chosen) < k and (left := [run for run in front if run not in chosen]):
            chosen.append(
                max(left, key=lambda run: min(dist(places[run], places[other]) for other in chosen))
            )
        for runs, nearest in product((self.good(), ranked), (_NEAR, 0)):
            for run in runs:
                if len(chosen) < k and all(self._difference(run, other) > nearest for other in chosen):
                    chosen.append(run)
        return sorted(chosen[:k], key=self._sort_key)

    def _places(self, runs: Sequence[Run]) -> dict[Run, list[float]]:
        """The measures of each run, each scaled to the range from 0 to 1."""
        places: dict[Run, list[float]] = {run: [] for run in runs}
        for value in self.values:
            costs = {run: cost(run, value) for run in places}
            defined = [amount for amount in costs.values() if amount < inf] or [0]
            span = max(defined) - min(defined) or 1
            for run, amount in costs.items():
                places[run].append(float(min(1, (amount - min(defined)) / span)))
        return places

    @cached_property
    def _twins(self) -> dict[str, str]:
        return representatives(self.task, self.values) if self._merges_twins else {}

    def _identity(self, plan: Plan) -> tuple[Call, ...]:
        return tuple(
            sorted(Call(name, tuple(self._twins.get(a, a) for a in args)) for name, args in plan.actions)
        )

    def _is_no_worse(self, run: Run, other: Run, slack: Fraction = Fraction(0)) -> bool:
        relaxed = (
            tuple(part + slack * measures_time(value) for part in own)
            for own, value in zip(self._scores[other][1:], self.values, strict=True)
        )
        return all(map(le, self._scores[run][1:], relaxed))

    def _sort_key(self, run: Run) -> tuple[Score, int, Fraction, tuple[Call, ...]]:
        return self._scores[run][0], len(run.plan.steps), run.makespan, run.plan.actions

    def _difference(self, run: Run, other: Run) -> float:
        """The share of the two plans' steps that only one of them has. Twins count as one object."""
        first, second = Counter(self._identity(run.plan)), Counter(self._identity(other.plan))
        return ((first - second).total() + (second - first).total()) / max(1, first.total() + second.total())
