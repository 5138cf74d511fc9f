"""Action allocation: giving each step to a member who can perform it, and spreading the work evenly."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import islice
from typing import Any

from dialogue.games.plan.protocol.state import timing_key
from dialogue.games.team.content import Performers
from dialogue.games.team.progress import committed_steps, lost_steps, possible_performers
from dialogue.games.team.spreading import Allocation, Choices, double_booked, spread_out
from dialogue.games.team.state import Team
from dialogue.games.team.subgoals import Subgoals
from planning.model.plan import Call, Plan, Step
from planning.simulation.run import Run
from planning.timing import schedule

_ORDERS: tuple[Callable[[Step], Any], ...] = (lambda step: step.start - step.end, lambda step: step.start)
"""Longest step first spreads the work evenly. Earliest step first avoids giving a member two steps at once."""


def allocations(team: Team, run: Run, subgoals: Subgoals) -> list[Allocation]:
    """Ways to allocate a run's plan that give no member two steps at once, and are no known dead ends.

    A member that has a step in the committed plan keeps that step. Steps are delayed only if the plan's own times
    do not do, and then the `subgoals` keep their order.
    """
    plan, longest = run.plan, team.longest_durations
    kept = _kept_performers(team, plan)
    choices = [
        [kept[i]] if i in kept else possible_performers(team, step.action)
        for i, step in enumerate(plan.steps)
    ]
    found = []
    for order in _ORDERS:
        # Steps with the fewest possible performers choose first.
        indices = sorted(range(len(choices)), key=lambda i: (len(choices[i]), order(plan.steps[i])))
        performers = _greedy(plan.steps, choices, indices)
        if not double_booked(plan, performers, longest):
            found.append(Allocation(run, performers))
    if found:
        return found
    spread = spread_out(run, choices, team.now, longest, subgoals)
    return list(islice((each for each in spread if timing_key(each.run.plan) not in team.struck), 1))


def _greedy(steps: Sequence[Step], choices: Choices, order: list[int]) -> Performers:
    """Give each step in turn to a member that is free at the time, and of those to the one with the least work."""
    steps_of: defaultdict[str, list[Step]] = defaultdict(list)
    loads: defaultdict[str, Fraction] = defaultdict(Fraction)
    chosen: dict[int, tuple[str, ...]] = {}

    def workload(name: str, step: Step) -> tuple[int, Fraction, int]:
        overlaps = sum(other.start < step.end and step.start < other.end for other in steps_of[name])
        return overlaps, loads[name], len(steps_of[name])

    for index in order:
        step, options = steps[index], choices[index]
        chosen[index] = options[0] if len(options) == 1 else min(options, key=lambda o: workload(o[0], step))
        for name in chosen[index]:
            steps_of[name].append(step)
            loads[name] += step.end - step.start
    return tuple(chosen[index] for index in range(len(steps)))


def _kept_performers(team: Team, plan: Plan) -> dict[int, tuple[str, ...]]:
    """The performers of the steps that have started or need no new performer, by index in the new plan."""
    gone = set(lost_steps(team))
    holders: dict[Call, list[tuple[str, ...]]] = {}
    for number, step, names in committed_steps(team):
        if number not in gone and (step.start < team.now or names in possible_performers(team, step.action)):
            holders.setdefault(step.action, []).append(names)
    return {i: holders[s.action].pop(0) for i, s in enumerate(plan.steps) if holders.get(s.action)}


def unperformable(team: Team, plan: Plan) -> list[Call]:
    """Patterns for the future steps that no member can perform, each as general as is still true."""
    future = (step.action for step in plan.steps if step.start >= team.now)
    calls = (call for call in future if not possible_performers(team, call))
    patterns = {pattern for own in team.abilities.values() for pattern in own.calls}
    return list(dict.fromkeys(call.widest_outside(patterns) for call in calls))


def precedence(run: Run, performers: Performers) -> tuple[tuple[int, ...], ...]:
    """For each step, the steps that must end before it starts. Steps that follow by transitivity are left out.

    A step follows the steps that it waits for in the temporal network, and the steps that its performer has
    finished by then.
    """
    network, steps = schedule(run.task, run.plan), run.plan.steps
    awaited: dict[int, set[int]] = {}
    earlier: dict[int, set[int]] = {}
    own: dict[str, list[int]] = {}
    direct = []
    for number, (step, names) in enumerate(zip(steps, performers, strict=True), 1):
        waits = [n for n in network.waits_for(number) if n < number]
        awaited[number] = set(waits).union(*(awaited[n] for n in waits))
        before = awaited[number].union(*(own.setdefault(name, []) for name in names))
        # Going back from the latest step, one that a nearer step already follows needs no link of its own.
        earlier[number], nearest = set(), []
        for n in sorted(before, reverse=True):
            if n not in earlier[number] and steps[n - 1].end <= step.start:
                earlier[number] |= {n, *earlier[n]}
                nearest.append(n)
        direct.append(tuple(reversed(nearest)))
        for name in names:
            own[name].append(number)
    return tuple(direct)
