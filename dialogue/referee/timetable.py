"""An agreed plan as people use it: who does what and when, and what has changed since the parties last met."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import count
from typing import Any, Literal, NamedTuple

from dialogue.display.report import Brief, Line
from dialogue.referee.move import Context
from dialogue.scenario.earlier import Earlier, EarlierStep
from dialogue.scenario.running import Changes, is_moved
from dialogue.support.clock import Clock, latest_moment, moment
from planning.model.plan import Call, Plan, Step, same_steps
from planning.model.step_ids import StepIds, continued_steps
from planning.words import listed

CHANGES = "What changes"

_MOST_LINES = 12


@dataclass(frozen=True)
class Assignment:
    """A step, its `title` for people, and the agent that performs it. `by` is None if all act together.

    The `id` stays with the step through all later meetings. A handover may start until its `latest_start`.
    """

    step: Step
    title: str
    by: str | None = None
    id: str = ""
    latest_start: Fraction | None = None

    def __iter__(self) -> Iterator[Any]:
        return iter((self.step, self.title, self.by))


def assignments(plan: Plan, performers: Sequence[str | None]) -> list[Assignment]:
    return [Assignment(step, str(step.action), by) for step, by in zip(plan.steps, performers, strict=True)]


def earlier_step(assignment: Assignment, latest_start: Fraction | None = None) -> EarlierStep:
    step, title, by = assignment
    return EarlierStep(title, by, step.start, step.end, latest_start)


@dataclass(frozen=True)
class Timetable:
    """The `steps` of an agreed plan, each with its id, and the steps that any meeting so far has `dropped`.

    `meetings` is the number of meetings before this one. If there were any, `reconvened` has what this one changed.
    """

    steps: Sequence[Assignment] = ()
    dropped: Sequence[Assignment] = ()
    meetings: int = 0
    reconvened: "Reconvened | None" = None

    @classmethod
    def first(cls, steps: Sequence[Assignment], letter: str = "S") -> "Timetable":
        """The first agreement. The number in each step's id is the step's position."""
        return cls([replace(one, id=f"{letter}{number}") for number, one in enumerate(steps, 1)])

    @classmethod
    def recalled(cls, running: Sequence[Assignment], earlier: Earlier | None, letter: str) -> "Timetable":
        """The timetable of a `running` plan, with the ids and windows that were stored for its steps."""
        if earlier is None:
            return cls.first(running, letter)
        stored = [
            Assignment(
                Step(one.start, Call(one.title), one.end - one.start),
                one.title,
                one.by,
                one.id or f"{letter}{number}",
                one.latest_start,
            )
            for number, one in enumerate(earlier.steps, 1)
        ]
        steps, dropped = _with_ids(stored, running, letter, len(stored))
        windows = {one.id: one.latest_start for one in stored}
        steps = [replace(one, latest_start=windows.get(one.id)) for one in steps]
        return cls(steps, dropped, max(earlier.meetings - 1, 0))

    def then(self, new: Sequence[Assignment], letter: str, now: Fraction, context: Context) -> "Timetable":
        """The timetable after a meeting at `now` has agreed on the `new` steps.

        A new step comes with an id if the caller knows which old step it is. The others are matched by their titles.
        """
        steps, dropped = _with_ids(self.steps, new, letter, len(self.steps) + len(self.dropped))
        change = Reconvened(now, context.agents, self.steps, steps, context.clock, hides_steps=letter == "H")
        return Timetable(steps, [*dropped, *self.dropped], self.meetings + 1, change)

    @property
    def as_earlier(self) -> Earlier:
        """What the next meeting has to know."""
        steps = tuple(
            EarlierStep(one.title, one.by, one.step.start, one.step.end, one.latest_start, one.id)
            for one in (*self.steps, *self.dropped)
        )
        return Earlier(self.meetings + 1, steps)

    @property
    def step_ids(self) -> StepIds:
        """For a task, so that all answers in it name the steps by their ids."""
        titles = {
            one.step.action: f"{one.by} {one.title}"
            for one in self.steps
            if one.title != str(one.step.action)
        }
        ids, dropped = [one.id for one in self.steps], {one.id for one in self.dropped}
        return StepIds([one.step for one in self.steps], ids, dropped, titles)


def _with_ids(
    old: Sequence[Assignment], new: Sequence[Assignment], letter: str, used: int
) -> tuple[list[Assignment], list[Assignment]]:
    """The new steps with their ids, and the old steps that are not among them. `used` ids have been given so far."""
    left = dict(enumerate(old, 1))
    ids: dict[int, str] = {}

    # A step keeps the id that it comes with, if an old step of the same title and performer has that id.
    places = {(one.id, one.title, one.by): place for place, one in left.items()}
    for number, one in enumerate(new, 1):
        if place := places.pop((one.id, one.title, one.by), None):
            ids[number] = left.pop(place).id

    # The others are matched by what people see of them: the title, the performer and the start.
    old_places, new_numbers = list(left), [n for n in range(1, len(new) + 1) if n not in ids]
    before, after = [_as_seen(left[p]) for p in old_places], [_as_seen(new[n - 1]) for n in new_numbers]
    for first, second in continued_steps(before, after).items():
        ids[new_numbers[second - 1]] = left.pop(old_places[first - 1]).id

    # An id is never given twice, since dropped steps count among the `used`.
    unused = (f"{letter}{number}" for number in count(used + 1))
    return [replace(one, id=ids.get(n) or next(unused)) for n, one in enumerate(new, 1)], list(left.values())


def _as_seen(one: Assignment) -> Step:
    return Step(one.step.start, Call(one.title, (one.by or "",)))


class Change(NamedTuple):
    """What a meeting did to a step, as a `verb` and as the `times` in words. `step` is the new step, or the dropped."""

    verb: Literal["dropped", "added", "moved", "retimed", "tighter"]
    step: Assignment
    times: str


@dataclass(frozen=True)
class Reconvened:
    """The difference between the plan that was running at `now`, and the one that the `agents` have agreed since.

    With `hides_steps`, these are only the handovers.
    """

    now: Fraction
    agents: Sequence[str]
    old: Sequence[Assignment]
    new: Sequence[Assignment]
    clock: Clock | None = None
    hides_steps: bool = False

    @property
    def changes(self) -> list[Change]:
        """The changes, those that matter most first."""
        old, new = {one.id: one for one in self.old}, {one.id: one for one in self.new}
        found = [
            Change("dropped", one, f"at {moment(one.step.start)}") for one in self.old if one.id not in new
        ]
        found += [
            Change("added", one, f"at {moment(one.step.start)}") for one in self.new if one.id not in old
        ]
        kept = (change for id, was in old.items() if id in new for change in self._of_kept_step(was, new[id]))
        return found + sorted(kept, key=lambda change: change.verb != "moved")

    def _of_kept_step(self, old: Assignment, new: Assignment) -> Iterator[Change]:
        before, after = old.step, new.step
        if is_moved(before.start, after.start, self.clock):
            yield Change("moved", new, f"from {moment(before.start)} to {moment(after.start)}")
            return
        if is_moved(before.end, after.end, self.clock):
            yield Change("retimed", new, f"ends at {moment(after.end)}, not {moment(before.end)}")
        was, latest = old.latest_start, new.latest_start
        if was is None or latest is None or after.start < self.now:
            return
        if latest < was and is_moved(was, latest, self.clock):
            times = f"{latest_moment(after.start, latest)}, not {latest_moment(before.start, was)}"
            yield Change("tighter", new, f"must start by {times}")

    @property
    def changed_for(self) -> list[str]:
        """The agents that have a step that was moved, added or dropped, or whose window has become shorter."""
        return self._performers(change for change in self.changes if change.verb != "retimed")

    def _performers(self, changes: Iterable[Change]) -> list[str]:
        performers = {change.step.by for change in changes}
        return [agent for agent in self.agents if agent in performers or None in performers]

    @property
    def headline(self) -> str:
        sentences = [f"The parties met again at {moment(self.now)}."]
        if self.changed_for:
            sentences.append(f"The plan changes for {listed(self.changed_for, 12)}.")
        touched = self._performers(self.changes)
        if others := [agent for agent in self.agents if agent not in touched]:
            stays = "The handovers stay as they were" if self.hides_steps else "It stays as it was"
            sentences.append(f"{stays} for {listed(others, 12) if touched else 'all'}.")
        return " ".join(sentences)

    @property
    def brief(self) -> Brief:
        lines = [
            Line(one.by or "", f"{verb}: {one.id} {one.title} {times}.") for verb, one, times in self.changes
        ]
        return Brief(CHANGES, lines, "No handover." if self.hides_steps else "Nothing.")

    def lines(self) -> Iterator[str]:
        yield self.headline
        for verb, one, times in self.changes[:_MOST_LINES]:
            performer = f"{one.by}: " if one.by else ""
            yield f"  {verb:7}  {one.id:3}  {performer}{one.title} {times}"
        if (more := len(self.changes) - _MOST_LINES) > 0:
            yield f"  And {more} more, which the report has."

    def as_json(self) -> dict[str, Any]:
        old, new = (
            {one.id: (number, one.step.start) for number, one in enumerate(steps, 1)}
            for steps in (self.old, self.new)
        )
        changes = []
        for verb, one, _ in self.changes:
            if verb in ("dropped", "added", "moved"):
                old_number, old_start = old.get(one.id, (None, None))
                number, start = new.get(one.id, (None, None))
                which = {
                    "id": one.id,
                    "old_step": old_number,
                    "step": number,
                    "action": one.title,
                    "by": one.by,
                }
                changes.append(which | {"old_start": old_start, "start": start})
        return {"now": self.now, "changed_for": self.changed_for, "changes": changes}


class _Change(NamedTuple):
    """What happens to a step, the step's performer, and the step with its times."""

    verb: str
    by: str | None
    what: str


