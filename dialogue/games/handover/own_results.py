"""What one party takes home, in its own names: its final model, its steps, and how far each of them can move."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, TypeVar

from dialogue.display.risk import PlanRisk, plan_risk
from dialogue.games.handover import wording
from dialogue.games.handover.agents.model import Model
from dialogue.games.handover.agents.verdicts import Verdict
from dialogue.games.handover.joint_timing import JointTiming, own_keys
from dialogue.games.handover.protocol.anonymous import with_anonymous
from dialogue.games.handover.protocol.state import Proposed
from dialogue.referee.timetable import Assignment, Rearrangement
from dialogue.scenario.performing import is_anonymous
from dialogue.support.clock import shown_clock
from planning.model.plan import Plan, Step
from planning.model.task import Task
from planning.timing.news import News, informed, renamed
from planning.timing.trace import start

T = TypeVar("T")


class PartStep(NamedTuple):
    """One of a party's steps, the end of the window for its start, and the number of its handover if it is one."""

    step: Step
    latest_start: Fraction
    handover: int | None


@dataclass(frozen=True, eq=False)
class OwnResult:
    """`verdict` is the party's on the agreed plan, if there is one. `latest_starts` are those of all the handovers."""

    model: Model
    verdict: Verdict | None
    latest_starts: Sequence[Fraction]

    @cached_property
    def task(self) -> Task:
        """The party's model with what it believes at the end, and with an action for each handover of the others."""
        task, mask = self.model.believed, self.model.mask
        stale = {mask.actions[name] for name in self.model.party.task.domain.actions if is_anonymous(name)}
        actions = {name: action for name, action in task.domain.actions.items() if name not in stale}
        task = replace(task, domain=replace(task.domain, actions=actions))
        return self._in_own_names(with_anonymous(task, self.verdict.anonymous if self.verdict else ()))

    @property
    def news(self) -> News | None:
        """If the parties met again, the news that `plan` has allowed for."""
        model, news = self.model, self.verdict.news if self.verdict else None
        if news is None:
            return None
        unmask, own = model.unmask, model.party.names.inverse
        observed = renamed(renamed(model.observed, model.believed, unmask), unmask(model.believed), own)
        return replace(news, observed=tuple(observed), barred=own(news.barred))

    @cached_property
    def plan(self) -> Plan | None:
        """A plan for `task`."""
        return self._in_own_names(self.verdict.plan) if self.verdict else None

    @cached_property
    def part(self) -> Plan | None:
        """The party's own steps, on the common clock."""
        if not self.verdict or self.plan is None:
            return None
        return Plan(tuple(self.plan.step(number) for number in sorted(self.verdict.own)))

    @cached_property
    def steps(self) -> Sequence[PartStep]:
        """A private step may start as late as leaves every handover in its window, and the plan's end where it is."""
        if not self.verdict or self.plan is None:
            return ()
        latest, steps = self.verdict.latest_times(self.latest_starts), self.verdict.steps
        return [
            PartStep(self.plan.step(n), max(latest[start(n)], self.plan.step(n).start), steps[n - 1][1])
            for n in sorted(self.verdict.own)
        ]

    @property
    def rearrangement(self) -> Rearrangement | None:
        """If the parties met again, what has changed in the party's private steps."""
        party, now = self.model.party, self.model.common.now
        if not party.running or now is None or not self.verdict:
            return None
        before = enumerate(party.names.inverse(party.running.plan).steps, 1)
        old = [
            step
            for n, step in before
            if n not in party.running.handovers and not is_anonymous(step.action.name)
        ]
        new = [own.step for own in self.steps if not own.handover]
        old_steps, new_steps = (
            [Assignment(s, str(s.action), party.name) for s in each] for each in (old, new)
        )
        return Rearrangement(now, [party.name], old_steps, new_steps, shown_clock())

    def risk(self, agreed: Proposed) -> PlanRisk | None:
        """What uncertain durations can do to the plan, as `risk --result --agent` finds it."""
        if not self.verdict or self.plan is None:
            return None
        if not self.task.problem.uncertain and not any(said.outline for said in agreed.acceptances.values()):
            return None
        timeline, plan, news = self.verdict.timeline, self.plan, self.news
        task = informed(self.task, plan, news) if news else self.task
        timing = JointTiming(
            timeline, agreed, self.model.party.name, own_keys(plan, self.verdict.own_handovers)
        )
        return plan_risk(timing.added_to(task), plan, timeline.draft.makespan, wording.titles(timeline))

    def _in_own_names(self, part: T) -> T:
        return self.model.party.names.inverse(self.model.unmask(part))
