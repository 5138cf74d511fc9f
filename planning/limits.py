"""Time limits for any work, and the number of cores that it may use.

A watchdog thread raises an exception in the thread that overruns, as Ctrl-C would. So no loop has to check the
clock, and the limit applies to the code of plug-ins too. Work that can stop cleanly by itself, such as a search,
reads `left` and ends before it is interrupted.
"""

import ctypes
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from math import isnan
from time import monotonic
from types import FrameType, TracebackType
from typing import Self

from planning.errors import OutOfTime, UsageError
from planning.garbage_collection import collector_paused

SEARCH, ANSWER, REPORT, COMMAND = 0.1, 0.4, 0.65, 0.75
"""Shares of the allowed overrun. A search is stopped first, then the function that uses it, then the making of a
report, then the command. So each has a moment left to return its partial result."""

_LEAST_OVERRUN, _OVERRUN_SHARE = 2.0, 0.1
_POLL, _REPEAT = 0.02, 0.25

_active: ContextVar[tuple["TimeLimit", ...]] = ContextVar("limits", default=())


class Interruption(BaseException):
    """Raised in work that overruns. It is not an `Exception`, so `except Exception` does not catch it."""


class _QuietHook:
    """Python prints and drops an exception that is raised in a finalizer. This hook hides it for an `Interruption`.

    The watchdog raises the interruption again a moment later. Every other exception goes to the earlier hook.
    """

    def __init__(self, earlier: Callable[["sys.UnraisableHookArgs"], object]) -> None:
        self._earlier = earlier

    def __call__(self, event: "sys.UnraisableHookArgs") -> None:
        if not issubclass(event.exc_type, Interruption):
            self._earlier(event)


class TimeLimit:
    """A time limit that starts now. If its `with` block overruns, the block is stopped and raises `OutOfTime`.

    The allowed overrun is two seconds or a tenth of the limit, whichever is more. `grace` is the share of that
    overrun that this block may use. Limits may be nested, and work in any thread.

    >>> with TimeLimit(0.01, message="Too slow."):
    ...     while True:
    ...         pass
    Traceback (most recent call last):
    planning.errors.OutOfTime: Too slow.
    """

    def __init__(
        self,
        seconds: float,
        grace: float = 0,
        message: str = "The time limit passed before there was an answer.",
    ) -> None:
        if isnan(seconds):
            raise UsageError("A time limit is a number of seconds, and nan is not a number.")
        self._end, self._message = monotonic() + seconds, message
        self._overrun = max(_LEAST_OVERRUN, _OVERRUN_SHARE * seconds)
        self._grace = grace and grace * self._overrun
        self._paused = self._handed_over = False
        self._raised: type[Interruption] | None = None

    @property
    def left(self) -> float:
        """The seconds until the limit, or 0 once it has passed."""
        return max(self._end - monotonic(), 0)

    def with_grace(self, grace: float) -> "TimeLimit":
        """A new limit that ends when this one now does, and may use this share of the same allowed overrun."""
        inner = TimeLimit(self._end - monotonic())
        inner._grace = grace * self._overrun
        return inner

    def hand_over(self) -> None:
        """Stop interrupting the block, since the rest of its work has limits of its own. The clock runs on."""
        self._handed_over = True

    def __enter__(self) -> Self:
        self._thread, self._entry_frame = threading.get_ident(), sys._getframe(1)
        self._finished = threading.Event()
        self._outermost = all(outer._handed_over for outer in _active.get())
        self._watchdog = threading.Thread(target=self._watch, name="time limit", daemon=True)
        self._watchdog.start()
        self._outer = _active.set((*_active.get(), self))
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._finished.set()
        _active.reset(self._outer)
        self._watchdog.join()
        del self._entry_frame
        # Compiled code that is interrupted may raise an error of its own in place of ours.
        other_error = kind and not issubclass(kind, Interruption | KeyboardInterrupt | SystemExit)
        if self._raised and (kind is self._raised or other_error):
            raise OutOfTime(self._message) from None

    def _watch(self) -> None:
        """Interrupt the work when it overruns, and repeat that until it stops."""
        if not self._overruns(0):
            return
        # One garbage collection over millions of objects takes seconds, and cannot be interrupted.
        with collector_paused() if self._outermost else nullcontext():
            while self._overruns(self._grace):
                if possible := self._can_interrupt():
                    self._interrupt()
                self._finished.wait(_REPEAT if possible else _POLL)

    def _overruns(self, seconds: float) -> bool:
        """Wait until the work is `seconds` past the limit, and return True. Return False if the work ends first."""
        pause = 0.0
        while not self._finished.wait(pause) and not self._handed_over:
            remaining = self._end + seconds - monotonic()
            if remaining <= 0 and not self._paused:
                return True
            pause = min(max(remaining, _POLL), threading.TIMEOUT_MAX)
        return False

    def _can_interrupt(self) -> bool:
        """False during an import, which would leave a package half loaded, and in this module's own code."""
        frame: FrameType | None = sys._current_frames().get(self._thread)
        while frame and frame is not self._entry_frame:
            file = frame.f_code.co_filename
            if file.startswith("<frozen importlib") or file == __file__:
                return False
            frame = frame.f_back
        return not self._finished.is_set()

    def _interrupt(self) -> None:
        if not isinstance(sys.unraisablehook, _QuietHook):
            sys.unraisablehook = _QuietHook(sys.unraisablehook)
        # Each limit has its own subclass, to tell its interruption from that of an outer limit.
        self._raised = self._raised or type("Interruption", (Interruption,), {})
        _raise_in(self._thread, self._raised)


@contextmanager
def paused() -> Iterator[None]:
    """Stop the clock of every active limit, for example while waiting for a person or another machine."""
    limits, since = [limit for limit in _active.get() if not limit._paused], monotonic()
    try:
        for limit in limits:
            limit._paused = True
        yield
    finally:
        for limit in limits:
            limit._end += monotonic() - since
            limit._paused = False


def interrupt_waits_too() -> None:
    """Let a limit also stop the main thread while it sleeps or waits for input.

    This installs a handler for SIGALRM, so only a main program should call it, not a library.
    """
    if hasattr(signal, "SIGALRM"):
        signal.signal(signal.SIGALRM, _wake)


def _wake(number: int, frame: FrameType | None) -> None:
    """Do nothing. Running any Python code makes the thread raise its pending exception."""


def _raise_in(thread: int, exception: type[BaseException]) -> None:
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(exception))
    if hasattr(signal, "SIGALRM") and signal.getsignal(signal.SIGALRM) is _wake:
        signal.pthread_kill(thread, signal.SIGALRM)


def cores() -> int:
    """The number of CPU cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
