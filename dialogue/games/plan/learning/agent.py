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
from dialogue.games.plan.agents.view import View
from dialogue.games.plan.learning.memory import Lesson, Memory, add_lesson
from dialogue.games.plan.protocol.content import Query
from dialogue.games.plan.protocol.state import Duty, PlanState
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
            add_lesson(self.memory, Lesson(self.party.name, list(state.settled.values())))

    def speak(self, state: PlanState) -> Move:
        if state.turn.duty is Duty.TABLE and self._choice is None:
            assert self._round_start is not None
            view = self._round_start
            self._choice = proposing.choose(view)
            may_ask = view.name in state.context.proposers and not (state.refining or view.search.expired)
            if may_ask and (question := self._question(view, self._choice, self.view(state))):
                self._choice = proposing.Choice()
                return question
        return super().speak(state)

    def _question(self, view: View, choice: proposing.Choice, now: View) -> Move | None:
        """A question to ask before proposing, or None if the agent proposes first.

        The agent asks if a chosen plan rests on a belief that is likely to be contested. The question covers all
        such beliefs in all of its unproposed plans. `view` is from the start of the round.
        """
        if not self.partners.are_as_remembered(view.name, view.state.settled.values()):
            return None
        if not any(self._likely_contested(view, choice.new)):
            return None
        beliefs = tuple(self._likely_contested(view, proposing.unproposed(view)))
        text = f"We have differed before. {wording.positions(beliefs)}"
        question = now.say("question", Query(beliefs=beliefs, terms=view.terms(beliefs)), text, "CQPP-04")
        return question if now.allows(question) else None

    def _likely_contested(self, view: View, runs: Sequence[Run]) -> Iterator[Belief]:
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
