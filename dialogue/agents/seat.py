"""An agent's place at the table at one moment: what it believes, what it has, and what is public."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dialogue.agents.mind import Mind
from dialogue.agents.repertoire import Repertoire
from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import terms_for
from dialogue.beliefs.terms import Terms
from dialogue.protocol.content import Offer
from dialogue.protocol.game import Entry, Game
from dialogue.protocol.locutions import LOCUTIONS
from dialogue.protocol.referee import Move
from dialogue.registry import PROTOCOLS
from planning.model.plan import Call, Plan
from planning.simulation.run import Run
from planning.simulation.valuation import Score, Status, status


@dataclass(frozen=True)
class Seat:
    mind: Mind
    repertoire: Repertoire
    game: Game

    @property
    def name(self) -> str:
        return self.mind.party.name

    @property
    def entry(self) -> Entry:
        """The proposal that is before the agent."""
        assert self.game.turn.proposal is not None
        return self.game.entry(self.game.turn.proposal)

    @property
    def library(self) -> list[Run]:
        return self.repertoire.runs(self.mind)

    def run(self, plan: Plan) -> Run:
        return self.repertoire.run(self.mind, plan)

    def score(self, run: Run) -> Score:
        return self.repertoire.score(run)

    def statuses(self, run: Run) -> dict[str, Status]:
        """By name, so as not to give away the order of preference."""
        values = self.mind.party.values
        return {name: status(run, values[name], self.library) for name in sorted(values)}

    def performs(self, call: Call) -> bool:
        return any(pattern.covers(call) for pattern in self.mind.party.performs or ())

    def offer(self, run: Run, proposed: Plan) -> Offer:
        party, steps = self.mind.party, list(enumerate(run.plan.steps, 1))
        durations = tuple(step.duration for step in run.plan.steps)
        own = (step.action for _, step in steps if step.action.name in party.task.domain.actions)
        declares = party.performs is not None and self.game.needs_performers
        declined = (call for call in own if declares and not self.performs(call))
        return Offer(
            values=self.statuses(run),
            performs=None
            if party.performs is None
            else tuple(n for n, step in steps if self.performs(step.action)),
            lacks=tuple(n for n, step in steps if step.action.name not in party.task.domain.actions),
            durations=() if durations == tuple(step.duration for step in proposed.steps) else durations,
            declines=tuple(
                dict.fromkeys(str(call.widest_outside(party.performs or ())) for call in declined)
            ),
        )

    def terms(self, beliefs: tuple[Belief, ...]) -> Terms:
        return terms_for(self.mind.task, (belief.about for belief in beliefs))

    def may(self, locution: str, move: Callable[[], Move]) -> bool:
        """Whether a move keeps the rules that a plug-in has added. It is worked out only if there are any."""
        rules = PROTOCOLS[self.game.context.protocol].locution(locution).requires
        return all(
            rule.holds(self.game, move()) for rule in rules if rule not in LOCUTIONS[locution].requires
        )

    def allows(self, move: Move) -> bool:
        return self.may(move.locution, lambda: move)

    def say(self, locution: str, content: Any, text: str = "", question: str | None = None) -> Move:
        """A move in reply to whatever gave the agent the floor."""
        turn = self.game.turn
        reply_to = turn.prompt.id if turn.prompt else self.entry.move if turn.proposal else None
        return Move(self.game.moves + 1, self.name, locution, content, text, reply_to, question)
