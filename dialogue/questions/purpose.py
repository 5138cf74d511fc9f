"""Whether a step is useful: what it serves, and whether its effects hold already."""

from itertools import pairwise

from dialogue.questions.answers import named, no, of_known_step, yes
from dialogue.questions.question import Answer, Case
from dialogue.questions.steps import achievements, state_before
from planning.model.expression import Atom
from planning.model.ground import GroundAction
from planning.model.plan import Plan
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.simulation.support import causal_links
from planning.simulation.valuation import score
from planning.words import capital, listed

_PASSES = 20
"""The most rounds of leaving out the steps that fail because an earlier step was left out."""
_LINKS_SHOWN = 6


@of_known_step
def serves(case: Case, step: int, _: GroundAction) -> Answer:
    """Whether the step serves the goal or a value.

    The answer is no if the plan stays valid, and no worse on any value, without the step and the steps that then
    cannot run.
    """
    shorter, dropped = _without(case, step)
    if shorter.valid:
        if worse := _worse_without(case, step, shorter):
            return yes(case, worse)
        left_out = listed(named(case, number) for number in sorted(dropped))
        because = f"Without {left_out} the plan is valid, and no worse."
        return Answer(False, (because,), shorter.plan, good=False)
    if chain := _chain(case, step):
        return yes(case, *chain)
    if loss := _loss(case, step):
        return yes(case, loss)
    return no(f"As the plan stands, no chain of causal links leads from {named(case, step)} to the goal.")


@of_known_step
def achieves_something_new(case: Case, step: int, _: GroundAction) -> Answer:
    """Whether the step makes something true that was not, or the plan is worse without it."""
    name, before = named(case, step), state_before(case.run, step)
    achieved = achievements(case.run, step)
    if new := [condition for condition in achieved if not before.holds(condition)]:
        return yes(case, f"{capital(name)} brings about {listed(new)}, which did not hold before it.")
    if loss := _loss(case, step):
        return yes(case, loss)
    if achieved:
        return no(f"All that {name} achieves holds before it starts: {listed(achieved)}.")
    return no(f"{capital(name)} leaves everything as it was.")


def _loss(case: Case, step: int) -> str | None:
    """A sentence on what goes wrong, or gets worse, when only this step is left out. None if nothing does."""
    steps, name = case.run.plan.steps, named(case, step)
    shorter = check(case.task, Plan(steps[: step - 1] + steps[step:]), case.tolerance)
    known = {(fault.kind, fault.condition) for fault in case.run.faults}
    if new := [fault for fault in shorter.faults if (fault.kind, fault.condition) not in known]:
        problem = f"lacks {new[0].condition}" if new[0].condition else "is not valid"
        return f"Without {name} the plan {problem}."
    return _worse_without(case, step, shorter)


def _worse_without(case: Case, step: int, shorter: Run) -> str | None:
    """A sentence that names the values on which the plan does worse without the step, if there are any."""
    worse = [value.name for value in case.prefers if score(shorter, [value]) > score(case.run, [value])]
    return f"Without {named(case, step)} the plan does worse on {listed(worse)}." if worse else None


def _without(case: Case, step: int) -> tuple[Run, set[int]]:
    """The run without the step and the steps that then fail, and the numbers of all the steps left out."""
    steps, dropped = case.run.plan.steps, {step}
    for _ in range(_PASSES):
        kept = [number for number in range(1, len(steps) + 1) if number not in dropped]
        run = check(case.task, Plan(tuple(steps[number - 1] for number in kept)), case.tolerance)
        # A fault with no step is a missed goal or a broken norm, which leaving out more steps is unlikely to mend.
        if run.valid or any(fault.step is None for fault in run.faults):
            break
        dropped |= {kept[fault.step - 1] for fault in run.faults if fault.step}
    return run, dropped


def _chain(case: Case, step: int) -> list[str]:
    """The shortest chain of causal links from the step to the goal, in words. Facts are preferred to fluents."""
    import networkx  # Slow to import, and no other question needs it.

    # Of two links between the same steps the graph keeps the last, so facts go last.
    links = sorted(causal_links(case.run), key=lambda link: isinstance(link.variable, Atom))
    graph: networkx.DiGraph[int] = networkx.DiGraph()
    goal, ids = len(case.plan.steps) + 1, case.task.step_ids(case.plan)
    graph.add_nodes_from([step, goal])
    for producer, variable, consumer in links:
        # A fluent weighs more than any whole chain of facts.
        weight = 1 if isinstance(variable, Atom) else goal
        graph.add_edge(producer, consumer or goal, variable=variable, weight=weight)
    if not networkx.has_path(graph, step, goal):
        return []
    chain = [
        f"{capital(named(case, producer))} supplies {graph.edges[producer, consumer]['variable']} "
        f"to {'the goal' if consumer == goal else f'step {ids[consumer - 1]}'}."
        for producer, consumer in pairwise(networkx.shortest_path(graph, step, goal, "weight"))
    ]
    if len(chain) > _LINKS_SHOWN + 1:
        chain[_LINKS_SHOWN - 1 : -1] = [f"The chain goes on through {len(chain) - _LINKS_SHOWN} more steps."]
    return chain
