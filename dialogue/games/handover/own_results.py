"""What one party takes home, in its own names: its final model, its steps, and how far each of them can move."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, TypeVar

from dialogue.display.risk import PlanRisk
from dialogue.games.handover.agents.model import Model
from dialogue.games.handover.agents.verdicts import Verdict
from dialogue.games.handover.protocol.anonymous import with_anonymous
from dialogue.scenario.performing import is_anonymous
from planning.model.plan import Plan, Step
from planning.model.renaming import Renaming
from planning.model.task import Task
from planning.model.uncertain import ranges_in
from planning.timing.news import News, renamed
from planning.timing.projection import Lag, latest_times
from planning.timing.trace import BEGIN, FINISH, start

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
        model, running, now = self.model, self.model.party.running, self.model.common.now
        if not running or not self.verdict or now is None:
            return None
        unmasked, own = self._unmask, model.party.names.inverse
        steps = Plan(tuple(step for step, _ in self.verdict.steps))
        news = replace(running.all_news, now=now).carried(running.plan, unmasked(steps))
        observed = renamed(renamed(model.observed, model.believed, unmasked), unmasked(model.believed), own)
        return replace(news, observed=tuple(observed), barred=own(news.barred))

    @property
    def plan(self) -> Plan | None:
        """A plan for `task`."""
        return (
            self._in_own_names(Plan(tuple(step for step, _ in self.verdict.steps))) if self.verdict else None
        )

    @property
    def part(self) -> Plan | None:
        """The party's own steps, on the common clock."""
        return Plan(tuple(own.step for own in self.steps)) if self.verdict else None

    @cached_property
    def steps(self) -> Sequence[PartStep]:
        """A private step may start as late as leaves every handover in its window, and the plan's end where it is."""
        if not self.verdict:
            return ()
        work, draft, numbers = self.verdict.work, self.verdict.timeline.draft, self.verdict.handover_numbers
        starts = draft.starts[self.model.party.name]
        bounds = [Lag(start(n), BEGIN, -self.latest_starts[number - 1]) for n, number in numbers.items()]
        latest = latest_times([*work.lags_with(starts), *bounds, Lag(FINISH, BEGIN, -draft.makespan)])
        steps = (
            PartStep(self._in_own_names(step), latest[start(n)], numbers.get(n))
            for n, step in work.timed(starts).items()
        )
        return sorted(steps, key=lambda own: own.step.start)

    @cached_property
    def risk(self) -> PlanRisk | None:
        """What the party's own uncertain durations can do to the plan."""
        run = self.verdict.valued if self.verdict else None
        if run is None or not ranges_in(run.plan, run.task.problem.uncertain):
            return None
        from planning.uncertainty.assessment import risk  # NumPy is slow to import.

        names = [str(step.action) for step in self._in_own_names(run.plan).steps]
        return PlanRisk(risk(run.task, run.plan), names)

    def _in_own_names(self, part: T) -> T:
        return self.model.party.names.inverse(self._unmask(part))

    @cached_property
    def _unmask(self) -> Renaming:
        """The handovers of a new plan keep their names, also if the party's model has earlier ones so named."""
        mask = self.model.mask
        return replace(mask.inverse, actions={masked: name for name, masked in mask.actions.items()})
