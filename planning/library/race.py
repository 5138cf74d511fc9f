"""One plan in a fraction of a second, for a caller that asks very many small questions.

There is no scheduler. Two or three jobs run side by side in worker processes, and the best plan is taken.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from time import monotonic

from planning.engines.kairos import Allowance
from planning.engines.lowering.rewriting import UnsupportedTask
from planning.engines.portfolio import EngineConfig
from planning.engines.workers import JobResult, Workers
from planning.errors import OutOfTime
from planning.garbage_collection import collector_paused
from planning.improvement.edits import Editor
from planning.improvement.improver import improved, reordered, swaps
from planning.improvement.pruning import postprocess, pruned, without_detours
from planning.library.attempt import last_plan, newest_plans
from planning.library.better_plans import counted_by, keeping
from planning.library.budget import Race
from planning.library.choosing import INSERTION, can_choose
from planning.library.library import Library
from planning.library.polishing import CpuLimit
from planning.library.restriction import UNRESTRICTED, Restriction
from planning.limits import TimeLimit
from planning.model.norm import Value
from planning.model.plan import Plan
from planning.model.task import Task
from planning.phases import log_phase
from planning.reachability.exploration import TooManyCalls
from planning.simulation.simulator import check
from planning.simulation.valuation import Score
from planning.timing.rescheduling import earliest_run

_LONGEST_STALL = 0.5
"""An engine that may work for longer than this goes through Unified Planning, which is slow to start."""
_LEAST_PATIENCE = 0.05


def run_race(
    task: Task,
    values: Sequence[Value],
    seeds: Sequence[Plan],
    race: Race,
    seconds: float,
    configs: Sequence[EngineConfig],
    workers: Workers,
) -> Library:
    """The best plan that the jobs find in these seconds. The first of the `configs` must be of an anytime engine."""
    if values[0].adds_lateness and can_choose():
        limit = TimeLimit(seconds)
        if (chosen := _by_choosing(task, values, seeds, race, limit)) is not None:
            return Library((chosen,), (INSERTION,), "enough")
        seconds = limit.left
    anytime = configs[0]
    runner = _Runner(
        replace(task), values, race, seconds
    )  # A copy has no cached results, so less is pickled.
    jobs = [partial(runner.by_engine, anytime)]
    # The second core goes to the job that is most likely to find what the first job misses.
    if seeds:
        jobs += [partial(runner.from_plan, seed, "given") for seed in seeds]
    elif task.timelines:
        # Windows slow an engine down, so one job leaves them to the reordering.
        timeless = [config for config in configs if config.ignores_time and not config.exhaustive]
        jobs += [partial(runner.by_engine, config) for config in timeless[:1]]
    elif race.polish:
        jobs.append(partial(replace(runner, race=race._replace(seed=race.seed + 1)).by_engine, anytime))
    if counted := counted_by(values):
        # An engine may miss a plan that keeps the preferences, and yet find it once it has to.
        jobs.append(partial(runner.by_engine, anytime, keeping(task, values, counted)))

    imports = [__name__, *anytime.imports]
    if (race.polish or seeds) and find_spec("ortools"):
        imports.append("planning.ordering.search")
    end = monotonic() + seconds
    running = [workers.start(job, 2 * seconds, imports) for job in jobs]
    found: list[tuple[Score, int, Plan, str]] = []
    try:
        # With no time for polishing, the first plan wins.
        while running and (race.polish or not found) and (news := workers.wait(end - monotonic())):
            if isinstance(news, JobResult):
                running.remove(news.job)
                log_phase("a job of a race", news.seconds, "found a plan" if news.result else "no plan")
                if news.result:
                    cost, plan, engine = news.result
                    found.append((cost, news.job, plan, engine))
    finally:
        for job in running:
            workers.cancel(job)
    if not found:
        return Library(stopped="time-limit", cut_short=True) if running else Library()
    _, _, plan, engine = min(found)
    return Library((plan,), (engine,), "enough")


@collector_paused()
def _by_choosing(
    task: Task, values: Sequence[Value], seeds: Sequence[Plan], race: Race, limit: TimeLimit
) -> Plan | None:
    """No engine knows what lateness costs, and none is quick to lower a cost. Ruin and recreate is both.

    It runs in this process, since a worker would have to load the kernel each time.
    """
    try:
        from planning.choosing.search import is_compiled  # Numba is slow to import.
        from planning.improvement.choices import Choices

        if not (race.may_compile or is_compiled()):
            return None
        choices = Choices(task, values, race.seed, limit.left / 2, max(race.polish, _LEAST_PATIENCE))
    except (UnsupportedTask, TooManyCalls, RuntimeError):
        # A RuntimeError means that there is no folder in which to keep the kernel.
        return None
    if race.is_brief:
        choices.end_within(race.polish)
    runs = (run if (run := check(task, seed)).valid else earliest_run(run) for seed in seeds)
    start = min((Editor(run, values) for run in runs if run), key=lambda one: one.cost, default=None)
    best = start or Editor(check(task, Plan()), values)
    while choices.left:
        best = improved(best, [choices], choices)
    if not best.works or race.is_brief:
        return best.run.plan if best.works else None
    # The search leaves few useless steps, and under some conditions it takes long to show that a step is needed.
    with suppress(OutOfTime), TimeLimit(max(race.polish, 4 * _LEAST_PATIENCE)):
        return pruned(best.run, values).plan
    return best.run.plan


@dataclass(frozen=True)
class _Runner:
    """The jobs of a race. Each gives the cost of its plan, the plan and its engine. An error ends it with no plan."""

    task: Task
    values: Sequence[Value]
    race: Race
    seconds: float

    def by_engine(
        self, config: EngineConfig, restriction: Restriction = UNRESTRICTED
    ) -> tuple[Score, Plan, str] | None:
        stall = min(self.race.polish, _LONGEST_STALL)
        allowance = Allowance(self.seconds, stall or _LONGEST_STALL)
        plans = config.plans(restriction.apply(self.task, self.values), self.race.seed, allowance)
        plan = next(last_plan(newest_plans(plans, stall)) if stall else plans, None)
        return None if plan is None else self.from_plan(plan, config.engine)

    def from_plan(self, plan: Plan, engine: str) -> tuple[Score, Plan, str] | None:
        polish, seed = self.race.polish, self.race.seed
        best = Editor(
            postprocess(self.task, plan, self.values) or check(self.task, plan), self.values, prunes=True
        )
        if not best.works:
            best = reordered(best, TimeLimit(max(polish, self.seconds / 8)), seed)
        if not best.works:
            return None
        if polish:
            best = replace(best, run=without_detours(best.run, self.values))
            best = reordered(best, TimeLimit(2 * polish), seed)
            best = improved(best, [swaps(seed)], CpuLimit(polish))
        return best.cost, best.run.plan, engine
