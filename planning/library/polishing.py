"""The job of improving one plan without a planner. It runs in a worker process."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from planning.engines.workers import cpu_seconds
from planning.improvement.local_search import reordered, swapped, without_detours
from planning.improvement.pruning import pruned
from planning.library.attempt import Found
from planning.model.norm import Value
from planning.model.plan import Plan
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.simulation.valuation import Score, score

_MARGIN = 3
"""A job that takes this many times its share has hung in one step, and is stopped."""


@dataclass(frozen=True)
class Polishing:
    """Reorder the plan, or swap its objects, for about `share` CPU seconds. `values` say which plan is better.

    The plan came from `engine`. A plan that is not valid can only be reordered.
    """

    plan: Plan
    engine: str
    values: Sequence[Value]
    share: float
    seed: int
    reorders: bool

    @property
    def limit(self) -> float:
        return 1 + _MARGIN * self.share

    def run(self, task: Task) -> Iterator[Found]:
        """Yield better and better plans."""
        run = check(task, self.plan)
        if not self.reorders:
            for better in swapped(run, self.values, self.seed, lambda: cpu_seconds() < self.share):
                yield Found(better.plan)
            return
        found = reordered(run, self.share, self.seed)
        if found and (not run.valid or self._rank(found) < self._rank(run)):
            yield Found(without_detours(pruned(found, self.values), self.values).plan)

    def _rank(self, run: Run) -> tuple[Score, Fraction]:
        return score(run, self.values), run.makespan
