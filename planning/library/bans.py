"""Where to look for a different plan: a tree in which each branch bans one more action of a known plan.

This is Reiter's hitting-set tree. It misses only the plans that use every action of a known plan. The tree never
requires an action, because an engine would meet that requirement by adding useless steps.
"""

from collections import deque
from collections.abc import Callable
from random import Random

from planning.model.plan import Call, Plan

Bans = frozenset[Call]

_BRANCHES_PER_CALL = 200
"""The most branches that one call of `take` looks at."""


class BanTree:
    """The sets of bans that are still to be tried.

    `may_have_plan` is a quick test. It must be false only for bans that leave no plan.
    """

    def __init__(self, may_have_plan: Callable[[Bans], bool], seed: int) -> None:
        self._may_have_plan, self._random = may_have_plan, Random(seed)
        self._plans: dict[frozenset[Call], list[Call]] = {}
        self._pending: deque[Bans] = deque()
        self._seen: set[Bans] = set()
        self._closed: list[Bans] = []

    def __bool__(self) -> bool:
        """Whether any branch is left to look at."""
        return bool(self._pending)

    def branch(self, bans: Bans, plan: Plan, valid: bool = True) -> None:
        """Add a branch for each action of a plan that was found under these bans.

        An invalid plan is not remembered, so it is avoided only below these bans.
        """
        durations = {step.action: step.duration or 0 for step in plan.steps}
        calls = sorted(durations, key=lambda call: (-durations[call], self._random.random()))
        if valid:
            self._plans.setdefault(frozenset(calls), calls)
        self._add_children(bans, calls)

    def close(self, bans: Bans) -> None:
        """Record that these bans leave no plan. Then no superset of them does either."""
        self._closed.append(bans)

    def take(self) -> Bans | None:
        """The next bans that no known plan obeys. None if no branch is left, or if a short search found none yet."""
        for _ in range(_BRANCHES_PER_CALL):
            if not self._pending:
                break
            bans = self._pending.popleft()
            if any(closed <= bans for closed in self._closed):
                continue
            if obeying := [calls for used, calls in self._plans.items() if used.isdisjoint(bans)]:
                self._add_children(bans, min(obeying, key=len))
            elif self._may_have_plan(bans):
                return bans
            else:
                self.close(bans)
                break
        return None

    def _add_children(self, bans: Bans, calls: list[Call]) -> None:
        children = [child for call in calls if (child := bans | {call}) not in self._seen]
        self._seen.update(children)
        self._pending += children
