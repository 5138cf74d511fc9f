"""An agreed plan as people use it: who does what and when, and what has changed since the parties last met."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count
from typing import Any, Literal, NamedTuple

from dialogue.display.report import Brief, Line
from dialogue.referee.move import Context
from dialogue.scenario.earlier import Earlier, EarlierStep
from dialogue.scenario.running import is_moved
from dialogue.support.clock import Clock, latest_moment, moment
from planning.model.plan import Call, Plan, Step, StepIds, continued_steps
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


def assignments(plan: Plan, performers: Sequence[str | None]) -> list[Assignment]:
    return [Assignment(step, str(step.action), by) for step, by in zip(plan.steps, performers, strict=True)]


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
        stored = _stored(earlier.steps, letter)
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

    def for_plan(self, plan: Plan) -> "Timetable":
        """The timetable of another version of the plan. A step that was never agreed goes by its number."""
        known = {one.id: one for one in self.steps}
        steps = []
        for step, step_id in zip(plan.steps, self.step_ids.of(plan.steps), strict=True):
            one = known.get(step_id) or Assignment(step, str(step.action), id=step_id)
            steps.append(replace(one, step=step))
        return replace(self, steps=steps)

    def for_party(
        self,
        party: str,
        plan: Plan,
        handovers: Mapping[int, int],
        earlier: Sequence[EarlierStep],
        ids: Mapping[int, str] | None = None,
    ) -> "Timetable":
        """From the timetable of the handovers, that of a party's `plan`: its own steps among the others' handovers.

        `handovers` leads from its own steps to their positions here. `earlier` has the steps that the party has
        agreed to so far, and `ids` says which of those a step is, where that is known.
        """
        shared = {one.step.action: one for one in self.steps}
        own = {
            number: Assignment(step, str(step.action), party, (ids or {}).get(number, ""))
            for number, step in enumerate(plan.steps, 1)
            if step.action not in shared
        }
        # Each own step uses up a P id, even if it then goes by its H id. So P3 is at first line 3 of `part.plan`.
        with_ids, dropped = _with_ids(_stored(earlier, "P"), list(own.values()), "P", len(earlier))
        own = dict(zip(own, with_ids, strict=True))
        steps = []
        for number, step in enumerate(plan.steps, 1):
            if number not in own:
                steps.append(replace(shared[step.action], step=step))
            elif number in handovers:
                steps.append(replace(self.steps[handovers[number] - 1], step=step, title=own[number].title))
            else:
                steps.append(own[number])
        return replace(
            self, steps=steps, dropped=[*dropped, *(one for one in self.dropped if one.by != party)]
        )

    def as_earlier(self, party: str | None = None) -> Earlier:
        """What the next meeting has to know, of all the steps or of one party's."""
        steps = tuple(
            EarlierStep(one.title, one.by, one.step.start, one.step.end, one.latest_start, one.id)
            for one in (*self.steps, *self.dropped)
            if party in (None, one.by)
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


def _stored(steps: Sequence[EarlierStep], letter: str) -> list[Assignment]:
    """Steps that were stored before there were ids get them by position, as at a first agreement."""
    found = []
    for number, one in enumerate(steps, 1):
        step = Step(one.start, Call(one.title), one.end - one.start)
        found.append(Assignment(step, one.title, one.by, one.id or f"{letter}{number}", one.latest_start))
    return found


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


class StepChange(NamedTuple):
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
    def changes(self) -> list[StepChange]:
        """The changes, those that matter most first."""
        old, new = {one.id: one for one in self.old}, {one.id: one for one in self.new}
        found = [
            StepChange("dropped", one, f"at {moment(one.step.start)}")
            for one in self.old
            if one.id not in new
        ]
        found += [
            StepChange("added", one, f"at {moment(one.step.start)}") for one in self.new if one.id not in old
        ]
        kept = (change for id, was in old.items() if id in new for change in self._of_kept_step(was, new[id]))
        return found + sorted(kept, key=lambda change: change.verb != "moved")

    def _of_kept_step(self, old: Assignment, new: Assignment) -> Iterator[StepChange]:
        before, after = old.step, new.step
        if is_moved(before.start, after.start, self.clock):
            yield StepChange("moved", new, f"from {moment(before.start)} to {moment(after.start)}")
            return
        if is_moved(before.end, after.end, self.clock):
            yield StepChange("retimed", new, f"ends at {moment(after.end)}, not {moment(before.end)}")
        was, latest = old.latest_start, new.latest_start
        if was is None or latest is None or after.start < self.now:
            return
        if latest < was and is_moved(was, latest, self.clock):
            times = f"{latest_moment(after.start, latest)}, not {latest_moment(before.start, was)}"
            yield StepChange("tighter", new, f"must start by {times}")

    @property
    def changed_for(self) -> list[str]:
        """The agents that have a step that was moved, added or dropped, or whose window has become shorter."""
        return self._performers(change for change in self.changes if change.verb != "retimed")

    def _performers(self, changes: Iterable[StepChange]) -> list[str]:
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
