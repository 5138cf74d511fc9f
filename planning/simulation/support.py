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


class Link(NamedTuple):
    """A causal link: the step `consumer` reads a variable that the step `producer` wrote last.

    The producer 0 is the initial state with its timed literals. The consumer None is the goal.
    """

    producer: int
    variable: Variable
    consumer: int | None


def causal_links(run: Run) -> list[Link]:
    """Every causal link of the run, in order of time.

    In a disjunction, only the part that decides its truth has links. A fluent is linked to the step that last
    updated it. An update other than `assign` also reads its fluent. A continuous effect counts from its step's start.
    A derived fact has the links of the basic facts beneath it.
    """
    links: dict[Link, None] = {}
    producers: dict[Variable, int] = {}

    def note(variables: Iterable[Variable], consumer: int | None) -> None:
        links.update({Link(producers.get(v, 0), v, consumer): None for v in sorted(set(variables))})

    state = State.initial(run.task)
    invariants: dict[int, Snap] = {}
    states = run.states()
    for happening in run.happenings:
        if happening.reached:
            state.values.update(happening.reached)
        for act in happening.acts:
            if step := act.event.step:
                note(_needed(state, act.event.snap, run.plan.step(step).duration), step)
                note(reads(*(update.amount for update in act.updates)), step)
                note((update.fluent for update in act.updates if update.operator != "assign"), step)
        _, state = next(states)
        due: dict[int, Snap] = {}
        for act in happening.acts:
            event, written = act.event, act.writes
            producers.update(dict.fromkeys(written, event.step))
            due |= {n: snap for n, snap in invariants.items() if not snap.reads.isdisjoint(written)}
            action = run.actions[event.step - 1] if event.step else None
            if action and action.end and event.moment is Moment.START:
                due[event.step] = action.throughout
                # Only tests and rates can change what they depend on while the step runs.
                if action.throughout.tests or action.throughout.writes:
                    invariants[event.step] = action.throughout
                if flowing := action.throughout.writes:
                    note(
                        flowing | reads(*(update.amount for update in action.throughout.possible_updates)),
                        event.step,
                    )
                    producers.update(dict.fromkeys(flowing, event.step))
                    due |= {n: snap for n, snap in invariants.items() if not snap.reads.isdisjoint(flowing)}
        for act in happening.acts:
            if act.event.moment is Moment.END:
                invariants.pop(act.event.step, None)
                due.pop(act.event.step, None)
        for number, snap in due.items():
            needed = _needed(state, snap, run.plan.step(number).duration)
            note((v for v in needed if not (v in snap.writes and producers.get(v) == number)), number)
    note(reads(*state.deciding(instantiate(run.task, run.task.problem.goal, {}))), None)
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
