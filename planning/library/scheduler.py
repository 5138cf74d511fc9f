"""What to ask which engine next, and when to stop asking. Effort is counted in seconds of processor.

Until there is a plan, the most promising recipe runs on, while the others take turns under ever longer limits.
After that, what has worked is used first, under a limit set by what it cost: to fill the shelf from the ban
tree, and to better it.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

from planning.engines.concurrency import sequence_suffices
from planning.engines.portfolio import Recipe
from planning.library.attempt import Outcome, Query, Verdict
from planning.library.bans import BanTree
from planning.library.candidates import Candidates
from planning.library.engine_stats import EngineStats
from planning.library.improvement_goals import wishes
from planning.model.norm import TIME
from planning.model.numbers import EPSILON
from planning.reachability import reachable, unsolvable
from planning.reachability.earliest import earliest

GROWTH = 4
NO_LIMIT = 1e7

SPARE_PLANS = 8
"""How many more plans than were asked for are worth finding, to choose from."""

WISHES = 12
"""How often a better plan is asked for, for each value. Some measures can be bettered for ever."""

_ROOT = Query()


@dataclass(frozen=True)
class Ticket:
    """A query for a recipe. `rest` are tried after it, if it settles nothing."""

    query: Query
    recipe: Recipe
    limit: float
    seed: int
    rest: tuple[Recipe, ...] = ()


class Scheduler:
    """A `hurried` agenda gives up on a small task after one round of attempts, and polishes less."""

    def __init__(
        self, shelf: Candidates, k: int, recipes: Sequence[Recipe], seed: int, hurried: bool
    ) -> None:
        self.shelf, self.k, self._seed, self._hurried = shelf, k, seed, hurried
        relaxation, size = earliest(shelf.task), len(reachable(shelf.task).calls)
        self.roster = EngineStats(recipes, size)
        self.wasted = 0.0
        """Effort that brought nothing, since the last of the first `k` plans."""
        self._tree = BanTree(relaxation.possible if relaxation else lambda _: True, seed)
        self._in_sequence = sequence_suffices(shelf.task)
        self._longest = self.roster.first_limit + size / 20 if hurried else NO_LIMIT
        self._urgent: deque[Ticket] = deque()
        self._retries: deque[Ticket] = deque()
        self._asked: set[Query] = set()
        self._unsettled: set[Query] = set()
        """The queries of the ban tree that may still have a plan."""
        self._wishes_left = WISHES * len(shelf.values)
        self._on_root = 0.0
        for run in shelf.runs:
            self._tree.branch(frozenset(), run.plan)
        if not shelf:
            favourite, *others = self.roster.recipes
            self._unsettled.add(_ROOT)
            self._urgent.append(Ticket(_ROOT, favourite, self._longest, seed))
            self._urgent += (Ticket(_ROOT, recipe, self.roster.first_limit, seed) for recipe in others)

    @property
    def spent(self) -> bool:
        """Whether so much effort has brought nothing that it is time to stop."""
        if len(self.shelf) >= self.k:
            return self.wasted > max(0.6 if self._hurried else 3, self.roster.cost)
        return bool(self.shelf) and self.wasted > max(2 if self._hurried else 4, 40 * self.roster.cost)

    @property
    def branching(self) -> bool:
        """Whether the ban tree is worth another look. With no plan yet, it gets a quarter of the effort."""
        if not self.shelf and self._retries and self.wasted > 1 + self._on_root / 3:
            return False
        return bool(self._tree) and len(self.shelf) < self.k + SPARE_PLANS

    def take(self) -> Ticket | None:
        """The most promising attempt, or None if there is none for now."""
        if ticket := self._waiting(self._urgent):
            return ticket
        if len(self.shelf) >= self.k:
            return self._wish() or self._sooner() or self._branch()
        ticket = (None if self.shelf.values == (TIME,) else self._wish()) or self._branch()
        if ticket or self.branching:
            return ticket
        return self._wish() or self._waiting(self._retries) or (None if self._unsettled else self._sooner())

    def wants(self, ticket: Ticket) -> bool:
        """Whether a ticket that was issued is still worth its time."""
        if ticket.query != _ROOT:
            return True
        if self.shelf:
            return ticket.limit <= self.roster.limit and not self._complete
        return _ROOT in self._unsettled

    def report(self, ticket: Ticket, outcome: Outcome, seconds: float) -> None:
        """Take in what came of a ticket."""
        before = self._progress()
        self.roster.note(ticket.recipe, outcome, seconds, whole_task=ticket.query == _ROOT)
        if outcome.verdict is Verdict.FOUND:
            self.shelf.add(outcome.plan, ticket.recipe.engine)
            self._tree.branch(ticket.query.banned, outcome.plan)
            self._unsettled -= {ticket.query, _ROOT}
        elif self._conclusive(ticket, outcome):
            self._unsettled.discard(ticket.query)
            if ticket.query.only_bans and ticket.query != _ROOT:
                self._tree.close(ticket.query.banned)
        else:
            self._follow_up(ticket, outcome)
        if self._progress() != before:
            self.wasted = 0 if before[0] < self.k else self.wasted
        elif ticket.query == _ROOT and not self.shelf:
            self._on_root += seconds
        else:
            self.wasted += seconds

    @property
    def _complete(self) -> bool:
        """Whether every branch of the ban tree has been followed to its end."""
        return not self._tree and not self._unsettled

    def _progress(self) -> tuple[int, object]:
        return min(len(self.shelf), self.k), self.shelf.records()

    def _conclusive(self, ticket: Ticket, outcome: Outcome) -> bool:
        """Whether no other recipe need try. This ends a search early, and is never given out as a proof."""
        if outcome.verdict is Verdict.NO_PLAN and ticket.recipe.exhaustive:
            return self._in_sequence or not (ticket.recipe.timeless or ticket.query == _ROOT)
        return outcome.verdict is Verdict.UNREACHABLE

    def _follow_up(self, ticket: Ticket, outcome: Outcome) -> None:
        query, recipe, verdict = ticket.query, ticket.recipe, outcome.verdict
        if verdict is Verdict.INVALID and query.only_bans:
            self._tree.branch(query.banned, outcome.plan, valid=False)
        if verdict is Verdict.NO_PLAN and recipe.exhaustive and not recipe.timeless:
            self._longest = min(self._longest, GROWTH * self.roster.first_limit)  # There is little hope left.
        if ticket.rest:
            following = replace(ticket, recipe=ticket.rest[0], rest=ticket.rest[1:])
            (self._retries if verdict is Verdict.TIMED_OUT else self._urgent).append(following)
        if verdict is Verdict.TIMED_OUT and query in self._unsettled:
            self._retries.append(Ticket(query, recipe, ticket.limit * GROWTH, ticket.seed + 1))

    def _waiting(self, queue: deque[Ticket]) -> Ticket | None:
        while queue:
            ticket = queue.popleft()
            due = ticket.query in self._unsettled and ticket.limit <= max(self._longest, self.roster.limit)
            if due and self.wants(ticket):
                return ticket
        return None

    def _branch(self) -> Ticket | None:
        """An attempt at a different plan. With none yet, it is one at steering clear of an invalid plan."""
        if not self.branching or (bans := self._tree.take()) is None:
            return None
        self._unsettled.add(Query(bans))
        return self._ticket(Query(bans), self.roster.ranked()[: None if self.shelf else 1])

    def _wish(self) -> Ticket | None:
        """An attempt at a plan that beats the shelf on some value."""
        recipes = self.roster.ranked()[:1]
        if self.shelf.values == (TIME,):  # An engine that sees time is better asked for a deadline.
            recipes = [recipe for recipe in recipes if recipe.timeless]
        if not (self.shelf and recipes and self._wishes_left):
            return None
        for wish in wishes(self.shelf.runs, self.shelf.values):
            if (query := Query(wish=wish)) not in self._asked:
                self._wishes_left -= 1
                return self._ticket(query, recipes)
        return None

    def _sooner(self) -> Ticket | None:
        """An attempt at a plan that ends sooner: by a deadline, or from an engine that has not had its turn."""
        if self._complete or not self.shelf:
            return None
        if recipe := self.roster.untried():
            return self._ticket(_ROOT, [recipe])
        deadline = min(run.makespan for run in self.shelf.runs) - 10 * EPSILON
        query, timely = Query(deadline=deadline), any(v.measure == TIME.measure for v in self.shelf.values)
        if not timely or deadline <= 0 or query in self._asked:
            return None
        self._asked.add(query)
        timed = [recipe for recipe in self.roster.ranked() if not recipe.timeless]
        hopeless = earliest(self.shelf.task) and unsolvable(query.applied(self.shelf.task))
        return None if hopeless else self._ticket(query, timed[:1])

    def _ticket(self, query: Query, recipes: Sequence[Recipe]) -> Ticket | None:
        self._asked.add(query)
        if not recipes:
            return None
        return Ticket(query, recipes[0], self.roster.limit, self._seed + len(self._asked), tuple(recipes[1:]))
