"""What a Gantt chart shows of a plan."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from math import inf
from typing import NamedTuple

from dialogue.support.clock import latest_moment, moment, round_latest
from dialogue.support.names import name_list
from planning.model.expression import Atom, Compare, Condition
from planning.model.norm import Deadline
from planning.model.numbers import rounded
from planning.model.plan import Plan
from planning.model.task import Task
from planning.simulation.intervals import intervals_of, joined
from planning.timing import Schedule
from planning.timing.encoding import Encoding
from planning.words import capital, listed

TimeInterval = tuple[Fraction, Fraction | None]
"""A start and an end. The end is None if the interval never ends."""

TOGETHER = "all together"
"""The name of the lane for the steps that no one agent performs."""

_LATEST_START = (
    "A step may start as late as its latest start. No other step has to move, and the plan ends no later."
)


class Leeway(NamedTuple):
    """How far a step can move. It can start at any time up to `latest_start` while the other steps keep their times.

    `slack` is how long it can be delayed if the others may move too. A `critical` step has none worth showing.
    The step lies within `window`, if that is known, in every valid schedule.
    """

    latest_start: Fraction
    slack: Fraction
    critical: bool
    waits_for: tuple[int, ...] = ()
    window: TimeInterval | None = None


@dataclass(frozen=True)
class Bar:
    """One step of the chart. `by` is empty if all act together. `leeway` is None if no valid schedule is known.

    `step` is its place in the chart. People know it by its `noun` and its `id`, or by its place if it has no id.
    """

    step: int
    action: str
    start: Fraction
    end: Fraction
    by: tuple[str, ...] = ()
    leeway: Leeway | None = None
    id: str = ""
    noun: str = "step"
    note: str = ""

    @property
    def number(self) -> str:
        return self.id or str(self.step)

    @property
    def name(self) -> str:
        return f"{self.noun} {self.number}"

    @cached_property
    def latest_start(self) -> Fraction:
        """The latest start as a round time that is still safe."""
        return round_latest(self.start, self.leeway.latest_start) if self.leeway else self.start

    @property
    def latest_end(self) -> Fraction:
        return self.end + self.latest_start - self.start

    @property
    def waits_for(self) -> tuple[int, ...]:
        return self.leeway.waits_for if self.leeway else ()


@dataclass(frozen=True)
class Chart:
    """A Gantt chart. `windows` has, for each timed fact that the plan reads, the intervals in which it holds.

    If the plan is running, it has run until `now`. `without_slack` is what the legend calls the critical steps.
    """

    title: str
    bars: tuple[Bar, ...]
    windows: Mapping[str, Sequence[TimeInterval]] = field(default_factory=dict)
    deadlines: Mapping[str, Fraction] = field(default_factory=dict)
    now: Fraction = Fraction(0)
    lead: str = ""
    without_slack: str = "critical path"

    @cached_property
    def lanes(self) -> Mapping[str, Sequence[Bar]]:
        """Each performer's steps. If there are no performers, the one lane has no name."""
        shared = TOGETHER if any(bar.by for bar in self.bars) else ""
        lanes: dict[str, list[Bar]] = {}
        for bar in self.bars:
            lanes.setdefault(name_list(bar.by) or shared, []).append(bar)
        return lanes

    def awaited(self, bar: Bar) -> list[Bar]:
        """The steps that this one waits for."""
        return [self.bars[step - 1] for step in bar.waits_for]

    def waiting(self, bar: Bar) -> Sequence[Bar]:
        """The steps that wait for this one."""
        return self._waiting.get(bar.step, ())

    @cached_property
    def _waiting(self) -> Mapping[int, Sequence[Bar]]:
        found: dict[int, list[Bar]] = {}
        for bar in self.bars:
            for step in bar.waits_for:
                found.setdefault(step, []).append(bar)
        return found

    def kind(self, bar: Bar) -> str:
        """Which mark the step has: `started`, `critical` or `bar`."""
        if bar.start < self.now:
            return "started"
        return "critical" if bar.leeway and bar.leeway.critical else "bar"

    def description(self, bar: Bar) -> str:
        """All that the chart knows of a step, in sentences."""
        name = f"{bar.name} ({bar.note})" if bar.note else bar.name
        by = f", by {name_list(bar.by)}" if bar.by else ""
        sentences = [f"{capital(name)}: {bar.action}, from {moment(bar.start)} to {moment(bar.end)}{by}."]
        if self.kind(bar) == "started":
            sentences.append("It is done." if bar.end <= self.now else "It has started.")
        elif bar.leeway:
            latest = latest_moment(bar.start, bar.latest_start)
            is_fixed = bar.latest_start == bar.start
            sentences.append(
                "Alone, it cannot start later." if is_fixed else f"It may start as late as {latest}."
            )
            if bar.leeway.window and bar.leeway.window[1] is not None:
                sentences.append(f"However the plan is timed, it must lie {stretch(bar.leeway.window)}.")
        for words, others in (("It waits for", self.awaited(bar)), ("It is awaited by", self.waiting(bar))):
            if others:
                sentences.append(f"{words} {listed(other.name for other in others)}.")
        return " ".join(sentences)


