"""Testing any conditions at the moments of a run's steps, after the simulation."""

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from planning.model.domain import Moment
from planning.model.expression import Condition, reads
from planning.model.numbers import TOLERANCE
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

    # The start of each running step that has invariants to test.
    running: dict[int, Fraction] = {}
    since, tested = Fraction(0), {step for step, _ in due}
    for change in run.walk() if due else ():
        events = [act.event for act in change.happening.acts if act.event.step in tested]
        if not events and not running:
            continue
        now, segment = change.happening.time, change.segment
        ending = {event.step for event in events if event.moment is Moment.END}
        for step, started in running.items():
            for test in due[step, Moment.THROUGHOUT]:
                if not segment or not segment.moves(test.condition):
                    check(test, since, change.before)
                    continue
                # An invariant holds on an open interval, so the instant of the step's own start does not count.
                if started < since:
                    check(test, since, segment.state_at(since, reads(test.condition)))
                margin = TOLERANCE / 10 if step in ending else None
                if sample := segment.first_failure(test.condition, run.plan.step(step).duration, margin):
                    failures.setdefault(test, sample.time)
        for step, moment, _, _ in events:
            for test in due.get((step, moment), ()):
                check(test, now, change.before)
            if moment is Moment.END:
                running.pop(step, None)
            elif (step, Moment.THROUGHOUT) in due:
                running[step] = now
        since = now
    return failures
