"""Running jobs in parallel processes, with a progress bar."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from threading import Thread
from typing import Any, TypeVar

from loky import ProcessPoolExecutor
from tqdm import tqdm

from planning.errors import PlanmootError
from planning.limits import cores

Job = TypeVar("Job")
Output = TypeVar("Output")

_DIED_TWICE = "A worker process died twice on the same run. It may have run out of memory."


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

    There are `workers` processes, by default one for each core. If a process dies, the unfinished jobs that were
    submitted are run again one at a time. If a job's process dies again, `lost(job)` is its output, and without
    `lost` it is an error. With one worker and no `lost`, the jobs run in this process. An error or an interrupt
    stops all work. Each new process first calls `prepare`.

    >>> sorted(in_parallel(abs, [-2, 1], workers=2))
    [(-2, 2), (1, 1)]
    """
    if workers == 1 and lost is None:
        outputs: Iterator[tuple[Job, Output]] = ((job, work(job)) for job in jobs)
    else:
        outputs = _pooled(work, jobs, min(workers or cores(), len(jobs)), lost, prepare)
    yield from with_progress(outputs, len(jobs), unit)


def with_progress(outputs: Iterable[Output], total: int, unit: str) -> Iterator[Output]:
    """Yield the outputs, and count them in a progress bar."""
    yield from tqdm(outputs, total=total, unit=unit, disable=None, leave=False)


def _pooled(
    work: Callable[[Job], Output],
    jobs: Sequence[Job],
    workers: int,
    lost: Callable[[Job], Output] | None,
    prepare: Callable[[], None],
) -> Iterator[tuple[Job, Output]]:
    waiting = deque(jobs)
    while waiting:
        running: dict[Future[Output], Job] = {}
        with suppress(BrokenExecutor), _pool(workers, prepare) as pool:
            while waiting or running:
                # Few jobs are submitted at a time, since all of those are run alone if a process dies.
                while waiting and len(running) < 4 * workers:
                    future = pool.submit(work, waiting[0])
                    running[future] = waiting.popleft()
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    output = future.result()
                    yield running.pop(future), output
        # Jobs are left only if a process died. The pool does not say which job killed it.
        for job in running.values():
            try:
                with _pool(1, prepare) as pool:
                    output = pool.submit(work, job).result()
            except BrokenExecutor:
                if lost is None:
                    raise PlanmootError(_DIED_TWICE) from None
                output = lost(job)
            yield job, output


@contextmanager
def _pool(workers: int, prepare: Callable[[], None]) -> Iterator[Executor]:
    """A pool whose processes end at once if the block fails, or if this process is killed.

    loky starts its workers without running the user's script again, so the script needs no `__main__` guard.
    """
    reader, writer = Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(reader, prepare))
    with reader, writer, pool:
        try:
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
    Thread(target=exit_with_parent, daemon=True).start()
    prepare()
