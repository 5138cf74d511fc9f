"""Edits that choose all the steps of a plan anew. They come from the search by ruin and recreate in `choosing`."""

from collections.abc import Iterator, Sequence
from math import inf
from time import monotonic, process_time

from planning.choosing.search import Search
from planning.improvement.edits import Edit, Editor, Kind
from planning.model.norm import Value
from planning.model.plan import Plan
from planning.model.task import Task

_FIRST_ROUND, _GROWTH = 0.1, 1.4
"""The rounds grow, so that a good plan comes early, and most of the time still goes into a few slow coolings."""

_CHECKING_SHARE = 0.25
"""The simulator is slow beside the search. It gets at most about this share of the time."""


class Choices:
    """A kind of edits for `improve`, and its limit too. Raises `UnsupportedTask` if the task cannot be compiled.

    The search ends before `seconds` have passed on the clock, and leaves the time to check `wanted` plans. It ends
    sooner if it has spent `patience` CPU seconds without a gain, and as long as it took to make its last gain.
    """

    def __init__(
        self, task: Task, values: Sequence[Value], seed: int, seconds: float, patience: float, wanted: int = 1
    ) -> None:
        self._end, self._wanted, began = monotonic() + seconds, wanted, process_time()
        self._search = Search(task, values, seed)
        self._patience, self._set_up = patience, process_time() - began
        self._checking = 0.0
        """The seconds on the clock that it took to check the latest suggestion."""
        self._searched = self._gained_at = 0.0
        self._suggested = inf
        self._passed: dict[float, Plan] = {}
        """The best plans that the search was seen at, by their costs. Two of one cost may only differ in twins."""
        self._suggestions = self._rounds()
        self._has_start = self._has_ended = False

    @property
    def left(self) -> float:
        return 0 if self._has_ended else max(self._end - monotonic(), 0)

    def end_within(self, seconds: float) -> None:
        self._end = min(self._end, monotonic() + seconds)

    def __call__(self, plan: Editor) -> Iterator[Edit]:
        if plan.works and not self._has_start:
            self._search.consider(plan.run.plan)
        self._has_start = True
        # Every call reads on from the same search.
        for suggestion in self._suggestions:
            yield Edit(Kind.REPLACE, plan=suggestion)
            if not plan.works:
                return  # `improve` would wait for all the ways to mend a plan, but the first is wanted at once.

    def others(self) -> list[Plan]:
        """Plans that are good but not the best. They have not been checked."""
        costs = sorted(self._passed.keys() - {_rounded(self._search.cost)})
        return [self._passed[cost] for cost in costs[: self._wanted - 1]]

    def _rounds(self) -> Iterator[Plan]:
        """Better and better plans of the compiled form."""
        search, length, pause_until = self._search, max(_FIRST_ROUND, self._patience / 20), 0.0
        while self._goes_on:
            # A round that is cut off while it is still hot is wasted. So the last one takes all the time that is left.
            usable = (1 - _CHECKING_SHARE) * self._usable
            cost, ticked = search.cost, process_time()
            for _ in search.round(length if length * (1 + _GROWTH) < usable else max(usable, _FIRST_ROUND)):
                self._searched += process_time() - ticked
                if search.cost < cost - 1e-4 * abs(search.cost):
                    cost, self._gained_at = search.cost, self._searched
                if self._usable <= 0:
                    break
                if self._wanted > 1:
                    self._note_current()
                if search.cost < self._suggested and monotonic() > pause_until:
                    yield from self._suggest()
                    pause_until = monotonic() + self._checking * (1 / _CHECKING_SHARE - 1)
                ticked = process_time()
            length *= _GROWTH
        if search.cost < self._suggested:
            yield from self._suggest()
        self._has_ended = True

    def _note_current(self) -> None:
        cost, passed = _rounded(self._search.current_cost), self._passed
        if cost not in passed and cost < (max(passed) if len(passed) >= self._wanted else inf):
            passed[cost] = self._search.current_plan()
            if len(passed) > self._wanted:
                del passed[max(passed)]

    def _suggest(self) -> Iterator[Plan]:
        self._suggested, began = self._search.cost, monotonic()
        yield self._search.best_plan()
        # A suggestion that is refused takes less time than one that is taken and tidied.
        self._checking = max(monotonic() - began, 0.8 * self._checking)

    @property
    def _usable(self) -> float:
        """The seconds that are left for the search itself."""
        return self._end - monotonic() - self._checking * (0.5 + min(self._wanted, 5))

    @property
    def _goes_on(self) -> bool:
        # A new search would have to compile the task again, so one that has a plan is worth more patience.
        earned = self._gained_at + 2 * self._set_up if self._gained_at else 0
        return self._usable > 0 and self._searched - self._gained_at < max(self._patience, earned)


def _rounded(cost: float) -> float:
    """The cost without the small gaps between steps."""
    return float(f"{cost:.3g}")
