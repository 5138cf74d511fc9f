"""What a handover dialogue hands on: the shared timeline as a task, and each party's place in it."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from dialogue.games.handover.outcome import HandoverOutcome
from dialogue.referee.continuation import Continuation
from dialogue.scenario.hearsay import after_dialogue
from dialogue.scenario.model import Party
from planning.model.known_times import KnownTimes, StepKey
from planning.model.plan import Call
from planning.model.task import Task
from planning.timing.news import News


class HandoverContinuation(Continuation[HandoverOutcome]):
    @property
    def shared_task(self) -> Task | None:
        timeline, now = self.outcome.timeline, self.outcome.game.common.now or Fraction(0)
        if not self.outcome.agreed or timeline is None:
            return None
        started = {StepKey(step.action): step.start for step in timeline.plan.steps if step.start < now}
        known = KnownTimes(now, started, lags=timeline.party_lags(timeline.draft.parts))
        return timeline.run.task.with_problem(known=known)

    @property
    def latest_starts(self) -> Sequence[Fraction]:
        return self.outcome.latest_starts

    def handover_numbers(self, agent: str) -> dict[int, int]:
        verdict, performers = self.outcome.own_results[agent].verdict, self.outcome.performers
        numbers = enumerate((number for _, number in verdict.steps) if verdict else (), 1)
        return {step: number for step, number in numbers if number and performers[number - 1] == agent}

    def news_for(self, agent: str) -> News | None:
        return self.outcome.own_results[agent].news

    def party_after(self, party: Party) -> Party:
        """The party's model now has the others' handovers as actions, so it must say which actions are its own."""
        after = after_dialogue(party, party.names(self.outcome.models[party.name]), self.outcome.settlements)
        own = (Call(a.name, tuple(p.name for p in a.parameters)) for a in party.task.domain.actions.values())
        performs = tuple(own) if party.performs is None else party.performs
        return replace(after, performs=performs, heard_of={**after.heard_of, "actions": frozenset()})
