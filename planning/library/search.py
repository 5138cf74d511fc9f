"""The loop that runs the scheduler's attempts in the workers, until the attempts or the time run out."""

import logging
import signal
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import monotonic, process_time

from planning.engines.workers import JobResult, Workers, slots
from planning.library.attempt import Attempt, AttemptResult, AttemptStatus
from planning.library.library import Stopped
from planning.library.scheduler import Scheduler
from planning.limits import TimeLimit

logger = logging.getLogger(__name__)

Progress = Callable[[int], object]
"""A function that is called with the number of plans found so far."""

_POLL_SECONDS = 0.2
_HANG_FACTOR = 10
"""An attempt has hung if its wall-clock time is over this many times its CPU limit, plus this many seconds."""


def search(
    scheduler: Scheduler, workers: Workers, limit: TimeLimit, patience: float, progress: Progress
) -> Stopped:
    """Fill the scheduler's candidates, and return why the search stopped.

    Once the attempts have used `patience` CPU seconds, one plan is enough. Patience is not wall-clock time, so that a
    busy machine finds the same plans as an idle one.
    """
    candidates = scheduler.candidates
    task = replace(candidates.task)  # A copy without cached results, so that less is pickled.
    running: dict[int, tuple[Attempt, float]] = {}
    try:
        while not scheduler.should_stop:
            progress(min(len(candidates), scheduler.k))
            if (left := limit.left) <= 0 or (candidates and patience <= 0):
                return "time-limit"
            began = process_time()
            while len(running) < slots() and (attempt := scheduler.take()):
                imports = (Attempt.__module__, *attempt.config.imports)
                job = workers.start(partial(attempt.run, task, candidates.values), attempt.limit, imports)
                running[job] = attempt, monotonic() + _HANG_FACTOR * (attempt.limit + 1)
            scheduler.wasted += process_time() - began
            more_to_start = scheduler.should_branch and len(running) < slots()
            if not running and not more_to_start:
                break
            if ended := workers.wait(0 if more_to_start else min(left, _POLL_SECONDS)):
                attempt, _ = running.pop(ended.job)
                result = _result_of(ended)
                patience -= ended.seconds
                logger.debug(
                    "%s, %s: %s in %.2f s", attempt.config, attempt.restriction, result.status, ended.seconds
                )
                scheduler.report(attempt, result, ended.seconds)
            for job, (attempt, hung_at) in list(running.items()):
                if (hung := monotonic() > hung_at) or not scheduler.wants(attempt):
                    workers.cancel(job)
                    del running[job]
                    if hung:
                        scheduler.report(attempt, AttemptResult(AttemptStatus.TIMED_OUT), attempt.limit)
        return "no-more-found"
    finally:
        for job in running:
            workers.cancel(job)


def _result_of(ended: JobResult) -> AttemptResult:
    if isinstance(ended.result, AttemptResult):
        return ended.result
    if ended.timed_out:
        return AttemptResult(AttemptStatus.TIMED_OUT)
    cause = signal.strsignal(-ended.status) if ended.status < 0 else "its process died"
    return AttemptResult(AttemptStatus.FAILED, cause=str(cause).lower())
