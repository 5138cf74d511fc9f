"""Running jobs in parallel processes, here or on a Dask cluster, with a progress bar."""

import logging
import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from multiprocessing import Pipe, resource_tracker
from threading import Thread
from typing import Any, NamedTuple, TypeVar

from loky import ProcessPoolExecutor
from tqdm import tqdm

from dialogue.support.plugins import described
from planning.errors import PlanmootError, UsageError
from planning.limits import cores

Job = TypeVar("Job")
Output = TypeVar("Output")


CONNECT_SECONDS = 10
"""The seconds in which a cluster's scheduler must answer."""


class WorkerPool(NamedTuple):
    """Processes that run jobs, here or on a cluster.

    `room` is the number of jobs that keeps them all busy. `death` is the error that a job gets if its process dies.
    """

    executor: Executor
    room: Callable[[], int]
    death: type[Exception]


Start = Callable[[int], AbstractContextManager[WorkerPool]]
"""Gives workers for so many jobs: `local_workers` or `cluster_workers`, with its options."""


def in_parallel(
    work: Callable[[Job], Output], jobs: Sequence[Job], *, workers: int | None = None, unit: str = "run"
) -> Iterator[tuple[Job, Output]]:
    """Each job with its output, as soon as it is done. A bar on standard error counts them, on a terminal only.

    There are `workers` processes, by default one for each core. With one worker, the jobs run in this process.
    An error or an interrupt stops all work.

    >>> sorted(in_parallel(abs, [-2, 1], workers=2))
    [(-2, 2), (1, 1)]
    """
    if workers == 1:
        return _with_progress(((job, work(job)) for job in jobs), len(jobs), unit)
    return run_jobs(partial(local_workers, size=workers), work, jobs, unit)


def run_jobs(
    start: Start, work: Callable[[Job], Output], jobs: Sequence[Job], unit: str, lost: Any = None
) -> Iterator[tuple[Job, Output]]:
    """Each job with its output, as soon as it is done.

    When a process dies, several jobs may fail, and nothing shows which of them killed it. So each is run again alone.
    If its process dies again, `lost` is its output, and without `lost` that is an error.
    """

    def outputs() -> Iterator[tuple[Job, Output]]:
        waiting, suspects = deque(jobs), list[Job]()
        while waiting:
            yield from _on_one_executor(start, work, waiting, suspects)
        for job in suspects:
            if done := list(_on_one_executor(start, work, deque([job]), [])):
                yield done[0]
            elif lost is not None:
                yield job, lost
            else:
                raise PlanmootError(
                    "A worker process died twice on the same run. It may have run out of memory."
                )

    return _with_progress(outputs(), len(jobs), unit)


def _on_one_executor(
    start: Start, work: Callable[[Job], Output], waiting: deque[Job], suspects: list[Job]
) -> Iterator[tuple[Job, Output]]:
    """Run the waiting jobs, until none is left or the executor breaks. A job whose process dies joins the suspects."""
    running: dict[Future[Output], Job] = {}
    with start(len(waiting)) as workers:
        while True:
            # Few jobs are submitted at a time, since one death may make suspects of them all.
            with suppress(BrokenExecutor):
                for _ in range(min(len(waiting), workers.room() - len(running))):
                    future = workers.executor.submit(work, waiting[0])
                    running[future] = waiting.popleft()
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job = running.pop(future)
                if isinstance(future.exception(), workers.death):
                    suspects.append(job)
                else:
                    yield job, future.result()


def _with_progress(outputs: Iterable[Output], total: int, unit: str) -> Iterator[Output]:
    yield from tqdm(outputs, total=total, unit=unit, disable=None, leave=False)


@contextmanager
def local_workers(
    jobs: int, size: int | None, prepare: Callable[[], None] = lambda: None
) -> Iterator[WorkerPool]:
    """Up to `size` processes, by default one for each core. Each first calls `prepare`.

    They end at once if the block fails, or if this process is killed.
    loky starts its workers without running the user's script again, so the script needs no `__main__` guard.
    """
    size = size or cores()
    reader, writer = Pipe(duplex=False)
    pool = ProcessPoolExecutor(min(size, jobs), initializer=_start_worker, initargs=(reader, prepare))
    with reader, writer, pool:
        try:
            if hasattr(signal, "pthread_sigmask"):
                # A worker inherits the mask. Without it, Ctrl-C during the worker's imports would print a traceback.
                resource_tracker.ensure_running()  # This unblocks signals, so it must not start later.
                before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
                try:
                    pool.submit(int)  # The first job starts all the workers.
                finally:
                    signal.pthread_sigmask(signal.SIG_SETMASK, before)
            yield WorkerPool(pool, lambda: 4 * size, BrokenExecutor)
        except BaseException:
            writer.close()
            raise


def _start_worker(from_parent: Any, prepare: Callable[[], None]) -> None:
    """Make this worker exit with no traceback on Ctrl-C, or when the parent's end of the pipe closes."""

    def exit_with_parent() -> None:
        with suppress(OSError):
            from_parent.poll(None)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    Thread(target=exit_with_parent, daemon=True).start()
    prepare()


@contextmanager
def cluster_workers(_jobs: int, scheduler: str) -> Iterator[WorkerPool]:
    """The workers of a Dask scheduler. If one leaves, Dask gives its jobs to the others."""
    try:
        import distributed
    except ImportError:
        raise UsageError("--scheduler needs Dask: pip install 'planmoot[cluster]'.") from None
    dask: Any = distributed
    try:
        client = dask.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"There is no Dask scheduler at {scheduler}: {error}.") from None
    with client:
        if not client.nthreads():
            logging.getLogger(__name__).warning("Waiting for a worker to join %s.", scheduler)
        # The executor's own `with` would wait for its jobs after Ctrl-C. Closing the client cancels them.
        executor = client.get_executor(pure=False)
        try:
            yield WorkerPool(executor, lambda: 8 * max(1, sum(client.nthreads().values())), dask.KilledWorker)
        except Exception as error:
            raise UsageError(
                f"The cluster failed: {described(error)[:300]}\nIts scheduler and workers must run this release "
                "of planmoot. The finished runs are saved: go on with --resume."
            ) from error
