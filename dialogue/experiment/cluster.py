"""Jobs spread over a Dask cluster. A job carries all that it needs, so the workers share no disk."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from dialogue.support.plugins import described
from dialogue.support.pool import Job, Result, with_progress
from planning.errors import UsageError

CONNECTING = 10
"""The seconds in which the scheduler must answer."""


def on_cluster(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    *,
    scheduler: str,
    lost: Callable[[Job], Result],
    unit: str = "run",
) -> Iterator[tuple[Job, Result]]:
    """As `in_parallel`, on the workers of a scheduler. They may come and go: Dask hands their jobs to others."""
    if not jobs:
        return
    with _client(scheduler) as client:
        if not client.nthreads():
            logging.getLogger(__name__).warning("Waiting for a worker to join %s.", scheduler)
        try:
            yield from with_progress(_surviving(client, work, jobs, lost), len(jobs), unit)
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
        return connect(address, timeout=CONNECTING, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"There is no Dask scheduler at {address}: {error}.") from None


def _surviving(
    client: Any, work: Callable[[Job], Result], jobs: Sequence[Job], lost: Callable[[Job], Result]
) -> Iterator[tuple[Job, Result]]:
    """Dask gives up on every job that was on several workers as they died, so each of those is tried alone."""
    suspects: list[Job] = []
    yield from _submitted(client, work, jobs, suspects)
    for suspect in suspects:
        deadly: list[Job] = []
        yield from _submitted(client, work, [suspect], deadly)
        yield from ((job, lost(job)) for job in deadly)


def _submitted(
    client: Any, work: Callable[[Job], Result], jobs: Sequence[Job], killed: list[Job]
) -> Iterator[tuple[Job, Result]]:
    """Only enough jobs are submitted at a time to keep every worker busy."""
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
                killed.append(job)
            else:
                yield job, result
