"""Finding the resources of a plan: facts and numbers that steps take and give back.

The needs say all of this already. But the solver reasons about a resource as a whole, for example by adding up the
durations of its holders, which is much faster than to order each pair of steps, and gives much better bounds.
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
from planning.timing.trace import Trace, end, is_end, start, step_of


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
) -> list[Resource]:
    """The locks, the stocks and the tokens. Every write to a lock or a stock must be a part of a loan."""
    needs_of: dict[Variable, list[Need]] = defaultdict(list)
    for need in needs:
        if isinstance(need.formula, Fact | Positive) and len(variables := variables_of(need.formula)) == 1:
            needs_of[variables[0]].append(need)
    found: list[Resource | None] = []
    for variable, own in writes.items():
        if variable in trace.task.timelines or not (loans := _loans(own)):
            continue
        if isinstance(variable, Atom):
            found.append(_lock(Fact(variable, variable in initial.facts), loans, needs_of[variable]))
        elif variable in digits:
            scale = digits[variable].scale
            found.append(_stock(variable, initial.values[variable], scale, loans, needs_of[variable]))
    resources = list(filter(None, found))
    return [*resources, *_tokens(initial, writes, needs, {resource.variable for resource in resources})]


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
    # The lock alone ensures that it is free when a holder starts and at the end, and taken while a holder runs.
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
    # The load is how far the number is from its initial value. All steps must move it the same way.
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
    for step in filter(amounts.get, amounts):
        # The step 0 stands for a rule, which limits every holder.
        if not (own := [limits[owner] for owner in (step, 0) if owner in limits]):
            return None
        holds.append(Hold(step, amounts[step], min(own, key=allowed.__getitem__)))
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


def _tokens(
    initial: State, writes: Mapping[Variable, Sequence[Write]], needs: Sequence[Need], known: set[Variable]
) -> Iterator[Resource]:
    """Groups of facts of which at most one holds, such as the places of one truck. A greedy search finds them.

    Steps that use up a fact of the group and later provide one cannot overlap. The facts that are `known` to be
    resources start no group.
    """
    used_up = _used_up(writes, needs)
    users: dict[Atom, list[Need]] = defaultdict(list)
    for own in used_up.values():
        for fact, need in own.items():
            users[fact].append(need)
    tried = set(known)
    # A group grows backwards in time, so the last facts give the largest groups.
    for seed in reversed(users):
        if seed in tried or not (group := _group(seed, writes, used_up)):
            continue
        tried.update(group)
        adds = [write.point for fact in group for write in writes[fact] if write.use == "adds"]
        # At most one fact holds if exactly one does at first, and no step adds more than the one that it used up.
        if len(initial.facts.intersection(group)) != 1 or len(set(map(step_of, adds))) < len(adds):
            continue
        at_once = {step_of(point) for point in adds if not is_end(point)}
        holders = {
            need.step: need for fact in group for need in users.get(fact, ()) if need.step not in at_once
        }
        if len(holders) > 2:
            yield Resource("token", seed, 1, tuple(Hold(step, 1, need) for step, need in holders.items()))


def _used_up(
    writes: Mapping[Variable, Sequence[Write]], needs: Sequence[Need]
) -> dict[int, dict[Atom, Need]]:
    """For each step, the facts that its start both needs and deletes."""
    certain = (write for own in writes.values() for write in own if not write.guards)
    deleted = {(write.point, write.variable) for write in certain if write.use == "deletes"}
    found: dict[int, dict[Atom, Need]] = defaultdict(dict)
    for need in (need for need in needs if need.moment is Moment.START):
        if isinstance(fact := need.formula, Fact) and fact.value and (need.first, fact.atom) in deleted:
            found[need.step][fact.atom] = need
    return found


def _group(
    seed: Atom, writes: Mapping[Variable, Sequence[Write]], used_up: Mapping[int, Mapping[Atom, Need]]
) -> list[Atom] | None:
    """Facts, among them the seed, such that each step that adds one of them has used one up. None if not found."""
    group, members = [seed], {seed}
    for fact in group:
        for write in writes[fact]:
            taken = used_up.get(step_of(write.point), {})
            if write.use == "adds" and members.isdisjoint(taken):
                if not taken:
                    return None
                # The likeliest member has the same predicate, and is about the same objects as the seed.
                alike = max(taken, key=lambda f: (f.name == fact.name, len({*f.args} & {*seed.args})))
                group.append(alike)
                members.add(alike)
    return group
