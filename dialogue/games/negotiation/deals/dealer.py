"""A self-interested agent with a PDDL model. It accepts a plan only if that reaches its own goal."""

from collections.abc import Iterable, Iterator
from itertools import chain

from dialogue.argumentation.formulas import atom, conjunction, implication, negation, parse_formula
from dialogue.beliefs.belief import Belief
from dialogue.beliefs.settlement import Settlement
from dialogue.beliefs.terms import Terms
from dialogue.games.negotiation.deals.goal_graph import GoalGraph, unmet_goals
from dialogue.games.negotiation.deals.objections import BidObjection, argument_for, objections_to
from dialogue.games.negotiation.deals.protocol import Bargain, Bid, Reason, part_of, verdict_on
from dialogue.games.negotiation.performatives import Claim, Exchange
from dialogue.games.negotiation.speaker import Option, Participant
from dialogue.games.plan.agents.disputes import workable
from dialogue.questions.scheme import Proposal, propose
from dialogue.referee.move import Move
from dialogue.scenario.belief_state import BeliefState
from dialogue.scenario.model import Party
from dialogue.support.clock import moment
from dialogue.support.search import Search
from planning.model import expression
from planning.model.norm import Forbid
from planning.model.numbers import EPSILON
from planning.model.plan import Call, Plan, concatenated
from planning.model.task import Task
from planning.pddl.fragments import parse_condition
from planning.simulation.run import Run
from planning.simulation.simulator import check, with_own_durations
from planning.simulation.valuation import score
from planning.timing import reschedule
from planning.timing.remainder import remainder
from planning.words import listed

MAX_BIDS = 100
"""After this many plans have been proposed, no agent proposes another."""


