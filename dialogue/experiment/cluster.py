"""Running jobs on a Dask cluster. A job contains all that it needs, so the workers need no shared disk."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any

from dialogue.support.plugins import described
from dialogue.support.pool import Job, Output, Processes, run_jobs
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
        workers = Processes(
            # The executor's own `with` would wait for its jobs after Ctrl-C. Closing the client cancels them.
            start=lambda _: nullcontext(client.get_executor(pure=False)),
            room=lambda: 8 * max(1, sum(client.nthreads().values())),
            death=dask.KilledWorker,
        )
        try:
            yield from run_jobs(workers, work, jobs, unit, lost)
        except Exception as error:
            raise UsageError(
                f"The cluster failed: {described(error)[:300]}\nIts scheduler and workers must run this release "
                "of planmoot. The finished runs are saved: go on with --resume."
            ) from error
