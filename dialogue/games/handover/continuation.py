"""The agreed handovers as a task for later questions. A page and a command ask theirs of the same task."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from dialogue.games.handover.agents.private_limits import PrivateLimits
from dialogue.games.handover.joint_timing import JointTiming
from dialogue.games.handover.notice import Notice
from dialogue.games.handover.protocol.content import Outline
from dialogue.games.handover.protocol.state import Proposed
from dialogue.games.handover.timeline import Timeline
from dialogue.referee.private_steps import OwnPlan
from dialogue.referee.timetable import Timetable
from dialogue.scenario.performing import foreign_handovers, is_anonymous, performed_only
from planning.model.known_times import KnownTimes, StepKey, step_numbers
from planning.model.plan import Call, Plan
from planning.model.task import Task
from planning.simulation.simulator import check


@dataclass(frozen=True, eq=False)
class AgreedHandovers:
    """The `PrivateSteps` of the handover game."""

    timeline: Timeline
    agreed: Proposed
    timetable: Timetable

    def task_for(self, reader: str | None, plans: Mapping[str, OwnPlan]) -> Task:
        if reader is None:
            outlines = {name: found for name, own in plans.items() if (found := _outline(self.timeline, own))}
            return JointTiming(self.timeline, self.agreed).added_to(self._shared_task(), outlines)
        party, task, plan, handovers = plans[reader]
        if party.performs is not None:
            # Its guesses at the others' work must not become steps of a new plan.
            theirs = (Call(name) for name in task.domain.actions if is_anonymous(name))
            task = performed_only(task, [*party.names.inverse(party.performs), *theirs])
        keys = {handovers[step]: key for key, step in step_numbers(plan.steps).items() if step in handovers}
        return JointTiming(self.timeline, self.agreed, reader, keys).added_to(task)

    def _shared_task(self) -> Task:
        """The task of the handovers alone. If the parties have met again, it knows which have started and ended."""
        now, steps = self.timeline.common.now or Fraction(0), self.timeline.plan.steps
        started = {StepKey(step.action): step.start for step in steps if step.start < now}
        took = {StepKey(step.action): step.duration for step in steps if step.duration and step.end <= now}
        known = KnownTimes(now, started, took=took)
        return self.timeline.run.task.with_problem(known=known, step_ids=self.timetable.step_ids)

    def reasons_to_tell(self, agreed: OwnPlan, task: Task, plan: Plan) -> list[str]:
        notice = Notice(self.timeline, self.agreed, self.timetable.steps, plan)
        return list(dict.fromkeys(notice.reasons(agreed, task)))


def _outline(timeline: Timeline, own: OwnPlan) -> Outline | None:
    """None if the party's files have been edited so that its agreed steps no longer work at their agreed times."""
    foreign = foreign_handovers(own.plan)
    handovers, run = {**own.handovers, **foreign}, check(own.task, own.plan)
    if not run.valid or sorted(handovers.values()) != list(range(1, len(timeline.actions) + 1)):
        return None
    steps = frozenset(range(1, len(own.plan.steps) + 1)) - foreign.keys()
    return PrivateLimits(timeline, run, steps, handovers, own.party.names).outline
