"""A scenario's `[clock]`, which turns the times of a plan into dates."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime, timedelta
from fractions import Fraction
from math import floor
from typing import ClassVar, Literal

from planning.errors import UsageError
from planning.model.numbers import EPSILON, approximately, decimal, rounded

Unit = Literal["second", "minute", "hour", "day"]
SECONDS: dict[Unit, int] = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}
_ROUND_SECONDS = (
    *(n * unit for unit in (1, 60) for n in (1, 2, 5, 10, 15, 30)),
    *(n * 3600 for n in (1, 2, 3, 6, 12)),
    *(n * 86400 for n in (1, 2, 7, 14, 28, 56)),
)
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


@dataclass(frozen=True)
class Clock:
    """Time 0 is at `start`, and one unit of time is a `unit`. A start with no offset is in local time."""

    __pydantic_config__: ClassVar = {
        "extra": "forbid"
    }  # As `Data` has, whose import would slow `check` down.

    start: datetime
    unit: Unit

    def exact_date(self, time: Fraction) -> datetime:
        """The date of a time, to the second. Raises `UsageError` past the year 9999."""
        try:
            return self.start + timedelta(seconds=round(time * SECONDS[self.unit]))
        except OverflowError:
            raise UsageError(f"The time {approximately(time)} is past the year 9999 on this clock.") from None

    def date(self, time: Fraction) -> datetime:
        """The date of a time, without the small gaps between steps. On a clock of hours or days it is to the minute."""
        if (minutes := SECONDS[self.unit] // 60) <= 1:
            return self.exact_date(rounded(time))
        excess = time % Fraction(15 if self.unit == "hour" else 60, minutes)
        return self.exact_date(
            time - excess if excess <= 12 * EPSILON else Fraction(round(time * minutes), minutes)
        )

    def time_of(self, text: str) -> Fraction | None:
        """The time of a date, or of an hour on the first day such as `06:30`. None if the text is neither."""
        text = text.strip()
        try:
            found = datetime.fromisoformat(
                text if "-" in text[:5] else f"{self.start.date()}T{text.zfill(5)}"
            )
            since = found.replace(tzinfo=found.tzinfo or self.start.tzinfo) - self.start
        except (ValueError, TypeError):
            return None
        return Fraction(round(since.total_seconds()), SECONDS[self.unit])

    def text(self, time: Fraction, with_day: bool = False) -> str:
        """A time in few words. It names its day if that is not the first.

        >>> clock = Clock(datetime(2027, 3, 1, 6), "minute")
        >>> clock.text(Fraction("16.001")), clock.text(Fraction("1500.5"))
        ('06:16', 'Tue 2 Mar 07:00:30')
        """
        try:
            found = self.date(time)
        except UsageError:
            return approximately(time)
        hours = found.time().isoformat("seconds" if found.second or self.unit == "second" else "minutes")
        if found.date() == self.start.date() and not with_day:
            return hours
        year = f" {found.year}" if with_day or found.year != self.start.year else ""
        return f"{_WEEKDAYS[found.weekday()]} {found.day} {_MONTHS[found.month - 1]}{year} {hours}"

    def short_text(self, time: Fraction) -> str:
        """A time in at most nine characters: the hour with the weekday, or for a clock of days, the day."""
        words = self.text(time, with_day=self.unit == "day").split()
        if len(words) == 1:
            return words[0]
        return " ".join(words[1:3]) if self.unit == "day" else f"{words[0]} {words[-1][:5]}"

    def round_times(self, until: Fraction, since: Fraction = Fraction(0)) -> list[Fraction]:
        """At most eight times at which the clock shows a round figure. Empty if that takes over a year."""
        unit = SECONDS[self.unit]
        step = next(
            (step for step in _ROUND_SECONDS if step >= min(unit, 60) and (until - since) * unit / step <= 8),
            None,
        )
        if step is None:
            return []
        first = -(self.start.hour * 3600 + self.start.minute * 60 + self.start.second) % min(step, 86400)
        return [
            Fraction(seconds, unit)
            for seconds in range(first + int(since * unit) // step * step, int(until * unit) + 1, step)
            if seconds >= since * unit
        ]

    def __str__(self) -> str:
        zone = f" {self.start.tzname()}" if self.start.tzinfo else ""
        return f"The clock starts on {self.text(Fraction(0), with_day=True)}{zone}. Durations are in {self.unit}s."


_shown: ContextVar[Clock | None] = ContextVar("clock", default=None)


@contextmanager
def showing(clock: Clock | None) -> Iterator[None]:
    """Let `moment` use this clock in the block. Like a locale, it changes only text for people."""
    token = _shown.set(clock)
    try:
        yield
    finally:
        _shown.reset(token)


def shown_clock() -> Clock | None:
    return _shown.get()


def moment(time: Fraction) -> str:
    """A point in time for people: on the clock that is shown, or else as a rounded number."""
    clock = _shown.get()
    return clock.text(time) if clock else approximately(time)


def round_latest(start: Fraction, latest: Fraction) -> Fraction:
    """A round time that is not after the latest start. It is `start` itself if the step has no room to speak of.

    >>> [float(round_latest(Fraction("5.001"), Fraction(text))) for text in ("20.999", "21.002", "5.003")]
    [20.99, 21.0, 5.001]
    """
    if rounded(latest) <= rounded(start):
        return start
    return max(start, min(rounded(latest), Fraction(floor(latest * 100), 100)))


def latest_moment(start: Fraction, latest: Fraction) -> str:
    """A latest start for people. Unlike `moment`, it is not rounded up, since a step may then fail."""
    time = round_latest(start, latest)
    return moment(time) if time == start or _shown.get() else decimal(time)
