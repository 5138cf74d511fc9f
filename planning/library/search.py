"""Keeping the workers busy with the agenda's attempts, until it or the time runs out."""

import logging
import signal
from collections.abc import Callable
from dataclasses import replace
from time import monotonic, process_time

from planning.engines.workers import Ended, Workers, slots
from planning.library.attempt import Attempt, Outcome, Verdict
from planning.library.library import Stopped
from planning.library.scheduler import Scheduler, Ticket
from planning.limits import TimeLimit

logger = logging.getLogger(__name__)

_TICK = 0.2
_STALL = 10
"""An attempt that takes this many times its share of processor by the clock, and as many seconds more, has hung."""


def search(
    agenda: Scheduler, workers: Workers, limit: TimeLimit, patience: float, progress: Callable[[int], object]
) -> Stopped:
    """Fill the agenda's shelf. Once attempts have used `patience` seconds of processor, one plan will do.

    Patience does not go by the clock, so that a busy machine finds the same plans as an idle one.
    """
    shelf = agenda.shelf
    task = replace(shelf.task)  # Without its memo, which need not travel.
    running: dict[int, tuple[Ticket, float]] = {}
    try:
        while not agenda.spent:
            progress(min(len(shelf), agenda.k))
            left = limit.left
            if left <= 0 or (shelf and patience <= 0):
                return "time-limit"
            began = process_time()
            while len(running) < slots() and (ticket := agenda.take()):
                attempt = Attempt(task, shelf.values, ticket.query, ticket.recipe, ticket.seed)
                job = workers.start(attempt, ticket.limit, (Attempt.__module__, *ticket.recipe.imports))
                running[job] = ticket, monotonic() + _STALL * (ticket.limit + 1)
            agenda.wasted += process_time() - began
            looking = agenda.branching and len(running) < slots()
            if not running and not looking:
                break
            if ended := workers.wait(0 if looking else min(left, _TICK)):
                ticket, _ = running.pop(ended.job)
                outcome = _outcome(ended)
                patience -= ended.seconds
                logger.debug(
                    "%s, %s: %s in %.2f s", ticket.recipe, ticket.query, outcome.verdict, ended.seconds
                )
                agenda.report(ticket, outcome, ended.seconds)
            for job, (ticket, overdue) in list(running.items()):
                if (hung := monotonic() > overdue) or not agenda.wants(ticket):
                    workers.cancel(job)
                    del running[job]
                    if hung:
                        agenda.report(ticket, Outcome(Verdict.TIMED_OUT), ticket.limit)
        return "no-more-found"
    finally:
        for job in running:
            workers.cancel(job)


def _outcome(ended: Ended) -> Outcome:
    if isinstance(ended.result, Outcome):
        return ended.result
    if ended.timed_out:
        return Outcome(Verdict.TIMED_OUT)
    cause = signal.strsignal(-ended.status) if ended.status < 0 else "its process died"
    return Outcome(Verdict.FAILED, cause=str(cause).lower())
