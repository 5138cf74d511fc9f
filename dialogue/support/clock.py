"""A scenario's `[clock]`, which turns the times of a plan into dates."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from fractions import Fraction
from math import floor
from typing import ClassVar, Literal

from planning.errors import UsageError, suggestion
from planning.model.numbers import approximately, decimal, rounded

Unit = Literal["second", "minute", "hour", "day"]
SECONDS: dict[Unit, int] = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}
_ROUND_SECONDS = (
    *(n * unit for unit in (1, 60) for n in (1, 2, 5, 10, 15, 30)),
    *(n * 3600 for n in (1, 2, 3, 6, 12)),
    *(n * 86400 for n in (1, 2, 7, 14, 28, 56)),
)
# `strftime` would follow the locale, and all other text is English.
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


@dataclass(frozen=True)
class Clock:
    """Time 0 is at `start`, and one unit of time is a `unit`. A start with no offset and no `zone` is in local time.

    With the name of a time `zone`, the clock follows that zone's summer time. Times count real time all the same.
    """

    # `wire.Data` has the same setting, but to import it would slow `check` down.
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    start: datetime
    unit: Unit
    zone: str | None = None

    def __post_init__(self) -> None:
        """Raises `ValueError` for an unknown zone, or a start that the zone has never or twice."""
        if self.zone:
            object.__setattr__(self, "start", _in_zone(self.start, zone_named(self.zone)))

    def exact_date(self, time: Fraction) -> datetime:
        """The date of a time, to the second. Raises `UsageError` past the year 9999."""
        try:
            later = _absolute(self.start) + timedelta(seconds=round(time * SECONDS[self.unit]))
            return later.astimezone(self.start.tzinfo) if self.start.tzinfo else later
        except OverflowError:
            raise UsageError(f"The time {approximately(time)} is past the year 9999 on this clock.") from None

    @property
    def resolution(self) -> Fraction:
        """The least time that the clock shows: a second, or on a clock of hours or days a minute."""
        seconds = SECONDS[self.unit]
        return Fraction(60 if seconds > 60 else 1, seconds)

    def date(self, time: Fraction) -> datetime:
        """The date of a time as the clock shows it. The small gaps between steps are left out, up to a minute."""
        if SECONDS[self.unit] <= 60:
            return self.exact_date(rounded(time))
        # Round down, unless the time is within a quarter of a minute of the next one.
        excess = time % self.resolution
        return self.exact_date(time - excess + (0 if excess <= self.resolution * 3 / 4 else self.resolution))

    def time_of(self, text: str) -> Fraction | None:
        """The time of a date, or of an hour on the first day such as `06:30`. None if the text is neither.

        Raises `UsageError` for an hour that a change to or from summer time skips or repeats.
        """
        text = text.strip()
        is_date = "-" in text[:5]
        try:
            found = datetime.fromisoformat(text if is_date else f"{self.start.date()}T{text.zfill(5)}")
        except ValueError:
            return None
        try:
            found = _in_zone(found, self.start.tzinfo) if self.start.tzinfo else found
            since = _absolute(found) - _absolute(self.start)
        except ValueError as error:
            raise UsageError(str(error)) from None
        except (TypeError, OverflowError):
            return None
        return Fraction(round(since.total_seconds()), SECONDS[self.unit])

    def text(self, time: Fraction, with_day: bool = False) -> str:
        """A time in few words. It names its day if that is not the first.

        >>> clock = Clock(datetime(2027, 3, 1, 6), "minute")
        >>> clock.text(Fraction("16.001")), clock.text(Fraction("1500.5"))
        ('06:16', 'Tue 2 Mar 07:00:30')
        """
        try:
            return self._in_words(self.date(time), with_day)
        except UsageError:
            return approximately(time)

    def latest_text(self, time: Fraction, with_day: bool = False) -> str:
        """Like `text`, but never later than the time itself."""
        try:
            return self._in_words(self.exact_date(time - time % self.resolution), with_day)
        except UsageError:
            return decimal(time)

    def _in_words(self, date: datetime, with_day: bool) -> str:
        hours = date.time().isoformat("seconds" if date.second or self.unit == "second" else "minutes")
        if is_unclear(date):  # This hour comes twice on that day.
            hours += f"\N{NO-BREAK SPACE}{date.tzname()}"
        if date.date() == self.start.date() and not with_day:
            return hours
        year = f" {date.year}" if with_day or date.year != self.start.year else ""
        return f"{_WEEKDAYS[date.weekday()]} {date.day} {_MONTHS[date.month - 1]}{year} {hours}"

    def short_text(self, time: Fraction, is_latest: bool = False) -> str:
        """A time in at most nine characters: the hour with the weekday, or for a clock of days, the day."""
        words = (self.latest_text if is_latest else self.text)(time, with_day=self.unit == "day").split(" ")
        if len(words) == 1:
            return words[0]
        return " ".join(words[1:3]) if self.unit == "day" else f"{words[0]} {words[-1][:5]}"

    def round_times(self, until: Fraction, since: Fraction = Fraction(0)) -> list[Fraction]:
        """At most eight times at which the clock shows a round figure. Empty if that takes over a year."""
        unit = SECONDS[self.unit]
        steps = [
            step for step in _ROUND_SECONDS if step >= min(unit, 60) and 8 * step >= (until - since) * unit
        ]
        if not steps:
            return []
        step = steps[0]
        # The seconds from time 0 to the first round figure on the clock.
        first = -(self.start.hour * 3600 + self.start.minute * 60 + self.start.second) % min(step, 86400)
        return [
            Fraction(seconds, unit)
            for seconds in range(first + int(since * unit) // step * step, int(until * unit) + 1, step)
            if seconds >= since * unit
        ]

    def __str__(self) -> str:
        zone = f" {self.zone or self.start.tzname()}" if self.start.tzinfo else ""
        return f"The clock starts on {self.text(Fraction(0), with_day=True)}{zone}. Durations are in {self.unit}s."


def zone_named(name: str) -> tzinfo:
    """Raises `ValueError` if there is no time zone of this name."""
    from zoneinfo import ZoneInfo, available_timezones

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        hint = suggestion(name, available_timezones()) or " One is Europe/Berlin."
        raise ValueError(f"There is no time zone {name[:80]}.{hint}") from None


def _in_zone(date: datetime, zone: tzinfo) -> datetime:
    """The same instant in the zone. A date with no offset is taken to be in that zone already."""
    if date.tzinfo:
        return date.astimezone(zone)
    if is_unclear(local := date.replace(tzinfo=zone)):
        raise ValueError(
            f"{date:%Y-%m-%d %H:%M} is in the hour in which the clocks change in {zone}. "
            f"Add its offset, as in {local.isoformat(timespec='minutes')}."
        )
    return local


def is_unclear(date: datetime) -> bool:
    """Whether a change of the clocks skips this date, or has it twice."""
    return date.replace(fold=0).utcoffset() != date.replace(fold=1).utcoffset()


def _absolute(date: datetime) -> datetime:
    """Python adds to a date in a named zone as a wall clock would. In UTC it adds real time."""
    return date.astimezone(UTC) if date.tzinfo else date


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
    """A round time that is not after the latest start. It is `start` itself if the two round to the same time.

    >>> [float(round_latest(Fraction("5.001"), Fraction(text))) for text in ("20.999", "21.002", "5.003")]
    [20.99, 21.0, 5.001]
    """
    if (clock := _shown.get()) and SECONDS[clock.unit] > 60:  # A hundredth of a day is a quarter of an hour.
        return max(start, latest - latest % clock.resolution)
    if rounded(latest) <= rounded(start):
        return start
    return max(start, min(rounded(latest), Fraction(floor(latest * 100), 100)))


def latest_moment(start: Fraction, latest: Fraction) -> str:
    """A latest start for people. Unlike `moment`, it is not rounded up, since a step may then fail."""
    time, clock = round_latest(start, latest), _shown.get()
    if time == start:
        return moment(start)
    return clock.latest_text(time) if clock else decimal(time)


def window_text(opens: Fraction, closes: Fraction) -> str:
    """The times at which a step may start, for people. It is one time if both ends read the same."""
    return " to ".join(dict.fromkeys((moment(opens), latest_moment(opens, closes))))
