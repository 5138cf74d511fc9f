"""An agreed plan as people use it: who does what and when, and what has changed since the parties last met."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from dialogue.display.report import Brief, Line
from dialogue.scenario.earlier import EarlierStep
from dialogue.scenario.running import Changes, is_moved
from dialogue.support.clock import Clock, latest_moment, moment
from planning.model.plan import Call, Plan, Step, same_steps
from planning.words import listed

CHANGES = "What changes"

_MOST_LINES = 12


class Assignment(NamedTuple):
    """A step, its `title` for people, and the agent that performs it. `by` is None if all act together."""

    step: Step
    title: str
    by: str | None = None


def assignments(plan: Plan, performers: Sequence[str | None]) -> list[Assignment]:
    return [Assignment(step, str(step.action), by) for step, by in zip(plan.steps, performers, strict=True)]


def earlier_step(assignment: Assignment, latest_start: Fraction | None = None) -> EarlierStep:
    step, title, by = assignment
    return EarlierStep(title, by, step.start, step.end, latest_start)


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
