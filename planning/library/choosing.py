"""The job of choosing the steps of a plan anew, or of making a first plan with no planner. It runs in a worker."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec

from planning.improvement.edits import Editor
from planning.improvement.improver import improve
from planning.improvement.pruning import postprocess, without_detours
from planning.library.attempt import AttemptResult, AttemptStatus, Found, failure
from planning.limits import TimeLimit
from planning.model.norm import Value
from planning.model.plan import Plan
from planning.model.task import Task
from planning.reachability.exploration import TooManyCalls
from planning.simulation.simulator import check

INSERTION = "insertion"
"""What stands in the place of an engine's name for a plan that no engine has found."""

_MARGIN = 0.3
"""The seconds that it may take to start the job, and to pass on its last plan."""


def can_choose() -> bool:
    """Numba has no build for some platforms."""
    return find_spec("numba") is not None


@dataclass(frozen=True)
class Choosing:
    """Better the plan that came from `engine`, or else the empty plan. Then give near plans, up to `wanted` in all.

    The job stops after `patience` CPU seconds without a gain, and after `limit` in any case.
    """

    plan: Plan
    engine: str
    values: Sequence[Value]
    seed: int
    patience: float
    limit: float
    wanted: int

    def run(self, task: Task, seconds: float) -> Generator[Found, None, AttemptResult]:
        """Yield better and better plans, and then the near ones. The search has `seconds` left."""
        try:
            yield from map(Found, self._plans(task, seconds))
        except TooManyCalls:
            return AttemptResult(AttemptStatus.UNSUPPORTED)
        except Exception as error:  # For example, Numba has no folder in which to keep the kernel.
            return failure(error)
        return AttemptResult(AttemptStatus.NO_PLAN)

    def _plans(self, task: Task, seconds: float) -> Iterator[Plan]:
        ends, values = TimeLimit(min(seconds, self.limit) - _MARGIN), self.values
        # Numba is slow to import, and only a worker needs it.
        from planning.improvement.choices import Choices

        choices = Choices(task, values, self.seed, ends.left, self.patience, self.wanted)
        best = Editor(check(task, self.plan), values, prunes=True)
        while choices.left:
            for better in improve(best, [choices], choices):
                best = better
                yield best.run.plan
        for plan in choices.others():
            if run := postprocess(task, plan, values):
                yield without_detours(run, values).plan

    def __str__(self) -> str:
        return "choosing the steps of a plan anew" if self.plan.steps else "inserting goals for a first plan"
