"""What a Gantt chart shows of a plan, and where each mark goes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import count
from math import floor, inf, log10
from typing import NamedTuple

from planning.model.numbers import decimal
from planning.model.plan import Plan
from planning.timing import Schedule
from planning.timing.openings import joined, spells

WIDTH, RIGHT = 1120, 900
"""The chart's width, and where its time axis ends."""
LONGEST_LANE, LONGEST_LABEL, _LETTER = 18, 50, 7.2
"""Names are cut to these many letters, each about this wide."""
_REMINDER = 16
"""A long lane repeats its name after this many rows."""

Spell = tuple[Fraction, Fraction | None]
"""A stretch of time. None is for ever."""


class Leeway(NamedTuple):
    """How far a step can move. It lies within `window` in every valid schedule."""

    slack: Fraction
    earliest_end: Fraction
    window: Spell
    waits_for: tuple[int, ...]


@dataclass(frozen=True)
class Bar:
    """`leeway` is None if no model at hand has a valid schedule of the plan."""

    step: int
    action: str
    start: Fraction
    end: Fraction
    by: str | None = None
    leeway: Leeway | None = None

    @property
    def critical(self) -> bool:
        return self.leeway is not None and not self.leeway.slack

    def __str__(self) -> str:
        facts = [f"from {number(self.start)} to {number(self.end)}", *([f"by {self.by}"] if self.by else [])]
        if self.leeway:
            slack, _, window, waits_for = self.leeway
            facts.append(f"slack {number(slack)}" if slack else "critical")
            facts.append(f"must lie {stretch(window)}")
            facts += [f"waits for {', '.join(map(str, waits_for))}"] if waits_for else []
        return f"Step {self.step} {self.action}: {'; '.join(facts)}."


Item = Bar | tuple[str, Sequence[Spell]]
"""What a row shows: a step, or a timed fact with its windows."""


@dataclass(frozen=True)
class Chart:
    """`windows` has, for each timed fact that the plan reads, the times at which it holds."""

    title: str
    bars: tuple[Bar, ...]
    windows: Mapping[str, Sequence[Spell]] = field(default_factory=dict)

    @property
    def makespan(self) -> Fraction:
        return max((bar.end for bar in self.bars), default=Fraction(0))

    @cached_property
    def lanes(self) -> Sequence[tuple[str, Sequence[Item]]]:
        """The timed facts, then each performer's steps. With no performers, the steps' lane has no name."""
        shared = "all together" if any(bar.by for bar in self.bars) else ""
        lanes: dict[str, list[Bar]] = {}
        for bar in self.bars:
            lanes.setdefault(bar.by or shared, []).append(bar)
        timed = [("windows", list(self.windows.items()))] if self.windows else []
        return [*timed, *lanes.items()]

    @property
    def marks(self) -> list[str]:
        """The kinds of mark that the legend has to explain."""
        leeways = [bar.leeway for bar in self.bars if bar.leeway]
        shown = {
            "critical": any(bar.critical for bar in self.bars),
            "bar": not all(bar.critical for bar in self.bars),
            "slack": any(leeway.slack for leeway in leeways),
            "window": bool(self.windows),
            "range": any(leeway.window[1] is not None for leeway in leeways),
        }
        return [kind for kind, used in shown.items() if used]


def number(time: Fraction) -> str:
    return decimal(time, 3)


def figure(time: Fraction) -> str:
    """A time in a narrow column.

    >>> figure(Fraction("1234.5678")), figure(Fraction("1234567.891")), figure(Fraction(10) ** 12)
    ('1234.568', '1234567.9', '1.00e+12')
    """
    fitting = (text for places in (3, 2, 1, 0) if len(text := decimal(time, places)) <= 9)
    return next(fitting, None) or f"{Decimal(round(time)):.2e}"


def stretch(spell: Spell) -> str:
    low, high = spell
    return f"at {number(low)} or later" if high is None else f"between {number(low)} and {number(high)}"


def chart_of(
    title: str,
    plan: Plan,
    schedules: Mapping[str, Schedule],
    performers: Sequence[str | None] = (),
) -> Chart:
    """The plan's chart, with the leeway that all of these schedules of it leave. Each is named for its model."""
    bars = tuple(
        Bar(n, str(step.action), step.start, step.end, by, _leeway(n, list(schedules.values())))
        for n, (step, by) in enumerate(
            zip(plan.steps, performers or [None] * len(plan.steps), strict=True), 1
        )
    )
    return Chart(title, bars, dict(_windows(schedules)))


