"""A party's planning task in a draft: its own actions, the handovers that concern it, and the offers it may use."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from math import inf
from typing import NamedTuple

from dialogue.games.handover.agents.focus import Focus
from dialogue.games.handover.agents.model import Model
from dialogue.games.handover.protocol.anonymous import action_of, with_anonymous
from dialogue.games.handover.protocol.content import Offer
from dialogue.games.handover.timeline import Timeline
from planning.engines.lowering.editing import at, declaring, requiring
from planning.model.domain import Action, DurationBound, Effect, Moment, target
from planning.model.expression import Atom, Condition, Not, Number, conjunction, reads
from planning.model.norm import Deadline, Forbid
from planning.model.numbers import EPSILON
from planning.model.plan import Call, Plan, Step
from planning.model.problem import TimedLiteral
from planning.model.task import Task
from planning.timing.projection import Lag, projected
from planning.timing.trace import BEGIN, FINISH, start, step_of


class Grace(NamedTuple):
    """How much later than they should some limits are taken to fall. Infinity removes them.

    These are the last windows of `shared` facts with the party's deadlines, those of its `private` facts, and the
    latest times of `others`. A draft that is late is still of use: it can be bettered, or shows what cannot be met.
    """

    shared: Fraction | float = 0
    private: Fraction | float = 0
    others: Fraction | float = inf


class _Wait(NamedTuple):
    """A step that stands for a lag. It starts after the fact `after`, if any, and adds the fact of its own name."""

    name: str
    after: Atom | None
    duration: Fraction
    since: Fraction

    @property
    def action(self) -> Action:
        needs = at(Moment.START, self.after) if self.after else ()
        return Action(self.name, (), _lasting(self.duration), needs, (Effect(Moment.END, Atom(self.name)),))


@dataclass(frozen=True, eq=False)
class View:
    """`timeline` has the parts of the other parties. Unless offers `consume`, they use nothing up."""

    model: Model
    timeline: Timeline
    focus: Focus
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
        actions = dict(self.plain.domain.actions)
        goals: list[Condition] = [self.plain.problem.goal]
        facts, timed = set[Atom](), list(self._own_literals(grace))
        for action in self.handovers.values():
            due, begun, done = (_token(word, action.name) for word in ("due", "begun", "done"))
            last = Moment.END if action.durative else Moment.START
            marks = Effect(Moment.START, Not(due)), Effect(Moment.START, begun), Effect(last, done)
            actions[action.name] = requiring(
                replace(action, effects=action.effects + marks), at(Moment.START, due)
            )
            facts.add(due)
            goals.append(done)
        for name, fact in self._gates:
            if name:
                actions[name] = requiring(actions[name], at(Moment.START, fact))
            else:
                goals.append(fact)
        for lag in self.lags if grace.others < inf else ():
            if lag.is_latest_time:
                name = self.handovers[step_of(lag.before)].name
                timed.append(
                    TimedLiteral(
                        max(Fraction(grace.others) - lag.least, EPSILON) + 2 * EPSILON,
                        _token("due", name),
                        False,
                    )
                )
        waits = [wait.action for wait in self._waits]
        tokens = [_token(word, a.name) for a in self.handovers.values() for word in ("due", "begun", "done")]
        task = declaring(
            with_anonymous(self.plain, [*actions.values(), *waits]), *tokens, *(Atom(w.name) for w in waits)
        )
        bans = [Forbid("duty", call) for call in sorted(self.focus.banned)]
        return task.with_norms(*self._deadlines(grace), *bans).with_problem(
            facts=task.problem.facts | facts, timed=tuple(sorted(timed)), goal=conjunction(goals)
        )

    def with_handovers(self, own: Iterable[Step]) -> Plan:
        """A plan for `task`, which need not be valid: these steps, and the handovers at their present times."""
        theirs = (self.timeline.plan.step(number) for number in self.handovers)
        waits = (
            Step(wait.since, Call(wait.name), wait.duration)
            for wait in self._waits
            if wait.name.startswith("wait")
        )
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
    def _delays(self) -> Sequence[tuple[str, Atom | _Wait]]:
        """For each forward lag, the action that it delays, and the fact or wait that comes first.

        The goal stands in place of an action for the end of the plan. A wait is shorter than its lag by the gaps that
        a planner leaves at both of its ends.
        """
        found: list[tuple[str, Atom | _Wait]] = []
        for before, after, least in self.lags:
            delayed = self.handovers[step_of(after)].name if after > FINISH else ""
            fact, since = None, Fraction(0)
            if before != BEGIN:
                step = self.timeline.plan.step(step_of(before))
                is_over = least >= step.end - step.start
                fact, since = (
                    _token("done" if is_over else "begun", step.action.name),
                    step.end if is_over else step.start,
                )
                least -= since - step.start
            if after == BEGIN or least < 0 or (least == 0 and fact and fact.name.startswith("begun")):
                continue
            if least > 3 * EPSILON:
                gaps = 2 if fact else 1
                found.append(
                    (
                        delayed,
                        _Wait(
                            f"wait-{len(found)}", fact, least - gaps * EPSILON, since + (gaps - 1) * EPSILON
                        ),
                    )
                )
            elif fact:
                found.append((delayed, fact))
        for name, (_, offer) in self.offers.items():
            if offer.earliest:
                found.append((name, _Wait(f"until-{name}", None, offer.earliest, Fraction(0))))
        return found

    @property
    def _waits(self) -> list[_Wait]:
        return [first for _, first in self._delays if isinstance(first, _Wait)]

    @property
    def _gates(self) -> list[tuple[str, Atom]]:
        return [(name, Atom(first.name)) for name, first in self._delays]

    def _own_literals(self, grace: Grace) -> Iterator[TimedLiteral]:
        for fact, timeline in self.model.task.timelines.items():
            yield from timeline[:-1]
            last, extra = timeline[-1], grace.shared if self.model.is_shared(fact) else grace.private
            if last.holds or self.model.is_contested(fact):
                yield last
            elif extra < inf:
                yield last._replace(time=last.time + Fraction(extra))

    def _deadlines(self, grace: Grace) -> list[Deadline]:
        norms = self.model.task.norms if grace.shared < inf else ()
        return [replace(n, time=n.time + Fraction(grace.shared)) for n in norms if isinstance(n, Deadline)]


def _token(word: str, action: str) -> Atom:
    return Atom(f"{word}-{action}")


def _lasting(duration: Fraction) -> tuple[DurationBound, ...]:
    return (DurationBound("=", Number(duration)),)
