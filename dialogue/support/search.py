"""The planner that agents use, and how a dialogue's time is shared among its searches."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from math import inf
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple

from planning.limits import ANSWER, TimeLimit
from planning.model.norm import Value
from planning.model.plan import Plan
from planning.model.task import Task

if TYPE_CHECKING:
    from planning.library import Budget, Library, Planner
    from planning.library.budget import Race
    from planning.repair import Repair
    from planning.timing.news import News

_RESERVE = 0.1
"""The last share of the time limit, in which no search runs."""
_FIRST_LIMIT, _LATER_LIMIT = 1 / 3, 1 / 6
"""The share of the time limit that one search may take, before and after some search has found a plan."""
_TIME_TO_COMPILE = 25
"""With fewer seconds left than this, no search waits for the kernel to be compiled."""
_BRIEF_LIMIT = 1 / 6
"""The share of the time left that work without a planner may take."""
_PATIENCE = 1 / 12
"""The share of the time limit that is given to the planner as its `patience`."""
_LONGEST_REPAIR = 3600
"""With no time limit, a repair has its share of this many seconds."""


class _Searched(NamedTuple):
    """A search that has been made, and its result."""

    task: Task
    values: tuple[Value, ...]
    k: int
    exhaustive: bool
    library: "Library"


class Search(ExitStack):
    """A planner under one time limit. Its workers start when first needed, and stop when it is closed.

    A task that any agent has searched before is not searched again. A model that is missing something may have no
    plan and no proof of that, so an ordinary search stops long before the limit. Until a plan has been found, a
    search stops after a third of the limit. Later it stops after a sixth, or after twice the time of the longest
    successful search if that is more. An `exhaustive` search takes all the time that is left, and does not give up
    early on a task whose steps would have to overlap.
    """

    def __init__(self, time_limit: float = 60, seed: int = 0, engines: Sequence[str] = ()) -> None:
        super().__init__()
        self.time_limit, self.seed, self.engines = time_limit, seed, tuple(engines)
        self.limit = TimeLimit(time_limit, ANSWER)
        """The time limit of the whole dialogue."""
        self._reserve = time_limit * _RESERVE if time_limit < inf else 0
        self._allowance, self._deadline = inf, inf
        self._planner: Planner | None = None
        self._longest: float | None = None
        self._searched: list[_Searched] = []
        """The latest search comes first."""
        self.cut_short = False
        """Whether a search has run out of its share of the time, so that more time may give other plans."""

    @property
    def expired(self) -> bool:
        return not self.limit.left

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """Limit the searches in the block to this many seconds in total, for when someone waits for an answer."""
        self._allowance, self._deadline = seconds, monotonic() + seconds
        try:
            yield
        finally:
            self._allowance, self._deadline = inf, inf

    def gave_up_on(self, task: Task) -> bool:
        """Whether the last search of this task ran out of time before it found any plan."""
        task = _with_common_name(task)
        last = next((each.library for each in self._searched if each.task == task), None)
        return last is not None and last.cut_short and not last

    def __call__(
        self, task: Task, values: Sequence[Value], k: int, *, exhaustive: bool = False
    ) -> Sequence[Plan]:
        """Up to `k` plans for the task and the values, best first."""
        from planning.library import Budget, Library  # Dialogues over given plans never need the planner.
        from planning.library.budget import hurried

        task, values = _with_common_name(task), tuple(values)
        for earlier in self._searched:
            # An earlier search with no plan answers an exhaustive one only if it too was exhaustive, and finished.
            if (earlier.task, earlier.values, earlier.k) == (task, values, k) and (
                earlier.library or not exhaustive or (earlier.exhaustive and not self.gave_up_on(task))
            ):
                return earlier.library.plans

        began = monotonic()
        scale = min(self.time_limit, self._allowance / _FIRST_LIMIT)
        share = (
            scale * _FIRST_LIMIT if self._longest is None else max(scale * _LATER_LIMIT, 2 * self._longest)
        )
        seconds = min(self.left, self._deadline - began, inf if exhaustive else share)
        library = Library(cut_short=True)
        if seconds > 0:
            budget = Budget(seconds, k, hurried(scale * _PATIENCE, persistent=exhaustive))
            library = self.solve(task, budget, values)
        self.cut_short |= library.cut_short
        if library:
            self._longest = max(self._longest or 0, monotonic() - began)
        self._searched.insert(0, _Searched(task, values, k, exhaustive, library))
        return library.plans

    def solve(
        self, task: Task, budget: "Budget", values: Sequence[Value], seeds: Sequence[Plan] = ()
    ) -> "Library":
        """`Planner.solve` with the dialogue's planner, for a caller that sets its own budget."""
        library = self._started().solve(task, budget, seeds=seeds, values=values)
        return replace(library, plans=tuple(replace(plan, name=None) for plan in library))

    @property
    def left(self) -> float:
        """The seconds that are left for searching."""
        return max(self.limit.left - self._reserve, 0)

    def race(self, polish: float, seed: int) -> "Race":
        from planning.library.budget import Race

        return Race(polish, seed, may_compile=self.left > _TIME_TO_COMPILE)

    def brief_limit(self) -> TimeLimit:
        """A limit for a piece of work that the dialogue can do without, so that it never costs an agreement."""
        seconds = min(self.left, self._deadline - monotonic()) * _BRIEF_LIMIT
        return TimeLimit(seconds, message="I had no time to work that out.")

    def repaired(
        self, tasks: Sequence[Task], plan: Plan, news: "News", values: Sequence[Value], share: float
    ) -> "Repair":
        """The repair of a running plan within this share of the time left. With a share of 0, steps are only moved."""
        from planning.repair import repair_after

        began = monotonic()
        seconds = max(min(self.left, self._deadline - began, _LONGEST_REPAIR), 0) * share
        found = repair_after(news, tasks, plan, values, self._started(), seconds)
        # A repair that gave up early would give up with more time too.
        self.cut_short |= bool(share) and found.outcome == "not-found" and monotonic() - began > seconds / 2
        return found

    def _started(self) -> "Planner":
        if self._planner is None:
            from planning.library import Planner

            self._planner = self.enter_context(Planner(engines=self.engines, seed=self.seed))
        return self._planner


def _with_common_name(task: Task) -> Task:
    """The task with a fixed problem name, so that agents with equal models share their searches."""
    return task if task.problem.name == "joint" else task.with_problem(name="joint")
