"""An agent in the plan dialogue. It sees moves, never another agent."""

from dialogue.beliefs.claims import terms_for
from dialogue.games.plan import wording
from dialogue.games.plan.agents import amending, closing, evaluating, helping, proposing
from dialogue.games.plan.agents.plan_store import PlanStore
from dialogue.games.plan.agents.strategies import DEFAULT, STRATEGIES
from dialogue.games.plan.agents.view import View
from dialogue.games.plan.protocol.content import Goal, Query, Tabling
from dialogue.games.plan.protocol.opening import Resumed, Resumption, StatedRange
from dialogue.games.plan.protocol.rule_sets import FAIR_RULES
from dialogue.games.plan.protocol.state import Duty, PlanState, RuleSet
from dialogue.referee.move import Move
from dialogue.scenario.belief_state import BeliefState
from dialogue.scenario.model import Party
from dialogue.scenario.running import Running
from dialogue.support.search import Search


class Agent:
    """An agent that chooses its own moves.

    All that the agent knows comes from its party and from `hear`. So a new agent that hears the same record is in
    the same state.
    """

    def __init__(
        self, party: Party, search: Search, strategy: str | None = None, rules: RuleSet = FAIR_RULES
    ) -> None:
        self.party = party
        self.strategy = STRATEGIES[strategy or party.strategy or DEFAULT]
        self.belief_state = BeliefState(party, party.task)
        self.plan_store = PlanStore(party, search, refines=rules.refines)
        self._asked: set[str] = set()
        """The topics of the agent's requests for help."""
        self._goals: object = None
        """The public goals from which the agent last made the joint goal."""
        self._round_start: View | None = None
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

    def view(self, state: PlanState) -> View:
        return View(self.belief_state, self.plan_store, state, self.strategy)

    def speak(self, state: PlanState) -> Move:
        """The agent's move for its current duty."""
        view = self.view(state)
        match state.turn.duty:
            case Duty.OPEN | Duty.ENTER:
                return self._enter(view)
            case Duty.TABLE:
                return self._propose(view)
            case Duty.AMEND:
                return proposing.amend(view)
            case Duty.ASK_ALTERNATIVE:
                text = "Is there another plan that reaches the goal?"
                return view.say("question", Query(), text, "CQAO-05")
            case Duty.EVALUATE:
                # With no time left, only the questions that decide the verdict are worth asking.
                strategy = STRATEGIES[DEFAULT] if view.search.expired else self.strategy
                return evaluating.evaluate(view, evaluating.hearing_of(view), strategy)
            case Duty.RECONSIDER:
                return evaluating.reconsider(view, evaluating.hearing_of(view))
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

    def _enter(self, view: View) -> Move:
        task, running = self.party.task, self.party.running
        goal, uncertain = task.problem.goal, task.problem.uncertain
        broken = self._broken_steps(view.state, running) if running else ()
        content = Goal(
            str(goal),
            terms_for(task, (), [goal]),
            amends=view.state.rules.refines,
            uncertain=tuple(map(StatedRange.of, uncertain)),
            running=Resumption.of(running, broken) if running else None,
        )
        sentences = [f"I want {goal}." if len(content.goal) < 200 else f"I want {content.goal[:160]} ..."]
        sentences += wording.uncertainty(uncertain)
        sentences += wording.news(running.news, running.plan) if running else ()
        sentences += wording.broken(broken, running.plan) if running else ()
        return view.say(view.state.turn.duty.locutions[0], content, " ".join(sentences))

    def _broken_steps(self, state: PlanState, running: Running) -> tuple[int, ...]:
        """The running steps that all the news so far breaks. They must be said, or others would insist on them."""
        heard = Resumed.after(state.resumed, Resumption.of(running))
        return self.plan_store.broken_by(heard.news, running.plan)

    def _propose(self, view: View) -> Move:
        """The next move of a turn to propose: a proposal, a request for help, or the move that ends the turn."""
        assert self._round_start is not None
        state = view.state
        if self._choice is None:
            self._choice = proposing.choose(self._round_start)
        if move := proposing.next_proposal(self._round_start, state, self._choice):
            return move
        stuck = state.refining and not self._choice and not state.accepted and not view.search.expired
        may_ask = stuck and all(request.speaker != view.name for request in state.requests)
        move = helping.request(view, self._round_start.belief_state, self._asked) if may_ask else None
        return move if move and view.allows(move) else proposing.back_plans(view, self._choice)
