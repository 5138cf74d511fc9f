"""One run of one engine, from lowering the task to post-processing the plan. It runs in a worker process."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction
from typing import NamedTuple

from planning.engines.lowering.rewriting import UnsupportedTask
from planning.engines.portfolio import EngineConfig
from planning.engines.solvers import NoPlanShown
from planning.engines.workers import lift_time_limit
from planning.library.postprocessing import postprocess
from planning.model.expression import TRUE, Condition, conjunction
from planning.model.ground import instantiate
from planning.model.norm import Deadline, Forbid, Norm, Value
from planning.model.plan import Call, Plan
from planning.model.task import Task
from planning.reachability import reachable
from planning.simulation.simulator import check


class Restriction(NamedTuple):
    """What a plan must do beyond solving the task: avoid some calls, meet an extra goal, or end by a deadline."""

    banned: frozenset[Call] = frozenset()
    extra_goal: Condition = TRUE
    deadline: Fraction | None = None

    @property
    def only_bans(self) -> bool:
        return self == Restriction(self.banned)

    def apply(self, task: Task) -> Task:
        """The task with this restriction added to its norms and its goal."""
        norms: list[Norm] = [Forbid("ban", call) for call in sorted(self.banned)]
        norms += [] if self.deadline is None else [Deadline("sooner", self.deadline)]
        return task.with_norms(*norms).with_problem(goal=conjunction([task.problem.goal, self.extra_goal]))


class AttemptStatus(Enum):
    """How an attempt ended.

    `NO_PLAN` is only what an engine says, while `UNREACHABLE` is proved. `UNSUPPORTED` means that the engine
    cannot take the task.
    """

    FOUND = auto()
    INVALID = auto()
    NO_PLAN = auto()
    UNREACHABLE = auto()
    TIMED_OUT = auto()
    UNSUPPORTED = auto()
    FAILED = auto()


class AttemptResult(NamedTuple):
    """The status of an attempt, the engine's plan if it gave one, and what went wrong if anything did."""

    status: AttemptStatus
    plan: Plan = Plan()
    cause: str = ""


@dataclass(frozen=True)
class Attempt:
    """One run of one engine configuration under a restriction, with a `limit` in CPU seconds.

    If the attempt gives neither a plan nor a conclusive no, the `fallbacks` are tried next.
    """

    restriction: Restriction
    config: EngineConfig
    limit: float
    seed: int
    fallbacks: tuple[EngineConfig, ...] = ()

    def run(self, task: Task, values: Sequence[Value]) -> AttemptResult:
        """Run the engine and post-process its plan. An error becomes a status, and is not raised."""
        try:
            restricted = self.restriction.apply(task)
            if self.restriction.banned and not _goal_is_reachable(restricted):
                return AttemptResult(AttemptStatus.UNREACHABLE)
            if (plan := self.config.solve(restricted, self.seed)) is None:
                return AttemptResult(AttemptStatus.NO_PLAN)
            lift_time_limit()  # A plan that was found must not be lost because post-processing is slow.
            if (valid := postprocess(task, plan, values)) is not None:
                return AttemptResult(AttemptStatus.FOUND, valid)
            fault = check(task, plan).faults[0]
            return AttemptResult(AttemptStatus.INVALID, plan, f"its plan is not valid. {fault.message}")
        except NoPlanShown as error:
            return AttemptResult(AttemptStatus.NO_PLAN, cause=str(error))
        except UnsupportedTask as error:
            return AttemptResult(AttemptStatus.UNSUPPORTED, cause=str(error))
        except Exception as error:  # Engines raise exceptions of many types.
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            return AttemptResult(AttemptStatus.FAILED, cause=cause)


def _goal_is_reachable(task: Task) -> bool:
    return reachable(task).possible(instantiate(task, task.problem.goal, {}))
