"""Pausing the garbage collector, so that the time of a large job stays linear in its size."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Turn off the garbage collector while many objects are built that form no reference cycles.

    Otherwise its passes over the growing heap take a third of the time of a large read or simulation.
    """
    if running := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()
