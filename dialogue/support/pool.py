"""Running jobs in parallel processes, with a progress bar."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import AbstractContextManager, contextmanager, suppress
from multiprocessing import Pipe, resource_tracker
from threading import Thread
from typing import Any, NamedTuple, TypeVar

from loky import ProcessPoolExecutor
from tqdm import tqdm

from planning.errors import PlanmootError
from planning.limits import cores

Job = TypeVar("Job")
Output = TypeVar("Output")


def in_parallel(
    work: Callable[[Job], Output],
    jobs: Sequence[Job],
    *,
    workers: int | None = None,
    unit: str = "run",
    lost: Callable[[Job], Output] | None = None,
    prepare: Callable[[], None] = lambda: None,
) -> Iterator[tuple[Job, Output]]:
    """Each job with its output, as soon as it is done. A bar on standard error counts them, on a terminal only.

    There are `workers` processes, by default one for each core, and each first calls `prepare`. With one worker and
    no `lost`, the jobs run in this process. An error or an interrupt stops all work. `run_jobs` says what `lost` is.

    >>> sorted(in_parallel(abs, [-2, 1], workers=2))
    [(-2, 2), (1, 1)]
    """
    size = workers or cores()
    if workers == 1 and lost is None:
        return _with_progress(((job, work(job)) for job in jobs), len(jobs), unit)
    local = Processes(lambda count: _pool(min(size, count), prepare), lambda: 4 * size, BrokenExecutor)
    return run_jobs(local, work, jobs, unit, lost)


class Processes(NamedTuple):
    """Processes that run jobs, here or on a cluster.

    `start` gives an executor for so many jobs. `room` is the number of jobs that keeps all the processes busy.
    `death` is the error that a job gets if its process dies.
    """

    start: Callable[[int], AbstractContextManager[Executor]]
    room: Callable[[], int]
    death: type[Exception]


def run_jobs(
    workers: Processes,
    work: Callable[[Job], Output],
    jobs: Sequence[Job],
    unit: str,
    lost: Callable[[Job], Output] | None,
) -> Iterator[tuple[Job, Output]]:
    """Each job with its output, as soon as it is done.

    When a process dies, several jobs may fail, and nothing shows which of them killed it. So each is run again alone.
    If its process dies again, `lost(job)` is its output, and without `lost` that is an error.
    """

    def outputs() -> Iterator[tuple[Job, Output]]:
        waiting, suspects = deque(jobs), list[Job]()
        while waiting:
            yield from _on_one_executor(workers, work, waiting, suspects)
        for job in suspects:
            if done := list(_on_one_executor(workers, work, deque([job]), [])):
                yield done[0]
            elif lost:
                yield job, lost(job)
            else:
                raise PlanmootError(
                    "A worker process died twice on the same run. It may have run out of memory."
                )

    return _with_progress(outputs(), len(jobs), unit)


def _on_one_executor(
    workers: Processes, work: Callable[[Job], Output], waiting: deque[Job], suspects: list[Job]
) -> Iterator[tuple[Job, Output]]:
    """Run the waiting jobs, until none is left or the executor breaks. A job whose process dies joins the suspects."""
    running: dict[Future[Output], Job] = {}
    with workers.start(len(waiting)) as executor:
        while True:
            # Few jobs are submitted at a time, since one death may make suspects of them all.
            with suppress(BrokenExecutor):
                for _ in range(min(len(waiting), workers.room() - len(running))):
                    future = executor.submit(work, waiting[0])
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
def _pool(workers: int, prepare: Callable[[], None]) -> Iterator[Executor]:
    """A pool whose processes end at once if the block fails, or if this process is killed.

    loky starts its workers without running the user's script again, so the script needs no `__main__` guard.
    """
    reader, writer = Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(reader, prepare))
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
            yield pool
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
