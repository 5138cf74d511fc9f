"""A party's planning task in a draft: its own actions, the handovers that concern it, and the offers it may use."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from math import inf
from typing import NamedTuple

from dialogue.games.handover.agents.focus import DraftFocus
from dialogue.games.handover.agents.model import Model
from dialogue.games.handover.protocol.anonymous import action_of, with_anonymous
from dialogue.games.handover.protocol.content import Offer
from dialogue.games.handover.timeline import Timeline
from planning.model.domain import Action, DurationBound, Effect, Moment, target
from planning.model.editing import at, declaring, doing_once, mark, requiring
from planning.model.expression import Atom, Not, Number, conjunction, reads
from planning.model.norm import Deadline, Forbid
from planning.model.numbers import EPSILON
from planning.model.plan import Call, Plan, Step
from planning.model.problem import TimedLiteral
from planning.model.task import Task
from planning.timing.projection import Lag, projected
from planning.timing.trace import BEGIN, FINISH, start, step_of

_GAPS = 20 * EPSILON
"""The most that gaps of epsilon are taken to add to a lag."""


class Grace(NamedTuple):
    """How much later than they should some limits are taken to fall. Infinity removes them.

    These are the last windows of `shared` facts with the party's deadlines, those of its `private` facts, and the
    latest times of `others`. A draft that is late is still of use: it can be bettered, or shows what cannot be met.
    """

    shared: Fraction | float = 0
    private: Fraction | float = 0
    others: Fraction | float = inf


class _Wait(NamedTuple):
    """A step that stands for a lag. It starts after the fact `after`, if any, which holds `since` that time."""

    name: str
    after: Atom | None
    duration: Fraction
    since: Fraction

    @property
    def fact(self) -> Atom:
        return mark("done", self.name)

    @property
    def action(self) -> Action:
        needs = at(Moment.START, self.after) if self.after else ()
        lasts = DurationBound("=", Number(self.duration))
        return Action(self.name, (), (lasts,), needs, (Effect(Moment.END, self.fact),))


class _Delay(NamedTuple):
    """The action of this `name` needs the `fact`, perhaps from a `wait`. With no name, the goal needs it."""

    name: str
    fact: Atom
    wait: _Wait | None = None


@dataclass(frozen=True, eq=False)
class View:
    """`timeline` has the parts of the other parties. Unless offers `consume`, they use nothing up."""

    model: Model
    timeline: Timeline
    focus: DraftFocus
    consume: bool = True

    @cached_property
    def handovers(self) -> Mapping[int, Action]:
        """The handovers that use a variable of the focus, by number, without their uses of other variables."""
        narrowed = enumerate(map(self._narrowed, self.timeline.actions), 1)
        return {number: action for number, action in narrowed if action.conditions or action.effects}

    @cached_property
    def offers(self) -> Mapping[str, tuple[str, Offer]]:
        """Each offer with its party, by the name of its action."""
        ordered = sorted(self.focus.offers, key=lambda item: (item[1].product, item[0]))
        return {f"offer-{number}": item for number, item in enumerate(ordered, 1)}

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
        task = self.model.task
        norms = tuple(norm for norm in task.norms if not isinstance(norm, Deadline))
        own = Task(task.domain, replace(task.problem, goal=conjunction(self.focus.goals)), norms)
        return with_anonymous(own, [*self.handovers.values(), *self._offer_actions()])

    def task(self, grace: Grace) -> Task:
        """The task for a planner. Each handover must happen exactly once, and a wait stands for each forward lag."""
        task = doing_once(self.plain, [action.name for action in self.handovers.values()])
        actions = {**task.domain.actions, **{wait.name: wait.action for wait in self._waits}}
        for name, fact, _ in self._delays:
            if name:
                actions[name] = requiring(actions[name], at(Moment.START, fact))
        tails = [fact for name, fact, _ in self._delays if not name]
        task = declaring(with_anonymous(task, actions.values()), *(wait.fact for wait in self._waits))
        bans = [Forbid("duty", call) for call in sorted(self.focus.banned)]
        return task.with_norms(*self._deadlines(grace), *bans).with_problem(
            timed=tuple(sorted([*self._own_literals(grace), *self._latest_times(grace)])),
            goal=conjunction([task.problem.goal, *tails]),
        )

    def with_handovers(self, own: Iterable[Step]) -> Plan:
        """A plan for `task`, which need not be valid: these steps, and the handovers at their present times."""
        theirs = (self.timeline.plan.step(number) for number in self.handovers)
        waits = (Step(wait.since, Call(wait.name), wait.duration) for wait in self._waits)
        return Plan((*own, *theirs, *waits))

    def _narrowed(self, action: Action) -> Action:
        variables = self.focus.variables
        return replace(
            action,
            conditions=tuple(c for c in action.conditions if not variables.isdisjoint(reads(c.condition))),
            effects=tuple(effect for effect in action.effects if target(effect.change) in variables),
        )

    def _offer_actions(self) -> Iterator[Action]:
        """An offer uses up only what real steps compete for. Its party may have other means than those it named."""
        real = (reads(*action.expressions()) for action in self.handovers.values())
        scarce = self.focus.touched.union(*real) if self.consume else set()
        for name, (_, offer) in self.offers.items():
            action = self._narrowed(action_of(self.model.common.vocabulary, offer.work))
            if offer.lent:
                yield replace(action, name=name, duration=(DurationBound(">=", Number(offer.work.length)),))
            else:
                kept = (
                    e
                    for e in action.effects
                    if not isinstance(e.change, Not)
                    or e.change.operand in scarce
                    or str(e.change) == offer.product
                )
                yield replace(action, name=name, effects=tuple(kept))

    @cached_property
    def _delays(self) -> Sequence[_Delay]:
        """What keeps each forward lag, and delays each offer. The other lags are left to the exact timing."""
        found: list[_Delay] = []

        def delay(name: str, after: Atom | None, since: Fraction, least: Fraction) -> None:
            if (duration := _without_gaps(least)) > 0:
                wait = _Wait(f"wait-{len(found)}", after, duration, since)
                found.append(_Delay(name, wait.fact, wait))
            elif after:
                found.append(_Delay(name, after))

        for before, after, least in (lag for lag in self.lags if not lag.is_latest_time):
            name = "" if after == FINISH else self.handovers[step_of(after)].name
            step = None if before == BEGIN else self.timeline.plan.step(step_of(before))
            if step is None:
                delay(name, None, Fraction(0), least)
            elif least > 0 and least >= (length := step.end - step.start):
                delay(name, mark("done", step.action.name), step.end + EPSILON, least - length)
            elif least > 0:
                delay(name, mark("begun", step.action.name), step.start + EPSILON, least)
        for name, (_, offer) in self.offers.items():
            delay(name, None, Fraction(0), offer.earliest)
        return found

    @property
    def _waits(self) -> list[_Wait]:
        return [delay.wait for delay in self._delays if delay.wait]

    def _latest_times(self, grace: Grace) -> Iterator[TimedLiteral]:
        for lag in self.lags:
            if lag.is_latest_time and grace.others < inf:
                closes = max(Fraction(grace.others) - lag.least, Fraction(0)) + _GAPS
                yield TimedLiteral(closes, mark("due", self.handovers[step_of(lag.before)].name), False)

    def _own_literals(self, grace: Grace) -> Iterator[TimedLiteral]:
        """The party's timed literals. The last window of a fact closes later by the grace."""
        task = self.model.task
        for timed in task.problem.timed:
            extra = grace.shared if self.model.is_shared(timed.fact) else grace.private
            if timed.holds or timed != task.timelines[timed.fact][-1] or self.model.is_contested(timed.fact):
                yield timed
            elif extra < inf:
                yield timed._replace(time=timed.time + Fraction(extra))

    def _deadlines(self, grace: Grace) -> list[Deadline]:
        norms = self.model.task.norms if grace.shared < inf else ()
        return [replace(n, time=n.time + Fraction(grace.shared)) for n in norms if isinstance(n, Deadline)]


def _without_gaps(lag: Fraction) -> Fraction:
    """The duration of the wait for a lag. A planner adds gaps of its own, and some are much faster with round times."""
    rounded = round(lag, 1)
    return rounded if 0 <= lag - rounded <= _GAPS else lag - 2 * EPSILON
