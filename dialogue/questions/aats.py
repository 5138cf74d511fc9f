"""A proposal as a path through an action-based alternating transition system (AATS)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from planning.model.domain import Moment
from planning.model.norm import Value
from planning.model.plan import Call, Plan, Step
from planning.simulation.run import Run
from planning.simulation.state import State
from planning.simulation.valuation import Status, cost, status


@dataclass(frozen=True)
class Transition:
    """One step of the AATS: a joint action takes the state `before` to the state `after`.

    `joint_action` gives what each performer starts or ends at this time; None stands for all together, and the
    world's timed literals are nobody's. `valuation` says how the transition bears on each value.
    """

    time: Fraction
    before: State
    joint_action: Mapping[str | None, tuple[tuple[Moment, Call], ...]]
    after: State
    valuation: Mapping[str, Status]


def transitions(
    run: Run, values: Sequence[Value] = (), performers: Sequence[str | None] = ()
) -> Iterator[Transition]:
    """The run as a path through the AATS, a transition for each happening.

    A transition promotes a value if a plan that stopped after it would stand better on that value than one
    that stopped before it, and demotes the value if worse.
    """

    def standing(state: State, time: Fraction) -> list[tuple[int, Fraction | float]]:
        so_far = replace(run, final=state, plan=Plan((Step(min(time, run.makespan), Call("")),)))
        return [("+=-".index(status(so_far, value)), cost(so_far, value)) for value in values]

    before = State.initial(run.task)
    old = standing(before, Fraction(0))
    for happening, state in run.states():
        joint: dict[str | None, tuple[tuple[Moment, Call], ...]] = {}
        for event in (act.event for act in happening.acts if act.event.step):
            agent = performers[event.step - 1] if performers else None
            joint[agent] = (*joint.get(agent, ()), (event.moment, run.plan.step(event.step).action))
        after = state.copy()
        new = standing(after, happening.time)
        signs: list[Status] = ["+" if b < a else "-" if b > a else "=" for a, b in zip(old, new, strict=True)]
        yield Transition(
            happening.time, before, joint, after, {v.name: s for v, s in zip(values, signs, strict=True)}
        )
        before, old = after, new
