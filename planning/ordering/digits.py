"""How each fluent can be held in a whole number, since the solver has no fractions."""

from collections import defaultdict
from collections.abc import Iterable
from math import ceil, lcm, prod

from planning.model.expression import Fluent
from planning.model.graphs import components
from planning.ordering.formulas import Linear
from planning.ordering.requirements import Digits, Write
from planning.simulation.state import State

LARGEST = 2**44
"""The largest whole number for a value or a time. It leaves room for sums within the solver's 64 bits."""


def digits_of(initial: State, writes: Iterable[Write]) -> dict[Fluent, Digits]:
    """The digits of each fluent whose writes have amounts. A fluent is left out if no whole number can hold it.

    That is so if it starts with no value, if it can grow too large, or if an effect takes a fraction of a fluent.
    Fluents that are computed from each other share their digits.
    """
    amounts: dict[Fluent, list[Linear]] = defaultdict(list)
    for write in writes:
        if write.amount is not None and isinstance(write.variable, Fluent):
            amounts[write.variable].append(write.amount)
    links = (
        [f, *(reading.fluent for amount in own for reading, _ in amount.terms)] for f, own in amounts.items()
    )
    found: dict[Fluent, Digits] = {}
    for group in set(components(links).values()):
        if not group <= initial.values.keys():
            continue
        own = [amount for member in group for amount in amounts[member]]
        constants = [*(initial.values[member] for member in group), *(amount.constant for amount in own)]
        scale = lcm(*(constant.denominator for constant in constants))
        # Each write happens at most once. At worst, it adds its constant and multiplies the largest value so far.
        growth = prod(1 + sum(abs(weight) for _, weight in amount.terms) for amount in own)
        limit = ceil(sum(map(abs, constants)) * growth * scale)
        if limit <= LARGEST and all(weight.denominator == 1 for amount in own for _, weight in amount.terms):
            found |= dict.fromkeys(group, Digits(scale, limit))
    return found
