"""What one party takes home, in its own names: its final model, its steps, and how far each of them can move."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, TypeVar

from dialogue.display.risk import PlanRisk, plan_risk
from dialogue.games.handover.agents.model import Model
from dialogue.games.handover.agents.verdicts import Judgement
from dialogue.games.handover.agreement import AgreedHandovers
from dialogue.games.handover.protocol.anonymous import with_anonymous
from dialogue.referee.private_steps import OwnPlan
from dialogue.referee.timetable import Assignment, Reconvened, Timetable
from dialogue.scenario.performing import is_anonymous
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
    id: str


@dataclass(frozen=True, eq=False)
class OwnResult:
    """`verdict` is the party's on the agreed plan, if there is one. `handovers` are that plan's."""

    model: Model
    verdict: Judgement | None
    handovers: AgreedHandovers | None

    @cached_property
    def task(self) -> Task:
        """The party's model with what it believes at the end, and with an action for each handover of the others."""
        task, mask = self.model.believed, self.model.mask
        stale = {mask.actions[name] for name in self.model.party.task.domain.actions if is_anonymous(name)}
        actions = {name: action for name, action in task.domain.actions.items() if name not in stale}
        task = replace(task, domain=replace(task.domain, actions=actions))
        return self._in_own_names(with_anonymous(task, self.verdict.anonymous if self.verdict else ()))

    @cached_property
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
    def timetable(self) -> Timetable:
        """The steps of `plan` with their ids."""
        if not self.verdict or not self.handovers or self.plan is None:
            return Timetable()
        party, verdict = self.model.party, self.verdict
        earlier = party.running.agreed_steps if party.running else ()
        return self.handovers.timetable.for_party(
            party.name, self.plan, verdict.own_handovers, earlier, verdict.earlier_ids
        )

    @cached_property
    def steps(self) -> Sequence[PartStep]:
        """A private step may start as late as leaves every handover in its window, and the plan's end where it is."""
        if not self.verdict or not self.handovers:
            return ()
        windows = [one.latest_start or one.step.start for one in self.handovers.timetable.steps]
        latest, handovers = self.verdict.latest_times(windows), self.verdict.own_handovers
        return [
            PartStep(one.step, max(latest[start(n)], one.step.start), handovers.get(n), one.id)
            for n, one in enumerate(self.timetable.steps, 1)
            if n in self.verdict.own
        ]

    @property
    def reconvened(self) -> Reconvened | None:
        """If the parties met again, what has changed in the party's private steps."""
        party, change = self.model.party, self.timetable.reconvened
        if not party.running or not change:
            return None
        before = zip(party.names.inverse(party.running.plan).steps, party.running.ids, strict=True)
        old = [
            Assignment(step, str(step.action), party.name, id) for step, id in before if id.startswith("P")
        ]
        new = [one for one in self.timetable.steps if one.id.startswith("P")]
        return replace(change, agents=[party.name], old=old, new=new, hides_steps=False)

    @property
    def risk(self) -> PlanRisk | None:
        """What uncertain durations can do to the plan, as `risk --result --agent` finds it."""
        if not self.verdict or not self.handovers or self.plan is None:
            return None
        agreed, party = self.handovers.agreed, self.model.party
        if not self.task.problem.uncertain and not any(said.outline for said in agreed.acceptances.values()):
            return None
        task = informed(self.task, self.plan, news) if (news := self.news) else self.task
        own = OwnPlan(party, task, self.plan, self.verdict.own_handovers)
        task = self.handovers.task_for(party.name, {party.name: own})
        task = task.with_problem(step_ids=self.timetable.step_ids)
        return plan_risk(task, self.plan, agreed.draft.latest_end)

    def _in_own_names(self, part: T) -> T:
        return self.model.party.names.inverse(self.model.unmask(part))
