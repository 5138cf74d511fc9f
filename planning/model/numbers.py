"""Exact numbers, and how they are written."""

from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from math import gcd, lcm

TOLERANCE = Fraction(1, 1000)
"""The error allowed in a printed duration. Events at most a tenth of this apart are simultaneous."""

EPSILON = Fraction(1, 1000)
"""The gap that planmoot leaves between mutex happenings."""


def exact(number: Fraction | float | str) -> Fraction:
    """The number that a person means: 0.1 is one tenth, not the nearest binary float."""
    return number if isinstance(number, Fraction) else Fraction(str(number))


def decimal(number: Fraction, places: int = 6) -> str:
    """The number rounded to at most `places` decimals, with no trailing zeros.

    >>> decimal(Fraction(10, 3)), decimal(Fraction(-5, 2)), decimal(Fraction(40))
    ('3.333333', '-2.5', '40')
    """
    scaled = round(number * 10**places)
    whole, part = divmod(abs(scaled), 10**places)
    return f"{'-' if scaled < 0 else ''}{whole}.{part:0{places}d}".rstrip("0").rstrip(".")


@lru_cache(maxsize=2**14)  # A page shows each of its times in many places.
def rounded(time: Fraction) -> Fraction:
    """The time without the small gaps that steps leave between them. It is for people, and never for a plan.

    >>> [decimal(rounded(Fraction(text))) for text in ("88.008", "39.999", "10.253", "10.3333", "0.002", "0.034")]
    ['88', '40', '10.25', '10.33', '0', '0.03']
    """
    # Gaps add up along a chain of steps, so a later time may be further from a round one.
    if abs(time - round(time)) <= (40 if abs(time) > 4 else 5) * EPSILON:
        return Fraction(round(time))
    near = Fraction(round(time * 20), 20)
    return near if abs(time - near) <= 15 * EPSILON and abs(time) > 1 else round(time, 2)


def approximately(time: Fraction) -> str:
    """The `rounded` time as text."""
    return decimal(rounded(time))


def literal(number: Fraction) -> str:
    """The exact number in PDDL: a decimal if the number has a finite one, else a quotient.

    >>> literal(Fraction(1, 8)), literal(Fraction(1, 3))
    ('0.125', '(/ 1 3)')
    """
    # A finite decimal has only the factors 2 and 5 in its denominator, and fewer of each than it has bits.
    places = number.denominator.bit_length()
    if 10**places % number.denominator:
        return f"(/ {number.numerator} {number.denominator})"
    return decimal(number, places)


def common_divisor(numbers: Iterable[Fraction]) -> Fraction:
    """The largest fraction of which each number is a whole multiple."""
    ratios = [number.as_integer_ratio() for number in numbers]
    return Fraction(gcd(*(top for top, _ in ratios)), lcm(*(bottom for _, bottom in ratios)))