def schedule_chart(title: str, schedule: Schedule) -> Chart:
    """The chart of one schedule. A plan that is wrong in its times is drawn as mended."""
    chart = chart_of(title, schedule.plan, {"": schedule})
    if not schedule.faults:
        return chart
    bars = (
        Bar(bar.step, bar.action, window.earliest_start, window.earliest_end, leeway=bar.leeway)
        for bar, window in zip(chart.bars, schedule.windows, strict=True)
    )
    return Chart(f"{title}, with its times mended", tuple(bars), chart.windows)


def _leeway(step: int, schedules: Sequence[Schedule]) -> Leeway | None:
    windows = [schedule.window(step) for schedule in schedules]
    if not windows:
        return None
    closes = min((w.latest_end for w in windows if w.latest_end is not None), default=None)
    return Leeway(
        min(w.slack for w in windows),
        max(w.earliest_end for w in windows),
        (max(w.earliest_start for w in windows), closes),
        tuple(sorted({other for schedule in schedules for other in schedule.waits_for(step)})),
    )


def _windows(schedules: Mapping[str, Schedule]) -> Iterator[tuple[str, Sequence[Spell]]]:
    """Where the models differ on a fact's windows, each view has its own row."""
    views: dict[str, dict[tuple[Spell, ...], list[str]]] = {}
    for name, schedule in schedules.items():
        trace = schedule.layout.trace
        read = {variable for action in trace.actions for variable in action.reads}
        for fact in (fact for fact in trace.task.timelines if fact in read and fact in trace.windowed):
            open_ = tuple(
                (Fraction(max(low, 0)), None if high == inf else Fraction(high))
                for low, high in joined(spells(trace.task, fact))
            )
            views.setdefault(str(fact), {}).setdefault(open_, []).append(name)
    for about, held in sorted(views.items()):
        for open_, names in held.items():
            yield (about if len(held) == 1 else f"{about} for {', '.join(names)}"), open_


class Lane(NamedTuple):
    """Rows that belong together, each with its top."""

    name: str
    rows: list[tuple[int, Item]]

    @property
    def name_tops(self) -> list[int]:
        return [top for top, _ in self.rows[::_REMINDER]]


@dataclass(frozen=True)
class Drawing:
    """A chart in pixels: a row for each step, and a lane for each performer. Time runs from 0 to `span`.

    The steps' labels begin at `indent`, after the lanes' names, and the time axis at `left`.
    """

    chart: Chart
    span: Fraction
    indent: int
    left: int

    @classmethod
    def of(cls, charts: Sequence[Chart]) -> list["Drawing"]:
        """Drawings on one scale, so that they can be compared."""
        longest = max((chart.makespan for chart in charts), default=Fraction(0))
        names = [name for chart in charts for name, _ in chart.lanes]
        labels = [text for chart in charts for text in (*chart.windows, *(bar.action for bar in chart.bars))]
        indent = 44 + _width(names, LONGEST_LANE) + 14 * any(names)
        left = indent + _width(labels, LONGEST_LABEL) + 24
        return [cls(chart, (longest or Fraction(1)) * Fraction(21, 20), indent, left) for chart in charts]

    @property
    def row(self) -> int:
        return 28 if len(self.chart.bars) <= 16 else 22

    def x(self, time: Fraction | None) -> float:
        share = 1 if time is None else min(time / self.span, Fraction(1))
        return round(self.left + float(share) * (RIGHT - self.left), 1)

    @cached_property
    def ticks(self) -> list[Fraction]:
        unit = Fraction(10) ** floor(log10(self.span.numerator) - log10(self.span.denominator) - 1)
        step = next(unit * times for times in (1, 2, 5, 10, 20) if self.span / (unit * times) <= 10)
        return [step * index for index in range(int(self.span / step) + 1)]

    @cached_property
    def lanes(self) -> list[Lane]:
        tops = count(0, self.row)
        return [Lane(name, [(next(tops), row) for row in rows]) for name, rows in self.chart.lanes]

    @property
    def height(self) -> int:
        return (len(self.chart.bars) + len(self.chart.windows)) * self.row

    @property
    def critical_links(self) -> Iterator[str]:
        """An SVG path from each critical step to those that follow hard on it."""
        rows = (row for lane in self.lanes for row in lane.rows)
        middles = {bar.step: top + self.row / 2 for top, bar in rows if isinstance(bar, Bar)}
        for bar in self.chart.bars:
            for step in bar.leeway.waits_for if bar.leeway and bar.critical else ():
                before = self.chart.bars[step - 1]
                if before.critical and bar.start - before.end < self.span / 200:
                    leaves = self.x(min(before.end, bar.start))
                    yield f"M{leaves} {middles[step]}V{middles[bar.step]}H{self.x(bar.start)}"


def _width(texts: Sequence[str], longest: int) -> int:
    return round(_LETTER * min(longest, max(map(len, texts), default=0)))
