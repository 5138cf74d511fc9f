"""The windows of a schedule as text: a table, the critical path and a chart."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from planning.model.numbers import decimal
from planning.timing.flexibility import Schedule, Window

_CHART_WIDTH = 50
_PLACES = 4


def window_lines(schedule: Schedule, given_numbers: Sequence[int] = ()) -> Iterator[str]:
    """The lines of text. For a plan that was reordered, `given_numbers` has the number that each step had before."""
    yield from _table(schedule.windows, given_numbers)
    yield f"\nCritical path: {', '.join(map(str, schedule.critical_path)) or 'none'}\n"
    yield from _chart(schedule)


def _table(windows: Sequence[Window], given_numbers: Sequence[int]) -> Iterator[str]:
    rows: list[tuple[str, ...]] = [("step", "action", "start", "can start", "can end", "can last", "slack")]
    rows += [
        (
            str(w.step),
            str(w.action),
            number(w.start),
            _range(w.earliest_start, w.latest_start),
            _range(w.earliest_end, w.latest_end),
            _range(w.min_duration, w.max_duration),
            number(w.slack),
        )
        for w in windows
    ]
    if given_numbers:
        rows = [(*row, str(was)) for row, was in zip(rows, ("was step", *given_numbers), strict=True)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for step, *cells in rows:
        yield "  ".join([step.rjust(widths[0]), *map(str.ljust, cells, widths[1:])]).rstrip()


def _chart(schedule: Schedule) -> Iterator[str]:
    """A text chart of the earliest schedule, with each step's slack drawn after the step."""
    span = schedule.shortest or Fraction(1)

    def column(time: Fraction) -> int:
        return round(min(time, span) / span * _CHART_WIDTH)  # A late start may shorten a flexible step.

    yield f"      0{number(schedule.shortest):>{_CHART_WIDTH - 1}}"
    for w in schedule.windows:
        left = min(column(w.earliest_start), _CHART_WIDTH - 1)
        bar = (" " * left).ljust(max(column(w.earliest_end), left + 1), "=" if w.slack else "#")
        yield f"{w.step:4} |{bar.ljust(column(w.earliest_end + w.slack), '.'):{_CHART_WIDTH}}| {w.action}"
    yield "      at the earliest: # a critical step, = another step, . its slack"


def _range(low: Fraction, high: Fraction | None) -> str:
    if high is None:
        return f"{number(low)} or more"
    return number(low) if low == high else f"{number(low)} to {number(high)}"


def number(time: Fraction) -> str:
    return decimal(time, _PLACES)
