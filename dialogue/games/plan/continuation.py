"""What a plan dialogue hands on: the norms invoked, the hearsay, and the news of a running plan."""

from dialogue.beliefs.claims import StatedNorm
from dialogue.referee.continuation import Continuation
from dialogue.referee.outcome import GameOutcome
from dialogue.scenario.hearsay import after_dialogue
from dialogue.scenario.model import Party
from planning.timing.news import News


class PlanContinuation(Continuation[GameOutcome]):
    @property
    def invoked(self) -> list[StatedNorm]:
        return list(self.outcome.norms)

    def news_for(self, agent: str) -> News | None:
        return self.outcome.entry.news if self.outcome.entry and self.outcome.reconvened else None

    def party_after(self, party: Party) -> Party:
        return after_dialogue(party, self.outcome.models[party.name], self.outcome.settlements)
