"""An agent in the plan dialogue. It sees moves, never another agent."""

from dialogue.beliefs.claims import terms_for
from dialogue.games.plan.agents import closing, evaluating, helping, proposing
from dialogue.games.plan.agents.plan_store import PlanStore
from dialogue.games.plan.agents.strategies import DEFAULT, STRATEGIES
from dialogue.games.plan.agents.view import View
from dialogue.games.plan.protocol.content import Goal, Query, Tabling
from dialogue.games.plan.protocol.rule_sets import FAIR_RULES
from dialogue.games.plan.protocol.state import Duty, PlanState, RuleSet
from dialogue.referee.move import Move
from dialogue.scenario.belief_state import BeliefState
from dialogue.scenario.model import Party
from dialogue.support.search import Search


class Agent:
    """All that it knows comes from its party and from `hear`, so hearing a record again brings it back."""

    def __init__(
        self, party: Party, search: Search, strategy: str | None = None, rules: RuleSet = FAIR_RULES
    ) -> None:
        self.party = party
        self.strategy = STRATEGIES[strategy or party.strategy or DEFAULT]
        self.belief_state = BeliefState(party, party.task)
        self.plan_store = PlanStore(party, search, refines=rules.refines)
        self._asked: set[str] = set()
        self._goals: object = None
        self._round: View | None = None
        self._choice: proposing.Choice | None = None

    def hear(self, move: Move, state: PlanState) -> None:
        content, belief_state = move.content, self.belief_state
        if move.speaker == self.party.name:
            if isinstance(content, Query) and content.proposal is None:
                self._asked.update(content.needs, (belief.about for belief in content.beliefs))
        elif terms := getattr(content.scheme if isinstance(content, Tabling) else content, "terms", None):
            belief_state = belief_state.knowing(terms)
        if state.goals is not self._goals and self.party.name in state.goals:
            belief_state, self._goals = belief_state.aiming_at(state.goals), state.goals
        if state.news:
            belief_state = belief_state.adopting(
                settlement.final(self.party.name) for settlement in state.news
            )
        self.belief_state = belief_state.bound_by(state.norms)
        if self._round is None or state.round != self._round.state.round:
            self._round, self._choice = self.view(state), None

    def view(self, state: PlanState) -> View:
        return View(self.belief_state, self.plan_store, state)

    def speak(self, state: PlanState) -> Move:
        view, search = self.view(state), self.plan_store.search
        match state.turn.duty:
            case Duty.OPEN | Duty.ENTER:
                goal = self.party.task.problem.goal
                content = Goal(str(goal), terms_for(self.party.task, (), [goal]))
                text = f"I want {goal}." if len(content.goal) < 200 else f"I want {content.goal[:160]} ..."
                return view.say(state.turn.duty.locutions[0], content, text)
            case Duty.TABLE:
                return self._table(view)
            case Duty.ASK_ALTERNATIVE:
                return view.say(
                    "question", Query(), "Is there another plan that reaches the goal?", "CQAO-05"
                )
            case Duty.EVALUATE:
                strategy = STRATEGIES[DEFAULT] if search.expired else self.strategy
                return evaluating.evaluate(view, evaluating.hear(view, search.seed), strategy)
            case Duty.RECONSIDER:
                return evaluating.reconsider(view, evaluating.hear(view, search.seed))
            case Duty.ANSWER | Duty.DEFEND:
                return evaluating.defend(view)
            case Duty.STATE:
                return evaluating.state_positions(view)
            case Duty.CONCEDE:
                return evaluating.concede(view)
            case Duty.HELP:
                return helping.answer(view)
            case Duty.WEIGH:
                return proposing.weigh(view)
            case Duty.RANK:
                return proposing.ranking(view)
            case Duty.LEAVE:
                return closing.farewell(view)

    def _table(self, view: View) -> Move:
        assert self._round is not None
        state = view.state
        if self._choice is None:
            self._choice = proposing.choose(self._round)
        if move := proposing.next_proposal(self._round, state, self._choice):
            return move
        stuck = (
            state.refining and not self._choice and not state.accepted and not self.plan_store.search.expired
        )
        may_ask = stuck and all(request.speaker != view.name for request in state.requests)
        move = helping.request(view, self._round.belief_state, self._asked) if may_ask else None
        return move if move and view.allows(move) else proposing.stance(view, self._choice)
