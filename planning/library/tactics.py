"""The ways to get more plans and better plans. Each tactic gives its next job, or None if it has none for now."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from math import inf
from random import Random
from typing import TypeAlias

from planning.engines.portfolio import EngineConfig, is_built_in
from planning.improvement.stretches import Stretch, stretches
from planning.library.attempt import Attempt, Found
from planning.library.bans import BanTree
from planning.library.better_plans import between_trade_offs, improvement_goals, preference_requests
from planning.library.bounds import Bound, Bounding
from planning.library.budget import NO_LIMIT, Effort
from planning.library.candidates import Candidates
from planning.library.choosing import INSERTION, Choosing, can_choose
from planning.library.engine_stats import LARGE_TASK, EngineStats
from planning.library.polishing import Polishing
from planning.library.restriction import UNRESTRICTED, Restriction
from planning.model.norm import TIME, Value
from planning.model.plan import Plan
from planning.reachability.earliest import Earliest, earliest
from planning.simulation.run import Run
from planning.simulation.valuation import has_thresholds

Job: TypeAlias = Attempt | Choosing | Polishing | Bounding
Tactic: TypeAlias = Callable[[], Job | None]

EXTRA_PLANS = 8
"""How many different plans to look for beyond the `k` that were asked for, so that there is a choice."""

IMPROVEMENTS = 12
"""How many times a better plan is asked for, per value. Some measures can be improved without end."""

_BRIEF = 0.1
"""The CPU seconds for which an anytime engine tries to better its plan for a stretch, or under a restriction."""

_STRETCH_LIMIT = 0.5
"""The CPU seconds in which an anytime engine has to find a plan for a stretch."""

_LARGE_BOUND = 4
"""The least CPU seconds with which it is worth starting on the lower bound of a large task."""

_FEW_STEPS, _FEW_STEPS_IN_A_HURRY = 5, 20
"""A plan with fewer steps is not chosen anew, since the engines better it in less time than that takes to start."""

_INSERTIONS = 2
"""How many times a first plan is looked for by inserting goals."""


class Tactics:
    """What one search has asked so far, and what it knows of the best plan.

    `open` has the restrictions of the ban tree that may still have a plan. `bound` is on the first value's measure.
    `proved_by` names the engine that has proved that there is no plan, or none better than the best. `chooses`
    is false if the task's steps cannot be chosen by ruin and recreate.
    """

    def __init__(self, candidates: Candidates, k: int, stats: EngineStats, effort: Effort, seed: int) -> None:
        self.candidates, self._k, self._stats, self._effort, self._seed = candidates, k, stats, effort, seed
        self.open: set[Restriction] = set()
        self.bound: Bound | None = None
        self.proved_by: str | None = None
        self.chooses = can_choose()
        self._choosings = 0
        self.with_plans: list[Tactic] = [
            self._bounding,
            self.choosing,
            self._best_for_each_value,
            self._keeping_preferences,
            self.different_plan,
            self._reordering,
            self._stretch,
            self._swapping,
            self._trade_off,
            self._better_plan,
            self._other_engine,
            self._another_search,
        ]
        self.for_best_plans: list[Tactic] = [self._bounding, self._reordering_leaders, self._swapping]
        """The tactics that are used however long the search has been without progress. Each has few jobs."""
        self._tree = BanTree(lambda bans: not self._relaxation or self._relaxation.possible(bans), seed)
        self._asked: set[Hashable] = set()
        self._invalid: deque[Polishing] = deque()
        self._stretches: dict[Run, list[Stretch]] = {}
        self._improvements_left = IMPROVEMENTS * len(candidates.values)
        self._is_met = lru_cache(maxsize=1)(Bound.is_met_by)
        for run in candidates.runs:
            self._tree.branch(frozenset(), run.plan)

    @property
    def is_optimal(self) -> bool:
        """Whether no plan is better than the best one on the first value."""
        if not self.candidates or self.proved_by or not self.bound:
            return bool(self.proved_by)
        return self._is_met(self.bound, self.candidates.leaders()[0], self.candidates.values[0])

    @property
    def is_settled(self) -> bool:
        """Whether the best plan cannot be improved on any value."""
        return len(self.candidates.values) == 1 and self.is_optimal

    @property
    def is_complete(self) -> bool:
        """Whether every branch of the ban tree has been followed to its end."""
        return not self._tree and not self.open

    @property
    def has_inserted(self) -> bool:
        return self._choosings > 0

    @property
    def goes_on(self) -> bool:
        """Whether the search has to use all its time, because a better plan may exist."""
        return self._effort.uses_limit and not self.is_settled and not self.is_complete

    @property
    def is_finished(self) -> bool:
        """Whether the best plan is settled and there are enough others. With time to use, they must be good too."""
        if not self.is_settled:
            return False
        return len(self.candidates.good() if self._effort.uses_limit else self.candidates) >= self._k

    @property
    def may_branch(self) -> bool:
        wants_choice = self._effort.linger == inf and (not self.is_settled or self._effort.uses_limit)
        return bool(self._tree) and len(self.candidates) < self._k + (EXTRA_PLANS if wants_choice else 0)

    def on_whole_task(self, config: EngineConfig) -> Attempt:
        limit = self._stats.first_limit * (2 if config.for_large_tasks else 1)
        return Attempt(UNRESTRICTED, config, limit, self._seed, stall=_BRIEF)

    def add(self, job: Attempt | Choosing | Polishing, found: Found, engine: str) -> None:
        """Keep a plan that a job has found, and look for other plans from it."""
        restriction = job.restriction if isinstance(job, Attempt) else UNRESTRICTED
        if stretch := restriction.stretch:
            rival = next(run for run in self._stretches if run.plan == stretch.plan)
            self.candidates.add(found.plan, engine, rival)
        else:
            self.candidates.add(found.plan, engine)
            self._tree.branch(restriction.banned, found.original or found.plan)
            self.open -= {restriction, UNRESTRICTED}

    def add_invalid(self, attempt: Attempt, plan: Plan) -> None:
        """Note a plan that could not be made valid. Another order of its steps may work, or a plan without some."""
        self._tree.branch(attempt.restriction.banned, plan, valid=False)
        if self._is_new(plan.actions):
            engine, share = attempt.config.engine, 2 * self._effort.polish
            self._invalid.append(
                Polishing(plan, engine, self.candidates.values, share, self._seed, reorders=True)
            )

    def close(self, restriction: Restriction) -> None:
        """Note that the restriction leaves no plan."""
        self.open.discard(restriction)
        if restriction.only_bans and restriction != UNRESTRICTED:
            self._tree.close(restriction.banned)

    @cached_property
    def _relaxation(self) -> Earliest | None:
        return earliest(self.candidates.task) if self._stats.is_counted else None

    def _is_new(self, key: Hashable) -> bool:
        """True the first time that it is called with this key."""
        if key in self._asked:
            return False
        self._asked.add(key)
        return True

    def _attempt(
        self, restriction: Restriction, configs: Sequence[EngineConfig], stall: float = _BRIEF
    ) -> Attempt | None:
        if not configs:
            return None
        seed = self._seed + len(self._asked)
        return Attempt(restriction, configs[0], self._stats.limit, seed, tuple(configs[1:]), stall)

    def _first_new(
        self, restrictions: Iterable[Restriction], configs: Sequence[EngineConfig]
    ) -> Attempt | None:
        restriction = next(filter(self._is_new, restrictions), None) if configs else None
        return None if restriction is None else self._attempt(restriction, configs[:1])

    def _leaders(self) -> list[tuple[Run, tuple[Value, ...]]]:
        """The best plan for each value, with the values in the order in which it leads. An optimal plan is left out.

        If there is time to use, the library's plans that are far from an optimal one take its place.
        """
        values = tuple(self.candidates.values)
        if self.is_settled:
            others = self.candidates.chosen(self._k) if self._effort.uses_limit else []
            return [(run, values) for run in others[len(self.candidates.good()) :]]
        orders = [(value, *(other for other in values if other != value)) for value in values]
        _, *own = self.candidates.leaders()
        return list(zip(own, orders, strict=True))

    def mending(self) -> Job | None:
        """Another order for a plan that is not valid."""
        return self._invalid.popleft() if self._invalid else None

    def _bounding(self) -> Job | None:
        """The lower bound. It needs every ground action, so a large task gets it only in a long search."""
        seconds = 2 * self._effort.polish
        if (self._stats.is_counted or seconds >= _LARGE_BOUND) and self._is_new(Bounding):
            return Bounding(self.candidates.values[0], seconds)
        return None

    def insertion(self) -> Job | None:
        """A first plan, with no planner. It is not for a user who has brought a planner to see what that finds."""
        if (
            not self.chooses
            or self._choosings >= _INSERTIONS
            or not all(map(is_built_in, self._stats.configs))
        ):
            return None
        return self._choosing_from(Plan(), INSERTION, self.candidates.values)

    def choosing(self) -> Job | None:
        """The steps of a best plan, chosen anew. The leaders take turns."""
        if not self.chooses or self._effort.linger < inf:
            return None
        leaders = self._leaders()
        fewest = _FEW_STEPS_IN_A_HURRY if self._effort.hurried else _FEW_STEPS
        turn = self._choosings % len(leaders) if leaders else 0
        for run, values in leaders[turn:] + leaders[:turn]:
            if self.goes_on or (len(run.plan.steps) >= fewest and self._is_new(("choose", run, values))):
                return self._choosing_from(run.plan, self.candidates.engines[run], values)
        return None

    def _choosing_from(self, plan: Plan, engine: str, values: Sequence[Value]) -> Choosing:
        """A longer plan is given more patience. So is each further job, if there is time to use."""
        effort = self._effort
        patience = min(effort.polish / 2, len(plan.steps) / 20 if plan.steps else 1)
        if effort.uses_limit or not plan.steps:
            patience = max(patience, _BRIEF) * 2 ** min(self._choosings, 10)
        self._choosings += 1
        limit = _LARGE_BOUND + effort.polish if effort.hurried else NO_LIMIT
        return Choosing(plan, engine, tuple(values), self._seed + self._choosings, patience, limit, self._k)

    def _best_for_each_value(self) -> Job | None:
        """An anytime search for each measure after the first."""
        measures = [value.measure for value in self.candidates.values if value.measure][1:]
        configs = [config for config in self._stats.optimizing() if config.anytime]
        restriction = next(filter(self._is_new, (Restriction(metric=measure) for measure in measures)), None)
        return restriction and self._attempt(restriction, configs, self._effort.stall / 2)

    def _keeping_preferences(self) -> Job | None:
        """A plan for which some preferences are hard. This also serves the engines that know no preferences."""
        if not self.candidates.task.preferences or self.is_settled:
            return None
        requests = preference_requests(self.candidates.leaders()[0], self.candidates.values)
        return self._first_new(requests, self._stats.optimizing())

    def different_plan(self) -> Job | None:
        """A plan that avoids an action of each known plan. While there is no valid plan, it avoids an invalid one."""
        if not self.may_branch or (bans := self._tree.take()) is None:
            return None
        self._asked.add(restriction := Restriction(bans))
        self.open.add(restriction)
        return self._attempt(restriction, self._stats.ranked()[: None if self.candidates else 1])

    def _reordering(self) -> Job | None:
        """The best order of each plan that is in the library now."""
        runs = self.candidates.chosen(self._k)
        return self._first_reordering(runs[1:] if self.is_settled else runs)

    def _reordering_leaders(self) -> Job | None:
        return self._first_reordering([run for run, _ in self._leaders()])

    def _first_reordering(self, runs: Sequence[Run]) -> Job | None:
        for run in runs:
            has_orders = len(run.plan.steps) > 2 and any(step.duration for step in run.plan.steps)
            if has_orders and self._is_new(("order", run.plan.actions)):
                return self._polishing(run, self.candidates.values, reorders=True)
        return None

    def _swapping(self) -> Job | None:
        for run, values in self._leaders():
            if any(call.args for call in run.plan.actions) and self._is_new(("swap", run, values)):
                return self._polishing(run, values, reorders=False)
        return None

    def _polishing(self, run: Run, values: Sequence[Value], *, reorders: bool) -> Polishing:
        share = self._effort.polish / (1 if reorders else 2)
        seed = self._seed + len(self._asked)
        return Polishing(run.plan, self.candidates.engines[run], tuple(values), share, seed, reorders)

    def _stretch(self) -> Job | None:
        """A stretch of a best plan, planned again."""
        leaders = self._leaders()
        # The leaders take turns, so that the first value does not get every stretch.
        turn = len(self._asked) % len(leaders) if leaders else 0
        for run, values in leaders[turn:] + leaders[:turn]:
            if run not in self._stretches:
                random = Random(self._seed + len(self._asked))
                self._stretches[run] = stretches(run.plan, random, self._stats.size > LARGE_TASK)[::-1]
            if pending := self._stretches[run]:
                restriction = Restriction(metric=values[0].measure, stretch=pending.pop())
                attempt = self._first_new([restriction], self._stats.optimizing())
                if attempt and attempt.config.anytime:
                    return replace(attempt, limit=_STRETCH_LIMIT)
                return attempt
        return None

    def _trade_off(self) -> Job | None:
        front = self.candidates.front()
        if len(front) >= self._k + EXTRA_PLANS or self._k <= len(self.candidates.values):
            return None
        return self._first_new(between_trade_offs(front, self.candidates.values), self._stats.optimizing())

    def _better_plan(self) -> Job | None:
        """A plan that is better than all the candidates on some value, asked for with an extra goal.

        An anytime engine needs this only for what its metric does not say: thresholds, and ties. A goal about
        time limits the sum of the durations, which helps only an engine that cannot overlap steps.
        """
        values, configs = self.candidates.values, self._stats.optimizing()
        if self.is_settled or not configs or not self._improvements_left:
            return None
        if configs[0].anytime and len(values) == 1 and not has_thresholds(values[0]):
            return None
        if values == (TIME,) and not configs[0].ignores_time:
            return None
        goals = (Restriction(extra_goal=goal) for goal in improvement_goals(self.candidates.runs, values))
        job = self._first_new(goals, configs)
        self._improvements_left -= bool(job)
        return job

    def _other_engine(self) -> Job | None:
        """The whole task, for a configuration that has not tried it."""
        if self.is_complete or self.is_settled or not self._stats.is_counted:
            return None
        if self._effort.hurried and any(config.anytime for config in self._stats.costs):
            return None
        config = self._stats.untried()
        return self._attempt(UNRESTRICTED, [config]) if config else None

    def _another_search(self) -> Job | None:
        """The anytime engine again, with another seed, for as long as there is time to use."""
        configs = [config for config in self._stats.optimizing() if config.anytime and self.goes_on]
        restriction = Restriction(metric=self.candidates.values[0].measure or TIME.measure)
        self._asked.add(("again", len(self._asked)))  # This changes the seed.
        return self._attempt(restriction, configs, self._effort.stall / 2)
