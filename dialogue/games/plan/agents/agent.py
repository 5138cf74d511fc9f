"""An agent in the plan dialogue. It sees moves, never another agent."""

from dialogue.beliefs.claims import terms_for
from dialogue.games.plan import wording
from dialogue.games.plan.agents import amending, closing, evaluating, helping, proposing
from dialogue.games.plan.agents.plan_store import PlanStore
from dialogue.games.plan.agents.strategies import DEFAULT, STRATEGIES
from dialogue.games.plan.agents.view import AgentView
from dialogue.games.plan.protocol.content import Goal, Query, Tabling
from dialogue.games.plan.protocol.opening import Resumed, Resumption, StatedRange
from dialogue.games.plan.protocol.state import Duty, PlanState
from dialogue.referee.move import Move
from dialogue.scenario.belief_state import BeliefState
from dialogue.scenario.model import Party
from dialogue.support.search import Search


class Agent:
    """An agent that chooses its own moves.

    All that the agent knows comes from its party and from `hear`. So a new agent that hears the same record is in
    the same state. `refines` is that of the `RuleSet` under which it plays.
    """

    def __init__(
        self, party: Party, search: Search, strategy: str | None = None, *, refines: bool = True
    ) -> None:
        self.party = party
        self.strategy = STRATEGIES[strategy or party.strategy or DEFAULT]
        self.belief_state = BeliefState(party, party.task)
        self.plan_store = PlanStore(party, search, refines=refines)
        self._asked: set[str] = set()
        """The topics of the agent's requests for help."""
        self._goals: object = None
        """The public goals from which the agent last made the joint goal."""
        self._round_start: AgentView | None = None
        """The view when this round began. Plans are chosen from it, so that the speaking order has no effect."""
        self._choice: proposing.Choice | None = None
        """The plans that the agent has chosen to propose or back in this round."""

    def hear(self, move: Move, state: PlanState) -> None:
        """Update the agent's beliefs after a move. `state` is the state after that move."""
        content, belief_state = move.content, self.belief_state
        if move.speaker == self.party.name:
            if isinstance(content, Query) and content.proposal is None:
                self._asked.update(content.needs, (belief.about for belief in content.beliefs))
        elif terms := getattr(content.scheme if isinstance(content, Tabling) else content, "terms", None):
            belief_state = belief_state.knowing(terms)
        # States share their fields until these change, so `is` shows cheaply that someone entered or left.
        if state.goals is not self._goals and self.party.name in state.goals:
            belief_state, self._goals = belief_state.aiming_at(state.goals), state.goals
            news = state.resumed.news if state.resumed else None
            belief_state = belief_state.expecting(state.uncertain, news)
        if state.just_settled:
            belief_state = belief_state.adopting(s.final(self.party.name) for s in state.just_settled)
        self.belief_state = belief_state.bound_by(state.norms)
        if self._round_start is None or state.round != self._round_start.state.round:
            self._round_start, self._choice = self.view(state), None

    def view(self, state: PlanState) -> AgentView:
        return AgentView(self.belief_state, self.plan_store, state, self.strategy)

    def speak(self, state: PlanState) -> Move:
        """The agent's move for its current duty."""
        view = self.view(state)
        match state.turn.duty:
            case Duty.OPEN | Duty.ENTER:
                return self._enter(view)
            case Duty.TABLE:
                assert self._round_start is not None
                return self._propose(self._round_start, view)
            case Duty.AMEND:
                return proposing.amend(view)
            case Duty.ASK_ALTERNATIVE:
                text = "Is there another plan that reaches the goal?"
                return view.say("question", Query(), text, "CQAO-05")
            case Duty.EVALUATE:
                # With no time left, only the questions that decide the verdict are worth asking.
                strategy = STRATEGIES[DEFAULT] if view.search.expired else self.strategy
                return evaluating.evaluate(view, view.hearing(view.entry), strategy)
            case Duty.RECONSIDER:
                return evaluating.reconsider(view, view.hearing(view.entry))
            case Duty.ANSWER | Duty.DEFEND:
                return evaluating.defend(view)
            case Duty.STATE:
                return evaluating.state_positions(view)
            case Duty.CONCEDE:
                return evaluating.concede(view)
            case Duty.HELP:
                return helping.answer(view)
            case Duty.WEIGH:
                return amending.weigh(view)
            case Duty.RANK:
                return proposing.ranking(view)
            case Duty.LEAVE:
                return closing.leave(view)

    def _enter(self, view: AgentView) -> Move:
        task, running, state = self.party.task, self.party.running, view.state
        goal, uncertain, resumption = task.problem.goal, task.problem.uncertain, None
        text = wording.opening(str(goal), uncertain)
        if running:
            # The running steps that all the news so far breaks must be said, or others would insist on them.
            heard = Resumed.after(state.resumed, Resumption.of(running))
            broken = self.plan_store.broken_by(heard.news, running.plan)
            resumption = Resumption.of(running, broken)
            text += f" {wording.news(running.news, broken, running.plan)}"
        terms, ranges = terms_for(task, (), [goal]), tuple(map(StatedRange.of, uncertain))
        content = Goal(str(goal), terms, amends=state.rules.refines, uncertain=ranges, running=resumption)
        return view.say(state.turn.duty.locutions[0], content, text)

    def _propose(self, start: AgentView, now: AgentView) -> Move:
        """The next move of a turn to propose: a proposal, a request for help, or the move that ends the turn."""
        state = now.state
        if self._choice is None:
            self._choice = proposing.choose(start)
        if move := proposing.next_proposal(start, state, self._choice):
            return move
        is_stuck = state.refining and not self._choice and not state.accepted and not now.search.expired
        may_ask = is_stuck and all(request.speaker != now.name for request in state.requests)
        move = helping.request(now, start.belief_state, self._asked) if may_ask else None
        return move if move and now.allows(move) else proposing.back_plans(now, self._choice)
