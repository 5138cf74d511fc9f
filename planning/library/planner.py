"""The way in: a planner whose workers stay warm from one library to the next."""

import logging
import weakref
from collections.abc import Callable, Iterable, Sequence
from math import inf
from typing import Self

from planning.engines.portfolio import portfolio
from planning.engines.workers import Workers
from planning.errors import OutOfTime, UsageError
from planning.library.cache import entry_for, recall, remember
from planning.library.candidates import Candidates
from planning.library.engine_stats import EngineStats
from planning.library.library import Interrupted, Library
from planning.library.scheduler import Scheduler
from planning.library.search import search
from planning.limits import SEARCH, TimeLimit
from planning.model.norm import Value
from planning.model.plan import Plan
from planning.model.task import Task
from planning.reachability import unsolvable

logger = logging.getLogger(__name__)


class Planner:
    """Makes libraries, one at a time. Its processes start when first needed, and end with the `with` block.

    Each of `engines` is the name of a Unified Planning engine, or a command such as `"popf {domain} {problem}"`.
    With none, those of Tamer, LPG and Aries that are installed are used.
    """

    def __init__(self, engines: Sequence[str] = (), seed: int = 0, cache: bool = True) -> None:
        self._engines = (engines,) if isinstance(engines, str) else tuple(engines)
        self._recipes = portfolio(self._engines) if self._engines else None
        self._seed = seed
        own_program = any("{" in engine for engine in self._engines)  # It may change unseen.
        self._cache = cache and not own_program
        self._workers = Workers()
        weakref.finalize(self, self._workers.close)

    def __enter__(self) -> Self:
        return self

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
        progress: Callable[[int], object] = lambda found: None,
    ) -> Library:
        """Up to `k` different plans under the task's norms, with a good one for each of the `values`.

        After `patience` seconds of processor one plan is enough, and a small task with none is given up.
        `seeds` are plans already known, which count if they can be made valid. `progress` is told, a few times
        a second, how many plans there are. Ctrl-C raises `Interrupted`, which holds them.
        """
        if k < 0:
            raise UsageError(f"A library cannot hold {k} plans.")
        if k == 0:
            return Library(stopped="enough")
        limit, seeds = TimeLimit(time_limit, SEARCH), tuple(seeds)
        shelf = Candidates(task, tuple(values) or (task.default_value,))
        recipes = self._recipes or portfolio()
        patience = inf if patience is None else patience
        allowed = min(time_limit, patience)
        engines = sorted({recipe.engine for recipe in recipes})
        request = (k, shelf.values, engines, self._seed, patience < inf, [plan.steps for plan in seeds])
        try:
            with limit:
                entry = entry_for(task, *request) if self._cache else None
                if entry and (known := recall(entry, task, allowed)) is not None:
                    return known
                shelf.sow(seeds)
                if not shelf and (proof := unsolvable(task)):
                    return Library(unsolvable=proof)
                agenda = Scheduler(shelf, k, recipes, self._seed, hurried=patience < inf)
                stopped = search(agenda, self._workers, limit, patience, progress)
        except OutOfTime:
            self.close()
            return shelf.library(k, "time-limit")
        except KeyboardInterrupt:
            self.close()
            raise Interrupted(shelf.library(k, "time-limit")) from None
        self._complain(agenda.roster, bool(shelf))
        library = shelf.library(k, stopped)
        if entry and (library or not (stopped == "time-limit" or agenda.roster.crashed)):
            remember(entry, library, allowed if stopped == "time-limit" else None)
        return library

    def _complain(self, roster: EngineStats, found: bool) -> None:
        """An engine of which no recipe worked is worth a word if the user chose it, or if there is no plan."""
        if self._engines and roster.unsuited and not found:
            raise UsageError(" ".join(roster.complaints()))
        for complaint in roster.complaints() if self._engines or not found else ():
            logger.warning(complaint)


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
    """Up to `k` plans, best first: valid, different, free of useless steps, and as early as can be.

    `values` rank them, the most important first; the default is the problem's metric, or else time.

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
