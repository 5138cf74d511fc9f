"""An agreed plan as people use it: who does what and when, and what has changed since the parties last met."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from dialogue.display.report import Brief, Line
from dialogue.scenario.running import Changes
from dialogue.support.clock import moment
from planning.model.plan import Call, Plan, Step, same_steps
from planning.words import listed

_MOST_LINES = 12


class Assignment(NamedTuple):
    """A step, its `title` for people, and the agent that performs it. `by` is None if all act together."""

    step: Step
    title: str
    by: str | None = None


def assignments(plan: Plan, performers: Sequence[str | None]) -> list[Assignment]:
    return [Assignment(step, str(step.action), by) for step, by in zip(plan.steps, performers, strict=True)]


@dataclass(frozen=True)
class Rearrangement:
    """The difference between the plan that was running at `now`, and the one that the `agents` have agreed since."""

    now: Fraction
    agents: Sequence[str]
    old: Sequence[Assignment]
    new: Sequence[Assignment]

    @cached_property
    def _pairs(self) -> list[tuple[int | None, int | None]]:
        """The old number and the new number of each step that has changed. An added or a dropped step has only one."""
        old, new = (
            Plan(tuple(step._replace(action=Call(title, (by or "",))) for step, title, by in each))
            for each in (self.old, self.new)
        )
        (moved, added, dropped), kept = Changes.between(old, new), same_steps(old, new)
        return [*((n, None) for n in dropped), *((None, n) for n in added), *((n, kept[n]) for n in moved)]

    def _sides(self, old: int | None, new: int | None) -> tuple[Assignment, Fraction | None, Fraction | None]:
        before, after = self.old[old - 1] if old else None, self.new[new - 1] if new else None
        either = after or before
        assert either
        return either, before.step.start if before else None, after.step.start if after else None

    @property
    def changed_for(self) -> list[str]:
        """The agents that have a step that was moved, added or dropped."""
        performers = {self._sides(*pair)[0].by for pair in self._pairs}
        return [agent for agent in self.agents if agent in performers or None in performers]

    @property
    def headline(self) -> str:
        changed = self.changed_for
        others = [agent for agent in self.agents if agent not in changed]
        sentences = [f"The parties met again at {moment(self.now)}."]
        sentences += [f"The plan changes for {listed(changed, 12)}."] if changed else []
        sentences += [f"It stays as it was for {listed(others, 12) if changed else 'all'}."] if others else []
        return " ".join(sentences)

    def _changes(self) -> Iterator[tuple[str, str | None, str]]:
        """For each change, its verb, the step's performer, and the step with its times."""
        for pair in self._pairs:
            (_, title, by), was, start = self._sides(*pair)
            verb = "dropped" if start is None else "added" if was is None else "moved"
            times = " to ".join(moment(time) for time in (was, start) if time is not None)
            yield verb, by, f"{title} {'from' if verb == 'moved' else 'at'} {times}"

    @property
    def brief(self) -> Brief:
        lines = [Line(by or "", f"{verb}: {what}.") for verb, by, what in self._changes()]
        return Brief("What changes", lines, "Nothing.")

    def lines(self) -> Iterator[str]:
        yield self.headline
        for verb, by, what in islice(self._changes(), _MOST_LINES):
            yield f"  {verb:7}  {f'{by}: ' if by else ''}{what}"
        if (more := len(self._pairs) - _MOST_LINES) > 0:
            yield f"  And {more} more, which --json has."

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
