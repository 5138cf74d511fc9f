"""The recipes of one search, and what it has learned of each. Effort is counted in seconds of processor."""

from collections import deque
from collections.abc import Iterator, Sequence

from planning.engines.portfolio import Recipe
from planning.library.attempt import Outcome, Verdict

LARGE = 1000
"""Past this many ground actions, engines that read the schemas themselves go first."""

LEAST_LIMIT = 0.3


class EngineStats:
    """`size` is the number of the task's ground actions."""

    def __init__(self, recipes: Sequence[Recipe], size: int) -> None:
        self.recipes = sorted(recipes, key=lambda recipe: not (size > LARGE and recipe.scales))
        self.first_limit = 1.5 + size / 2000
        self.costs: dict[Recipe, float] = {}
        """What the dearest plan cost, for each recipe that has found one."""
        self._troubles: dict[Recipe, Outcome] = {}
        self._laggards: set[Recipe] = set()
        self._useless: set[Recipe] = set()
        self._untried = deque(self.recipes)

    @property
    def cost(self) -> float:
        """What another plan may be expected to cost."""
        return min(self.costs.values(), default=self.first_limit)

    @property
    def limit(self) -> float:
        """How long to let an attempt run."""
        return max(LEAST_LIMIT, 3 * self.cost) if self.costs else self.first_limit

    @property
    def crashed(self) -> bool:
        return any(outcome.verdict is Verdict.FAILED for outcome in self._troubles.values())

    @property
    def unsuited(self) -> bool:
        """Whether no recipe can take the task at all."""
        return [outcome.verdict for outcome in self._troubles.values()] == [Verdict.UNSUITED] * len(
            self.recipes
        )

    def complaints(self) -> Iterator[str]:
        """What went wrong with each engine of which no recipe worked."""
        for engine in dict.fromkeys(recipe.engine for recipe in self.recipes):
            own = [recipe for recipe in self.recipes if recipe.engine == engine]
            if all(recipe in self._troubles and recipe not in self.costs for recipe in own):
                yield f"The engine {engine} was of no use: {self._troubles[own[0]].cause.rstrip('.')}."

    def note(self, recipe: Recipe, outcome: Outcome, seconds: float, whole_task: bool) -> None:
        """Learn from an attempt, on the task itself or on a narrowed one."""
        verdict = outcome.verdict
        if outcome.cause:
            self._troubles.setdefault(recipe, outcome)
        if whole_task and recipe in self._untried:
            self._untried.remove(recipe)
        if verdict is Verdict.FOUND:
            self.costs[recipe] = max(seconds, self.costs.get(recipe, 0))
        elif verdict is Verdict.TIMED_OUT:
            self._laggards.add(recipe)
        elif whole_task and verdict is not Verdict.INVALID:
            self._useless.add(recipe)

    def ranked(self) -> list[Recipe]:
        """Those that have found plans, cheapest first; then those that have not yet been too slow.

        One that can tell at once that there is no plan goes before them all, which keeps small tasks quick.
        """
        others = [r for r in self.recipes if r not in self.costs and r not in self._useless]
        ranked = sorted(self.costs, key=self.costs.__getitem__) + [
            r for r in others if r not in self._laggards
        ]
        ranked.sort(key=lambda r: not (r.exhaustive and r.timeless and self._quick(r)))
        return ranked or others

    def untried(self) -> Recipe | None:
        """A recipe that has not had its turn at the task itself, and might yet be quick. Each is given once."""
        while self._untried:
            if (recipe := self._untried.popleft()) not in self._laggards:
                return recipe
        return None

    def _quick(self, recipe: Recipe) -> bool:
        return self.costs.get(recipe, self.cost) < LEAST_LIMIT
