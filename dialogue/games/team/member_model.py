"""All the reasoning that a member does in its own model. Like members share one outlook, and so one planner run."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import wraps
from itertools import groupby
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from dialogue.beliefs.belief import LEVELS, Belief
from dialogue.beliefs.settlement import Settlement
from dialogue.games.plan.agents import helping
from dialogue.games.plan.agents.disputes import cautious, founders_on_a_tie, rival_models, workable
from dialogue.games.plan.agents.plan_store import PlanStore
from dialogue.games.plan.protocol.content import Offer, Query, Statement
from dialogue.games.plan.protocol.state import timing_key
from dialogue.games.team.content import Candidate
from dialogue.games.team.state import News, Phase, Team, Tiers
from dialogue.games.team.subgoals import Subgoals, in_order, means_in, order_in
from dialogue.games.team.wording import natural_key
from dialogue.questions.scheme import propose
from dialogue.scenario.belief_state import BeliefState
from dialogue.scenario.model import Party
from dialogue.support.search import Search
from planning.model.expression import conjunction
from planning.model.numbers import EPSILON
from planning.model.plan import Plan
from planning.pddl.fragments import parse_condition
from planning.simulation.run import Run
from planning.simulation.simulator import check, with_own_durations
from planning.simulation.valuation import Score, Status, score, status
from planning.timing import reschedule
from planning.timing.remainder import remainder

P = ParamSpec("P")
T = TypeVar("T")


class Evaluation(NamedTuple):
    """A candidate's plan in this model. `firmer` are own beliefs, not yet heard, that outweigh what it rests on."""

    run: Run
    offer: Offer
    firmer: tuple[Belief, ...]


def _cached(
    method: Callable[Concatenate["MemberModel", Team, P], T],
) -> Callable[Concatenate["MemberModel", Team, P], T]:
    """Keep a method's result for as long as the same request stands and there is no news."""

    @wraps(method)
    def kept(model: "MemberModel", team: Team, /, *args: P.args, **kwargs: P.kwargs) -> T:
        model.at(team)
        key = (method.__name__, *args)
        if key not in model.memo:
            model.memo[key] = method(model, team, *args, **kwargs)
        result: T = model.memo[key]
        return result

    return kept


