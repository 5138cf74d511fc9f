"""Choosing the next attempt, and deciding when to stop. All effort is counted in CPU seconds.

Until there is a plan, the most promising configuration keeps running, while the others take turns under growing
limits. After that, the configurations that have worked are used first, under a limit based on what they cost.
They look for different plans with the ban tree, and for better plans with extra goals and deadlines.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from planning.engines.concurrency import sequence_suffices
from planning.engines.portfolio import EngineConfig
from planning.library.attempt import Attempt, AttemptResult, AttemptStatus, Restriction
from planning.library.bans import BanTree
from planning.library.candidates import Candidates
from planning.library.engine_stats import EngineStats
from planning.library.improvement_goals import improvement_goals
from planning.model.norm import TIME
from planning.model.numbers import EPSILON
from planning.reachability import reachable, unsolvable
from planning.reachability.earliest import earliest

GROWTH = 4
"""An attempt that timed out is tried again with a limit this many times as long."""

NO_LIMIT = 1e7

EXTRA_PLANS = 8
"""How many plans to find beyond the `k` that were asked for, so that there is a choice."""

IMPROVEMENTS = 12
"""How many times a better plan is asked for, per value. Some measures can be improved without end."""

_UNRESTRICTED = Restriction()


class Scheduler:
    """The state of one search for `k` plans.

    A `hurried` search gives up on a small task after one round of attempts, and spends less on improving plans.
    """

    def __init__(
        self, candidates: Candidates, k: int, configs: Sequence[EngineConfig], seed: int, hurried: bool
    ) -> None:
        self.candidates, self.k, self._seed, self._hurried = candidates, k, seed, hurried
        relaxation, size = earliest(candidates.task), len(reachable(candidates.task).calls)
        self.stats = EngineStats(configs, size)
        self.wasted = 0.0
        """The CPU seconds that brought no progress, since the latest of the first `k` plans was found."""
        self._tree = BanTree(relaxation.possible if relaxation else lambda _: True, seed)
        self._sequence_suffices = sequence_suffices(candidates.task)
        self._max_limit = self.stats.first_limit + size / 20 if hurried else NO_LIMIT
        self._urgent: deque[Attempt] = deque()
        self._retries: deque[Attempt] = deque()
        self._asked: set[Restriction] = set()
        self._open: set[Restriction] = set()
        """The restrictions of the ban tree that may still have a plan."""
        self._improvements_left = IMPROVEMENTS * len(candidates.values)
        self._unrestricted_seconds = 0.0
        """The CPU seconds spent without result on the unrestricted task, before there was any plan."""
        for run in candidates.runs:
            self._tree.branch(frozenset(), run.plan)
        if not candidates:
            first, *others = self.stats.configs
            self._open.add(_UNRESTRICTED)
            self._urgent.append(Attempt(_UNRESTRICTED, first, self._max_limit, seed))
            for config in others:
                self._urgent.append(Attempt(_UNRESTRICTED, config, self.stats.first_limit, seed))

    @property
    def should_stop(self) -> bool:
        """Whether so much effort has brought no progress that the search should stop."""
        if len(self.candidates) >= self.k:
            return self.wasted > max(0.6 if self._hurried else 3, self.stats.cost)
        return bool(self.candidates) and self.wasted > max(2 if self._hurried else 4, 40 * self.stats.cost)

    @property
    def should_branch(self) -> bool:
        """Whether to try the ban tree again. While there is no plan, the tree gets a quarter of the effort."""
        if not self.candidates and self._retries and self.wasted > 1 + self._unrestricted_seconds / 3:
            return False
        return bool(self._tree) and len(self.candidates) < self.k + EXTRA_PLANS

    def take(self) -> Attempt | None:
        """The most promising attempt, or None if there is none for now."""
        if attempt := self._pop(self._urgent):
            return attempt
        if len(self.candidates) >= self.k:
            return self._better_plan() or self._faster_plan() or self._different_plan()
        if self.candidates.values != (TIME,) and (attempt := self._better_plan()):
            return attempt
        if (attempt := self._different_plan()) or self.should_branch:
            return attempt
        attempt = self._better_plan() or self._pop(self._retries)
        return attempt or (None if self._open else self._faster_plan())

    def wants(self, attempt: Attempt) -> bool:
        """Whether an attempt that is running or queued is still useful."""
        if attempt.restriction != _UNRESTRICTED:
            return True
        if self.candidates:
            return attempt.limit <= self.stats.limit and not self._complete
        return _UNRESTRICTED in self._open

    def report(self, attempt: Attempt, result: AttemptResult, seconds: float) -> None:
        """Record the result of an attempt, and queue the attempts that follow from it."""
        count, best_scores = self._progress()
        self.stats.record(attempt.config, result, seconds, whole_task=attempt.restriction == _UNRESTRICTED)
        if result.status is AttemptStatus.FOUND:
            self.candidates.add(result.plan, attempt.config.engine)
            self._tree.branch(attempt.restriction.banned, result.plan)
            self._open -= {attempt.restriction, _UNRESTRICTED}
        elif self._conclusive(attempt, result):
            self._open.discard(attempt.restriction)
            if attempt.restriction.only_bans and attempt.restriction != _UNRESTRICTED:
                self._tree.close(attempt.restriction.banned)
        else:
            self._follow_up(attempt, result)
        if self._progress() != (count, best_scores):
            self.wasted = 0 if count < self.k else self.wasted
        elif attempt.restriction == _UNRESTRICTED and not self.candidates:
            self._unrestricted_seconds += seconds
        else:
            self.wasted += seconds

    @property
    def _complete(self) -> bool:
        """Whether every branch of the ban tree has been followed to its end."""
        return not self._tree and not self._open

    def _progress(self) -> tuple[int, object]:
        return min(len(self.candidates), self.k), self.candidates.best_scores()

    def _conclusive(self, attempt: Attempt, result: AttemptResult) -> bool:
        """Whether no other configuration needs to try. This ends a search early, but is never reported as a proof."""
        if result.status is AttemptStatus.NO_PLAN and attempt.config.exhaustive:
            restricted = attempt.restriction != _UNRESTRICTED
            return self._sequence_suffices or (restricted and not attempt.config.ignores_time)
        return result.status is AttemptStatus.UNREACHABLE

    def _follow_up(self, attempt: Attempt, result: AttemptResult) -> None:
        """Queue what to try after an attempt that gave neither a valid plan nor a conclusive no."""
        restriction, config, status = attempt.restriction, attempt.config, result.status
        if status is AttemptStatus.INVALID and restriction.only_bans:
            self._tree.branch(restriction.banned, result.plan, valid=False)
        if status is AttemptStatus.NO_PLAN and config.exhaustive and not config.ignores_time:
            # A plan is now unlikely.
            self._max_limit = min(self._max_limit, GROWTH * self.stats.first_limit)
        if attempt.fallbacks:
            following = replace(attempt, config=attempt.fallbacks[0], fallbacks=attempt.fallbacks[1:])
            (self._retries if status is AttemptStatus.TIMED_OUT else self._urgent).append(following)
        if status is AttemptStatus.TIMED_OUT and restriction in self._open:
            self._retries.append(Attempt(restriction, config, attempt.limit * GROWTH, attempt.seed + 1))

    def _pop(self, queue: deque[Attempt]) -> Attempt | None:
        """Take the first attempt in the queue that is still useful, and drop those before it."""
        while queue:
            attempt = queue.popleft()
            affordable = attempt.limit <= max(self._max_limit, self.stats.limit)
            if attempt.restriction in self._open and affordable and self.wants(attempt):
                return attempt
        return None

    def _different_plan(self) -> Attempt | None:
        """An attempt at a different plan. While there is no valid plan, the attempt avoids an invalid one."""
        if not self.should_branch or (bans := self._tree.take()) is None:
            return None
        self._open.add(Restriction(bans))
        return self._attempt(Restriction(bans), self.stats.ranked()[: None if self.candidates else 1])

    def _better_plan(self) -> Attempt | None:
        """An attempt at a plan that is better than all the candidates on some value."""
        configs = self.stats.ranked()[:1]
        if self.candidates.values == (TIME,):  # For an engine that sees time, a deadline works better.
            configs = [config for config in configs if config.ignores_time]
        if not (self.candidates and configs and self._improvements_left):
            return None
        for goal in improvement_goals(self.candidates.runs, self.candidates.values):
            if (restriction := Restriction(extra_goal=goal)) not in self._asked:
                self._improvements_left -= 1
                return self._attempt(restriction, configs)
        return None

    def _faster_plan(self) -> Attempt | None:
        """An attempt at a plan that ends sooner: with a configuration that was not tried yet, or under a deadline."""
        if self._complete or not self.candidates:
            return None
        if config := self.stats.untried():
            return self._attempt(_UNRESTRICTED, [config])
        deadline = min(run.makespan for run in self.candidates.runs) - 10 * EPSILON
        restriction = Restriction(deadline=deadline)
        values_time = any(v.measure == TIME.measure for v in self.candidates.values)
        if not values_time or deadline <= 0 or restriction in self._asked:
            return None
        self._asked.add(restriction)
        timed = [config for config in self.stats.ranked() if not config.ignores_time]
        impossible = earliest(self.candidates.task) and unsolvable(restriction.apply(self.candidates.task))
        return None if impossible else self._attempt(restriction, timed[:1])

    def _attempt(self, restriction: Restriction, configs: Sequence[EngineConfig]) -> Attempt | None:
        self._asked.add(restriction)
        if not configs:
            return None
        seed = self._seed + len(self._asked)
        return Attempt(restriction, configs[0], self.stats.limit, seed, tuple(configs[1:]))
