"""One run of one engine, from lowering the task to post-processing its plans. It runs in a worker process."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from queue import Empty, SimpleQueue
from threading import Thread
from typing import NamedTuple

from planning.engines.kairos import Allowance, EngineTimeout, Proved
from planning.engines.lowering.rewriting import UnsupportedTask
from planning.engines.portfolio import EngineConfig
from planning.engines.solvers import NoPlanShown
from planning.engines.workers import cpu_seconds, lift_time_limit
from planning.improvement.pruning import postprocess, without_detours
from planning.library.restriction import UNRESTRICTED, Restriction
from planning.model.ground import instantiate
from planning.model.norm import Value
from planning.model.plan import Plan
from planning.model.task import Task
from planning.reachability import reachable
from planning.simulation.simulator import check
from planning.timing import reschedule

_POLL_SECONDS = 0.02
_MOST_PLANS = 100
"""An anytime engine is stopped after this many plans. Some measures can be improved without end."""


class AttemptStatus(Enum):
    """How an attempt ended.

    `NO_PLAN` is only what an engine says. With `REFUTED` and `OPTIMAL` the engine claims a proof that there is no
    plan, or no better one. `UNREACHABLE` is our own proof. `UNSUPPORTED` means that the engine cannot take the task.
    """

    FOUND = auto()
    OPTIMAL = auto()
    INVALID = auto()
    NO_PLAN = auto()
    REFUTED = auto()
    UNREACHABLE = auto()
    TIMED_OUT = auto()
    UNSUPPORTED = auto()
    FAILED = auto()


class AttemptResult(NamedTuple):
    """The status of an attempt, the engine's plan if it was not valid, and what went wrong if anything did."""

    status: AttemptStatus
    plan: Plan = Plan()
    cause: str = ""


class Found(NamedTuple):
    """A valid plan from a job. A `rough` plan is as the engine gave it, in case time runs out before it is pruned.

    If detours were taken out of the plan, `original` still has them.
    """

    plan: Plan
    rough: bool = False
    original: Plan | None = None


@dataclass(frozen=True)
class Attempt:
    """One run of one engine configuration under a restriction, with a `limit` in CPU seconds for its first plan.

    An anytime engine then goes on, until it has spent `stall` CPU seconds without a better plan, or up to three
    times that if its plans came slowly. If the attempt gives neither a plan nor a conclusive no, the `fallbacks` are
    tried next.
    """

    restriction: Restriction
    config: EngineConfig
    limit: float
    seed: int
    fallbacks: tuple[EngineConfig, ...] = ()
    stall: float = 0
    threads: int = 1

    def run(
        self, task: Task, values: Sequence[Value], seconds: float
    ) -> Generator[Found, None, AttemptResult]:
        """Yield each plan, post-processed. The search has `seconds` left. An error becomes a status."""
        result = AttemptResult(AttemptStatus.NO_PLAN)
        try:
            restricted = self.restriction.apply(task, values)
            if self.restriction.banned and not self.config.anytime and not _goal_is_reachable(restricted):
                return AttemptResult(AttemptStatus.UNREACHABLE)
            for plan in self._plans(restricted, seconds):
                lift_time_limit()  # A plan that was found must not be lost because post-processing is slow.
                if (fault := (yield from self._postprocessed(task, values, plan))) is None:
                    result = AttemptResult(AttemptStatus.FOUND)
                elif result.status is not AttemptStatus.FOUND:
                    result = AttemptResult(AttemptStatus.INVALID, plan, f"its plan is not valid. {fault}")
        except Proved:
            # The engine has searched everything. That says nothing if the simulator refused its last plan.
            if result.status is AttemptStatus.NO_PLAN:
                return AttemptResult(AttemptStatus.REFUTED)
            if result.status is AttemptStatus.FOUND and fault is None:
                return AttemptResult(AttemptStatus.OPTIMAL)
        except Exception as error:  # Engines raise exceptions of many types.
            if result.status is AttemptStatus.NO_PLAN:
                return failure(error)
        return result

    def __str__(self) -> str:
        if self.restriction == UNRESTRICTED:
            return f"{self.config.engine} on the whole task"
        if self.restriction.stretch:
            return f"{self.config.engine} on a stretch of a plan"
        return f"{self.config.engine} for a {'different' if self.restriction.banned else 'better'} plan"

    def _plans(self, task: Task, seconds: float) -> Iterator[Plan]:
        plans = self.config.plans(task, self.seed, Allowance(seconds, self.stall, self.threads))
        if not self.config.anytime:
            return plans
        newest = newest_plans(plans, self.stall)
        return last_plan(newest) if self.restriction.stretch or self.restriction.banned else newest

    def _postprocessed(
        self, task: Task, values: Sequence[Value], plan: Plan
    ) -> Generator[Found, None, str | None]:
        """Yield what the engine's plan leads to. Return the plan's first fault if it cannot be made valid."""
        stretch = self.restriction.stretch
        if self.restriction.kept:  # An engine that ignores time leaves the waiting to us.
            plan = reschedule(self.restriction.insisting(task), plan) or plan
        rough = check(task, stretch.replaced_by(plan) if stretch else plan)
        if rough.valid and self.restriction == UNRESTRICTED:
            yield Found(rough.plan, rough=True)
        if (run := postprocess(task, rough.plan, values)) is None:
            return rough.faults[0].message
        yield Found(without_detours(run, values).plan, original=run.plan)
        return None


def failure(error: Exception) -> AttemptResult:
    if isinstance(error, EngineTimeout):
        return AttemptResult(AttemptStatus.TIMED_OUT)
    statuses = {NoPlanShown: AttemptStatus.NO_PLAN, UnsupportedTask: AttemptStatus.UNSUPPORTED}
    if status := statuses.get(type(error)):
        return AttemptResult(status, cause=str(error))
    return AttemptResult(
        AttemptStatus.FAILED, cause=str(error).strip().partition("\n")[0] or type(error).__name__
    )


def newest_plans(plans: Iterator[Plan], stall: float) -> Iterator[Plan]:
    """The plans of an anytime engine until it stalls. A plan is skipped if a better one has come already.

    The engine runs in a thread, which ends with the worker process.
    """
    arrivals: SimpleQueue[Plan | Exception | None] = SimpleQueue()

    def collect() -> None:
        try:
            for _, plan in zip(range(_MOST_PLANS), plans, strict=False):
                arrivals.put(plan)
            arrivals.put(None)
        except Exception as error:
            arrivals.put(error)

    Thread(target=collect, daemon=True).start()
    stop_at = None
    while stop_at is None or cpu_seconds() < stop_at or not arrivals.empty():
        with suppress(Empty):
            batch = [arrivals.get(timeout=_POLL_SECONDS)]
            while not arrivals.empty():
                batch.append(arrivals.get())
            if found := [plan for plan in batch if isinstance(plan, Plan)]:
                stop_at = cpu_seconds() + max(stall, min(cpu_seconds(), 3 * stall))
                yield found[-1]
            if isinstance(batch[-1], Exception):
                raise batch[-1]
            if batch[-1] is None:
                return


def last_plan(plans: Iterator[Plan]) -> Iterator[Plan]:
    """Only the last plan, which saves post-processing the others. An error counts only if there is no plan."""
    last = next(plans, None)
    if last is not None:
        lift_time_limit()
        with suppress(Exception):
            for plan in plans:
                last = plan
        yield last


def _goal_is_reachable(task: Task) -> bool:
    return reachable(task).possible(instantiate(task, task.problem.goal, {}))
