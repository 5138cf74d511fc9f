"""Planning a stretch of a plan again, while the steps before it and after it stay."""

from collections.abc import Iterator
from fractions import Fraction
from random import Random
from typing import NamedTuple

from planning.engines.lowering.objects import nearby_objects, with_only
from planning.engines.lowering.rewriting import linear
from planning.model.expression import (
    Arithmetic,
    Atom,
    Compare,
    Condition,
    Fluent,
    Not,
    Number,
    conjunction,
)
from planning.model.ground import ground_goals
from planning.model.plan import Plan, concatenated, shifted
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.simulation.support import causal_links
from planning.timing.remainder import remainder

_SHORTEST = 6


class Stretch(NamedTuple):
    """The steps of a valid plan from index `first` up to index `last`, which is not included.

    A `narrow` stretch is planned with only the objects near its steps.
    """

    plan: Plan
    first: int
    last: int
    narrow: bool = False

    def task(self, whole: Task) -> Task:
        """The task of doing what the stretch does, once the steps before it have ended.

        Overlaps with the other steps are ignored, so a plan for this task gives only a candidate for the whole.
        """
        steps = self.plan.steps
        before = check(whole, Plan(steps[: self.first]))
        rest = remainder(before, steps[self.first].start, waiting=False)
        if self.last < len(steps):
            rest = rest.with_problem(
                goal=conjunction(dict.fromkeys(self._needed_later(check(whole, self.plan))))
            )
        if not self.narrow:
            return rest
        used = {arg for step in steps[self.first : self.last] for arg in step.action.args}
        return with_only(rest, nearby_objects(rest, used, 1, Random(self.first)))

    def replaced_by(self, plan: Plan) -> Plan:
        """The whole plan with these steps in place of the stretch. The three parts do not overlap yet."""
        steps = self.plan.steps
        after = Plan(shifted(steps[self.last :], -steps[self.last - 1].start))
        return concatenated(concatenated(Plan(steps[: self.first]), plan), after)

    def _needed_later(self, run: Run) -> Iterator[Condition]:
        """What the goal and the later steps take from the state after the stretch."""
        task = run.task
        state = check(task, Plan(self.plan.steps[: self.last])).final
        for producer, variable, consumer in causal_links(run):
            crosses = producer <= self.last and (consumer is None or consumer > self.last)
            if crosses and isinstance(variable, Atom) and not task.domain.is_static(variable):
                yield variable if variable in state.facts else Not(variable)
        later = (
            condition for action in run.actions[self.last :] if action for condition in action.conditions
        )
        for test in (*later, *ground_goals(task)):
            for fluent, symbol in _wanted_directions(task, test):
                if fluent in state.values:
                    yield Compare(symbol, fluent, Number(state.values[fluent]))


def _wanted_directions(task: Task, test: Condition) -> Iterator[tuple[Fluent, str]]:
    """Each changing fluent of a linear comparison, with `>=` if more of it does no harm, or `<=` if less does none."""
    if isinstance(test, Compare):
        weights = linear(Arithmetic("-", (test.left, test.right))) or {}
        for fluent, weight in weights.items():
            if fluent and not task.domain.is_static(fluent):
                is_more = (weight > Fraction(0)) == (">" in test.operator)
                yield fluent, "=" if test.operator == "=" else ">=" if is_more else "<="


def stretches(plan: Plan, random: Random, narrow: bool = False) -> list[Stretch]:
    """Stretches of several lengths that cover the plan, in a random order. None is the whole plan."""
    count, length = len(plan.steps), _SHORTEST
    found: list[tuple[int, Stretch]] = []
    while length < count:
        starts = {*range(random.randrange(length // 2), count - length, length // 2), 0, count - length}
        own = [Stretch(plan, first, first + length, narrow) for first in sorted(starts)]
        random.shuffle(own)
        found += enumerate(own)
        length = length * 3 // 2
    random.shuffle(found)
    return [stretch for _, stretch in sorted(found, key=lambda pair: pair[0])]  # The lengths take turns.
