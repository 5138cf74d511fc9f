"""Running jobs in parallel processes, with a progress bar."""

import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing import Pipe
from threading import Thread
from types import ModuleType
from typing import Any, TypeVar

from tqdm import tqdm

from planning.errors import PlanmootError
from planning.limits import cores
from planning.outputs import has_signature

Job = TypeVar("Job")
Result = TypeVar("Result")


def in_parallel(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    *,
    workers: int | None = None,
    unit: str = "run",
    lost: Callable[[Job], Result] | None = None,
) -> Iterator[tuple[Job, Result]]:
    """Each job with its result, as soon as it is done. A bar on standard error counts them, on a terminal only.

    There are `workers` processes, by default one for each core. If a process dies, the unfinished jobs that were
    submitted are run again one at a time. If a job's process dies again, `lost(job)` is its result, and without
    `lost` it is an error. With one worker and no `lost`, the jobs run in this process. An error or an interrupt
    stops all work.

    >>> sorted(in_parallel(abs, [-2, 1], workers=2))
    [(-2, 2), (1, 1)]
    """
    if workers == 1 and lost is None:
        results: Iterator[tuple[Job, Result]] = ((job, work(job)) for job in jobs)
    else:
        results = _pooled(work, jobs, min(workers or cores(), len(jobs)), lost)
    yield from with_progress(results, len(jobs), unit)


def with_progress(results: Iterable[Result], total: int, unit: str) -> Iterator[Result]:
    """Yield the results, and count them in a progress bar."""
    yield from tqdm(results, total=total, unit=unit, disable=None, leave=False)


def _pooled(
    work: Callable[[Job], Result], jobs: Sequence[Job], workers: int, lost: Callable[[Job], Result] | None
) -> Iterator[tuple[Job, Result]]:
    waiting = deque(jobs)
    while waiting:
        running: dict[Future[Result], Job] = {}
        with suppress(BrokenProcessPool), _pool(workers) as pool:
            while waiting or running:
                while waiting and len(running) < 4 * workers:
                    future = _submit(pool, work, waiting[0])
                    running[future] = waiting.popleft()
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    result = future.result()
                    yield running.pop(future), result
        for job in running.values():
            yield job, _run_alone(work, job, lost)


def _run_alone(work: Callable[[Job], Result], job: Job, lost: Callable[[Job], Result] | None) -> Result:
    with suppress(BrokenProcessPool), _pool(1) as pool:
        return _submit(pool, work, job).result()
    if lost is None:
        raise PlanmootError("A worker process died twice on the same run. It may have run out of memory.")
    return lost(job)


def _submit(pool: ProcessPoolExecutor, work: Callable[[Job], Result], job: Job) -> Future[Result]:
    """Submit a job, which may start a process.

    A process that is spawned and not forked first runs the main script again. A script with no `__main__` guard
    would then repeat all of its work, so such a script is hidden from the new process.
    """
    script = sys.modules["__main__"]
    try:
        if not _has_main_guard(getattr(script, "__file__", "")):
            sys.modules["__main__"] = ModuleType("__main__")
        return pool.submit(work, job)
    finally:
        sys.modules["__main__"] = script


@cache
def _has_main_guard(script: str) -> bool:
    return has_signature(script, r"""(.*\n)?if [^\n#]*["']__main__["']""")


@contextmanager
def _pool(workers: int) -> Iterator[ProcessPoolExecutor]:
    """A pool whose processes end at once if the block fails, or if this process is killed."""
    reader, writer = Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, initializer=_exit_with_parent, initargs=(reader, writer))
    with reader, writer, pool:
        try:
            yield pool
        except BaseException:
            writer.close()
            raise


def _exit_with_parent(reader: Any, writer: Any) -> None:
    """Make this worker exit, without a traceback, on a signal or when the parent's end of the pipe closes."""

    def watch() -> None:
        with suppress(OSError):
            reader.poll(None)
        os._exit(1)

    writer.close()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    Thread(target=watch, daemon=True).start()
