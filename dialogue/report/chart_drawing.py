"""The layout of a Gantt chart, in pixels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import count
from math import floor, log10
from typing import NamedTuple

from dialogue.display.chart import Bar, Chart, Item
from dialogue.support.clock import shown_clock
from planning.model.numbers import decimal, rounded

WIDTH, RIGHT = 1120, 900
"""The chart's width, and where its time axis ends."""


LONGEST_LANE, LONGEST_LABEL, _LETTER_WIDTH = 18, 50, 7.2
"""The most letters shown of a lane's name and of a step's label, and the approximate width of a letter."""


_ROWS_PER_NAME = 16
"""A long lane repeats its name after this many rows."""


def short_time(time: Fraction) -> str:
    """A time as text of up to nine characters, for a narrow column.

    >>> short_time(Fraction("1234.5678")), short_time(Fraction("1234567.891")), short_time(Fraction(10) ** 12)
    ('1234.57', '1234567.9', '1.00e+12')
    """
    fitting = (text for places in (2, 1, 0) if len(text := decimal(rounded(time), places)) <= 9)
    return next(fitting, None) or f"{Decimal(round(time)):.2e}"


def short_moment(time: Fraction) -> str:
    """A point in time for a narrow column: on the clock that is shown, or else as `short_time`."""
    clock = shown_clock()
    return clock.short_text(time) if clock else short_time(time)


class Lane(NamedTuple):
    """A named group of rows. Each row is the y of its top edge, and its item."""

    name: str
    rows: list[tuple[int, Item]]

    @property
    def name_tops(self) -> list[int]:
        """The top edges of the rows that show the lane's name. The first is the top edge of the lane."""
        return [top for top, _ in self.rows[::_ROWS_PER_NAME]]


@dataclass(frozen=True)
class ChartDrawing:
    """A chart in pixels: a row for each step, and a lane for each performer. Time runs from 0 to `span`.

    The steps' labels begin at `indent`, after the lanes' names, and the time axis at `left`.
    """

    chart: Chart
    span: Fraction
    indent: int
    left: int

    @classmethod
    def of(cls, charts: Sequence[Chart]) -> list["ChartDrawing"]:
        """A drawing of each chart, all on the same scale so that they can be compared."""
        longest = max((chart.makespan for chart in charts), default=Fraction(0))
        names = [name for chart in charts for name, _ in chart.lanes]
        labels = [text for chart in charts for text in (*chart.windows, *(bar.action for bar in chart.bars))]
        indent = 44 + _text_width(names, LONGEST_LANE) + 14 * any(names)
        left = indent + _text_width(labels, LONGEST_LABEL) + 24
        return [cls(chart, (longest or Fraction(1)) * Fraction(21, 20), indent, left) for chart in charts]

    @property
    def row_height(self) -> int:
        return 28 if len(self.chart.bars) <= 16 else 22

    def x(self, time: Fraction | None) -> float:
        """The x of a time. None, or a time past the end of the axis, is at the end of the axis."""
        share = 1 if time is None else min(time / self.span, Fraction(1))
        return round(self.left + float(share) * (RIGHT - self.left), 1)

    @cached_property
    def ticks(self) -> list[Fraction]:
        """The times to label on the axis: round numbers, which divide it into at most ten parts."""
        if (clock := shown_clock()) and (ticks := clock.round_times(self.span)):
            return ticks
        unit = Fraction(10) ** floor(log10(self.span.numerator) - log10(self.span.denominator) - 1)
        step = next(unit * times for times in (1, 2, 5, 10, 20) if self.span / (unit * times) <= 10)
        return [step * index for index in range(int(self.span / step) + 1)]

    @cached_property
    def lanes(self) -> list[Lane]:
        tops = count(0, self.row_height)
        return [Lane(name, [(next(tops), row) for row in rows]) for name, rows in self.chart.lanes]

    @property
    def height(self) -> int:
        return (len(self.chart.bars) + len(self.chart.windows)) * self.row_height

    @property
    def critical_links(self) -> Iterator[str]:
        """An SVG path from each critical step to each critical step that waits for it and starts right after it."""
        rows = (row for lane in self.lanes for row in lane.rows)
        middles = {bar.step: top + self.row_height / 2 for top, bar in rows if isinstance(bar, Bar)}
        for bar in self.chart.bars:
            for step in bar.leeway.waits_for if bar.leeway and bar.critical else ():
                before = self.chart.bars[step - 1]
                if before.critical and bar.start - before.end < self.span / 200:
                    from_x = self.x(min(before.end, bar.start))
                    yield f"M{from_x} {middles[step]}V{middles[bar.step]}H{self.x(bar.start)}"


def _text_width(texts: Sequence[str], longest: int) -> int:
    return round(_LETTER_WIDTH * min(longest, max(map(len, texts), default=0)))