@dataclass(frozen=True)
class Rearrangement:
    """The difference between the plan that was running at `now`, and the one that the `agents` have agreed since.

    If the parties' own steps are private, these are the handovers. `old_latest` and `new_latest` then have the end of
    each window, by the number of its step.
    """

    now: Fraction
    agents: Sequence[str]
    old: Sequence[Assignment]
    new: Sequence[Assignment]
    clock: Clock | None = None
    old_latest: Mapping[int, Fraction] = field(default_factory=dict)
    new_latest: Mapping[int, Fraction] = field(default_factory=dict)
    hides_steps: bool = False

    @cached_property
    def _plans(self) -> list[Plan]:
        return [
            Plan(tuple(step._replace(action=Call(title, (by or "",))) for step, title, by in each))
            for each in (self.old, self.new)
        ]

    @cached_property
    def _kept(self) -> dict[int, int]:
        """The new number of each old step that is still in the plan."""
        return same_steps(*self._plans)

    @cached_property
    def _pairs(self) -> list[tuple[int | None, int | None]]:
        """The old number and the new number of each step that has changed. An added or a dropped step has only one."""
        moved, added, dropped = Changes.between(self._plans[0], self._plans[1], self.clock)
        kept = self._kept
        return [*((n, None) for n in dropped), *((None, n) for n in added), *((n, kept[n]) for n in moved)]

    def _adjusted(self) -> list[_Change]:
        """The steps that keep their start, but end at another time or have less time to spare."""
        found, moved = [], {old for old, _ in self._pairs}
        for old, new in self._kept.items():
            if old in moved:
                continue
            (before, title, by), after = self.old[old - 1], self.new[new - 1].step
            if is_moved(before.end, after.end, self.clock):
                found.append(
                    _Change("retimed", by, f"{title} ends at {moment(after.end)}, not {moment(before.end)}")
                )
            if old in self.old_latest and after.start >= self.now:
                was, latest = self.old_latest[old], self.new_latest[new]
                if latest < was and is_moved(was, latest, self.clock):
                    times = f"{latest_moment(after.start, latest)}, not {latest_moment(before.start, was)}"
                    found.append(_Change("tighter", by, f"{title} must start by {times}"))
        return found

    def _sides(self, old: int | None, new: int | None) -> tuple[Assignment, Fraction | None, Fraction | None]:
        before, after = self.old[old - 1] if old else None, self.new[new - 1] if new else None
        either = after or before
        assert either
        return either, before.step.start if before else None, after.step.start if after else None

    @property
    def changed_for(self) -> list[str]:
        """The agents that have a step that was moved, added or dropped, or whose window has become shorter."""
        return self._performers(change for change in self._changes() if change.verb != "retimed")

    def _performers(self, changes: Iterable[_Change]) -> list[str]:
        performers = {change.by for change in changes}
        return [agent for agent in self.agents if agent in performers or None in performers]

    @property
    def headline(self) -> str:
        changed, touched = self.changed_for, self._performers(self._changes())
        others = [agent for agent in self.agents if agent not in touched]
        sentences = [f"The parties met again at {moment(self.now)}."]
        sentences += [f"The plan changes for {listed(changed, 12)}."] if changed else []
        if others:
            whom = listed(others, 12) if touched else "all"
            sentences.append(
                f"The handovers stay as they were for {whom}."
                if self.hides_steps
                else f"It stays as it was for {whom}."
            )
        return " ".join(sentences)

    def _changes(self) -> list[_Change]:
        found = []
        for pair in self._pairs:
            (_, title, by), was, start = self._sides(*pair)
            verb = "dropped" if start is None else "added" if was is None else "moved"
            times = " to ".join(moment(time) for time in (was, start) if time is not None)
            found.append(_Change(verb, by, f"{title} {'from' if verb == 'moved' else 'at'} {times}"))
        return found + self._adjusted()

    @property
    def brief(self) -> Brief:
        lines = [Line(by or "", f"{verb}: {what}.") for verb, by, what in self._changes()]
        return Brief(CHANGES, lines, "No handover." if self.hides_steps else "Nothing.")

    def lines(self) -> Iterator[str]:
        yield self.headline
        changes = self._changes()
        for verb, by, what in changes[:_MOST_LINES]:
            yield f"  {verb:7}  {f'{by}: ' if by else ''}{what}"
        if (more := len(changes) - _MOST_LINES) > 0:
            yield f"  And {more} more, which the report has."

    def as_json(self) -> dict[str, Any]:
        changes = [
            {
                "old_step": old,
                "step": new,
                "action": one.title,
                "by": one.by,
                "old_start": was,
                "start": start,
            }
            for old, new in self._pairs
            for one, was, start in [self._sides(old, new)]
        ]
        return {"now": self.now, "changed_for": self.changed_for, "changes": changes}
