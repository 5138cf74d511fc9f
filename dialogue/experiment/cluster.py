"""Running jobs on a Dask cluster. A job contains all that it needs, so the workers need no shared disk."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from dialogue.support.plugins import described
from dialogue.support.pool import Job, Output, with_progress
from planning.errors import UsageError

CONNECT_SECONDS = 10
"""The seconds in which the scheduler must answer."""


def on_cluster(
    work: Callable[[Job], Output],
    jobs: Sequence[Job],
    *,
    scheduler: str,
    lost: Callable[[Job], Output],
    unit: str = "run",
) -> Iterator[tuple[Job, Output]]:
    """Like `in_parallel`, on a scheduler's workers. If a worker leaves, Dask gives its jobs to other workers."""
    if not jobs:
        return
    with _client(scheduler) as client:
        if not client.nthreads():
            logging.getLogger(__name__).warning("Waiting for a worker to join %s.", scheduler)
        try:
            yield from with_progress(_with_retries(client, work, jobs, lost), len(jobs), unit)
        except Exception as error:
            raise UsageError(
                f"The cluster failed: {described(error)[:300]}\nIts scheduler and workers must run this release "
                "of planmoot. The finished runs are saved: go on with --resume."
            ) from error


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise UsageError("--scheduler needs Dask: pip install 'planmoot[cluster]'.") from None
    connect: Any = Client
    try:
        return connect(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"There is no Dask scheduler at {address}: {error}.") from None


def _with_retries(
    client: Any, work: Callable[[Job], Output], jobs: Sequence[Job], lost: Callable[[Job], Output]
) -> Iterator[tuple[Job, Output]]:
    """Run the jobs, and then run alone each job that Dask gave up.

    Dask gives up a job that was on several workers when they died, although another job may have killed them.
    """
    given_up: list[Job] = []
    yield from _results(client, work, jobs, given_up)
    for job in given_up:
        given_up_again: list[Job] = []
        yield from _results(client, work, [job], given_up_again)
        if given_up_again:
            yield job, lost(job)


def _results(
    client: Any, work: Callable[[Job], Output], jobs: Sequence[Job], given_up: list[Job]
) -> Iterator[tuple[Job, Output]]:
    """Each job with its result. A job that Dask gives up is added to `given_up` instead.

    Only enough jobs are submitted at a time to keep every worker busy.
    """
    import distributed

    dask: Any = distributed
    waiting, running = deque(jobs), dict[Any, Job]()
    finished = dask.as_completed(loop=client.loop)
    while waiting or running:
        room = 8 * max(1, sum(client.nthreads().values())) - len(running)
        for job in [waiting.popleft() for _ in range(min(room, len(waiting)))]:
            future = client.submit(work, job, pure=False)
            running[future] = job
            finished.add(future)
        for future in finished.next_batch():
            job = running.pop(future)
            try:
                result = future.result()
            except dask.KilledWorker:
                given_up.append(job)
            else:
                yield job, result
