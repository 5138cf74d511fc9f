"""The time that planners take, for a caller that measures its other work without it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import perf_counter

_active: ContextVar["PlanningTime | None"] = ContextVar("planning_time", default=None)


class PlanningTime:
    """In a `with` block, `seconds` adds up the time on the clock that this thread spends in any `Planner`."""

    def __init__(self) -> None:
        self.seconds = 0.0

    def __enter__(self) -> "PlanningTime":
        self._outer = _active.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _active.reset(self._outer)


@contextmanager
def counted_as_planning() -> Iterator[None]:
    """Add the time of this block to the active `PlanningTime`, if there is one."""
    total, began = _active.get(), perf_counter()
    outer = _active.set(None)  # A block inside this one must not count a second time.
    try:
        yield
    finally:
        _active.reset(outer)
        if total:
            total.seconds += perf_counter() - began
