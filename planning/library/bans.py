"""Where to look for a different plan: a tree in which each branch bans one more action of a known plan.

This is Reiter's hitting-set tree. It misses only plans that use every action of one that it has. Nothing is
ever required of a plan, since an engine meets such a demand with useless steps.
"""

from collections import deque
from collections.abc import Callable
from random import Random

from planning.model.plan import Call, Plan

Bans = frozenset[Call]

_STRIDE = 200


class BanTree:
    """`hopeful` is a quick test that is false only of bans which leave no plan."""

    def __init__(self, hopeful: Callable[[Bans], bool], seed: int) -> None:
        self._hopeful, self._random = hopeful, Random(seed)
        self._plans: dict[frozenset[Call], list[Call]] = {}
        self._pending: deque[Bans] = deque()
        self._seen: set[Bans] = set()
        self._closed: list[Bans] = []

    def __bool__(self) -> bool:
        """Whether any branch is left to look at."""
        return bool(self._pending)

    def branch(self, bans: Bans, plan: Plan, valid: bool = True) -> None:
        """Note a plan found under these bans. One that is not valid is steered away from, only here."""
        lengths = {step.action: step.duration or 0 for step in plan.steps}
        calls = sorted(lengths, key=lambda call: (-lengths[call], self._random.random()))
        if valid:
            self._plans.setdefault(frozenset(calls), calls)
        self._grow(bans, calls)

    def close(self, bans: Bans) -> None:
        """These bans leave no plan, and so nor do more."""
        self._closed.append(bans)

    def take(self) -> Bans | None:
        """Bans that no known plan obeys. None if there are none left, or none yet after a moment's looking."""
        for _ in range(_STRIDE):
            if not self._pending:
                break
            bans = self._pending.popleft()
            if any(closed <= bans for closed in self._closed):
                continue
            if fitting := [calls for used, calls in self._plans.items() if used.isdisjoint(bans)]:
                self._grow(bans, min(fitting, key=len))
            elif self._hopeful(bans):
                return bans
            else:
                self.close(bans)
                break
        return None

    def _grow(self, bans: Bans, calls: list[Call]) -> None:
        children = [child for call in calls if (child := bans | {call}) not in self._seen]
        self._seen.update(children)
        self._pending += children
