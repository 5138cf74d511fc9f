"""Running Kairos, an anytime engine. It runs in a worker process."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from importlib import import_module
from math import prod
from typing import Any, NamedTuple

from planning.engines.concurrency import sequence_suffices
from planning.engines.convert import to_up
from planning.engines.lowering.integers import counts_in_whole_numbers
from planning.engines.lowering.rewriting import UnsupportedTask
from planning.engines.solvers import EngineFailure, plan_from_up
from planning.errors import UsageError
from planning.model.domain import reads_duration
from planning.model.expression import TimeTerm, walk
from planning.model.norm import Always, Deadline, DueTime
from planning.model.numbers import EPSILON
from planning.model.plan import PLACES, Call, Plan, Step
from planning.model.problem import MAKESPAN
from planning.model.task import Task
from planning.pddl.writer import domain_text, problem_text

_START_SECONDS, _VARIABLE_SECONDS = 0.5, 0.00003
"""The cost of going through Unified Planning: its import, and each fact or fluent that the types allow.
docs/measurements.md has the measurement."""

_NO_TIMEOUT = 1e6


class Allowance(NamedTuple):
    """What one search may use. It ends after `seconds`, or after `work` seconds without a better plan."""

    seconds: float = _NO_TIMEOUT
    work: float = _NO_TIMEOUT
    threads: int = 1


class Proved(Exception):
    """The engine claims a proof that there is no plan, or none better than its last. See `proofs_hold`.

    Kairos computes in floating point, where 0.1 + 0.2 is not 0.3. So this is raised only if numbers are whole.
    """


class EngineTimeout(Exception):
    """The engine's time passed before it had a plan."""


def proofs_hold(task: Task) -> bool:
    """Whether a proof by Kairos covers all the plans of the task.

    Kairos never overlaps an action with itself, keeps a full epsilon between happenings, and tries only some
    durations of a flexible action. None of that loses a plan if steps in sequence are enough, and time sets no limit.
    """
    if (
        task.timelines
        or task.preferences
        or any(isinstance(norm, Always | Deadline | DueTime) for norm in task.norms)
    ):
        return False
    exact = all(action.has_exact_duration for action in task.domain.actions.values() if action.durative)
    return exact and TimeTerm.TOTAL_TIME not in walk(task.problem.goal) and sequence_suffices(task)


def state_variables(task: Task) -> int:
    """The number of facts and fluents that the types allow. Unified Planning lists them all."""
    signatures = (*task.domain.predicates.values(), *task.domain.functions.values())
    return sum(prod(len(task.objects_of(p.types)) for p in signature) for signature in signatures)


def is_worth_converting(task: Task, work: float) -> bool:
    """Whether going through Unified Planning costs less than a search of this many CPU seconds."""
    return _START_SECONDS + _VARIABLE_SECONDS * state_variables(task) < work


def plans(task: Task, seed: int, allowance: Allowance) -> Iterator[Plan]:
    """Each better plan by the task's metric, as it comes.

    Kairos runs through Unified Planning, unless that cannot state the task or would take longer than the search.
    """
    import resource  # Windows lacks it, and commands that do no planning import this module too.

    options = {
        "seed": seed % 2**31,
        "threads": allowance.threads,
        "stop_after_no_improvement": allowance.work,
    }
    # Kairos is told of the worker's limit, so that it can stop by itself before it runs into it.
    if (memory := resource.getrlimit(resource.RLIMIT_DATA)[0]) != resource.RLIM_INFINITY:
        options["memory_limit_mb"] = memory * 3 // 4 >> 20
    seconds = min(allowance.seconds, _NO_TIMEOUT)
    if is_worth_converting(task, allowance.work) and (problem := _up_problem(task)) is not None:
        return _through_up(task, problem, seconds, options)
    return _directly(task, seconds, options)


def first_plan(task: Task, seed: int, seconds: float) -> Plan | None:
    """The first plan that Kairos finds in this time on the clock, or None."""
    found = _directly(task, seconds, {"seed": seed, "threads": 1})
    with suppress(Proved, EngineTimeout), closing(found):
        return next(found, None)
    return None


def _up_problem(task: Task) -> Any:
    """The task as a problem of Unified Planning, or None if that would lose any of it."""
    metric = task.problem.metric
    if metric not in (None, MAKESPAN) and metric and TimeTerm.TOTAL_TIME in walk(metric.quantity):
        return None
    domain, given = task.domain, task.problem
    beyond = domain.constraints, given.constraints, task.preferences, domain.derived, given.timed_values
    if any(beyond) or any(map(reads_duration, domain.actions.values())):
        return None
    import_module("planning.engines.preload")
    with suppress(UsageError):
        problem = to_up(task)
        problem.epsilon = EPSILON
        return problem
    return None


def _through_up(task: Task, problem: Any, seconds: float, options: dict[str, Any]) -> Iterator[Plan]:
    from up_kairos import KairosEngine

    # Unified Planning may have changed an action's name, but it keeps their order.
    names = {own.name: name for own, name in zip(problem.actions, task.domain.actions, strict=True)}
    with KairosEngine(**options) as engine:
        engine.skip_checks = True
        for result in engine.get_solutions(problem, timeout=seconds):
            status = result.status.name
            if status == "INTERMEDIATE":
                yield plan_from_up(result.plan, names.__getitem__)
    if status in ("UNSUPPORTED_PROBLEM", "INTERNAL_ERROR"):  # The fault may be in Unified Planning's PDDL.
        yield from _directly(task, seconds, options)
    elif status in ("UNSOLVABLE_PROVEN", "SOLVED_OPTIMALLY") and counts_in_whole_numbers(task):
        raise Proved
    elif status == "TIMEOUT":
        raise EngineTimeout
    elif status == "MEMOUT":
        raise EngineFailure("out of memory")


def _directly(task: Task, seconds: float, options: dict[str, Any]) -> Generator[Plan, None, None]:
    import kairos

    try:
        problem = kairos.parse_problem(problem_text(task), kairos.parse_domain(domain_text(task)))
    except kairos.PddlError as error:
        raise UnsupportedTask(error.diagnostics[0].message) from None
    planner = kairos.Planner()  # type: ignore[no-untyped-call]
    search = planner.start(problem, timeout=seconds, anytime=True, epsilon=float(EPSILON), **options)
    try:
        for plan in search.plans():
            yield _plan_from_kairos(task, plan)
        result = search.wait()
    finally:
        search.stop()
    status = result.status.name
    claims_proof = status == "UNSOLVABLE" or result.stop_reason.name == "PROVEN_OPTIMAL"
    if claims_proof and counts_in_whole_numbers(task):
        raise Proved
    if status == "TIMEOUT":
        raise EngineTimeout
    if status == "UNSUPPORTED":
        raise UnsupportedTask("; ".join(note.message for note in result.diagnostics))
    if status not in ("SOLVED", "NO_PLAN_FOUND", "UNSOLVABLE"):
        raise EngineFailure(status.lower().replace("_", " "))


def _plan_from_kairos(task: Task, plan: Any) -> Plan:
    def time(number: float) -> Fraction:
        return Fraction(f"{number:.{PLACES}f}")

    steps = (
        Step(
            time(step.time) if plan.temporal else Fraction(number),
            Call(step.name, tuple(step.args)),
            time(step.duration) if task.domain.actions[step.name].durative else None,
        )
        for number, step in enumerate(plan.steps, 1)
    )
    return Plan(tuple(steps), sequential=not plan.temporal)
