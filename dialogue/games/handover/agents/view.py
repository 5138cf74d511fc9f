"""The task in which a party plans freely: its own actions, the handovers that concern it, and the offers it may use."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from dialogue.games.handover.agents.focus import Focus
from dialogue.games.handover.agents.model import Model
from dialogue.games.handover.agents.waits import GAPS, Waits, without_closings
from dialogue.games.handover.protocol.anonymous import offered_action, with_anonymous
from dialogue.games.handover.protocol.content import Offer
from dialogue.games.handover.timeline import Timeline
from planning.model.domain import Action, target
from planning.model.editing import doing_once, mark
from planning.model.expression import conjunction, reads
from planning.model.norm import Deadline, DueTime, has_price
from planning.model.plan import Plan, Step
from planning.model.problem import TimedLiteral
from planning.model.task import Task
from planning.timing.projection import Lag, projected
from planning.timing.trace import BEGIN, FINISH, start, step_of


@dataclass(frozen=True, eq=False)
class View:
    """`timeline` has the parts of the other parties."""

    model: Model
    timeline: Timeline
    focus: Focus

    @cached_property
    def handovers(self) -> Mapping[int, Action]:
        """The handovers that use a variable of the focus, by number, without their uses of other variables."""
        narrowed = enumerate(map(self._narrowed, self.timeline.actions), 1)
        return {number: action for number, action in narrowed if action.conditions or action.effects}

    @cached_property
    def offers(self) -> Mapping[str, tuple[str, Offer]]:
        """Each offer with its party, by the name of its action."""
        return {f"offer-{number}": item for number, item in enumerate(self.focus.offers, 1)}

    @cached_property
    def all_lags(self) -> list[Lag]:
        """What stays as it is among the others' handovers: their own lags, and their order outside the focus."""
        return [*self.timeline.own_lags, *self.timeline.order(apart_from=self.focus.variables)]

    @cached_property
    def lags(self) -> list[Lag]:
        """`all_lags` among the handovers of this view."""
        if not self.handovers:
            return []
        among = projected(self.all_lags, [BEGIN, FINISH, *map(start, self.handovers)])
        return [lag for lag in among if max(lag.before, lag.after) > FINISH]

    @cached_property
    def plain(self) -> Task:
        """The task in which a plan is timed. Nothing in it makes a handover happen, or keeps a lag."""
        task, vocabulary = self.model.task, self.model.common.vocabulary
        norms = tuple(
            norm for norm in task.norms if has_price(norm) or not isinstance(norm, Deadline | DueTime)
        )
        own = Task(task.domain, replace(task.problem, goal=conjunction(self.focus.goals)), norms)
        offers = (offered_action(vocabulary, offer, name) for name, (_, offer) in self.offers.items())
        return with_anonymous(own, [*self.handovers.values(), *offers])

    def task(self, in_time: bool, for_others: bool) -> Task:
        """The task for a planner. Each handover must happen exactly once, and a wait stands for each forward lag.

        A plan must be `in_time` for the party's own limits, and perhaps also `for_others`, who have latest times.
        """
        names = [action.name for action in self.handovers.values()]
        task = self._waits.kept_in(doing_once(self.plain, names), dict(zip(names, names, strict=True)))
        own = self.model.task
        timed = [*(own.problem.timed if in_time else without_closings(self.model))]
        timed += self._latest_times() if for_others else ()
        return task.with_norms(*(own.norms if in_time else ())).with_problem(timed=tuple(sorted(timed)))

    def with_handovers(self, own: Iterable[Step]) -> Plan:
        """A plan for `task`, which need not be valid: these steps, and the handovers at their present times."""
        return Plan((*own, *map(self.timeline.plan.step, self.handovers), *self._waits.steps))

    def _narrowed(self, action: Action) -> Action:
        variables = self.focus.variables
        return replace(
            action,
            conditions=tuple(c for c in action.conditions if not variables.isdisjoint(reads(c.condition))),
            effects=tuple(effect for effect in action.effects if target(effect.change) in variables),
        )

    @cached_property
    def _waits(self) -> Waits:
        lags = self.lags
        if self.model.common.is_untimed:  # Only the order counts.
            lags = [lag._replace(least=min(lag.least, GAPS)) for lag in lags]
        return Waits(lags, {start(number): self.timeline.plan.step(number) for number in self.handovers})

    def _latest_times(self) -> Iterator[TimedLiteral]:
        for lag in (lag for lag in self.lags if lag.is_latest_time):
            closes = max(-lag.least, Fraction(0)) + GAPS
            yield TimedLiteral(closes, mark("due", self.handovers[step_of(lag.before)].name), False)
