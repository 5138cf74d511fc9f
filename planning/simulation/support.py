"""What a plan depends on: the causal links between its steps, and the parts of the initial state that it reads."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from planning.model.domain import Moment
from planning.model.expression import Fluent, Variable, reads
from planning.model.ground import Snap, instantiate
from planning.simulation.run import Run
from planning.simulation.state import State
from planning.simulation.trajectory import ground_constraints


class CausalLink(NamedTuple):
    """A causal link: the step `consumer` reads a variable that the step `producer` wrote last.

    The producer 0 is the initial state with its timed literals. The consumer None is the goal.
    """

    producer: int
    variable: Variable
    consumer: int | None


def causal_links(run: Run) -> list[CausalLink]:
    """Every causal link of the run, in order of time.

    In a disjunction, only the part that decides its truth has links. A fluent is linked to the step that last
    updated it. An update other than `assign` also reads its fluent. A continuous effect counts from its step's start.
    A derived fact has the links of the basic facts beneath it.
    """
    links: dict[CausalLink, None] = {}
    producers: dict[Variable, int] = {}

    def note(variables: Iterable[Variable], consumer: int | None) -> None:
        for variable in sorted(set(variables)):
            links[CausalLink(producers.get(variable, 0), variable, consumer)] = None

    def record_writes(variables: frozenset[Variable], step: int) -> None:
        producers.update(dict.fromkeys(variables, step))
        for reader, snap in invariants.items():
            if not snap.reads.isdisjoint(variables):
                due[reader] = snap

    # The running steps whose invariants may come to rest on other variables, and those to look at after a happening.
    invariants: dict[int, Snap] = {}
    due: dict[int, Snap] = {}
    for change in run.walk():
        happening = change.happening
        # Simultaneous events all read before any of them writes.
        for act in happening.acts:
            if step := act.event.step:
                note(_needed(change.before, act.event.snap, run.plan.step(step).duration), step)
                if act.updates:
                    note(reads(*(update.amount for update in act.updates)), step)
                    note((update.fluent for update in act.updates if update.operator != "assign"), step)
        for act in happening.acts:
            step = act.event.step
            record_writes(act.writes, step)
            action = run.actions[step - 1] if step else None
            if action and action.end and act.event.moment is Moment.START:
                snap = due[step] = action.throughout
                # Only tests and rates can change what they depend on while the step runs.
                if snap.tests or snap.writes:
                    invariants[step] = snap
                if snap.writes:
                    note(snap.writes | reads(*(update.amount for update in snap.possible_updates)), step)
                    record_writes(snap.writes, step)
        for act in happening.acts:
            if act.event.moment is Moment.END:
                invariants.pop(act.event.step, None)
                due.pop(act.event.step, None)
        for step, snap in due.items():
            needed = _needed(change.after, snap, run.plan.step(step).duration)
            # A step does not support itself through its own continuous effect.
            note((v for v in needed if not (v in snap.writes and producers.get(v) == step)), step)
        due.clear()
    note(reads(*run.final.deciding(instantiate(run.task, run.task.problem.goal, {}))), None)
    return list(links)


def rests_on(run: Run) -> list[Variable]:
    """The facts and fluents whose initial values, or timed literals, decide how the run goes."""
    links = causal_links(run)
    found = {link.variable for link in links if link.producer == 0 or link.variable in run.task.timelines}
    if constraints := ground_constraints(run.task):
        initial = State.initial(run.task)
        conditions = (c for constraint, norm in constraints if norm is None for c in constraint.conditions)
        found.update(v for c in conditions for v in reads(*initial.deciding(c)) if v in initial.facts)
    return sorted(found, key=lambda variable: (isinstance(variable, Fluent), variable))


def _needed(state: State, snap: Snap, duration: Fraction | None) -> Iterator[Variable]:
    """The variables that the snap depends on in this state."""
    yield from snap.needs
    for test in snap.tests:
        yield from reads(*state.deciding(test, duration))
    yield from snap.reads - reads(*snap.conditions)
