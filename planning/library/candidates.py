"""The different plans found so far, and the choice of those that go into the library."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from planning.library.library import Library, Stopped
from planning.library.postprocessing import postprocess
from planning.model.norm import Value
from planning.model.plan import Call, Plan
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.simulation.valuation import Score, score


class Candidates:
    """The best valid plan found so far for each multiset of actions."""

    def __init__(self, task: Task, values: Sequence[Value]) -> None:
        self.task, self.values = task, values
        self._runs: dict[tuple[Call, ...], Run] = {}
        self._engines: dict[Run, str] = {}
        self._scores: dict[Run, list[Score]] = {}
        """The score of each run on all the values together, and then on each value."""

    def __len__(self) -> int:
        return len(self._runs)

    @property
    def runs(self) -> list[Run]:
        return list(self._runs.values())

    def add(self, plan: Plan, engine: str) -> None:
        """Keep the plan if it is valid, unless a plan with the same actions is kept already and is at least as good."""
        run = check(self.task, plan)
        if run.valid:
            self._scores[run] = [score(run, self.values), *(score(run, [value]) for value in self.values)]
            kept = self._runs.get(plan.actions)
            if kept is None or self._sort_key(run) < self._sort_key(kept):
                self._runs[plan.actions], self._engines[run] = run, engine

    def add_seeds(self, plans: Iterable[Plan]) -> None:
        """Add those of the plans that can be made valid. Add the empty plan too if the goal holds already."""
        if check(self.task, Plan()).valid:
            self.add(Plan(), "none")
        for plan in plans:
            if plan.steps and (valid := postprocess(self.task, plan, self.values)) is not None:
                self.add(valid, "given")

    def best_scores(self) -> list[Score]:
        """The best score on all the values together, and then the best score on each value."""
        return [min(column) for column in zip(*(self._scores[run] for run in self.runs), strict=True)]

    def library(self, k: int, stopped: Stopped) -> Library:
        """Up to `k` plans, chosen in this order: the best plan, the best for each value, and then the next best."""
        ranked = sorted(self.runs, key=self._sort_key)
        columns = range(len(self.values) + 1) if ranked else ()
        best = [min(ranked, key=lambda run: self._scores[run][column]) for column in columns]
        chosen = sorted(list(dict.fromkeys(best + ranked))[:k], key=self._sort_key)
        engines = tuple(self._engines[run] for run in chosen)
        return Library(tuple(run.plan for run in chosen), engines, "enough" if len(chosen) == k else stopped)

    def _sort_key(self, run: Run) -> tuple[Score, int, Fraction, tuple[Call, ...]]:
        return self._scores[run][0], len(run.plan.steps), run.makespan, run.plan.actions
