"""Testing any conditions at the moments of a run's steps, after the simulation."""

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from planning.model.domain import Moment
from planning.model.expression import Condition
from planning.model.numbers import TOLERANCE
from planning.simulation.continuous import Segment
from planning.simulation.run import Run
from planning.simulation.state import State


class Test(NamedTuple):
    """A ground condition, at a moment of the step with this number."""

    step: int
    moment: Moment
    condition: Condition


def first_failures(run: Run, tests: Iterable[Test]) -> dict[Test, Fraction]:
    """For each test that fails, the first time at which it does. One pass over the run serves them all."""
    due: dict[tuple[int, Moment], list[Test]] = defaultdict(list)
    for test in tests:
        due[test.step, test.moment].append(test)
    failures: dict[Test, Fraction] = {}

    def check(test: Test, time: Fraction, state: State) -> None:
        if test not in failures and not state.holds(test.condition, run.plan.step(test.step).duration):
            failures[test] = time

    running: dict[int, Fraction] = {}
    state, states, since = State.initial(run.task), run.states(), Fraction(0)
    for happening in run.happenings if due else ():
        events, segment = (
            [act.event for act in happening.acts],
            Segment(since, happening.time, state, happening.reached),
        )
        ending = {event.step for event in events if event.moment is Moment.END}
        for step, started in running.items():
            margin = TOLERANCE / 10 if step in ending else None
            for test in due[step, Moment.THROUGHOUT]:
                if started < since or not segment.moves(test.condition):
                    check(test, since, state)
                if sample := segment.first_failure(test.condition, run.plan.step(step).duration, margin):
                    failures.setdefault(test, sample.time)
        state.values.update(happening.reached)
        for step, moment, _, _ in events:
            for test in due.get((step, moment), ()):
                check(test, happening.time, state)
            if moment is Moment.END:
                running.pop(step, None)
            elif (step, Moment.THROUGHOUT) in due:
                running[step] = happening.time
        since, (_, state) = happening.time, next(states)
    return failures
