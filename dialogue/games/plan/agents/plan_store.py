"""The plans that an agent has: those that the scenario gave it, and those that it has found by searching."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

from dialogue.beliefs.settlement import Settlement
from dialogue.games.plan.agents.disputes import cautious, fallback_tasks, rival_models, workable
from dialogue.games.plan.agents.witnesses import Witnesses
from dialogue.games.plan.protocol.rule_sets import MAX_IDLE_ROUNDS
from dialogue.games.plan.protocol.state import PlanState, timing_key
from dialogue.questions.question import Case
from dialogue.scenario.belief_state import BeliefState
from dialogue.scenario.model import Party
from dialogue.support.search import Search
from planning.model.plan import Call, Plan
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.simulator import check, with_own_durations
from planning.simulation.valuation import score
from planning.timing import reschedule
from planning.timing.encoding import ScheduleOptions
from planning.timing.news import News, running
from planning.timing.progress import broken_steps

_KEPT_SEARCHES = 16
_REPAIR_SHARE = 1 / 4


class PlanStore:
    """An agent's plans. A plan is kept even while it fails in the model, since a revision may make it valid again."""

    def __init__(self, party: Party, search: Search, *, refines: bool = True) -> None:
        self.party, self.search, self.refines = party, search, refines
        self.found: dict[tuple[Call, ...], Plan] = {}
        self._runs: list[Run] = []
        self._runs_task: Task | None = None
        """The model for which `_runs` was computed. None if there are new plans since then."""
        self.given: set[Run] = set()
        """Those of the latest `runs` whose plans the scenario gave."""
        self._repairs: dict[Plan, None] = {}
        """If a plan is running, its repairs. They count as given, so they keep their times."""
        self._repaired_for: tuple[Task, int] | None = None
        self._repair_share = _REPAIR_SHARE if party.library else 0
        self._last_search: Task | None = None
        self.case: Case | None = None
        """The proposal that the agent last questioned or defended, in its model."""
        self.run = lru_cache(maxsize=256)(self._run)
        """The run of a plan in a belief state's model, at the plan's start times."""
        self.score = lru_cache(maxsize=256)(partial(score, values=party.prefers))
        self._witnesses: dict[tuple[Run, int, bool], Witnesses] = {}

    def witnesses(self, run: Run, ties: Sequence[Settlement], defeated: bool) -> Witnesses:
        """The search for edits of a run's plan. It is kept, since an agent makes several moves from its result."""
        if (key := (run, len(ties), defeated)) not in self._witnesses:
            recent = list(self._witnesses.items())[-_KEPT_SEARCHES:]
            self._witnesses = {**dict(recent), key: Witnesses(run, self.party, ties, self.search, defeated)}
        return self._witnesses[key]

    def _run(self, belief_state: BeliefState, plan: Plan) -> Run:
        return with_own_durations(belief_state.task, plan) if self.refines else check(belief_state.task, plan)

    def runs(self, belief_state: BeliefState) -> list[Run]:
        """The runs of the plans that work in this model.

        A given plan keeps its times if it can. A found plan starts each step as early as it can. Given plans with
        the same steps at other times are different plans. A found plan with the steps of a given plan is kept only
        if it is better.
        """
        task = belief_state.task
        if self._runs_task is not task:
            plans = self._repairs if self.party.running else self.party.plans
            given = (workable(task, plan) if self.refines else check(task, plan) for plan in plans)
            distinct: dict[tuple[Any, ...], Run] = {}
            for run in (run for run in given if run and run.valid):
                rival = distinct.setdefault(key := timing_key(run.plan), run)
                distinct[key] = min(rival, run, key=self.score) if rival is not run else run
            self.given = set(distinct.values())
            for plan in filter(None, (reschedule(task, plan) for plan in self.found.values())):
                run = check(task, plan)
                rivals = (other for other in self.given if other.plan.actions == plan.actions)
                if run.valid and all(self.score(run) < self.score(other) for other in rivals):
                    distinct.setdefault(timing_key(plan), run)
            self._runs_task, self._runs = task, list(distinct.values())
        return self._runs

    def search_plans(self, belief_state: BeliefState, ties: Sequence[Settlement]) -> None:
        """Search for plans in the agent's present model, taking care over the tied beliefs."""
        if self.party.running:
            self._repair(belief_state, ties, self.party.running.plan)
        elif self.party.library:
            self._last_search = cautious(belief_state.task, ties)
            self._add(self._last_search, self.party.library)

    def _repair(self, belief_state: BeliefState, ties: Sequence[Settlement], plan: Plan) -> None:
        """Look for a repair that works whoever is right about the ties, unless that was done for this model."""
        task, news = belief_state.lasting, belief_state.news
        if news and self._repaired_for != (task, len(ties)):
            self._repaired_for, models = (task, len(ties)), [task, *rival_models(task, ties)]
            found = self.search.repaired(models, plan, news, self.party.prefers, self._repair_share).plan
            if found is not None:
                self._repairs[found], self._runs_task = None, None

    def broken_by(self, news: News, plan: Plan) -> tuple[int, ...]:
        """The steps of the running plan that this news breaks, and that the agent finds no way to save."""
        task, options = self.party.task, ScheduleOptions(own_gaps=True, own_durations=True)
        (run,), entries = running([task], plan, news, options)
        if not broken_steps([run.task], entries, news.now, options.tolerance):
            return ()
        return self.search.repaired([task], plan, news, self.party.prefers, self._repair_share).failed

    def search_further(self, belief_state: BeliefState, state: PlanState) -> Iterator[None]:
        """Run wider and longer searches, for an agent that has no plan left to propose.

        This yields after each search, so that the caller can stop when it has a plan.
        """
        if not self.party.library or self.party.running:
            return
        careful, k = cautious(belief_state.task, state.ties), self.party.library
        for task in fallback_tasks(belief_state.task, state.ties):
            self._add(task, k)
            yield
        if len(self.runs(belief_state)) >= k:
            self._add(careful, 3 * k)
            yield
        if state.idle == MAX_IDLE_ROUNDS:
            self._add(careful, k, exhaustive=True)
            yield

    @property
    def cut_short(self) -> bool:
        """Whether the search of the last `search_plans` ran out of time before it found a plan."""
        if self.party.running:
            return self.search.cut_short and not self._repairs
        return self._last_search is not None and self.search.gave_up_on(self._last_search)

    def _add(self, task: Task, k: int, *, exhaustive: bool = False) -> None:
        for plan in self.search(task, self.party.prefers, k, exhaustive=exhaustive):
            if self.found.get(plan.actions) != plan:
                self.found[plan.actions], self._runs_task = plan, None
