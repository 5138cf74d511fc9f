"""What a handover dialogue hands on: the shared timeline as a task, and each party's place in it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from dialogue.games.handover.agents.private_limits import PrivateLimits
from dialogue.games.handover.joint_timing import JointTiming, handovers_task, own_keys
from dialogue.games.handover.notice import reasons_to_tell
from dialogue.games.handover.outcome import HandoverOutcome
from dialogue.games.handover.protocol.content import Outline
from dialogue.games.handover.timeline import Timeline
from dialogue.referee.continuation import Continuation, OwnPlan
from dialogue.scenario.earlier import EarlierStep
from dialogue.scenario.hearsay import after_dialogue
from dialogue.scenario.model import Party
from dialogue.scenario.performing import foreign_handovers
from planning.model.plan import Call, Plan
from planning.model.task import Task
from planning.simulation.simulator import check
from planning.timing.news import News


class HandoverContinuation(Continuation[HandoverOutcome]):
    @property
    def shared_task(self) -> Task | None:
        timeline = self.outcome.timeline
        return handovers_task(timeline) if self.outcome.agreed and timeline else None

    def with_timing(self, task: Task, reader: str | None, plans: Mapping[str, OwnPlan]) -> Task:
        timeline, agreed = self.outcome.timeline, self.outcome.game.agreed
        assert timeline and agreed
        if reader:
            keys = own_keys(plans[reader].plan, plans[reader].handovers)
            return JointTiming(timeline, agreed, reader, keys).added_to(task)
        outlines = {name: outline for name, own in plans.items() if (outline := _outline(timeline, own))}
        return JointTiming(timeline, agreed).added_to(task, outlines)

    def reasons_to_tell(self, agreed: OwnPlan, task: Task, plan: Plan) -> list[str]:
        return list(dict.fromkeys(reasons_to_tell(self.outcome, agreed, task, plan)))

    def earlier_steps(self, agent: str) -> tuple[EarlierStep, ...]:
        running = self.outcome.own_results[agent].model.party.running
        return running.agreed_steps if running else ()

    @property
    def latest_starts(self) -> Sequence[Fraction]:
        return self.outcome.latest_starts

    def handover_numbers(self, agent: str) -> dict[int, int]:
        verdict = self.outcome.own_results[agent].verdict
        return verdict.own_handovers if verdict else {}

    def news_for(self, agent: str) -> News | None:
        return self.outcome.own_results[agent].news

    def party_after(self, party: Party) -> Party:
        """The party's model now has the others' handovers as actions, so it must say which actions are its own."""
        after = after_dialogue(party, party.names(self.outcome.models[party.name]), self.outcome.settlements)
        own = (Call(a.name, tuple(p.name for p in a.parameters)) for a in party.task.domain.actions.values())
        performs = tuple(own) if party.performs is None else party.performs
        return replace(after, performs=performs, heard_of={**after.heard_of, "actions": frozenset()})


def _outline(timeline: Timeline, own: OwnPlan) -> Outline | None:
    """None if the party's files have been edited so that its agreed steps no longer work at their agreed times."""
    foreign = foreign_handovers(own.plan)
    handovers, run = {**own.handovers, **foreign}, check(own.task, own.plan)
    if not run.valid or sorted(handovers.values()) != list(range(1, len(timeline.actions) + 1)):
        return None
    steps = frozenset(range(1, len(own.plan.steps) + 1)) - foreign.keys()
    return PrivateLimits(timeline, run, steps, handovers, own.party.names).outline
