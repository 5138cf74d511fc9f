"""Durations that nobody controls."""

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from planning.model.numbers import decimal
from planning.model.plan import Call, Plan


class DurationRange(NamedTuple):
    """The world chooses a duration in this range: uniformly, or from a triangle that peaks at the `likeliest`."""

    shortest: Fraction
    longest: Fraction
    likeliest: Fraction | None = None

    @property
    def width(self) -> Fraction:
        return self.longest - self.shortest

    @property
    def fault(self) -> str | None:
        """Why this is not a range of durations, if it is not."""
        if self.shortest <= 0:
            return "the shortest duration must be more than 0."
        if self.longest < self.shortest:
            return f"the shortest duration, {decimal(self.shortest)}, is above the longest, {decimal(self.longest)}."
        if self.likeliest is not None and not self.shortest <= self.likeliest <= self.longest:
            return f"the likeliest duration, {decimal(self.likeliest)}, is outside the range."
        return None

    def covering(self, other: "DurationRange") -> "DurationRange":
        """The range that covers two estimates. It has a likeliest value only if the two agree on it."""
        likeliest = self.likeliest if self.likeliest == other.likeliest else None
        return DurationRange(min(self.shortest, other.shortest), max(self.longest, other.longest), likeliest)

    def __str__(self) -> str:
        return f"{decimal(self.shortest)} to {decimal(self.longest)}"


class Uncertain(NamedTuple):
    """Each step that matches the pattern takes a duration from the range, independently of the others."""

    pattern: Call
    range: DurationRange


def ranges_in(plan: Plan, uncertain: Iterable[Uncertain]) -> dict[int, DurationRange]:
    """The range of each uncertain step, by its number. Where several estimates match a step, the range covers all."""
    ranges: dict[int, DurationRange] = {}
    for pattern, own in uncertain:
        for number, step in enumerate(plan.steps, 1):
            if step.duration is not None and pattern.covers(step.action):
                ranges[number] = own.covering(ranges.get(number, own))
    return dict(sorted(ranges.items()))
