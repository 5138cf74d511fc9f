"""The different plans found so far, and which of them make the library."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from planning.library.library import Library, Stopped
from planning.library.polish import polished
from planning.model.norm import Value
from planning.model.plan import Call, Plan
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.simulation.valuation import Score, score


class Candidates:
    def __init__(self, task: Task, values: Sequence[Value]) -> None:
        self.task, self.values = task, values
        self._entries: dict[tuple[Call, ...], tuple[Run, str]] = {}
        self._ranks: dict[Run, list[Score]] = {}

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def runs(self) -> list[Run]:
        return [run for run, _ in self._entries.values()]

    def add(self, plan: Plan, engine: str) -> None:
        """Keep the plan if the simulator accepts it, unless the same actions are here with times as good."""
        run = check(self.task, plan)
        if run.valid:
            self._ranks[run] = [score(run, self.values), *(score(run, [value]) for value in self.values)]
            rival = self._entries.get(plan.actions)
            if rival is None or self._order(run) < self._order(rival[0]):
                self._entries[plan.actions] = run, engine

    def sow(self, plans: Iterable[Plan]) -> None:
        """Begin with those of these plans that can be made valid, and the empty plan if the goal holds already."""
        if check(self.task, Plan()).valid:
            self.add(Plan(), "none")
        for plan in plans:
            if plan.steps and (good := polished(self.task, plan, self.values)) is not None:
                self.add(good, "given")

    def records(self) -> list[Score]:
        """The best score on all the values together, and then on each."""
        return [min(column) for column in zip(*(self._ranks[run] for run in self.runs), strict=True)]

    def library(self, k: int, stopped: Stopped) -> Library:
        """The best plan, the best for each value, and then the next best, as far as `k` goes."""
        ranked = sorted(self.runs, key=self._order)
        columns = range(len(self.values) + 1) if ranked else ()
        champions = [min(ranked, key=lambda run: self._ranks[run][column]) for column in columns]
        chosen = sorted(list(dict.fromkeys(champions + ranked))[:k], key=self._order)
        engines = tuple(self._entries[run.plan.actions][1] for run in chosen)
        return Library(tuple(run.plan for run in chosen), engines, "enough" if len(chosen) == k else stopped)

    def _order(self, run: Run) -> tuple[Score, int, Fraction, tuple[Call, ...]]:
        return self._ranks[run][0], len(run.plan.steps), run.makespan, run.plan.actions