class MemberModel:
    """A model, values and plans, kept up with the team's news. `division` is the order that it favours, if any."""

    def __init__(self, party: Party, search: Search, division: tuple[str, ...] = ()) -> None:
        self.party, self.search, self.division = party, search, division
        self.belief_state = BeliefState(party, party.task)
        self.memo: dict[tuple[Any, ...], Any] = {}
        self._plan_store = PlanStore(party, search)
        self._found: list[Plan] = []
        self._stages: dict[tuple[str, ...], Plan] = {}
        self._news_read = 0
        self._cache_key: object = None
        self._cut_short = False

    def at(self, team: Team) -> BeliefState:
        """The mind once it has taken in all the news so far."""
        if (cache_key := (len(team.news), team.prompt, team.epoch)) != self._cache_key:
            for news in team.news[self._news_read :]:
                self.belief_state = _with_news(self.belief_state, news)
            self._news_read, self._cache_key, self.memo = len(team.news), cache_key, {}
        return self.belief_state

    @property
    def out_of_time(self) -> bool:
        """Whether more time might have brought a plan."""
        return bool(self.party.library) and (self._cut_short or self._plan_store.cut_short)

    @_cached
    def subgoals(self, team: Team) -> Subgoals:
        texts = team.intention.subgoals
        return {
            name: parse_condition(text, self.belief_state.task, "a subgoal") for name, text in texts.items()
        }

    def score(self, run: Run) -> Score:
        return score(run, self.party.prefers)

    @_cached
    def proposal(self, team: Team) -> Candidate | None:
        """The best division or means that this outlook has to offer."""
        if team.phase is Phase.MEANS:
            order = team.motion(team.decided[Phase.DIVISION]).candidate.order
            run = self._means(team, order)
            return self.candidate(team, run, order) if run else None
        subgoals = self.subgoals(team)
        favoured = tuple(dict.fromkeys([*self.division, *subgoals]))
        if self.division and favoured not in team.struck and (run := self._means(team, favoured)):
            return self.candidate(team, run, favoured)
        self._plan_store.top_up(self.belief_state, team.ties)
        for run in self._library(team):
            if (order := order_in(run, subgoals)) not in team.struck:
                return self.candidate(team, run, order)
        return None

    def candidate(self, team: Team, run: Run, order: tuple[str, ...]) -> Candidate:
        run = replace(run, plan=replace(run.plan, name=None))
        if not team.phase.allocates:  # Steps that start together come from a planner in any order.
            run = check(
                run.task, Plan(tuple(sorted(run.plan.steps, key=lambda s: natural_key(str(s.action)))))
            )
        scheme = propose(
            run, self.belief_state.position, self._statuses(team, run), norms=self.belief_state.invoked
        )
        means = {} if team.phase is Phase.DIVISION else means_in(run, self.subgoals(team), order)
        return Candidate(scheme, order, means)

    def _library(self, team: Team) -> list[Run]:
        """The plans at hand that work in this model, are not struck and need no fact in dispute, best first."""
        found = (workable(self.belief_state.task, plan) for plan in self._found)
        runs = [*self._plan_store.runs(self.belief_state), *(run for run in found if run and run.valid)]
        rivals, disputed = rival_models(self.belief_state.task, team.ties), {tie.about for tie in team.ties}
        fresh = (run for run in runs if timing_key(run.plan) not in team.struck)
        return sorted((r for r in fresh if not founders_on_a_tie(r.plan, rivals, disputed)), key=self.score)

    def _means(self, team: Team, order: tuple[str, ...]) -> Run | None:
        """The best plan that reaches the subgoals in this order. It plans only if none at hand does so unforced."""
        subgoals = self.subgoals(team)

        def fitting() -> Iterator[tuple[Run, bool]]:
            for run in self._library(team):
                if (fit := in_order(run, subgoals, order)) and timing_key(fit.plan) not in team.struck:
                    yield fit, fit is run

        if self.party.library and not any(unforced for _, unforced in fitting()):
            if (plan := self._by_subgoal(team, order)) is not None:
                self._found.append(plan)
            if not any(fitting()):
                self._plan_store.top_up(self.belief_state, team.ties)
        return min((run for run, _ in fitting()), key=self.score, default=None)

    def _by_subgoal(self, team: Team, order: tuple[str, ...]) -> Plan | None:
        """Means-end analysis: plan for each subgoal from where the last left off, then let the steps overlap.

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
            added = (step._replace(start=step.start + since) for step in stage.steps)
            if (joined := reschedule(so_far, Plan((*plan.steps, *added)))) is None:
                return None
            plan = joined
        return plan

    def _statuses(self, team: Team, run: Run) -> dict[str, Status]:
        values, rivals = self.party.values, self._library(team)
        return {name: status(run, values[name], rivals) for name in sorted(values)}

    @_cached
    def ranking(self, team: Team) -> Tiers:
        """The candidates that it believes in, best first. Allocations go by how evenly they spread the work."""
        marks: dict[int, tuple[Any, ...]] = {}
        for motion in map(team.motion, team.shortlist):
            favoured = motion.candidate.order[: len(self.division)] == self.division
            if team.phase is Phase.DIVISION and self.division and favoured:
                marks[motion.number] = (False,)  # Even if another's plan for it does not work in this model.
            elif (run := workable(self.belief_state.task, motion.plan)) and run.valid:
                evenness = motion.candidate.unevenness if team.phase.allocates else ()
                marks[motion.number] = (not favoured, evenness, self.score(run))
        return tuple(tuple(tier) for _, tier in groupby(sorted(marks, key=marks.__getitem__), marks.get))

    def prefers(self, team: Team, rival: int) -> bool:
        """Whether it ranks this candidate above the winner."""
        tiers = (tier for tier in self.ranking(team) if rival in tier or team.winner in tier)
        return team.winner not in next(tiers, (team.winner,))

    @_cached
    def evaluation(self, team: Team) -> Evaluation:
        """What it makes of the winner."""
        motion = team.motion(team.winner)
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
        return Evaluation(run, offer, tuple(firmer))

    @_cached
    def missing_facts(self, team: Team) -> Query:
        """With no plan: the facts that block it and the beliefs that it doubts, as it would ask in a plan dialogue."""
        if self.search.expired:
            return Query()
        proposals = [(motion.proposer, motion.candidate.scheme) for motion in team.table]
        closed = team.asked | _settled_by_all(team)
        return (
            helping.next_query(self.belief_state, self._plan_store, team.ties, proposals, closed) or Query()
        )

    @_cached
    def known_facts(self, team: Team) -> Statement:
        """What it knows of the facts that the team wants."""
        return helping.knowledge(self.belief_state, team.needs, team.doubts, _settled_by_all(team))[0]


def _settled_by_all(team: Team) -> set[str]:
    """A belief that a persuasion settled among a few members is still open to the others."""
    return {about for about, s in team.settled.items() if all(name in s.positions for name in team.present)}


def _with_news(belief_state: BeliefState, news: News) -> BeliefState:
    for terms in news.terms:
        belief_state = belief_state.knowing(terms)
    gaps = {b.about: b for b in reversed(news.beliefs) if belief_state.position(b.about).claim is None}
    belief_state = belief_state.adopting(gaps.values())
    with_own = (
        Settlement(s.about, {**s.positions, "": belief_state.position(s.about)}) for s in news.settlements
    )
    belief_state = belief_state.adopting([settlement.final("") for settlement in with_own])
    belief_state = belief_state.bound_by((*belief_state.invoked, *news.norms))
    return belief_state.aiming_at({"team": news.goal}) if news.goal else belief_state
