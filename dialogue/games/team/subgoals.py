"""Subgoals in a plan: when each is reached, which steps serve it, and keeping them in the team's order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from planning.model.expression import Atom, Condition, Fluent, conjunction, conjuncts, reads, walk
from planning.model.graphs import closure
from planning.model.ground import instantiate
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.simulation.support import CausalLink, causal_links
from planning.simulation.trajectory import truth_histories
from planning.timing import reschedule
from planning.timing.trace import Trace, is_end

Subgoals = Mapping[str, Condition]


class Reached(NamedTuple):
    """The last time at which a subgoal becomes true, and the step that makes it true."""

    time: Fraction
    step: int


def subgoals_of(goals: Iterable[Condition], named: Subgoals) -> dict[str, Condition]:
    """The named subgoals, then the other parts of the goals, grouped by the first predicate of each part."""
    covered = {part for condition in named.values() for part in conjuncts(condition)}
    groups: dict[str, list[Condition]] = {}
    for part in conjuncts(conjunction(goals)):
        if part not in covered:
            name = next((inner.name for inner in walk(part) if isinstance(inner, Atom | Fluent)), "rest")
            while name in named:
                name = f"other-{name}"
            groups.setdefault(name, []).append(part)
    return {**named, **{name: conjunction(parts) for name, parts in groups.items()}}


def reached(run: Run, subgoals: Subgoals) -> dict[str, Reached]:
    """The subgoals that a step makes true. A subgoal that always holds, or needs only timed literals, is left out."""
    watched: list[tuple[Condition, ...]] = [(instantiate(run.task, goal, {}),) for goal in subgoals.values()]
    found: dict[str, Reached] = {}
    for name, history in zip(subgoals, truth_histories(run, watched), strict=True):
        rises = [change for change in history if change.first]
        if rises and rises[-1].step:
            found[name] = Reached(rises[-1].time, rises[-1].step)
    return found


def order_in(run: Run, subgoals: Subgoals) -> tuple[str, ...]:
    """The names of the subgoals, in the order in which the run reaches them."""
    times = {name: entry.time for name, entry in reached(run, subgoals).items()}
    return tuple(sorted(subgoals, key=lambda name: times.get(name, 0)))


def in_order(run: Run, subgoals: Subgoals, order: Sequence[str]) -> Run | None:
    """The run with steps delayed until the subgoals are reached in this order, or None if that fails."""
    for _ in range(3 * len(order) + 1):
        found = reached(run, subgoals)
        pairs = pairwise(found[name] for name in order if name in found)
        if (clash := next(((a, b) for a, b in pairs if b.time < a.time), None)) is None:
            return run
        bounds = [step.start for step in run.plan.steps]
        bounds[clash[1].step - 1] += clash[0].time - clash[1].time
        if (later := reschedule(run.task, run.plan, not_before=bounds)) is None:
            break
        run = check(run.task, replace(later, name=run.plan.name))
    return None


def points_in_order(trace: Trace, subgoals: Subgoals) -> Iterator[tuple[int, int]]:
    """Pairs of points of the trace's network. While each pair keeps its order, so do the subgoals that are in order."""
    found = reached(trace.run, subgoals)
    writes: dict[str, list[int]] = {name: [] for name in found}
    for name, (time, _) in found.items():
        variables = reads(instantiate(trace.task, subgoals[name], {}))
        for point, act in trace.acts.items():
            if act.event.step and not variables.isdisjoint(act.writes):
                step = trace.steps[act.event.step - 1]
                if (step.end if is_end(point) else step.start) <= time:
                    writes[name].append(point)
    # All that brings about one subgoal must come before the last write that the next subgoal needs.
    for first, second in pairwise(name for name in subgoals if writes.get(name)):
        if found[first].time <= found[second].time:
            yield from ((point, writes[second][-1]) for point in writes[first])


def means_in(run: Run, subgoals: Subgoals, order: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """The actions that serve each subgoal. A step belongs to the first subgoal in `order` that depends on it.

    The last subgoal also gets the steps that serve no subgoal. A step that only gives back what it took, such as
    a channel or a tool, does not count as its supplier.
    """
    links: dict[int | None, list[CausalLink]] = defaultdict(list)
    for link in causal_links(run):
        action = run.actions[link.producer - 1] if link.producer else None
        if action and not (action.end and link.variable in action.start.deletes & action.end.adds):
            links[link.consumer].append(link)
    serves: dict[int, str] = {}
    for name in order:
        wanted = reads(instantiate(run.task, subgoals[name], {}))
        last = (link.producer for link in links[None] if link.variable in wanted)
        needed = closure(last, lambda step: (link.producer for link in links[step]))
        serves = dict.fromkeys(needed, name) | serves
    steps = list(enumerate(run.plan.steps, 1))
    return {
        name: tuple(str(s.action) for n, s in steps if serves.get(n, order[-1]) == name) for name in order
    }
