"""The search log: each phase of a search with its time. `--verbose` shows it.

In Python, set the level of the logger `planning` to `logging.INFO`.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from time import monotonic

logger = logging.getLogger(__name__)

_depth = ContextVar("depth", default=0)


@dataclass
class Phase:
    """A phase that is running. Set its `result` to a few words on what it found."""

    result: str = ""


@contextmanager
def phase(name: str) -> Iterator[Phase]:
    """Log the block with its time when it ends. The phases inside it are indented, and so come before it."""
    current, began = Phase(), monotonic()
    outer = _depth.set(_depth.get() + 1)
    try:
        yield current
    except BaseException:
        current.result = current.result or "stopped"
        raise
    finally:
        _depth.reset(outer)
        log_phase(name, monotonic() - began, current.result)


def log_phase(name: str, seconds: float, result: str = "") -> None:
    """Log a phase that was timed elsewhere, such as a job in a worker process."""
    logger.info("%7.2f s  %s%s%s", seconds, "  " * _depth.get(), name, f": {result}" if result else "")
