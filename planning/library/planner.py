"""The entry points for making libraries. A `Planner` reuses its worker processes from one library to the next."""

import logging
import weakref
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from math import inf

from planning.engines.portfolio import portfolio
from planning.engines.workers import Workers
from planning.errors import OutOfTime, UsageError
from planning.library.cache import entry_path, load_entry, store_entry
from planning.library.candidates import Candidates
from planning.library.engine_stats import EngineStats
from planning.library.library import Interrupted, Library
from planning.library.scheduler import Scheduler
from planning.library.search import Progress, search
from planning.limits import SEARCH, TimeLimit
from planning.model.norm import Value
from planning.model.plan import Plan
from planning.model.task import Task
from planning.reachability import unsolvable

logger = logging.getLogger(__name__)


class Planner(AbstractContextManager["Planner"]):
    """Makes libraries, one at a time. Its processes start when first needed, and end with the `with` block.

    Each of `engines` is the name of a Unified Planning engine, or a command such as `"popf {domain} {problem}"`.
    The default is those of Tamer, LPG and Aries that are installed.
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

    def close(self) -> None:
        self._workers.close()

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
    ) -> Library:
        """Up to `k` different plans under the task's norms, with a good plan for each of the `values`.

        After `patience` CPU seconds the search stops as soon as it has a plan, and gives up on a small task that has
        none. `seeds` are known plans, which count if they can be made valid. `progress` is called a few times a
        second with the number of plans. Ctrl-C raises `Interrupted`, which holds the plans found so far.
        """
        if k < 0:
            raise UsageError(f"A library cannot hold {k} plans.")
        if k == 0:
            return Library(stopped="enough")
        limit, seeds = TimeLimit(time_limit, SEARCH), tuple(seeds)
        candidates = Candidates(task, tuple(values) or (task.default_value,))
        configs = self._configs or portfolio()
        patience = inf if patience is None else patience
        allowed = min(time_limit, patience)
        engines = sorted({config.engine for config in configs})
        request = (k, candidates.values, engines, self._seed, patience < inf, [plan.steps for plan in seeds])
        try:
            with limit:
                entry = entry_path(task, *request) if self._cache else None
                if entry and (cached := load_entry(entry, task, allowed)) is not None:
                    return cached
                candidates.add_seeds(seeds)
                if not candidates and (proof := unsolvable(task)):
                    return Library(unsolvable=proof)
                scheduler = Scheduler(candidates, k, configs, self._seed, hurried=patience < inf)
                stopped = search(scheduler, self._workers, limit, patience, progress)
        except OutOfTime:
            self.close()
            return candidates.library(k, "time-limit")
        except KeyboardInterrupt:
            self.close()
            raise Interrupted(candidates.library(k, "time-limit")) from None
        self._report_failures(scheduler.stats, bool(candidates))
        library = candidates.library(k, stopped)
        if entry and (library or not (stopped == "time-limit" or scheduler.stats.crashed)):
            store_entry(entry, library, allowed if stopped == "time-limit" else None)
        return library

    def _report_failures(self, stats: EngineStats, found: bool) -> None:
        """Report each engine that failed in all its configurations, if the user chose it or no plan was found."""
        if self._engines and stats.unsupported and not found:
            raise UsageError(" ".join(stats.failures()))
        for failure in stats.failures() if self._engines or not found else ():
            logger.warning(failure)


def plan_library(
    task: Task,
    k: int = 5,
    *,
    values: Sequence[Value] = (),
    time_limit: float = 60,
    seed: int = 0,
    engines: Sequence[str] = (),
    cache: bool = True,
) -> Library:
    """Up to `k` valid and different plans, best first. None has a useless step, or a step that could start earlier.

    `values` rank the plans, the most important value first. The default is the problem's metric, or else time.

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
        return planner.library(task, k, values=values, time_limit=time_limit)
