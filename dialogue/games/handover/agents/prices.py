"""What a party says of its cost, if there is money: the prices of its offers, its stakes, and the cost of a part."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

from dialogue.games.handover.agents.abilities import OwnAbilities
from dialogue.games.handover.agents.tallies import Tallies
from dialogue.games.handover.agents.work import Work
from dialogue.games.handover.protocol.stakes import Stake, Stakes
from planning.model.domain import IS_VIOLATED, Preference, Update, violations
from planning.model.expression import Condition, Fluent, conjunction, conjuncts, reads
from planning.model.graphs import closure
from planning.model.ground import GroundAction, instantiate
from planning.model.norm import DueTime
from planning.model.task import cost_value
from planning.simulation.preferences import job_in, whole_plan_cases, whole_plan_verdicts
from planning.simulation.run import Run
from planning.simulation.state import State, Undefined
from planning.simulation.valuation import cost, counts_steps
from planning.timing.trace import FINISH, step_of

_ZERO = Fraction(0)


class OwnPrices:
    """Prices and stakes only guide the chair. What counts is the cost that the simulator gives for a whole plan."""

    def __init__(self, abilities: OwnAbilities) -> None:
        self._abilities, self._model, task = abilities, abilities.model, abilities.model.task
        self._initial, self._value = State.initial(task), cost_value(task)
        assert self._value.measure
        # The weight of each part of the metric is what one more unit of it adds. That is exact for a sum.
        metric = self._value.measure.quantity
        self._weights = dict.fromkeys((v for v in reads(metric) if isinstance(v, Fluent)), _ZERO)
        values = {
            v: _ZERO if v.name == IS_VIOLATED else self._initial.values.get(v, _ZERO) for v in self._weights
        }
        self._time_weight = _ZERO
        with suppress(Undefined):
            base = State(set(), values).value(metric, _ZERO)
            self._time_weight = State(set(), values).value(metric, Fraction(1)) - base
            for fluent, value in values.items():
                self._weights[fluent] = State(set(), values | {fluent: value + 1}).value(metric, _ZERO) - base
        self._step_price = self._time_weight if counts_steps(task, self._value) else _ZERO
        self._time_weight -= self._step_price

    def of_action(self, action: GroundAction) -> Fraction:
        """What the action would add to the cost in the initial state."""
        length = self._abilities.maker.lengths(action).shortest
        each = (
            self._added(snap.updates, self._initial, length) * (length if snap is action.throughout else 1)
            for snap in action.snaps
        )
        return sum(each, self._step_price)

    def _added(self, updates: Iterable[Update], state: State, duration: Fraction | None) -> Fraction:
        total = _ZERO
        for update in (update for update in updates if update.fluent in self._weights):
            with suppress(Undefined):
                new = state.updated(update, state.value(update.amount, duration))
                total += self._weights[update.fluent] * (new - state.value(update.fluent))
        return total

    @cached_property
    def only_grows(self) -> bool:
        """Whether no step lowers the metric, as far as the initial state shows."""
        offered = (action for own in self._abilities.behind for action in own)
        return not self._weights or all(
            self.of_action(a) >= 0 for a in (*offered, *self._abilities.silent_actions)
        )

    @cached_property
    def prices(self) -> Sequence[Fraction]:
        return [min(map(self.of_action, actions)) for actions in self._abilities.behind]

    def stated(self) -> Stakes:
        for_time = [Stake(by=_ZERO, rate=self._time_weight)] if self._time_weight > 0 else []
        stakes = (*self._for_dues.values(), *self._for_jobs.values(), *for_time)
        return Stakes(tuple(self.prices) if any(self.prices) else (), stakes)

    @cached_property
    def _for_dues(self) -> Mapping[DueTime, Stake]:
        task, found = self._model.task, {}
        for due in task.due_times:
            if (due.rate or due.once) and (event := self._event(instantiate(task, due.condition, {}))):
                found[due] = replace(event, by=due.time, rate=due.rate or _ZERO, once=due.once or _ZERO)
        return found

    @cached_property
    def _for_jobs(self) -> Mapping[Preference, Stake]:
        """A stake for each optional job. If it counts only by some time, then to be late loses all its worth."""
        task, found = self._model.task, {}
        limits = {instantiate(task, due.condition, {}): due.time for due in task.due_times if due.is_hard}
        for case in whole_plan_cases(task):
            worth, wanted = self.worth_of(case), job_in(case)
            if worth > 0 and wanted and not self._initial.holds(wanted) and (event := self._event(wanted)):
                times = (time for rule in case.constraints for time in rule.times)
                by = min(times, default=limits.get(wanted))
                found[case] = replace(event, worth=worth, by=by, once=_ZERO if by is None else worth)
        return found

    def worth_of(self, job: Preference) -> Fraction:
        return self._weights.get(violations(job.name), _ZERO)

    def _event(self, condition: Condition) -> Stake | None:
        """The coming of the condition, as the chair can follow it. None if that needs no handover."""
        shared = [part for part in conjuncts(condition) if self._model.is_public(part)]
        after = tuple(self._tallies.leading_to(condition))
        return Stake(str(conjunction(shared)) if shared else "", after) if shared or after else None

    @cached_property
    def _tallies(self) -> Tallies:
        return Tallies(self._abilities)

    def priced(self, work: Work, run: Run) -> Work:
        """The work, with the cost of its part. That leaves out the stakes, since those depend on the whole plan."""
        if not self._model.common.money or (whole := cost(run, self._value)) == float("inf"):
            return work
        staked = self._time_weight * run.makespan
        staked += sum(due.charge(time) for due, time in run.first_held.items() if due in self._for_dues)
        staked += sum(
            self._for_jobs[c].worth
            for c, kept in whole_plan_verdicts(run)
            if not kept and c in self._for_jobs
        )
        prices = self._by_handover(work, self._step_prices(run))
        return replace(work, part=replace(work.part, cost=Fraction(whole) - staked, prices=prices))

    def _step_prices(self, run: Run) -> dict[int, Fraction]:
        prices: dict[int, Fraction] = defaultdict(lambda: self._step_price)
        for change in run.walk() if self._weights else ():
            for act in (act for act in change.happening.acts if act.event.step):
                number = act.event.step
                prices[number] += self._added(act.updates, change.before, run.plan.step(number).duration)
        for number, (step, action) in enumerate(zip(run.plan.steps, run.actions, strict=True), 1):
            if action and step.duration:
                prices[number] += (
                    self._added(action.throughout.updates, self._initial, step.duration) * step.duration
                )
        return prices

    def _by_handover(self, work: Work, prices: Mapping[int, Fraction]) -> tuple[Fraction, ...]:
        """A private step counts for the first handover that it leads to, or else for the last that it follows."""
        totals = {number: prices[number] for number in work.shown}
        later, earlier = defaultdict(set), defaultdict(set)
        for before, after, least in work.lags:
            if min(before, after) > FINISH and least >= 0:
                later[step_of(before)].add(step_of(after))
                earlier[step_of(after)].add(step_of(before))
        for step in (step.number for step in work.steps if step.number not in totals and prices[step.number]):
            following = totals.keys() & closure([step], later.__getitem__)
            preceding = totals.keys() & closure([step], earlier.__getitem__)
            if following or preceding:
                totals[min(following) if following else max(preceding)] += prices[step]
        return tuple(totals.values()) if any(totals.values()) else ()
