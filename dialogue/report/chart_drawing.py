"""The rows of a Gantt chart, as the page and the SVG file both draw them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from dialogue.display.chart import Bar, Chart, TimeInterval, stretch
from dialogue.report.scales import Scale
from dialogue.support.clock import moment

_FURTHEST_DEADLINE = 2
"""The axis grows to reach a deadline, up to this many times the length of the plan."""


class Mark(NamedTuple):
    """A shape in a row. Its `left` edge and its `width` are percentages of the time axis."""

    kind: str
    left: float
    width: float = 0


class ChartRow(NamedTuple):
    """A step, a timed fact or a deadline. `times` are the start, the latest start and the end, as text."""

    label: str
    marks: Sequence[Mark]
    description: str
    times: tuple[str, str, str] = ("", "", "")
    bar: Bar | None = None


class Widths(NamedTuple):
    """The most letters in a lane's name, a row's label and a time."""

    lane: int
    label: int
    time: int


@dataclass(frozen=True)
class ChartDrawing:
    """A row for each step, and a lane for each performer. With `shows_ranges` a step has whiskers for its window."""

    chart: Chart
    scale: Scale
    shows_ranges: bool = False

    @classmethod
    def of(cls, charts: Sequence[Chart], shows_ranges: bool = False) -> list["ChartDrawing"]:
        """A drawing of each chart, all on the same scale so that they can be compared."""
        end = max((bar.latest_end for chart in charts for bar in chart.bars), default=0) or Fraction(1)
        near = (
            time for chart in charts for time in chart.deadlines.values() if time <= _FURTHEST_DEADLINE * end
        )
        scale = Scale(Fraction(0), max([end, *near]) * Fraction(21, 20))
        return [cls(chart, scale, shows_ranges) for chart in charts]

    @cached_property
    def lanes(self) -> list[tuple[str, list[ChartRow]]]:
        """The windows and the deadlines, and then each performer's steps."""
        limits = list(self._limits())
        steps = [(name, list(map(self._step, bars))) for name, bars in self.chart.lanes.items()]
        return [("limits", limits), *steps] if limits else steps

    @cached_property
    def rows(self) -> list[ChartRow]:
        return [row for _, rows in self.lanes for row in rows]

    @property
    def lines(self) -> list[Mark]:
        """The lines that run through all the rows."""
        lines = [Mark("grid", place) for place, _ in self.scale.ticks]
        if self.chart.now:
            lines.append(Mark("now", self.scale.at(self.chart.now)))
        near = (time for time in self.chart.deadlines.values() if time <= self.scale.high)
        return [*lines, *(Mark("deadline", self.scale.at(time)) for time in near)]

    @property
    def legend(self) -> dict[str, str]:
        """The meaning of each kind of mark that the chart has."""
        used = {mark.kind for marks in (self.lines, *(row.marks for row in self.rows)) for mark in marks}
        meanings = {
            "critical": self.chart.without_slack,
            "bar": "other steps" if "critical" in used else "a step",
            "started": "already started",
            "room": "room to start later",
            "range": "a step's window",
            "window": "a condition holds",
            "deadline": "deadline",
            "now": f"now, {moment(self.chart.now)}",
        }
        return {kind: meaning for kind, meaning in meanings.items() if kind in used}

    def _mark(self, kind: str, interval: TimeInterval) -> Mark:
        left, right = map(self.scale.at, interval)
        return Mark(kind, left, round(right - left, 2))

    def _limits(self) -> Iterator[ChartRow]:
        for name, intervals in self.chart.windows.items():
            marks = [
                self._mark("window", interval) for interval in intervals if interval[0] < self.scale.high
            ]
            # Places are rounded to two decimals, so a window that reaches the edge may add up to just under 100.
            if any(mark.left + mark.width > 99.98 for mark in marks):
                marks.append(Mark("goes-on", 100))
            yield ChartRow(
                name, marks, f"{name} holds {', and '.join(map(stretch, intervals)) or 'at no time'}."
            )
        for name, time in self.chart.deadlines.items():
            marks = [Mark("due" if time <= self.scale.high else "due-later", self.scale.at(time))]
            yield ChartRow(name, marks, f"{name}: by {moment(time)}.", ("", "", self.scale.label(time)))

    def _step(self, bar: Bar) -> ChartRow:
        kind, marks, label = self.chart.kind(bar), [], self.scale.label
        if self.shows_ranges and bar.leeway and bar.leeway.window and bar.leeway.window[1] is not None:
            marks.append(self._mark("range", bar.leeway.window))
        has_room = bar.latest_start > bar.start
        if has_room:
            marks.append(self._mark("room", (bar.start, bar.latest_end)))
        marks.append(self._mark(kind, (bar.start, bar.end)))
        latest = label(bar.latest_start, is_round=has_room) if bar.leeway and kind != "started" else ""
        return ChartRow(
            bar.action, marks, self.chart.description(bar), (label(bar.start), latest, label(bar.end)), bar
        )


def widths_of(drawings: Sequence[ChartDrawing]) -> Widths:
    """The widths that let all these charts have the same columns."""
    rows = [row for drawing in drawings for row in drawing.rows]
    return Widths(
        max((len(name) for drawing in drawings for name, _ in drawing.lanes), default=0),
        max((len(row.label) for row in rows), default=0),
        max((len(time) for row in rows for time in row.times), default=0),
    )
