"""One run of one engine, from lowering to the polished plan. It takes place in a worker."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction
from typing import NamedTuple

from planning.engines.lowering.rewriting import Unsuited
from planning.engines.portfolio import Recipe
from planning.engines.solvers import NoPlanShown
from planning.engines.workers import lift_time_limit
from planning.library.polish import polished
from planning.model.expression import TRUE, Condition, conjunction
from planning.model.ground import instantiate
from planning.model.norm import Deadline, Forbid, Norm, Value
from planning.model.plan import Call, Plan
from planning.model.task import Task
from planning.reachability import reachable
from planning.simulation.simulator import check


class Query(NamedTuple):
    """What is asked beyond the task: to do without some calls, to meet a wish, or to end by a time."""

    banned: frozenset[Call] = frozenset()
    wish: Condition = TRUE
    deadline: Fraction | None = None

    @property
    def only_bans(self) -> bool:
        return self == Query(self.banned)

    def applied(self, task: Task) -> Task:
        norms: list[Norm] = [Forbid("ban", call) for call in sorted(self.banned)]
        norms += [] if self.deadline is None else [Deadline("sooner", self.deadline)]
        return task.with_norms(*norms).with_problem(goal=conjunction([task.problem.goal, self.wish]))


class Verdict(Enum):
    """`NO_PLAN` is an engine's word, while `UNREACHABLE` is proved. `UNSUITED` is a task that it cannot take."""

    FOUND = auto()
    INVALID = auto()
    NO_PLAN = auto()
    UNREACHABLE = auto()
    TIMED_OUT = auto()
    UNSUITED = auto()
    FAILED = auto()


class Outcome(NamedTuple):
    verdict: Verdict
    plan: Plan = Plan()
    cause: str = ""


@dataclass(frozen=True)
class Attempt:
    task: Task
    values: Sequence[Value]
    query: Query
    recipe: Recipe
    seed: int

    def __call__(self) -> Outcome:
        try:
            task = self.query.applied(self.task)
            if self.query.banned and not reachable(task).possible(instantiate(task, task.problem.goal, {})):
                return Outcome(Verdict.UNREACHABLE)
            if (plan := self.recipe.solve(task, self.seed)) is None:
                return Outcome(Verdict.NO_PLAN)
            lift_time_limit()  # A plan in hand is not to be lost over polishing it.
            if (good := polished(self.task, plan, self.values)) is not None:
                return Outcome(Verdict.FOUND, good)
            return Outcome(
                Verdict.INVALID, plan, f"its plan is not valid. {check(self.task, plan).faults[0].message}"
            )
        except NoPlanShown as error:
            return Outcome(Verdict.NO_PLAN, cause=str(error))
        except Unsuited as error:
            return Outcome(Verdict.UNSUITED, cause=str(error))
        except Exception as error:  # Engines raise all sorts.
            return Outcome(
                Verdict.FAILED, cause=str(error).strip().partition("\n")[0] or type(error).__name__
            )
