"""One plan in a fraction of a second: an anytime engine's plan or a known one, pruned and reordered.

There is no scheduler. Two jobs run side by side in worker processes, and the better plan is taken.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import islice
from time import monotonic
from typing import NamedTuple

from planning.engines.kairos import Allowance
from planning.engines.portfolio import EngineConfig
from planning.engines.workers import JobResult, Workers, cpu_seconds
from planning.improvement.local_search import reordered, swapped, without_detours
from planning.improvement.pruning import postprocess, pruned
from planning.library.attempt import UNRESTRICTED, Restriction, last_plan, newest_plans
from planning.library.improvement_goals import counted_by, keeping
from planning.model.norm import Value
from planning.model.plan import Plan
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.simulation.valuation import Score, score

_LONGEST_STALL = 0.5
"""An engine that may work for longer than this goes through Unified Planning, which is slow to start."""


class Request(NamedTuple):
    """What is wanted of one search, which ends after `seconds` on the clock.

    Each way to better the plan gets `effort` CPU seconds. With no effort the first plan is taken. `known` is a
    plan whose steps may work in some order. A `thorough` search tries every engine, as for a library.
    """

    values: tuple[Value, ...]
    seconds: float
    effort: float = 0
    seed: int = 0
    known: Plan | None = None
    thorough: bool = False


def one_plan(task: Task, request: Request, configs: Sequence[EngineConfig], workers: Workers) -> Plan | None:
    """The best valid plan of two or three jobs. The first of the `configs` must be of an anytime engine."""
    jobs = [partial(_by_engine, configs[0], request)]
    if request.known is not None:
        jobs.append(partial(_improved, request.known, request))
    elif task.timelines:
        unhurried = (config for config in configs if config.ignores_time and not config.exhaustive)
        jobs += [partial(_by_engine, config, request) for config in islice(unhurried, 1)]
    elif request.effort:
        jobs.append(partial(_by_engine, configs[0], request._replace(seed=request.seed + 1)))
    if counted := counted_by(request.values):  # An engine may miss a plan that it finds once it has to.
        jobs.append(
            partial(_by_engine, configs[0], request, restriction=keeping(task, request.values, counted))
        )
    reorders = (request.effort or request.known) and find_spec("ortools")
    imports = [__name__, *configs[0].imports, *(["planning.ordering.search"] if reorders else [])]
    bare, end = replace(task), monotonic() + request.seconds  # A copy without cached results is pickled.
    running = [workers.start(partial(job, bare), 2 * request.seconds, imports) for job in jobs]
    found: list[tuple[Score, int, Plan]] = []
    try:
        while running and (request.effort or not found) and (news := workers.wait(end - monotonic())):
            if isinstance(news, JobResult):
                running.remove(news.job)
                found += [(news.result[0], news.job, news.result[1])] if news.result else []
    finally:
        for job in running:
            workers.cancel(job)
    return min(found)[2] if found else None


def _by_engine(
    config: EngineConfig, request: Request, task: Task, restriction: Restriction = UNRESTRICTED
) -> tuple[Score, Plan] | None:
    """An error of the engine ends the job, which then has no plan."""
    stall = min(request.effort, _LONGEST_STALL)
    allowance = Allowance(request.seconds, stall or _LONGEST_STALL)
    plans = config.plans(restriction.apply(task, request.values), request.seed, allowance)
    plan = next(last_plan(newest_plans(plans, stall)) if stall else plans, None)
    return None if plan is None else _improved(plan, request, task)


def _improved(plan: Plan, request: Request, task: Task) -> tuple[Score, Plan] | None:
    """The plan made valid and pruned, and then bettered with the request's effort."""
    values, effort, seed = request.values, request.effort, request.seed

    def rank(run: Run) -> Score:
        return *score(run, values), run.makespan

    def reordering(run: Run, seconds: float) -> Run | None:
        other = reordered(run, seconds, seed)
        return pruned(other, values) if other and (not run.valid or rank(other) < rank(run)) else None

    run = postprocess(task, plan, values) or reordering(check(task, plan), max(effort, request.seconds / 8))
    if run is None:
        return None
    if effort:
        run = without_detours(run, values)
        run = reordering(run, 2 * effort) or run
        until = cpu_seconds() + effort
        *_, run = run, *swapped(run, values, seed, lambda: cpu_seconds() < until)
    return rank(run), run.plan
