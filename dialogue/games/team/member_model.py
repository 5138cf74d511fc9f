"""The reasoning that a member does in its own model. Equal members share one model, and so one planner run."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import wraps
from itertools import groupby
from typing import Any, TypeVar, cast

from dialogue.beliefs.belief import LEVELS, Belief
from dialogue.beliefs.settlement import Settlement
from dialogue.games.plan.agents import helping
from dialogue.games.plan.agents.disputes import cautious, needs_denied_fact, rival_models, workable
from dialogue.games.plan.agents.plan_store import PlanStore
from dialogue.games.plan.protocol.content import Offer, Query, Statement
from dialogue.games.plan.protocol.state import timing_key
from dialogue.games.team.candidates import Candidate
from dialogue.games.team.state import Broadcast, Team
from dialogue.games.team.subgoals import Subgoals, in_order, means_in, order_in
from dialogue.games.team.voting import Tiers, ranks_above
from dialogue.questions.scheme import propose
from dialogue.scenario.belief_state import BeliefState
from dialogue.scenario.model import Party
from dialogue.support.names import natural_key
from dialogue.support.search import Search
from planning.model.expression import conjunction
from planning.model.numbers import EPSILON
from planning.model.plan import Plan, concatenated
from planning.pddl.fragments import parse_condition
from planning.simulation.run import Run
from planning.simulation.simulator import check, with_own_durations
from planning.simulation.valuation import Score, Status, score, status
from planning.timing import reschedule
from planning.timing.remainder import remainder

T = TypeVar("T")


def _cached(method: Callable[["MemberModel", Team], T]) -> Callable[["MemberModel", Team], T]:
    """Keep a method's result until there is a new request, news, or a change to the winner's plan."""

    @wraps(method)
    def cached(model: "MemberModel", team: Team) -> T:
        model.at(team)
        if method not in model._results:
            model._results[method] = method(model, team)
        return cast(T, model._results[method])

    return cached


class MemberModel:
    """A member's beliefs, values and plans. `division` is the order of subgoals that it favours, if any."""

    def __init__(self, party: Party, search: Search, division: tuple[str, ...] = ()) -> None:
        self.party, self.search, self.division = party, search, division
        self.belief_state = BeliefState(party, party.task)
        self._results: dict[object, object] = {}
        self._plan_store = PlanStore(party, search)
        self._found: list[Plan] = []
        self._stages: dict[tuple[str, ...], Plan] = {}
        self._broadcasts_read = 0
        self._cache_key: object = None
        self._cut_short = False

    def at(self, team: Team) -> BeliefState:
        """Read the team's news so far, and return the resulting belief state."""
        if (cache_key := (len(team.broadcasts), team.prompt, team.epoch)) != self._cache_key:
            for news in team.broadcasts[self._broadcasts_read :]:
                self.belief_state = _with_news(self.belief_state, news)
            self._broadcasts_read, self._cache_key, self._results = len(team.broadcasts), cache_key, {}
        return self.belief_state

    @property
    def out_of_time(self) -> bool:
        """Whether the planner might have found a plan with more time."""
        return bool(self.party.library) and (self._cut_short or self._plan_store.cut_short)

    @_cached
    def subgoals(self, team: Team) -> Subgoals:
        task, texts = self.belief_state.task, team.intention.subgoals
        return {name: parse_condition(text, task, "a subgoal") for name, text in texts.items()}

    def score(self, run: Run) -> Score:
        return score(run, self.party.prefers)

    @_cached
    def proposal(self, team: Team) -> Candidate | None:
        """The best division or means that this model can propose."""
        if team.phase == "means":
            run = self._means(team, team.division)
            return self.candidate(team, run, team.division) if run else None
        subgoals = self.subgoals(team)
        favoured = tuple(dict.fromkeys([*self.division, *subgoals]))
        if self.division and favoured not in team.struck and (run := self._means(team, favoured)):
            return self.candidate(team, run, favoured)
        self._plan_store.search_plans(self.belief_state, team.ties)
        for run in self._library(team):
            if (order := order_in(run, subgoals)) not in team.struck:
                return self.candidate(team, run, order)
        return None

    def candidate(self, team: Team, run: Run, order: tuple[str, ...]) -> Candidate:
        run = replace(run, plan=replace(run.plan, name=None))
        if not team.allocating:  # A planner gives steps that start together in any order.
            steps = sorted(run.plan.steps, key=lambda step: natural_key(str(step.action)))
            run = check(run.task, Plan(tuple(steps)))
        statuses = self._statuses(team, run)
        scheme = propose(run, self.belief_state.position, statuses, norms=self.belief_state.invoked)
        means = {} if team.phase == "division" else means_in(run, self.subgoals(team), order)
        return Candidate(scheme, order, means)

    def _library(self, team: Team) -> list[Run]:
        """The known plans that work in this model, are not ruled out and need no disputed fact, best first."""
        found = (workable(self.belief_state.task, plan) for plan in self._found)
        runs = [*self._plan_store.runs(self.belief_state), *(run for run in found if run and run.valid)]
        rivals, disputed = rival_models(self.belief_state.task, team.ties), {tie.about for tie in team.ties}
        fresh = (run for run in runs if timing_key(run.plan) not in team.struck)
        return sorted((r for r in fresh if not needs_denied_fact(r.plan, rivals, disputed)), key=self.score)

    def _means(self, team: Team, order: tuple[str, ...]) -> Run | None:
        """The best plan that reaches the subgoals in this order.

        The planner runs only if no known plan keeps the order without delaying a step.
        """
        subgoals = self.subgoals(team)

        def fitting() -> Iterator[tuple[Run, bool]]:
            """Each known plan that can keep the order, and whether it does so with no delay."""
            for run in self._library(team):
                if (fit := in_order(run, subgoals, order)) and timing_key(fit.plan) not in team.struck:
                    yield fit, fit is run

        if self.party.library and not any(unforced for _, unforced in fitting()):
            if (plan := self._by_subgoal(team, order)) is not None:
                self._found.append(plan)
            if not any(fitting()):
                self._plan_store.search_plans(self.belief_state, team.ties)
        return min((run for run, _ in fitting()), key=self.score, default=None)

    def _by_subgoal(self, team: Team, order: tuple[str, ...]) -> Plan | None:
        """Means-end analysis: plan for each subgoal from where the last plan ended, then let the steps overlap.

        The steps found before for a subgoal are used again if they still work.
        """
        task, subgoals, plan = cautious(self.belief_state.task, team.ties), self.subgoals(team), Plan()
        for first in (order[:count] for count in range(1, len(order) + 1)):
            so_far = task.with_problem(goal=conjunction(subgoals[name] for name in first))
            if (run := check(so_far, plan)).valid:
                continue
            since = plan.makespan + EPSILON if plan.steps else Fraction(0)
            rest, stage = remainder(run, since, waiting=False), self._stages.get(first)
            if stage is None or not check(rest, stage).valid:
                if not (found := self.search(rest, self.party.prefers, self.party.library)):
                    self._cut_short = self.search.gave_up_on(rest)
                    return None
                stage = self._stages[first] = found[0]
            if (joined := reschedule(so_far, concatenated(plan, stage))) is None:
                return None
            plan = joined
        return plan

    def _statuses(self, team: Team, run: Run) -> dict[str, Status]:
        values, rivals = self.party.values, self._library(team)
        return {name: status(run, values[name], rivals) for name in sorted(values)}

    @_cached
    def ranking(self, team: Team) -> Tiers:
        """The candidates that the member accepts, best first. Allocations rank by how evenly they share work."""
        # A lower rank is better. Its first part puts the division that the member favours before any other.
        ranks: dict[int, tuple[Any, ...]] = {}
        for motion in map(team.motion, team.shortlist):
            favoured = motion.candidate.order[: len(self.division)] == self.division
            if team.phase == "division" and self.division and favoured:
                # The favoured division comes first, even if its proposer's plan does not work in this model.
                ranks[motion.number] = (False,)
            elif (run := workable(self.belief_state.task, motion.plan)) and run.valid:
                unevenness = motion.candidate.unevenness if team.allocating else ()
                ranks[motion.number] = (not favoured, unevenness, self.score(run))
        return tuple(tuple(tier) for _, tier in groupby(sorted(ranks, key=ranks.__getitem__), ranks.get))

    def prefers(self, team: Team, rival: int) -> bool:
        """Whether the member ranks this candidate above the winner."""
        return ranks_above(self.ranking(team), rival, team.winner)

    @_cached
    def evaluation(self, team: Team) -> tuple[Run, Offer, list[Belief]]:
        """The winner's plan run in this model, what the member would concede, and its firmer beliefs.

        Those are the beliefs that the team has not heard, and that outweigh beliefs on which the plan depends.
        """
        motion = team.winning
        run = with_own_durations(self.belief_state.task, motion.plan)
        durations = tuple(step.duration for step in run.plan.steps)
        own_times = durations != tuple(step.duration for step in motion.plan.steps)
        firmer = []
        for stated in motion.candidate.scheme.beliefs:
            rivals = team.settled[stated.about].firmest if stated.about in team.settled else (stated,)
            own = self.belief_state.position(stated.about)
            outweighs = all(LEVELS.index(own.level) > LEVELS.index(rival.level) for rival in rivals)
            if own.claim and outweighs and any(own.claim != rival.claim for rival in rivals):
                firmer.append(own)
        offer = Offer(self._statuses(team, run), durations=durations if own_times else ())
        return run, offer, firmer

    @_cached
    def missing_facts(self, team: Team) -> Query:
        """The facts that block a member with no plan, and the beliefs that it doubts, as in a plan dialogue."""
        if self.search.expired:
            return Query()
        proposals = [(motion.proposer, motion.candidate.scheme) for motion in team.table]
        closed = team.asked | _settled_by_all(team)
        query = helping.next_query(self.belief_state, self._plan_store, team.ties, proposals, closed)
        return query or Query()

    @_cached
    def known_facts(self, team: Team) -> Statement:
        """What the member knows of the facts that the team asks for."""
        return helping.knowledge(self.belief_state, team.needs, team.doubts, _settled_by_all(team))[0]


def _settled_by_all(team: Team) -> set[str]:
    """The topics on which every member has stated a position. A persuasion settles one only for its parties."""
    return {about for about, s in team.settled.items() if all(name in s.positions for name in team.present)}


def _with_news(belief_state: BeliefState, news: Broadcast) -> BeliefState:
    for terms in news.terms:
        belief_state = belief_state.knowing(terms)
    # If several candidates state a belief that fills a gap, the first counts.
    gaps = {b.about: b for b in reversed(news.beliefs) if belief_state.position(b.about).claim is None}
    belief_state = belief_state.adopting(gaps.values())
    # The member may not have spoken on a topic. Its own position joins under no name, and wins if it is firmer.
    with_own = (
        Settlement(s.about, {**s.positions, "": belief_state.position(s.about)}) for s in news.settlements
    )
    belief_state = belief_state.adopting([settlement.final("") for settlement in with_own])
    belief_state = belief_state.bound_by((*belief_state.invoked, *news.norms))
    return belief_state.aiming_at({"team": news.goal}) if news.goal else belief_state
