"""Lags and time limits in a form that a planner understands."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction

from dialogue.games.handover.agents.model import Model
from dialogue.games.handover.protocol.anonymous import with_anonymous
from planning.model.domain import Action, DurationBound, Effect, Moment
from planning.model.editing import at, declaring, mark, requiring
from planning.model.expression import Atom, Number, conjunction
from planning.model.numbers import EPSILON
from planning.model.plan import Call, Step
from planning.model.problem import TimedLiteral
from planning.model.task import Task
from planning.timing.projection import Lag
from planning.timing.trace import BEGIN, FINISH

GAPS = 20 * EPSILON
"""The most that gaps of epsilon are taken to add to a lag."""


class Waits:
    """A step that only waits stands for each forward lag. The other lags are left to the exact timing.

    `handovers` has the step at each point. Its action leaves the marks `begun` and `done` under the step's name.
    `steps` are the waits at the present times of those steps.
    """

    def __init__(self, lags: Iterable[Lag], handovers: Mapping[int, Step]) -> None:
        self.steps: list[Step] = []
        self._actions: list[Action] = []
        self._needs: dict[str, list[Atom]] = defaultdict(list)
        """The facts that each handover needs, by its name. The goal has no name."""
        for before, after, least in (lag for lag in lags if lag.least > 0 and not lag.is_latest_time):
            name = "" if after == FINISH else handovers[after].action.name
            if before == BEGIN:
                self._add(name, None, Fraction(0), least)
            elif least >= (length := (step := handovers[before]).end - step.start):
                self._add(name, mark("done", step.action.name), step.end + EPSILON, least - length)
            else:
                self._add(name, mark("begun", step.action.name), step.start + EPSILON, least)

    def _add(self, name: str, after: Atom | None, since: Fraction, least: Fraction) -> None:
        if (duration := _without_gaps(least)) > 0:
            wait = f"wait-{len(self.steps)}"
            needs, lasts = at(Moment.START, after) if after else (), DurationBound("=", Number(duration))
            after = mark("done", wait)
            self._actions.append(Action(wait, (), (lasts,), needs, (Effect(Moment.END, after),)))
            self.steps.append(Step(since, Call(wait), duration))
        if after:
            self._needs[name].append(after)

    def kept_in(self, task: Task, names: Mapping[str, str]) -> Task:
        """The task with the waits. `names` leads from each action that is a handover to the name of its step."""
        actions = task.domain.actions
        waiting = (
            requiring(actions[own], at(Moment.START, *self._needs[name])) for own, name in names.items()
        )
        task = with_anonymous(task, [*waiting, *self._actions])
        task = declaring(task, *(mark("done", wait.name) for wait in self._actions))
        return task.with_problem(goal=conjunction([task.problem.goal, *self._needs[""]]))


def without_closings(model: Model) -> Iterator[TimedLiteral]:
    """The party's timed literals, less those that close a last window. A late part still shows what cannot be met."""
    task = model.task
    for timed in task.problem.timed:
        is_last = (
            not timed.holds and timed == task.timelines[timed.fact][-1] and not model.is_contested(timed.fact)
        )
        if not is_last:
            yield timed


def _without_gaps(lag: Fraction) -> Fraction:
    """The duration of the wait for a lag. A planner adds gaps of its own, and some are much faster with round times."""
    rounded = round(lag, 1)
    return rounded if 0 <= lag - rounded <= GAPS else lag - 2 * EPSILON
