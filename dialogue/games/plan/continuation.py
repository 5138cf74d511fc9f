"""What a plan dialogue hands on: the norms invoked, the hearsay, and the news of a running plan."""

from dialogue.beliefs.claims import StatedNorm
from dialogue.games.plan.outcome import Outcome
from dialogue.questions.scheme import as_plan
from dialogue.referee.continuation import Continuation
from dialogue.scenario.hearsay import after_dialogue
from dialogue.scenario.model import Party
from planning.timing.news import News


class PlanContinuation(Continuation[Outcome]):
    @property
    def invoked(self) -> list[StatedNorm]:
        return list(self.outcome.game.norms)

    def news_for(self, agent: str) -> News | None:
        resumed, plan = self.outcome.game.resumed, self.outcome.plan
        return resumed.news.carried(as_plan(resumed.first.steps), plan) if resumed and plan else None

    def party_after(self, party: Party) -> Party:
        return after_dialogue(party, self.outcome.models[party.name], self.outcome.settlements)
