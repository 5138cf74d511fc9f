"""An agent that remembers what its partners have disputed, and raises those beliefs before it proposes.

A prediction never replaces an answer. The agent still proposes or backs every working plan that it prefers to the
agreed one, and evaluates every proposal in its own model. So a wrong prediction only costs extra moves.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dialogue.beliefs.belief import Belief
from dialogue.games.plan import wording
from dialogue.games.plan.agents import helping, proposing
from dialogue.games.plan.agents.agent import Agent
from dialogue.games.plan.agents.strategies import LEARNED
from dialogue.games.plan.agents.view import AgentView
from dialogue.games.plan.learning.memory import Memory
from dialogue.games.plan.protocol.content import Query
from dialogue.games.plan.protocol.state import PlanState
from dialogue.referee.move import Move
from dialogue.scenario.model import Party
from dialogue.support.search import Search
from planning.simulation.run import Run


class LearningAgent(Agent):
    """An agent with a memory. Until a dialogue confirms that memory, it makes the same moves as `decisive`."""

    def __init__(self, party: Party, search: Search, memory: Memory) -> None:
        super().__init__(party, search, strategy=LEARNED)
        self.memory, self.partners = memory, memory.of(party.name)

    def hear(self, move: Move, state: PlanState) -> None:
        super().hear(move, state)
        if not state.floor:
            self.memory.learn(self.party.name, list(state.settled.values()))

    def _propose(self, start: AgentView, now: AgentView) -> Move:
        if self._choice is None:
            self._choice = proposing.choose(start)
            if question := self._question(start, now, self._choice.new):
                # The agent proposes nothing in this round. It chooses again when the answers are in.
                self._choice = proposing.Choice()
                return question
        return super()._propose(start, now)

    def _question(self, start: AgentView, now: AgentView, chosen: Sequence[Run]) -> Move | None:
        """A question to ask before proposing, or None if the agent proposes first.

        The agent asks if a chosen plan rests on a belief that is likely to be contested. The question covers all
        such beliefs in all of its unproposed plans. `start` is the view from the start of the round.
        """
        is_confirmed = self.partners.are_as_remembered(start.name, start.state.settled.values())
        if now.state.refining or now.search.expired or not is_confirmed:
            return None
        if not any(self._likely_contested(start, chosen)):
            return None
        beliefs = tuple(self._likely_contested(start, proposing.unproposed(start)))
        text = f"We have differed before. {wording.positions(beliefs)}"
        question = now.say("question", Query(beliefs=beliefs, terms=start.terms(beliefs)), text, "CQPP-04")
        return question if now.allows(question) else None

    def _likely_contested(self, view: AgentView, runs: Sequence[Run]) -> Iterator[Belief]:
        """The agent's beliefs that these runs rest on and that a partner is likely to contest.

        Only topics that were discussed before with everyone present count, so asking reveals no new topic to
        anyone.
        """
        others = view.state.others(view.name)
        topics = {about for run in runs for about in helping.topics_of(run)}
        for about in sorted(topics & self.partners.disputed):
            if about not in view.state.settled and all(self.partners.answers(o, about) for o in others):
                own = view.belief_state.position(about)
                if any(self.partners.contests(other, own) >= 0.5 for other in others):
                    yield replace(own, source=None)
