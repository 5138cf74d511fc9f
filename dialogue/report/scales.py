"""An axis of a chart or a plot. Places on it are percentages, so that a drawing fits any width."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from math import ceil, floor, log10

from dialogue.support.clock import shown_clock
from planning.model.numbers import decimal, rounded


@dataclass(frozen=True)
class Scale:
    """The numbers from `low` to `high`, labelled in at most this many `parts`. Times may be shown on a clock."""

    low: Fraction
    high: Fraction
    parts: int = 10
    is_time: bool = True

    @classmethod
    def around(cls, numbers: Sequence[Fraction], parts: int, is_time: bool) -> "Scale":
        """A scale with a margin on each side of the numbers."""
        low, high = min(numbers), max(numbers)
        margin = (high - low) / 8 or Fraction(1)
        return cls(low - margin, high + margin, parts, is_time)

    def at(self, number: Fraction | float | None) -> float:
        """The place of a number. None, or a number past the end, is at the end."""
        share = 1 if number is None else (number - self.low) / (self.high - self.low)
        return round(100 * float(min(max(share, 0), 1)), 2)

    @cached_property
    def ticks(self) -> list[tuple[float, str]]:
        """The place and the label of some round numbers."""
        clock, span = self.is_time and shown_clock(), self.high - self.low
        if clock and (times := clock.round_times(self.high, max(self.low, Fraction(0)))):
            return [(self.at(time), clock.short_text(time)) for time in times]
        # The span may be too large for a float, so its logarithm is taken in two parts.
        unit = Fraction(10) ** floor(log10(span.numerator) - log10(span.denominator) - 1)
        step = next(unit * times for times in (1, 2, 5, 10, 20, 50) if span / (unit * times) <= self.parts)
        numbers = (step * index for index in range(ceil(self.low / step), floor(self.high / step) + 1))
        return [
            (self.at(number), clock.short_text(number) if clock else _short(number)) for number in numbers
        ]

    def label(self, time: Fraction, is_round: bool = False) -> str:
        """A time for a narrow column. It keeps its small gaps if they are all that the scale has."""
        if clock := shown_clock():
            return clock.short_text(time, is_latest=is_round)
        return _short(time if is_round or self.high < 1 else rounded(time))


def _short(number: Fraction) -> str:
    """A number in up to nine characters.

    >>> _short(Fraction("1234.5678")), _short(Fraction("1234567.891")), _short(Fraction(10) ** 12)
    ('1234.568', '1234567.9', '1.00e+12')
    """
    fitting = (text for places in (3, 2, 1, 0) if len(text := decimal(number, places)) <= 9)
    return next(fitting, None) or f"{Decimal(round(number)):.2e}"
