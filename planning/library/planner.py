"""The entry points for making libraries. A `Planner` reuses its worker processes from one library to the next."""

import logging
import weakref
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from math import inf

from planning.engines.portfolio import advice, installed, portfolio
from planning.engines.workers import Workers
from planning.errors import OutOfTime, UsageError
from planning.library.attempt import Attempt
from planning.library.cache import entry_path, load_entry, store_entry
from planning.library.candidates import Candidates
from planning.library.effort import QUICK, hurried, thorough
from planning.library.engine_stats import EngineStats
from planning.library.library import Interrupted, Library, Stopped
from planning.library.one_plan import Request, one_plan
from planning.library.scheduler import Scheduler
from planning.library.search import Progress, search
from planning.library.stopwatch import counted_as_planning
from planning.limits import SEARCH, TimeLimit
from planning.model.norm import Value
from planning.model.plan import Plan
from planning.model.task import Task, default_values
from planning.reachability import reachable, unsolvable

logger = logging.getLogger(__name__)

_COUNTING_SECONDS = 0.15
"""An anytime engine does not wait longer than this for our own reachability analysis, since its own is faster."""


class Planner(AbstractContextManager["Planner"]):
    """Makes libraries, one at a time. Its processes start when first needed, and end with the `with` block.

    Each of `engines` is the name of a Unified Planning engine, or a command such as `"popf {domain} {problem}"`.
    The default is those of Kairos, Tamer, LPG and Aries that are installed.
    """

    def __init__(self, engines: Sequence[str] = (), seed: int = 0, cache: bool = True) -> None:
        self._engines = (engines,) if isinstance(engines, str) else tuple(engines)
        self._configs = portfolio(self._engines) if self._engines else None
        self._seed = seed
        own_program = any("{" in engine for engine in self._engines)  # The cache cannot tell if it changes.
        self._cache = cache and not own_program
        self._workers = Workers()
        weakref.finalize(self, self._workers.close)

    def __exit__(self, *_: object) -> None:
        self.close()

    @counted_as_planning()
    def close(self) -> None:
        self._workers.close()

    @counted_as_planning()
    def library(
        self,
        task: Task,
        k: int = 5,
        *,
        values: Sequence[Value] = (),
        time_limit: float = 60,
        patience: float | None = None,
        seeds: Iterable[Plan] = (),
        progress: Progress = lambda found: None,
        quick: bool = False,
        persistent: bool = True,
    ) -> Library:
        """Up to `k` different plans under the task's norms, with a good plan for each of the `values`.

        The search goes on while it makes progress. A `quick` search ends a moment after its first plan. With a
        `patience`, it spends little on better plans, stops after that many CPU seconds as soon as it has a plan, and
        gives up on a small task that has none. If it is not `persistent`, it also gives up within a moment on a task
        whose steps cannot work one after another.

        `seeds` are known plans, which count if they can be made valid. `progress` is called a few times a second with
        the number of plans. Ctrl-C raises `Interrupted`, which holds the plans found so far.
        """
        if k < 0:
            raise UsageError(f"A library cannot hold {k} plans.")
        if k == 0:
            return Library(stopped="enough")
        limit, seeds = TimeLimit(time_limit, SEARCH), tuple(seeds)
        effort = (
            QUICK if quick else thorough(time_limit) if patience is None else hurried(patience, persistent)
        )
        # In a dialogue, another agent may tell apart the objects that this task does not.
        candidates = Candidates(task, _guiding(values, task), merges_twins=not effort.hurried)
        configs = self._configs or portfolio()
        patience = inf if patience is None else patience
        allowed = min(time_limit, patience)
        engines = sorted({config.engine for config in configs})
        effort_kind = quick, effort.hurried, effort.persistent
        request = (k, candidates.values, engines, self._seed, effort_kind, [plan.steps for plan in seeds])
        # The cache's key and the proofs see only the PDDL.
        is_informed = bool(task.problem.known)
        scheduler = None
        try:
            with limit:
                entry = entry_path(task, *request) if self._cache and not is_informed else None
                if entry and (cached := load_entry(entry, task, allowed)) is not None:
                    return cached
                candidates.add_seeds(seeds)
                starts_early = configs[0].anytime and not effort.hurried
                if starts_early:
                    self._workers.prepare((Attempt.__module__, *configs[0].imports))
                size = _size(task, _COUNTING_SECONDS if starts_early else inf)
                if size is not None and not candidates and not is_informed and (proof := unsolvable(task)):
                    return Library(unsolvable=proof)
                scheduler = Scheduler(candidates, k, EngineStats(configs, size), self._seed, effort)
                cut_short = search(scheduler, self._workers, limit, patience, progress)
        except OutOfTime:
            self.close()
            return _library(candidates, k, scheduler, cut_short=True)
        except KeyboardInterrupt:
            self.close()
            raise Interrupted(_library(candidates, k, scheduler, cut_short=True)) from None
        library = _library(candidates, k, scheduler, cut_short)
        self._report_failures(scheduler.stats, bool(library or library.unsolvable))
        if entry and (library or not (cut_short or scheduler.stats.crashed)):
            store_entry(entry, library, None if library.optimal and len(library) == k else allowed)
        return library

    @counted_as_planning()
    def one_plan(self, task: Task, request: Request) -> Plan | None:
        """One plan, or None if none is found in time. It is for a caller that asks very many small questions.

        With an anytime engine this costs a small part of a library's time, but tries fewer ways to find a plan.
        """
        configs = self._configs or portfolio()
        if configs[0].anytime and not request.thorough:
            return one_plan(
                task, request._replace(values=_guiding(request.values, task)), configs, self._workers
            )
        seeds = [request.known] if request.known is not None else []
        patience = request.seconds if request.effort else None
        found = self.library(
            task,
            1,
            values=request.values,
            time_limit=request.seconds,
            seeds=seeds,
            patience=patience,
            quick=not request.effort,
        )
        return found[0] if found else None

    def _report_failures(self, stats: EngineStats, found: bool) -> None:
        """Report each engine that failed in all its configurations, if the user chose it or no plan was found."""
        if stats.unsupported and not found and (self._engines or "kairos" not in installed()):
            raise UsageError(" ".join([*stats.failures(), *advice(stats.configs)]))
        for failure in stats.failures() if self._engines or not found else ():
            logger.warning(failure)


