"""A proposal as a path through an action-based alternating transition system (AATS)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from dialogue.questions.scheme import Proposal
from dialogue.questions.stated_model import stated_model
from planning.model.domain import Moment
from planning.model.norm import Value
from planning.model.plan import Call, Plan, Step
from planning.simulation.simulator import check
from planning.simulation.state import State
from planning.simulation.valuation import STATUS_COSTS, Status, cost, status


@dataclass(frozen=True)
class Transition:
    """At this time, a joint action takes the state `before` to the state `after`.

    A state has its `facts` and the `values` of its fluents. `joint_action` has what each performer starts or ends.
    Its key None stands for all agents together, and it is empty if only timed literals happen. `valuation` says
    whether the transition promotes (+) or demotes (-) each value, or is neutral (=).
    """

    time: Fraction
    before: State
    joint_action: Mapping[str | None, Sequence[tuple[Moment, Call]]]
    after: State
    valuation: Mapping[str, Status]


def transitions(proposal: Proposal, values: Sequence[Value] = ()) -> Iterator[Transition]:
    """The proposal as a path through its AATS, with one transition for each happening.

    The states hold only what the proposal states, so no agent's model is needed. A transition promotes one of the
    `values` if the plan up to its end does better on that value than the plan before it, and demotes it if worse.

    >>> from dialogue import argue, copy_example, read_scenario
    >>> scenario = read_scenario(copy_example("bakery", "."))
    >>> for step in transitions(argue(scenario).game.entry(1).proposal, scenario.party("baker").prefers):
    ...     if step.valuation["money"] == "-":
    ...         print(step.time, *(f"{moment.value} {call}" for moment, call in step.joint_action[None]))
    55 at end (fire gas)
    """
    run = check(stated_model(proposal), proposal.plan)
    performers = [step.by for step in sorted(proposal.steps, key=lambda step: step.start)]

    def scores(state: State, time: Fraction) -> list[tuple[Fraction, Fraction | float]]:
        so_far = replace(run, final=state, plan=Plan((Step(min(time, run.makespan), Call("")),)))
        return [(STATUS_COSTS[status(so_far, value)], cost(so_far, value)) for value in values]

    before = State.initial(run.task)
    old = scores(before, Fraction(0))
    # A transition starts in the state that the last one left, so continuous change counts as a part of it.
    for change in run.walk():
        happening, state = change.happening, change.after
        joint: dict[str | None, list[tuple[Moment, Call]]] = {}
        for event in (act.event for act in happening.acts if act.event.step):
            joint.setdefault(performers[event.step - 1], []).append(
                (event.moment, run.plan.step(event.step).action)
            )
        after, new = state.copy(), scores(state, happening.time)
        valuation: dict[str, Status] = {
            value.name: "+" if b < a else "-" if b > a else "="
            for value, a, b in zip(values, old, new, strict=True)
        }
        yield Transition(happening.time, before, joint, after, valuation)
        before, old = after, new
