"""What a Gantt chart shows of a plan."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from math import inf
from typing import NamedTuple

from dialogue.support.clock import moment
from planning.model.expression import Atom, Compare, Condition
from planning.model.numbers import approximately, rounded
from planning.model.plan import Plan
from planning.simulation.intervals import intervals_of, joined
from planning.timing import Schedule

TimeInterval = tuple[Fraction, Fraction | None]
"""A start and an end. The end is None if the interval never ends."""


class Leeway(NamedTuple):
    """How far a step can move. It lies within `window` in every valid schedule."""

    slack: Fraction
    earliest_end: Fraction
    window: TimeInterval
    waits_for: tuple[int, ...]


@dataclass(frozen=True)
class Bar:
    """One step of the chart. `leeway` is None if no available model has a valid schedule of the plan."""

    step: int
    action: str
    start: Fraction
    end: Fraction
    by: str | None = None
    leeway: Leeway | None = None

    @property
    def critical(self) -> bool:
        return self.leeway is not None and not rounded(self.leeway.slack)

    def __str__(self) -> str:
        facts = [f"from {moment(self.start)} to {moment(self.end)}", *([f"by {self.by}"] if self.by else [])]
        if self.leeway:
            slack, _, window, waits_for = self.leeway
            facts.append(f"slack {approximately(slack)}" if rounded(slack) else "critical")
            facts.append(f"must lie {stretch(window)}")
            facts += [f"waits for {', '.join(map(str, waits_for))}"] if waits_for else []
        return f"Step {self.step} {self.action}: {'; '.join(facts)}."


Item = Bar | tuple[str, Sequence[TimeInterval]]
"""What a row shows: a step, or a timed fact with its windows."""


@dataclass(frozen=True)
class Chart:
    """A Gantt chart. `windows` has, for each timed fact that the plan reads, the intervals in which it holds.

    `without_slack` is what the legend calls the steps that cannot move.
    """

    title: str
    bars: tuple[Bar, ...]
    windows: Mapping[str, Sequence[TimeInterval]] = field(default_factory=dict)
    without_slack: str = "critical path"

    @property
    def makespan(self) -> Fraction:
        return max((bar.end for bar in self.bars), default=Fraction(0))

    @cached_property
    def lanes(self) -> Sequence[tuple[str, Sequence[Item]]]:
        """The timed facts, then each performer's steps. If there are no performers, the lane of steps has no name."""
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
            "slack": any(rounded(leeway.slack) for leeway in leeways),
            "window": bool(self.windows),
            "range": any(leeway.window[1] is not None for leeway in leeways),
        }
        return [kind for kind, used in shown.items() if used]


def stretch(interval: TimeInterval) -> str:
    """The interval in words."""
    low, high = interval
    return f"at {moment(low)} or later" if high is None else f"between {moment(low)} and {moment(high)}"


def chart_of(
    title: str,
    plan: Plan,
    schedules: Mapping[str, Schedule],
    performers: Sequence[str | None] = (),
) -> Chart:
    """The plan's chart, with the leeway that all the schedules allow. Each schedule's key is its model's name."""
    steps = zip(plan.steps, performers or [None] * len(plan.steps), strict=True)
    bars = tuple(
        Bar(n, str(step.action), step.start, step.end, by, _leeway(n, list(schedules.values())))
        for n, (step, by) in enumerate(steps, 1)
    )
    return Chart(title, bars, dict(_windows(schedules)))


def schedule_chart(title: str, schedule: Schedule) -> Chart:
    """The chart of one schedule. A plan whose times are wrong is drawn as rescheduled."""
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


def _windows(schedules: Mapping[str, Schedule]) -> Iterator[tuple[str, Sequence[TimeInterval]]]:
    """The label and intervals of each timed fact or comparison. Where the models differ, each has its own row."""
    views: dict[str, dict[tuple[TimeInterval, ...], list[str]]] = {}
    for name, schedule in schedules.items():
        trace = schedule.encoding.trace
        read = {variable for action in trace.actions for variable in action.reads} & trace.windowed
        used: list[Condition] = [f for f in trace.task.timelines if isinstance(f, Atom) and f in read]
        tests = (test for own in schedule.encoding.window_conditions for _, test in own.conditions)
        for fact in dict.fromkeys([*used, *(test for test in tests if isinstance(test, Compare))]):
            intervals = tuple(
                (Fraction(max(low, 0)), None if high == inf else Fraction(high))
                for low, high in joined(intervals_of(trace.task, fact))
            )
            views.setdefault(str(fact), {}).setdefault(intervals, []).append(name)
    for about, held in sorted(views.items()):
        for intervals, names in held.items():
            yield (about if len(held) == 1 else f"{about} for {', '.join(names)}"), intervals
