"""An agent in the plan dialogue. It sees moves, never another agent."""

from dialogue.agents import helping, judging, parting, tabling
from dialogue.agents.mind import Mind
from dialogue.agents.repertoire import Repertoire
from dialogue.agents.search import Search
from dialogue.agents.seat import Seat
from dialogue.agents.strategies import DEFAULT
from dialogue.beliefs.claims import terms_for
from dialogue.protocol.content import Goal, Query, Tabling
from dialogue.protocol.game import Duty, Game
from dialogue.protocol.preconditions import stated
from dialogue.protocol.referee import Move
from dialogue.registry import STRATEGIES
from dialogue.scenario.model import Party


class Agent:
    """All that it knows comes from its party and from `hear`, so hearing a record again brings it back."""

    def __init__(
        self, party: Party, search: Search, *, fair: bool = True, strategy: str | None = None
    ) -> None:
        self.party = party
        self.strategy = STRATEGIES[strategy or party.strategy or DEFAULT]
        self.mind = Mind(party, party.task)
        self.repertoire = Repertoire(party, search, fair=fair)
        self.said: set[str] = set()
        """The topics on which it has stated a position."""
        self._asked: set[str] = set()
        self._goals: object = None
        self._round: Seat | None = None
        self._choice: tabling.Choice | None = None

    def hear(self, move: Move, state: Game) -> None:
        content, mind = move.content, self.mind
        if move.speaker == self.party.name:
            self.said.update(belief.about for belief in stated(move))
            if isinstance(content, Query) and content.proposal is None:
                self._asked.update(content.needs, (belief.about for belief in content.beliefs))
        elif terms := getattr(content.scheme if isinstance(content, Tabling) else content, "terms", None):
            mind = mind.knowing(terms)
        if state.goals is not self._goals and self.party.name in state.goals:
            mind, self._goals = mind.aiming_at(state.goals), state.goals
        if state.news:
            mind = mind.adopting(settlement.final(self.party.name) for settlement in state.news)
        self.mind = mind.bound_by(state.norms)
        if self._round is None or state.round != self._round.game.round:
            self._round, self._choice = self.seat(state), None

    def seat(self, state: Game) -> Seat:
        return Seat(self.mind, self.repertoire, state)

    def speak(self, state: Game) -> Move:
        seat, search = self.seat(state), self.repertoire.search
        match state.turn.duty:
            case Duty.OPEN | Duty.ENTER:
                goal = self.party.task.problem.goal
                content = Goal(str(goal), terms_for(self.party.task, (), [goal]))
                text = f"I want {goal}." if len(content.goal) < 200 else f"I want {content.goal[:160]} ..."
                return seat.say(state.turn.duty.locutions[0], content, text)
            case Duty.TABLE:
                return self._table(seat)
            case Duty.ASK_ALTERNATIVE:
                return seat.say(
                    "question", Query(), "Is there another plan that reaches the goal?", "CQAO-05"
                )
            case Duty.EVALUATE:
                strategy = STRATEGIES[DEFAULT] if search.expired else self.strategy
                return judging.evaluate(seat, judging.hear(seat, search.seed), strategy)
            case Duty.RECONSIDER:
                return judging.reconsider(seat, judging.hear(seat, search.seed))
            case Duty.ANSWER | Duty.DEFEND:
                return judging.defend(seat)
            case Duty.STATE:
                return judging.state_positions(seat)
            case Duty.CONCEDE:
                return judging.concede(seat)
            case Duty.HELP:
                return helping.answer(seat)
            case Duty.WEIGH:
                return tabling.weigh(seat)
            case Duty.RANK:
                return tabling.ranking(seat)
            case Duty.LEAVE:
                return parting.farewell(seat)

    def _table(self, seat: Seat) -> Move:
        assert self._round is not None
        game = seat.game
        if self._choice is None:
            self._choice = tabling.choose(self._round)
        if move := tabling.next_proposal(self._round, game, self._choice):
            return move
        stuck = (
            game.refining and not self._choice and not game.accepted and not self.repertoire.search.expired
        )
        may_ask = stuck and all(request.speaker != seat.name for request in game.requests)
        move = (
            helping.request(Seat(self._round.mind, self.repertoire, game), self._asked) if may_ask else None
        )
        return move if move and seat.allows(move) else tabling.stance(seat, self._choice)
