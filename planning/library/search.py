"""The loop that runs the scheduler's jobs in worker processes."""

import signal
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from math import inf
from time import monotonic, process_time

from planning.engines.kairos import is_worth_converting
from planning.engines.portfolio import PRELOAD
from planning.engines.workers import JobPart, JobResult, Workers, slots
from planning.library.attempt import Attempt, AttemptResult, AttemptStatus
from planning.library.choosing import Choosing
from planning.library.library import Headway
from planning.library.polishing import Polishing
from planning.library.scheduler import Scheduler
from planning.library.tactics import Job
from planning.limits import TimeLimit
from planning.model.norm import Value
from planning.model.task import Task

Progress = Callable[[Headway], object]

_POLL_SECONDS = 0.05
_HANG_FACTOR = 10
"""A job has hung if it is silent on the clock for over this many times its CPU limit, plus this many seconds."""


def search(scheduler: Scheduler, workers: Workers, limit: TimeLimit, progress: Progress) -> bool:
    """Fill the scheduler's candidates. Return whether the search was cut short, by the limit or by its patience."""
    candidates, effort = scheduler.candidates, scheduler.effort
    task = replace(candidates.task)  # A copy has no cached results, so less is pickled.
    running: dict[int, Job] = {}
    heard_at: dict[int, float] = {}
    stop_at = inf
    # Patience counts the jobs' CPU seconds, so that a busy machine finds the same plans as an idle one.
    patience = effort.patience
    try:
        while monotonic() < stop_at or not candidates:
            progress(scheduler.headway)
            if (left := limit.left) <= 0 or (candidates and patience <= 0):
                return True
            if candidates or scheduler.rough:
                stop_at = min(stop_at, monotonic() + effort.linger)

            # Give each free core a job.
            began = process_time()
            while len(running) < slots() + scheduler.extra_slots and (job := scheduler.take()):
                work = _work(job, task, candidates.values, limit.left)
                number = workers.start(work, job.limit, _imports(job, task))
                running[number], heard_at[number] = job, monotonic()
            scheduler.charge(process_time() - began)
            more_to_start = scheduler.has_more and len(running) < slots()
            if not running and not more_to_start:
                break

            # Hear from one job: a plan or a bound while it goes on, or its end.
            news = workers.wait(0 if more_to_start else min(left, _POLL_SECONDS))
            if isinstance(news, JobPart):
                heard_at[news.job] = monotonic()
                scheduler.receive(running[news.job], news.part, news.seconds)
            elif news:
                patience -= news.seconds
                scheduler.report(running.pop(news.job), _result_of(news), news.seconds)

            # Stop the jobs that have hung, and those that the news has made useless.
            for number, job in list(running.items()):
                if monotonic() - heard_at[number] > _HANG_FACTOR * (job.limit + effort.stall + 1):
                    workers.cancel(number)
                    scheduler.report(running.pop(number), AttemptResult(AttemptStatus.TIMED_OUT), job.limit)
                elif not scheduler.wants(job):
                    workers.cancel(number)
                    scheduler.cancel(running.pop(number))
        return False
    finally:
        for number, job in running.items():
            workers.cancel(number)
            scheduler.cancel(job)


def _work(job: Job, task: Task, values: Sequence[Value], seconds: float) -> Callable[[], object]:
    if isinstance(job, Attempt):
        return partial(job.run, task, values, seconds)
    return partial(job.run, task, seconds) if isinstance(job, Choosing) else partial(job.run, task)


def _imports(job: Job, task: Task) -> tuple[str, ...]:
    """The modules for the fork server to load before the job, so that later jobs find them loaded."""
    if isinstance(job, Attempt):
        converts = job.config.anytime and is_worth_converting(task, job.stall)
        return (Attempt.__module__, *job.config.imports, *(PRELOAD if converts else ()))
    solves = isinstance(job, Polishing) and job.reorders and find_spec("ortools")
    return (type(job).__module__, *(["planning.ordering.search"] if solves else []))


def _result_of(ended: JobResult) -> AttemptResult:
    if isinstance(ended.result, AttemptResult):
        return ended.result
    if ended.timed_out:
        return AttemptResult(AttemptStatus.TIMED_OUT)
    if not ended.status:
        return AttemptResult(AttemptStatus.NO_PLAN)
    cause = signal.strsignal(-ended.status) if ended.status < 0 else "its process died"
    return AttemptResult(AttemptStatus.FAILED, cause=str(cause).lower())
