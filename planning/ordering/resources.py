"""Finding the resources of a plan: facts and numbers that steps take and give back.

The solver reasons about a resource as a whole, which is much faster than to order each pair of steps.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from math import ceil, floor
from typing import NamedTuple

from planning.model.domain import Moment
from planning.model.expression import Atom, Fluent, Variable
from planning.ordering.formulas import Fact, Positive, Reading, variables_of
from planning.ordering.requirements import FINAL, Digits, Hold, Need, Resource, Write
from planning.simulation.state import State
from planning.timing.trace import Trace, end, start, step_of


class _Loan(NamedTuple):
    """The two writes of one step to one variable: one at its start and one at its end."""

    take: Write
    give: Write


def resources_in(
    initial: State,
    writes: Mapping[Variable, Sequence[Write]],
    needs: Sequence[Need],
    digits: Mapping[Fluent, Digits],
    trace: Trace,
) -> Iterator[Resource]:
    """Each variable that is a resource. Every write to it must belong to a step that takes it and gives it back."""
    needs_of: dict[Variable, list[Need]] = defaultdict(list)
    for need in needs:
        if isinstance(need.formula, Fact | Positive) and len(variables := variables_of(need.formula)) == 1:
            needs_of[variables[0]].append(need)
    for variable, own in writes.items():
        if variable in trace.task.timelines or not (loans := _loans(own)):
            continue
        if isinstance(variable, Atom):
            found = _lock(Fact(variable, variable in initial.facts), loans, needs_of[variable])
        elif variable in digits:
            found = _stock(
                variable, initial.values[variable], digits[variable].scale, loans, needs_of[variable]
            )
        else:
            found = None
        if found:
            yield found


def _loans(writes: Sequence[Write]) -> dict[int, _Loan]:
    """The loan of each step. The result is empty unless the writes are certain, and all pair up."""
    by_point = {write.point: write for write in writes if not write.guards}
    steps = dict.fromkeys(map(step_of, by_point))
    if not len(writes) == len(by_point) == 2 * len(steps):
        return {}
    return {step: _Loan(by_point[start(step)], by_point[end(step)]) for step in steps}


def _lock(free: Fact, loans: Mapping[int, _Loan], needs: Sequence[Need]) -> Resource | None:
    """The resource of a fact that one step at a time takes, or sets, while it runs."""
    uses = ("deletes", "adds") if free.value else ("adds", "deletes")
    waits = {need.step: need for need in needs if need.moment is Moment.START and need.formula == free}
    if any((take.use, give.use) != uses or step not in waits for step, (take, give) in loans.items()):
        return None
    covered = frozenset(
        need
        for need in needs
        if (need.step in loans and (need.formula == free) == (need.moment is Moment.START))
        or (need.first == FINAL and need.formula == free)
    )
    return Resource("lock", free.atom, 1, tuple(Hold(step, 1, waits[step]) for step in loans), covered)


def _stock(
    fluent: Fluent, initial: Fraction, scale: int, loans: Mapping[int, _Loan], needs: Sequence[Need]
) -> Resource | None:
    """The resource of a number that goes down and comes back up, or the other way round."""
    amounts: dict[int, int] = {}
    for step, (take, give) in loans.items():
        if take.use != "changes" or give.use != "changes" or take.amount is None or give.amount is None:
            return None
        if take.amount.terms or give.amount.terms or take.amount.constant != -give.amount.constant:
            return None
        amounts[step] = int(take.amount.constant * scale)
    sign = 1 if max(amounts.values()) > 0 else -1
    amounts = {step: amount * sign for step, amount in amounts.items()}
    if min(amounts.values()) < 0:
        return None
    # For each need, the greatest load that it allows. A step's start is tested before its own amount is taken.
    allowed = {
        need: most + (amounts.get(need.step, 0) if need.moment is Moment.START else 0)
        for need in needs
        if (most := _greatest_load(need, fluent, initial, Fraction(sign, scale))) is not None
    }
    # A load is highest just after a start. So each holder needs a limit that is tested then.
    limits: dict[int, Need] = {}
    for need in sorted(allowed, key=allowed.__getitem__):
        if need.moment is not Moment.END:
            limits.setdefault(need.step, need)
    holds = []
    for step, amount in amounts.items():
        own = [limits[owner] for owner in (step, 0) if owner in limits]
        if amount and not own:
            return None
        holds += [Hold(step, amount, min(own, key=allowed.__getitem__))] if amount else []
    if not holds or (capacity := max(allowed[hold.need] for hold in holds)) < 0:
        return None
    covered = frozenset(need for need, most in allowed.items() if most >= capacity)
    gap = all(hold.need.moment is Moment.START for hold in holds)
    return Resource("stock", fluent, capacity, tuple(holds), covered, gap)


def _greatest_load(need: Need, fluent: Fluent, initial: Fraction, unit: Fraction) -> int | None:
    """The greatest load that meets the need, if it is an upper limit. A load of 1 changes the fluent by `unit`."""
    assert isinstance(need.formula, Positive)
    quantity = need.formula.quantity
    (reading, weight), *others = quantity.terms
    if others or reading != Reading(fluent) or weight * unit > 0:
        return None
    most = (quantity.constant + weight * initial) / -(weight * unit)
    return ceil(most) - 1 if need.formula.strictly else floor(most)
