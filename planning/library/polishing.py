"""The job of improving one plan without a planner. It runs in a worker process."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from planning.engines.workers import cpu_seconds
from planning.improvement.edits import Editor
from planning.improvement.improver import improve, reordered, swaps
from planning.library.attempt import Found
from planning.limits import TimeLimit
from planning.model.norm import Value
from planning.model.plan import Plan
from planning.model.task import Task
from planning.simulation.simulator import check

_MARGIN = 3
"""A job that takes this many times its share has hung in one step, and is stopped."""


class CpuLimit:
    """A limit on the CPU seconds of a worker, from now on. With it, a busy machine finds what an idle one does."""

    def __init__(self, seconds: float) -> None:
        self._end = cpu_seconds() + seconds

    @property
    def left(self) -> float:
        return max(self._end - cpu_seconds(), 0)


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
        given = Editor(check(task, self.plan), self.values, prunes=True)
        if not self.reorders:
            for better in improve(given, [swaps(self.seed)], CpuLimit(self.share)):
                yield Found(better.run.plan)
        elif (better := reordered(given, TimeLimit(self.share), self.seed)) is not given:
            yield Found(better.run.plan)

    def __str__(self) -> str:
        return "reordering a plan" if self.reorders else "swapping objects in a plan"
