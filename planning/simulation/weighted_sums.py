"""Quantities as weighted sums, which is the form in which planners and solvers take them."""

from collections.abc import Callable
from fractions import Fraction
from typing import TypeVar

from planning.model.expression import Arithmetic, Fluent, Number, Quantity, TimeTerm
from planning.simulation.state import Undefined

Key = TypeVar("Key")


class NotLinear(Exception):
    """A quantity is not a weighted sum."""


def weighted_sum(
    quantity: Quantity, terms_of: Callable[[Fluent | TimeTerm], dict[Key | None, Fraction]]
) -> dict[Key | None, Fraction]:
    """The weight of each term of the quantity. The key None holds the constant.

    `terms_of` gives the sum that a fluent or a clock stands for. Raises `NotLinear` for a product of terms, and
    `Undefined` for a division by zero.

    >>> fuel, two = Fluent("fuel"), Number(Fraction(2))
    >>> weighted_sum(Arithmetic("/", (Arithmetic("-", (fuel, two)), two)), lambda fluent: {fluent.name: Fraction(1)})
    {'fuel': Fraction(1, 2), None: Fraction(-1, 1)}
    """
    if isinstance(quantity, Number):
        return {None: quantity.value}
    if not isinstance(quantity, Arithmetic):
        return terms_of(quantity)
    total, *others = (weighted_sum(operand, terms_of) for operand in quantity.operands)
    if not others:
        return {key: -weight for key, weight in total.items()}
    for other in others:
        if quantity.operator in "+-":
            sign = 1 if quantity.operator == "+" else -1
            total = {key: total.get(key, 0) + sign * other.get(key, Fraction(0)) for key in total | other}
            continue
        # A product is linear if either side is constant. That side becomes the factor.
        if quantity.operator == "*" and _is_constant(total):
            total, other = other, total
        if not _is_constant(other):
            raise NotLinear
        factor = other.get(None, Fraction(0))
        if quantity.operator == "/" and not factor:
            raise Undefined(f"{quantity} divides by zero")
        factor = factor if quantity.operator == "*" else 1 / factor
        total = {key: weight * factor for key, weight in total.items()}
    return total


def _is_constant(terms: dict[Key | None, Fraction]) -> bool:
    return all(key is None or not weight for key, weight in terms.items())
