"""The one improver: a local search that makes a plan better, or mends it, without a planner.

Libraries, repairs and agents all use `improve`. They differ only in the edits that they try, and in their `Editor`,
which knows what a plan costs and which of its steps are frozen. To add a way to improve plans, write a function
that gives edits.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from random import Random
from typing import Protocol, TypeAlias, TypeVar

from planning.errors import Undecided
from planning.improvement.edits import Edit, Editor, Kind, substituting
from planning.limits import TimeLimit
from planning.ordering.all_orders import AllOrders
from planning.ordering.queries import OrderQuery, least_late, shortest_with
from planning.timing import NoSchedule
from planning.timing.encoding import ScheduleOptions
from planning.timing.trace import trace_of

E = TypeVar("E", bound=Editor)

Edits: TypeAlias = Callable[[E], Iterable[Edit]]
"""A function that gives the edits of one kind for a plan, the most promising first."""


class Limit(Protocol):
    """A limit on the time, on the clock or of the CPU."""

    @property
    def left(self) -> float: ...


def improve(plan: E, kinds: Sequence[Edits[E]], limit: Limit) -> Iterator[E]:
    """Yield better and better plans, until no edit helps or the time is up. The first plan may have faults."""
    while True:
        candidates = _candidates(plan, kinds, limit)
        if plan.works:
            # Take the first gain. Each trial costs a simulation, and the best edits come early.
            better = next((other for other in candidates if other.beats(plan)), None)
        else:
            # Every plan that works is a gain here, so the first one says nothing about the others.
            better = min(candidates, key=lambda other: other.cost, default=None)
        if better is None:
            return
        plan = better.tidied()
        yield plan


def _candidates(plan: E, kinds: Sequence[Edits[E]], limit: Limit) -> Iterator[E]:
    """The plans that work and are one edit away."""
    for kind in kinds:
        if not limit.left:
            return
        for edit in kind(plan):
            if edited := plan.edited(edit):
                yield edited
            # The time is checked after the trial, because finding an edit may itself use up the time.
            if not limit.left:
                return


def improved(plan: E, kinds: Sequence[Edits[E]], limit: Limit) -> E:
    """The last plan of `improve`, or the given plan if nothing better is found."""
    for better in improve(plan, kinds, limit):
        plan = better
    return plan


def swaps(seed: int) -> Edits[Editor]:
    """Edits that exchange two objects, such as two crews. Steps with little slack come first: they set the end."""
    random = Random(seed)

    def edits(plan: Editor) -> Iterable[Edit]:
        if (schedule := plan.schedule) is None:
            return ()
        numbers = sorted(schedule.encoding.numbers, key=lambda n: (schedule.window(n).slack, random.random()))
        return map(substituting, plan.substitutions.swaps(numbers))

    return edits


def reordered(
    plan: E,
    limit: TimeLimit,
    seed: int,
    query: OrderQuery | None = None,
    options: ScheduleOptions | None = None,
) -> E:
    """The plan after `improve` with other orders of its steps.

    By default it asks for the order that ends first. If lateness has a price, the order with the least comes first.
    """
    if query is None:
        is_charged = any(value.adds_lateness for value in plan.values) and all(plan.run.actions)
        query = least_late(trace_of(plan.run)) if is_charged else shortest_with()
    orders = _orders(plan, limit, seed, query, options or plan.options)
    # Every round reads on from the same iterator, so the slow search is not repeated for a plan that it has just given.
    return improved(plan, [lambda _: orders], limit)


def _orders(
    plan: Editor, limit: TimeLimit, seed: int, query: OrderQuery, options: ScheduleOptions
) -> Iterator[Edit]:
    """The best order in each of the plan's models. The search sees one model only, so the others may refuse it."""
    for done, run in enumerate(plan.runs):
        try:
            best = AllOrders(run, options, limit, seed).search(query, 1 / (len(plan.runs) - done)).best
        except (NoSchedule, Undecided):
            continue
        if best and best.finding.witness is not None:
            yield Edit(Kind.REORDER, plan=best.finding.witness)
