"""`Planner.solve`, through which libraries, `why`, repairs and agents all get their plans."""

import logging
import weakref
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from math import inf

from planning.engines.portfolio import EngineConfig, advice, installed, portfolio
from planning.engines.workers import Workers
from planning.errors import OutOfTime, UsageError
from planning.library.attempt import Attempt
from planning.library.budget import QUICK, Budget, thorough
from planning.library.cache import entry_path, load_entry, store_entry
from planning.library.candidates import Candidates
from planning.library.engine_stats import EngineStats
from planning.library.library import Interrupted, Library, Stopped
from planning.library.race import run_race
from planning.library.restriction import UNRESTRICTED, Requiring, Restriction
from planning.library.scheduler import Scheduler
from planning.library.search import Progress, search
from planning.library.stopwatch import counted_as_planning
from planning.limits import SEARCH, TimeLimit
from planning.model.norm import Value
from planning.model.plan import Plan
from planning.model.task import Task, default_values
from planning.phases import phase
from planning.reachability import reachable, unsolvable
from planning.words import counted

logger = logging.getLogger(__name__)

_COUNTING_SECONDS = 0.15
"""An anytime engine does not wait longer than this for our own reachability analysis, since its own is faster."""


class Planner(AbstractContextManager["Planner"]):
    """Solves tasks, one at a time. Its processes start when first needed, and end with the `with` block.

    Each of `engines` is the name of a Unified Planning engine, or a command such as `"popf {domain} {problem}"`.
    The default is those of Kairos, Tamer, LPG, Aries and TamerLite that are installed.
    """

    def __init__(self, engines: Sequence[str] = (), seed: int = 0, cache: bool = True) -> None:
        self._engines = (engines,) if isinstance(engines, str) else tuple(engines)
        self._configs = portfolio(self._engines) if self._engines else None
        self.seed = seed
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
    def solve(
        self,
        task: Task,
        budget: Budget,
        restriction: Restriction = UNRESTRICTED,
        seeds: Iterable[Plan] = (),
        *,
        values: Sequence[Value] = (),
        progress: Progress = lambda headway: None,
    ) -> Library:
        """Different plans that obey the task's norms and the restriction, with a good plan for each of the `values`.

        The library's `status`, its bound and its proofs range over the plans that obey the restriction.

        `seeds` are known plans, which count if they can be made valid. `progress` is called a few times a second with
        the search's `Headway`. Ctrl-C raises `Interrupted`, which holds the plans found so far.
        """
        if budget.plans < 0:
            raise UsageError(f"A library cannot hold {budget.plans} plans.")
        if budget.plans == 0:
            return Library(stopped="enough")
        # A search can aim only at what the PDDL says. A gauge, such as safety, is computed from the whole plan.
        values = tuple(value for value in values if not value.gauge) or default_values(task)
        requiring = Requiring(restriction.narrowed(task), restriction.required)
        task, known = requiring.task, [requiring.with_copies(plan) for plan in seeds]
        configs = self._configs or portfolio()

        def real(library: Library) -> Library:
            return replace(library, plans=tuple(map(requiring.without_copies, library)))

        with phase(f"solving for {counted(budget.plans, 'plan')}") as solving:
            try:
                if budget.race and configs[0].anytime:
                    library = run_race(
                        task, values, known, budget.race, budget.seconds, configs, self._workers
                    )
                else:
                    library = self._search(task, values, known, budget, configs, progress)
            except Interrupted as interruption:
                raise Interrupted(real(interruption.library)) from None
            solving.result = library.status
        return real(library)

    def _search(
        self,
        task: Task,
        values: Sequence[Value],
        seeds: Sequence[Plan],
        budget: Budget,
        configs: Sequence[EngineConfig],
        progress: Progress,
    ) -> Library:
        """Try the cache, then a quick proof that there is no plan, and then the engines under the scheduler."""
        limit, k = TimeLimit(budget.seconds, SEARCH), budget.plans
        effort = budget.effort or thorough(budget.seconds)
        # In a dialogue, another agent may tell apart the objects that this task does not.
        candidates = Candidates(task, values, merges_twins=not effort.hurried)
        # The cache's key and the proofs see only the PDDL, and would miss what is known of a running plan.
        is_informed = bool(task.problem.known)
        allowed = min(budget.seconds, effort.patience)
        entry, scheduler = None, None
        try:
            with limit:
                if self._cache and not is_informed:
                    engines = sorted({config.engine for config in configs})
                    kind = effort == QUICK, effort.hurried, effort.persistent, effort.uses_limit
                    entry = entry_path(
                        task, k, values, engines, self.seed, kind, [plan.steps for plan in seeds]
                    )
                    with phase("reading the cache"):
                        cached = load_entry(entry, task, allowed)
                    if cached is not None:
                        return cached
                candidates.add_seeds(seeds)

                starts_early = configs[0].anytime and not effort.hurried
                if starts_early:
                    # The workers load the engine while this process counts the actions.
                    self._workers.prepare((Attempt.__module__, *configs[0].imports))
                size = _size(task, _COUNTING_SECONDS if starts_early else inf)
                if size is not None and not candidates and not is_informed and (proof := unsolvable(task)):
                    return Library(unsolvable=proof)

                scheduler = Scheduler(candidates, k, EngineStats(configs, size), self.seed, effort)
                cut_short = search(scheduler, self._workers, limit, progress)
        except OutOfTime:
            self.close()
            return _library(candidates, k, scheduler, cut_short=True)
        except KeyboardInterrupt:
            self.close()
            raise Interrupted(_library(candidates, k, scheduler, cut_short=True)) from None

        library = _library(candidates, k, scheduler, cut_short)
        self._report_failures(scheduler.stats, library.status != "not-found")
        # An empty library is worth keeping only if another try would give the same.
        if entry and (library or not (cut_short or scheduler.stats.crashed)):
            store_entry(entry, library, None if library.optimal and len(library) == k else allowed)
        return library

    def _report_failures(self, stats: EngineStats, found: bool) -> None:
        """Report each engine that failed in all its configurations, if the user chose it or no plan was found."""
        if stats.unsupported and not found and (self._engines or "kairos" not in installed()):
            raise UsageError(" ".join([*stats.failures(), *advice(stats.configs)]))
        for failure in stats.failures() if self._engines or not found else ():
            logger.warning(failure)


