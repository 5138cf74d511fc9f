"""Timed plans, and how to tell which step is which in two versions of a plan.

A step's *number* is its position in one plan, so it changes when steps move. Its *id*, such as H3, stays for life.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from math import lcm
from typing import Any, NamedTuple, TypeAlias

from planning.errors import UsageError
from planning.model.expression import form, matches
from planning.model.numbers import EPSILON, decimal

PLACES = 9
"""The decimal places of a time in a plan file. There are enough that rounding does not shrink a gap."""
StepReference: TypeAlias = int | str
"""How a user gives a step: by its number, by its id, or by a pattern that matches it."""


class Call(NamedTuple):
    """An action's name with its arguments. A call with variables among its arguments is a pattern."""

    name: str
    args: tuple[str, ...] = ()

    def covers(self, call: "Call") -> bool:
        """Whether this pattern matches the call."""
        return self.name == call.name and matches(self.args, call.args) is not None

    def widest_outside(self, patterns: Iterable["Call"]) -> "Call":
        """A wide pattern that covers this call, and no call that the patterns cover.

        None of the patterns may cover this call.

        >>> print(Call("drive", ("van", "mill")).widest_outside([Call("drive", ("lorry", "?to"))]))
        (drive van ?x2)
        """
        taken = {pattern.args for pattern in patterns if pattern.name == self.name}
        blanks = tuple(f"?x{place}" for place in range(1, len(self.args) + 1))
        if not taken:
            return Call(self.name, blanks)
        for place, arg in enumerate(self.args):
            if not any(term == arg or term.startswith("?") for args in taken for term in args[place:][:1]):
                return Call(self.name, (*blanks[:place], arg, *blanks[place + 1 :]))
        return self

    def __str__(self) -> str:
        return form(self.name, *self.args)


class Step(NamedTuple):
    """An action at a time. An instantaneous action has the duration None."""

    start: Fraction
    action: Call
    duration: Fraction | None = None

    @property
    def end(self) -> Fraction:
        return self.start + self.duration if self.duration else self.start

    def __str__(self) -> str:
        length = "" if self.duration is None else f" [{decimal(self.duration, PLACES)}]"
        return f"{decimal(self.start, PLACES)}: {self.action}{length}"


class TickGrid(NamedTuple):
    """The starts and ends of a plan's steps as whole numbers of ticks. One unit of time has `scale` ticks."""

    scale: int
    starts: list[int]
    ends: list[int]


