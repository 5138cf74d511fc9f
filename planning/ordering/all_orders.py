"""The schedules of a plan's steps in every order, and what a search over them has shown."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from importlib.util import find_spec
from typing import TYPE_CHECKING

from planning.errors import Undecided
from planning.limits import TimeLimit
from planning.model.numbers import decimal
from planning.ordering.queries import OrderQuery
from planning.phases import phase
from planning.reachability import unworkable
from planning.simulation.run import Run
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.flexibility import NoSchedule
from planning.timing.trace import trace_of
from planning.timing.wording import step_name
from planning.words import listed

if TYPE_CHECKING:
    from planning.ordering.search import FoundOrder, OrderSearch

_EXPLAINING = 10
"""The most seconds to spend on making a conflict smaller."""


@dataclass(frozen=True)
class AllOrders:
    """All valid schedules of a run's steps that meet the options. All searches over them share the `limit`."""

    run: Run
    options: ScheduleOptions
    limit: TimeLimit
    seed: int = 0

    @property
    def epsilon(self) -> Fraction:
        """The gap between mutex happenings, which is no more than the plan's own smallest such gap."""
        if not all(self.run.actions):
            return self.options.epsilon
        encoding = Encoding(trace_of(self.run), replace(self.options, own_gaps=True))
        return encoding.time(encoding.epsilon)

    @property
    def deadline_claim(self) -> str:
        """The deadline as a `claim` for `best`. It is empty if there is no deadline."""
        deadline = self.options.deadline
        return "" if deadline is None else f"they end by {decimal(deadline)}"

    def name(self, step: int) -> str:
        return self.run.task.step_name(self.run.plan, step)

    def new_search(self, query: OrderQuery, share: float = 1) -> OrderSearch:
        """A search that may use this share of the time that is left. It has not begun.

        Raises `NoSchedule` if it is plain without a search that no order of the steps can work.
        """
        if not self.run.valid and (proof := unworkable(self.run)):
            raise NoSchedule((_no_order(), *proof), proved=True)
        if not find_spec("ortools"):
            raise Undecided("Other orders cannot be searched, because OR-Tools is not installed.")
        from planning.ordering.search import OrderSearch  # OR-Tools takes half a second to import.

        return OrderSearch(self.run, self.options, query, self.limit.left * share, self.seed)

    def search(self, query: OrderQuery, share: float = 1) -> OrderSearch:
        """A search that has ended."""
        search = self.new_search(query, share)
        search.run()
        return search

    def best(self, search: OrderSearch, claim: str = "") -> FoundOrder:
        """The best order of the search. If it has none, raises `NoSchedule`, with the proof if there is one.

        `claim` says what the query asks of a schedule, as in "step 1 starts at 5".
        """
        if search.best:
            return search.best
        if not search.proved:
            verdict = f"No order was found that has {valid_schedule(claim)}, nor a proof that there is none."
            raise NoSchedule((verdict, *obstacles(search)))
        from planning.ordering.conflicts import conflict_in

        seconds = min(self.limit.left, _EXPLAINING)
        with phase("explain"):
            conflict = conflict_in(search.proof, seconds, self.seed) if search.proof else []
        raise NoSchedule((_no_order(claim), *conflict), proved=True)


def valid_schedule(claim: str) -> str:
    return f"a valid schedule in which {claim}" if claim else "a valid schedule"


def _no_order(claim: str = "") -> str:
    return f"No order of the steps has {valid_schedule(claim)}."


def verdict(search: OrderSearch) -> Iterator[str]:
    """Sentences on whether another order could do better than the best one found."""
    assert search.best
    cost, bound = search.best.cost, search.bound
    # A bound is a float only if it is infinite. The cost of a search for the largest measure is negative.
    side = "above" if search.query.largest else "below"
    limit = "" if isinstance(bound, float) else f"{side} {decimal(abs(bound))}"
    if cost <= bound:
        yield "No order of the steps does better."
    elif search.proved:
        yield f"No order of the steps does better, except by gaps of epsilon: none gets {limit}."
    else:
        known = f" None gets {limit}." if limit and bound else ""
        yield f"That is the best found, and another order may do better.{known}"
        yield from obstacles(search)


def pinned(search: OrderSearch) -> tuple[str, ...]:
    """What the search had to keep as it is in the plan."""
    if not search.requirements or search.proved:
        return ()
    uses = sorted(f"the order of the uses of {variable}" for variable in search.requirements.pinned)
    durations = sorted(search.requirements.pinned_durations)
    return (*uses, *(f"the duration of {step_name(search.given, step)}" for step in durations))


def obstacles(search: OrderSearch) -> Iterator[str]:
    """Sentences on why the search has no proof."""
    if kept := pinned(search):
        yield f"The solver cannot express all of this model, so it kept {listed(kept)} as in the plan."
    if search.is_too_large:
        yield "The plan is too large to solve whole, so it was reordered piece by piece."
    elif not search.left:
        yield "The time limit passed."