def _size(task: Task, seconds: float) -> int | None:
    """The number of reachable ground actions, or None if they are not counted within this time."""
    with phase("finding the reachable actions") as counting, suppress(OutOfTime), TimeLimit(seconds):
        counting.result = "too many to wait for"
        size = len(reachable(task).calls)
        counting.result = f"{size:,}"
        return size
    return None


def _library(candidates: Candidates, k: int, scheduler: Scheduler | None, cut_short: bool) -> Library:
    """The result of a search. It has no scheduler if it was stopped before it began."""
    if scheduler and scheduler.unsolvable:
        return Library(unsolvable=scheduler.unsolvable, proved_by=scheduler.tactics.proved_by)
    if scheduler and (cut_short or not candidates):
        # There is no time left to prune these plans, but a valid plan must not be lost.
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
    time_limit: float | None = None,
    seed: int = 0,
    engines: Sequence[str] = (),
    cache: bool = True,
    quick: bool = False,
) -> Library:
    """Up to `k` valid and different plans, best first. None has a useless step, or a step that could start earlier.

    `values` rank the plans, the most important value first. The default is the problem's metric, or else time.
    A given `time_limit` is used while a better plan may exist. Without one, the search goes on while it finds better
    plans, for at most 60 seconds. A `quick` search ends a moment after its first plan.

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
        seconds = Budget().seconds if time_limit is None else time_limit
        effort = QUICK if quick else thorough(seconds, uses_limit=time_limit is not None)
        return planner.solve(task, Budget(seconds, k, effort), values=values)
