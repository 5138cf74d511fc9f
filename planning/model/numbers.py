"""Exact numbers, and how they are written."""

from fractions import Fraction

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
    return f"{'-' * (scaled < 0)}{whole}.{part:0{places}d}".rstrip("0").rstrip(".")


def literal(number: Fraction) -> str:
    """The exact number in PDDL: a decimal if the number has a finite one, else a quotient.

    >>> literal(Fraction(1, 8)), literal(Fraction(1, 3))
    ('0.125', '(/ 1 3)')
    """
    places = number.denominator.bit_length()
    if 10**places % number.denominator:
        return f"(/ {number.numerator} {number.denominator})"
    return decimal(number, places)