@dataclass(frozen=True)
class Plan:
    """Steps in order of start, numbered from 1. Steps that start together keep the order in which they are given.

    `str` gives the text of a plan file. A `sequential` plan was given without times: its starts only record the
    order, until a simulation gives the steps real times.
    """

    steps: tuple[Step, ...] = ()
    name: str | None = field(default=None, compare=False)
    sequential: bool = False

    def __post_init__(self) -> None:
        scale = lcm(*{step.start.denominator for step in self.steps})  # Integers sort faster than fractions.
        ordered = sorted(self.steps, key=lambda step: step.start.numerator * scale // step.start.denominator)
        object.__setattr__(self, "steps", tuple(ordered))

    def step(self, number: int) -> Step:
        """The step with this number. Raises `UsageError` if the plan has no such step."""
        if not 1 <= number <= len(self.steps):
            have = f"its steps are 1 to {len(self.steps)}" if self.steps else "it is empty"
            raise UsageError(f"The plan has no step {number}: {have}.")
        return self.steps[number - 1]

    @cached_property
    def makespan(self) -> Fraction:
        """The time from 0 to the end of the last step."""
        return Fraction(max(self.grid.ends, default=0), self.grid.scale)

    @cached_property
    def grid(self) -> TickGrid:
        starts = [step.start.as_integer_ratio() for step in self.steps]
        lengths = [(0, 1) if s.duration is None else s.duration.as_integer_ratio() for s in self.steps]
        scale = lcm(*{denominator for _, denominator in starts + lengths})
        ticks = [numerator * scale // denominator for numerator, denominator in starts]
        return TickGrid(scale, ticks, [t + n * scale // d for t, (n, d) in zip(ticks, lengths, strict=True)])

    @cached_property
    def actions(self) -> tuple[Call, ...]:
        """The sorted actions of the steps, with repeats. Plans with the same actions count as the same plan."""
        return tuple(sorted(step.action for step in self.steps))

    def as_json(self) -> dict[str, Any]:
        """The plan as the commands print it, with its numbers still exact."""
        steps = [{"start": s.start, "action": str(s.action), "duration": s.duration} for s in self.steps]
        return {"steps": steps, "makespan": self.makespan}

    def __str__(self) -> str:
        return "".join(f"{step.action if self.sequential else step}\n" for step in self.steps)


def shifted(steps: Iterable[Step], delay: Fraction) -> tuple[Step, ...]:
    """The steps, each starting later by `delay`."""
    return tuple(step._replace(start=step.start + delay) for step in steps)


def concatenated(first: Plan, second: Plan) -> Plan:
    """The first plan and then the second, whose time 0 comes epsilon after the end of the first.

    >>> plan = Plan((Step(Fraction(0), Call("fire"), Fraction(8)),))
    >>> print(concatenated(plan, plan), end="")
    0: (fire) [8]
    8.001: (fire) [8]
    """
    delay = first.makespan + EPSILON if first.steps else Fraction(0)
    return Plan(first.steps + shifted(second.steps, delay))


@dataclass(frozen=True)
class StepIds:
    """The `steps` of an agreed plan with their `ids`, and the ids that earlier meetings have `dropped`.

    `titles` has the words to show in place of an action whose name says nothing, such as another party's handover.
    """

    steps: Sequence[Step] = ()
    ids: Sequence[str] = ()
    dropped: Collection[str] = ()
    titles: Mapping[Call, str] = field(default_factory=dict)

    def of(self, steps: Sequence[Step]) -> list[str]:
        """The id of each step of any version of the plan. A step that was never agreed goes by its number."""
        found = [str(number) for number in range(1, len(steps) + 1)]
        for old, new in continued_steps(self.steps, steps).items():
            found[new - 1] = self.ids[old - 1]
        return found

    def title(self, action: Call) -> str:
        """The action as tables show it."""
        return self.titles.get(action) or str(action)

    def name(self, step_id: str, action: Call) -> str:
        """A step as sentences name it: `step 3 (mix rye)`, or `step H5 (fuel gives (fuelled ac1))`."""
        return (
            f"step {step_id} ({self.titles[action]})" if action in self.titles else f"step {step_id} {action}"
        )


def same_steps(old: Plan, new: Plan) -> dict[int, int]:
    """For each step that the new plan keeps, its number there. Repeats are paired in order, whatever their times."""
    numbers: dict[Call, list[int]] = {}
    for number in range(len(new.steps), 0, -1):
        numbers.setdefault(new.step(number).action, []).append(number)
    return {n: numbers[step.action].pop() for n, step in enumerate(old.steps, 1) if numbers.get(step.action)}


def continued_steps(old: Sequence[Step], new: Sequence[Step], lost: Collection[int] = ()) -> dict[int, int]:
    """For each old step that goes on in the new version of a plan, its new number. The `lost` steps do not go on.

    Steps of one action keep their order. If an action has fewer steps than before, or more, the start times show
    which of them have gone or come.
    """
    groups: dict[Call, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for number, step in enumerate(old, 1):
        if number not in lost:
            groups[step.action][0].append(number)
    for number, step in enumerate(new if groups else (), 1):
        groups[step.action][1].append(number)

    pairs: dict[int, int] = {}
    for before, after in groups.values():
        if len(before) > len(after):
            before = _nearest(before, old, [new[number - 1] for number in after])
        elif len(after) > len(before):
            after = _nearest(after, new, [old[number - 1] for number in before])
        pairs.update(zip(before, after, strict=True))
    return dict(sorted(pairs.items()))


def _nearest(numbers: Sequence[int], steps: Sequence[Step], others: Sequence[Step]) -> list[int]:
    """As many of these `numbers` as there are `others`: those of the steps that start nearest to one of the others."""
    if not others:
        return []
    distances = {n: min(abs(steps[n - 1].start - other.start) for other in others) for n in numbers}
    return sorted(sorted(numbers, key=distances.__getitem__)[: len(others)])