class Dealer(Participant):
    """An agent that bids whole plans. A `plain` dealer only bids, accepts and refuses, and gives no reasons."""

    def __init__(self, party: Party, search: Search, *, plain: bool = False) -> None:
        super().__init__(party.name)
        self.party, self.search, self.plain = party, search, plain
        self.belief_state = BeliefState(party, party.task)
        self.other_goals: dict[str, Proposal] = {}
        """The goals that the other agent has named, each with that agent's plan for the goal."""
        self.refused_steps: set[Call] = set()
        """Steps that the other agent refuses for a reason that no other plan would remove."""

    def hear(self, move: Move, state: Exchange) -> None:
        super().hear(move, state)
        content = move.content
        if move.speaker == self.name or not isinstance(content, Bid | Reason):
            return
        if content.scheme:
            self._learn(content.scheme.terms, content.scheme.beliefs, move.speaker)
        if isinstance(content, Bid):
            return
        self._learn(content.terms, content.beliefs, move.speaker)
        if content.norm and content.norm not in self.belief_state.invoked:
            self.belief_state = self.belief_state.bound_by([*self.belief_state.invoked, content.norm])
        if content.scheme:
            self.other_goals[content.scheme.goal] = content.scheme
            return
        # If the refused plan still works with all that was just learned, the other will not do that step at all.
        bid = self._last_bid(mine=True)
        if bid and with_own_durations(self.belief_state.task, bid.plan).valid:
            refused = parse_formula(content.formula)
            self.refused_steps.update(call for call in bid.plan.actions if negation(atom(call)) == refused)

    def _learn(self, terms: Terms, beliefs: Iterable[Belief], other: str) -> None:
        """Take in the other agent's terms and beliefs. They fill gaps, and the firmer position prevails."""
        own = self.belief_state.knowing(terms)
        settled = (Settlement(b.about, {self.name: own.position(b.about), other: b}) for b in beliefs)
        self.belief_state = own.adopting(s.final(self.name) for s in settled if s.moved(self.name))

    def speak(self, state: Bargain) -> Move:
        options = chain(self._reactions(state), self._bids(state))
        return self.move(state, self._verdict(state.bid) if state.bid else next(options, None))

    def reason_to_pass(self) -> str:
        return "" if self._plans() else "I have no plan."

    def _verdict(self, bid: Move) -> Option:
        scheme, task = bid.content.scheme, self.belief_state.task
        if not self._unperformable(scheme) and with_own_durations(task, scheme.plan).valid:
            return Option("accept", verdict_on(bid), "That suits me.")
        return Option("refuse", verdict_on(bid), "Not as it stands.")

    def _reactions(self, state: Bargain) -> Iterator[Option]:
        """The moves after a refusal: a counter-offer, or else an objection, the question why, and its answer."""
        if not self.history:
            return
        last, mine = self.history[-1], self.history[-1].speaker == self.name
        if last.locution == "refuse" and mine:
            yield from self._counter_offers(state)
            if objection := self._objection():
                yield Option("assert", Claim(objection.reason.formula), f"I object to {objection.subject}.")
        elif last.locution == "assert" and not mine:
            yield Option("challenge", last.content, "Why?")
        elif state.stores[self.name].challenges and (objection := self._objection()):
            yield Option("argue", objection.reason, objection.text)
        # A promise that was refused is retracted, unless the dealer has just argued and goes on to another bid.
        own = next(iter(self.said("promise", "retract", mine=True)), None)
        if own and own.locution == "promise" and not (last.locution == "argue" and mine):
            yield Option("retract", Claim(own.content.formula), "My promise.")

    def _objection(self) -> BidObjection | None:
        """The first reason against the other agent's last plan that this dealer has not given before."""
        scheme = self._last_bid(mine=False)
        if self.plain or scheme is None:
            return None
        found = objections_to(scheme, self.belief_state, self._unperformable(scheme), self._plans)
        given = [move.content for move in self.said("argue", mine=True)]
        named = {reason.scheme.goal for reason in given if reason.scheme}
        fresh = (o for o in found if o.reason not in given)
        return next((o for o in fresh if not (o.reason.scheme and o.reason.scheme.goal in named)), None)

    def _counter_offers(self, state: Bargain) -> Iterator[Option]:
        """Bid the other agent's plan with own steps added, unless that plan already extends this dealer's bid."""
        theirs, own = self._last_bid(mine=False), self._last_bid(mine=True)
        assert theirs is not None
        answered = own and own.steps and set(own.plan.actions) <= set(theirs.plan.actions)
        if self._may_bid(state) and not answered and not self._unperformable(theirs):
            task = self._task()
            for plan in self._completions(task, theirs.plan):
                if (timed := reschedule(task, plan)) is not None:
                    yield from self._bid_for(state, check(task, timed), theirs)

    def _completions(self, task: Task, plan: Plan) -> Iterator[Plan]:
        """Plans that keep every step of the other agent's plan, and may reach this dealer's goal at some times."""
        party, own_plans, run = self.party, self._plans(), with_own_durations(task, plan)
        yield plan
        # Add the steps that the plan lacks from one of the dealer's own: beside the plan, before it or after it.
        for mine in own_plans:
            graph = GoalGraph(mine)
            numbers = sorted({number for goal in unmet_goals(run) for number in graph.steps_for(goal)})
            extra = Plan(tuple(s for s in map(mine.plan.step, numbers) if s.action not in plan.actions))
            yield from (Plan(plan.steps + extra.steps), concatenated(extra, plan), concatenated(plan, extra))
        # If no step fails and no norm is broken, the planner can go on from the plan's final state.
        if party.library and all(fault.step is None and not fault.norm for fault in run.faults):
            rest = remainder(run, run.makespan + EPSILON, waiting=False)
            yield from (concatenated(run.plan, tail) for tail in self.search(rest, party.prefers, 1))

    def _bids(self, state: Bargain) -> Iterator[Option]:
        """Bid the best plan that has not been proposed and also reaches every goal that the other agent named."""
        if not self._may_bid(state):
            return
        runs = self._plans(self.other_goals)
        if not runs and self.history:  # The dealer is about to give up, so it uses the time that is left.
            runs = self._plans(self.other_goals, exhaustive=True)
        for run in runs:
            for bid in self._bid_for(state, run):
                yield from self._other_means(run)
                yield bid

    def _other_means(self, run: Run) -> Iterator[Option]:
        """Argue that the plan reaches a goal of the other agent by steps that are not in that agent's plan."""
        graph = GoalGraph(run)
        for goal, known in self.other_goals.items():
            calls = [run.plan.step(number).action for number in graph.steps_for(goal)]
            steps = [atom(call) for call in calls]
            reason = argument_for(atom(goal), *steps, implication(conjunction(steps), atom(goal)))
            if not set(calls) <= set(known.plan.actions) and all(m.content != reason for m in self.history):
                yield Option("argue", reason, f"There is another way to {goal}: {listed(calls)}.")

    def _bid_for(self, state: Bargain, run: Run, basis: Proposal | None = None) -> Iterator[Option]:
        """Yield the bid for a plan, unless the plan was proposed before.

        The bid is a promise if some of the dealer's steps do not serve its own goal, and otherwise a request.
        """
        other = state.other(self.name)
        assigned = {step.call: step.by for step in basis.steps} if basis else {}
        theirs = {call for scheme in self.other_goals.values() for call in scheme.plan.actions}

        def performer(call: Call) -> str:
            mine = self._can_perform(call) and (self.party.performs is not None or call not in theirs)
            return assigned.get(call) or (self.name if mine else other)

        # A proposal states its goal, and the dealer's goal is private.
        without_goal = check(run.task.with_problem(goal=expression.TRUE), run.plan)
        scheme = propose(without_goal, self.belief_state.position, {}, performer)
        if not state.is_untried(scheme):
            return
        graph = GoalGraph(check(self.belief_state.task, run.plan))
        useful = {number for goal in graph.goals for number in graph.steps_for(goal)}
        own = {number: step.action for number, step in enumerate(scheme.steps, 1) if step.by == self.name}
        favours = [action for number, action in own.items() if number not in useful]
        kept = [action for number, action in own.items() if number in useful]
        asked = listed(step.action for step in scheme.steps if step.by == other)
        rest = f" I would {'also do' if favours else 'do'} {listed(kept)}." if kept else ""
        rest += f" We would finish at {moment(run.makespan)}."
        part = str(part_of(scheme, other))
        if favours:
            terms = f" if you do {asked}" if asked else ""
            bid = Bid(str(conjunction(map(atom, favours))), part, scheme=scheme)
            yield Option("promise", bid, f"I will do {listed(favours)}{terms}.{rest}")
        else:
            text = f"Please do {asked}." if asked else "I need nothing from you."
            yield Option("request", Bid(part, scheme=scheme), text + rest)

    def _task(self, goals: Iterable[str] = ()) -> Task:
        """The dealer's task with these further goals, in which the refused steps are forbidden."""
        norms = (Forbid("refused", call) for call in sorted(self.refused_steps))
        task = self.belief_state.task.with_norms(*norms)
        if others := [parse_condition(goal, task, "a goal") for goal in goals]:
            return task.with_problem(goal=expression.conjunction([task.problem.goal, *others]))
        return task

    def _plans(self, goals: Iterable[str] = (), *, exhaustive: bool = False) -> list[Run]:
        """The given and the found plans that also reach these goals, best first by the dealer's values."""
        party, task = self.party, self._task(goals)
        found = (
            self.search(task, party.prefers, party.library, exhaustive=exhaustive) if party.library else ()
        )
        runs = filter(None, (workable(task, plan) for plan in (*party.plans, *found)))
        return sorted(runs, key=lambda run: score(run, party.prefers))

    @property
    def cut_short(self) -> bool:
        """Whether the planner might have found another plan with more time."""
        return self.search.expired or self.search.gave_up_on(self._task(self.other_goals))

    def _may_bid(self, state: Bargain) -> bool:
        within_limits = not self.search.expired and len(state.tried) < MAX_BIDS
        return self.name in state.context.proposers and within_limits

    def _can_perform(self, call: Call) -> bool:
        patterns = self.party.performs
        if patterns is None:
            return call.name in self.party.task.domain.actions
        return any(pattern.covers(call) for pattern in patterns)

    def _unperformable(self, scheme: Proposal) -> list[Call]:
        """The steps that the plan gives to this dealer, and that the dealer cannot perform."""
        own = (step.call for step in scheme.steps if step.by == self.name)
        return [call for call in own if not self._can_perform(call)]

    def _last_bid(self, *, mine: bool) -> Proposal | None:
        return next((move.content.scheme for move in self.said("request", "promise", mine=mine)), None)