def stretch(interval: TimeInterval) -> str:
    """The interval in words."""
    low, high = interval
    return f"at {moment(low)} or later" if high is None else f"between {moment(low)} and {moment(high)}"


def chart_of(
    title: str,
    plan: Plan,
    schedules: Mapping[str, Schedule],
    performers: Sequence[Sequence[str]] = (),
    ids: Sequence[str] = (),
) -> Chart:
    """The plan's chart, with the leeway that all the schedules allow. Each schedule's key is its model's name."""
    bars = []
    for index, leeway in enumerate(leeways(plan, schedules.values())):
        step, by = plan.steps[index], tuple(performers[index]) if performers else ()
        step_id = ids[index] if ids else ""
        bars.append(Bar(index + 1, str(step.action), step.start, step.end, by, leeway, step_id))
    encodings = {name: schedule.encoding for name, schedule in schedules.items()}
    tasks = [encoding.trace.task for encoding in encodings.values()]
    asked = [time for each in encodings.values() if (time := each.options.deadline) is not None]
    deadlines = ({"deadline": min(asked)} if asked else {}) | deadlines_in(tasks)
    now = max((task.problem.known.now for task in tasks), default=Fraction(0))
    lead = _LATEST_START if schedules else ""
    return Chart(title, tuple(bars), dict(timed_windows(encodings)), deadlines, now, lead)


def schedule_chart(title: str, schedule: Schedule) -> Chart:
    """The chart of one schedule. A plan whose times are wrong is drawn as rescheduled."""
    if schedule.faults:
        title = f"{title}, with its times mended"
    trace = schedule.encoding.trace
    chart, bars = chart_of(title, schedule.plan, {"": schedule}, ids=trace.ids), []
    for bar, step, window in zip(chart.bars, schedule.plan.steps, schedule.windows, strict=True):
        start, end = (window.earliest_start, window.earliest_end) if schedule.faults else (bar.start, bar.end)
        bars.append(replace(bar, action=trace.task.problem.step_ids.title(step.action), start=start, end=end))
    return replace(chart, bars=tuple(bars))


def leeways(plan: Plan, schedules: Collection[Schedule]) -> Iterator[Leeway | None]:
    """For each step, the room that it has in every one of the schedules."""
    latest = [each.latest_starts(each.shortest if each.faults else plan.makespan) for each in schedules]
    for step in range(1, len(plan.steps) + 1):
        if not (windows := [schedule.window(step) for schedule in schedules]):
            yield None
            continue
        closes = min((w.latest_end for w in windows if w.latest_end is not None), default=None)
        slack = min(w.slack for w in windows)
        yield Leeway(
            min(own[step - 1] for own in latest),
            slack,
            not rounded(slack),
            tuple(sorted({other for schedule in schedules for other in schedule.waits_for(step)})),
            (max(w.earliest_start for w in windows), closes),
        )


def deadlines_in(tasks: Iterable[Task]) -> dict[str, Fraction]:
    """The label and the time of each deadline: a norm, a due time, or a PDDL3 constraint `within`."""
    found: dict[str, Fraction] = {}
    for task in tasks:
        found |= {f"deadline ({norm.name})": norm.time for norm in task.norms if isinstance(norm, Deadline)}
        found |= {f"{due.condition} is due": due.time for due in task.due_times}
        for constraint in task.domain.constraints + task.problem.constraints:
            if constraint.operator == "within":
                found[str(constraint)] = constraint.times[0]
    return found


def timed_windows(encodings: Mapping[str, Encoding]) -> Iterator[tuple[str, Sequence[TimeInterval]]]:
    """The label and intervals of each timed fact or comparison. Where the models differ, each has its own row."""
    views: dict[str, dict[tuple[TimeInterval, ...], list[str]]] = {}
    for name, encoding in encodings.items():
        trace = encoding.trace
        read = {variable for action in trace.actions for variable in action.reads} & trace.windowed
        used: list[Condition] = [f for f in trace.task.timelines if isinstance(f, Atom) and f in read]
        tests = (test for own in trace.window_conditions for _, test in own.conditions)
        for fact in dict.fromkeys([*used, *(test for test in tests if isinstance(test, Compare))]):
            intervals = tuple(
                (Fraction(max(low, 0)), None if high == inf else Fraction(high))
                for low, high in joined(intervals_of(trace.task, fact))
            )
            views.setdefault(str(fact), {}).setdefault(intervals, []).append(name)
    for about, held in sorted(views.items()):
        for intervals, names in held.items():
            yield (about if len(held) == 1 else f"{about} for {', '.join(names)}"), intervals