def _size(task: Task, seconds: float) -> int | None:
    """The number of reachable ground actions, or None if they are not counted within this time."""
    with suppress(OutOfTime), TimeLimit(seconds):
        return len(reachable(task).calls)
    return None


def _guiding(values: Sequence[Value], task: Task) -> tuple[Value, ...]:
    """The values that a search can aim at."""
    return tuple(value for value in values if not value.gauge) or default_values(task)


def _library(candidates: Candidates, k: int, scheduler: Scheduler | None, cut_short: bool) -> Library:
    """The result of a search. It has no scheduler if it was stopped before it began."""
    if scheduler and scheduler.unsolvable:
        return Library(unsolvable=scheduler.unsolvable, proved_by=scheduler.tactics.proved_by)
    if scheduler and (cut_short or not candidates):
        for attempt, plan in scheduler.rough.items():
            candidates.add_if_best(plan, attempt.config.engine)
    runs = candidates.chosen(k)
    stopped: Stopped = "enough" if len(runs) == k else "time-limit" if cut_short else "no-more-found"
    plans, engines = tuple(run.plan for run in runs), tuple(candidates.engines[run] for run in runs)
    library = Library(plans, engines, stopped, cut_short=cut_short)
    if not scheduler or not runs:
        return library
    tactics = scheduler.tactics
    least = tactics.bound.least if tactics.bound else None
    return replace(library, lower_bound=least, optimal=tactics.is_optimal, proved_by=tactics.proved_by)


def plan_library(
    task: Task,
    k: int = 5,
    *,
    values: Sequence[Value] = (),
    time_limit: float = 60,
    seed: int = 0,
    engines: Sequence[str] = (),
    cache: bool = True,
    quick: bool = False,
) -> Library:
    """Up to `k` valid and different plans, best first. None has a useless step, or a step that could start earlier.

    `values` rank the plans, the most important value first. The default is the problem's metric, or else time.
    The search goes on while it finds better plans. A `quick` search ends a moment after its first plan.

    >>> from planning import parse_task
    >>> task = parse_task(
    ...     '''(define (domain commute) (:predicates (there))
    ...          (:durative-action walk :duration (= ?duration 40) :effect (at end (there)))
    ...          (:durative-action cycle :duration (= ?duration 15) :effect (at end (there))))''',
    ...     "(define (problem monday) (:goal (there)))",
    ... )
    >>> library = plan_library(task, k=3, cache=False)
    >>> [str(plan.step(1)) for plan in library], library.stopped
    (['0: (cycle) [15]', '0: (walk) [40]'], 'no-more-found')
    """
    with Planner(engines, seed, cache) as planner:
        return planner.library(task, k, values=values, time_limit=time_limit, quick=quick)
