"""Keeping large jobs linear in time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Put off the search for cycles while many objects are built that form none.

    Its passes over a growing heap otherwise take a third of the time of a large read or simulation.
    """
    if running := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()
