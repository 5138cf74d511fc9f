"""Asking the planner for the rest of a running plan, when its own steps cannot work."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from planning.library import Budget, Planner, Restriction
from planning.library.budget import hurried
from planning.limits import TimeLimit
from planning.model.expression import conjunction
from planning.model.ground import ground_goals
from planning.model.norm import Deadline, Forbid
from planning.model.plan import Call, Plan, shifted
from planning.model.task import Task
from planning.repair.running_plan import RunningPlan
from planning.simulation.run import FaultKind, Run, faults_of
from planning.simulation.simulator import check
from planning.simulation.support import causal_links
from planning.timing.progress import ProgressEntry, counted_faults, in_order, plan_of, unknown_durations
from planning.timing.remainder import remainder
from planning.timing.rescheduling import is_timing_fault

_CANDIDATES = 4
_ROUNDS = 3
"""The most rounds of search. Each new round leaves out the actions that some model rejected."""


class _Rest(NamedTuple):
    """The steps that are taken as `given`, and the `task` that remains after them.

    It is `sound` if a proof that this task has no plan also holds for the whole repair.
    """

    given: list[ProgressEntry]
    task: Task
    sound: bool = False


def replanned(
    failing: RunningPlan, planner: Planner, limit: TimeLimit
) -> tuple[RunningPlan | None, str | None]:
    """The best repair that the planner's plans lead to, and the proof if no further steps can reach the goal."""
    bans, rests = set(failing.bans), list(_rests(failing))
    # A step that is waiting may be kept even if its action is banned. The planner cannot offer that, so under such a
    # ban its failure proves nothing. The same holds for the bans that later rounds add.
    waiting = [entry.step.action for entry in failing.entries if not entry.started]
    certain = {ban for ban in bans if not any(map(ban.covers, waiting))}
    found: list[RunningPlan] = []
    for _ in range(_ROUNDS):
        restriction = Restriction(frozenset(bans))
        for done, (given, task, sound) in enumerate(rests):
            share = limit.left / (len(rests) - done)
            # The first two tasks of each model are the likely ones. The others are for when those give nothing.
            if share <= 0 or (found and done >= 2 * len(failing.agreed)):
                break
            library = planner.solve(task, Budget(share, _CANDIDATES, hurried(share / 4)), restriction)
            if library.status == "impossible" and sound and restriction.banned <= certain and not found:
                # The proof is only about further steps, so the given ones may still be enough.
                return failing.retimed(given), library.unsolvable
            for plan in library:
                # The new steps are safest after the given ones. But they may have to overlap a running step.
                after = max([failing.now, *(entry.step.end for entry in given)]) + failing.precision.epsilon
                late, early = (
                    failing.entries_for(_followed_by(given, plan, time)) for time in (after, failing.now)
                )
                if repair := failing.retimed(late) or failing.retimed(early):
                    found.append(repair)
                else:
                    bans.update(_rejected(failing.with_entries(late)))
            # No repair can change fewer steps than one, because the same steps have failed already.
            if any(repair.changed <= 1 for repair in found):
                break
        if found or bans == restriction.banned:
            break
    return min(found, key=lambda repair: repair.cost, default=None), None


def _rests(plan: RunningPlan) -> Iterator[_Rest]:
    """The tasks to give the planner, the most promising first.

    A planner starts from a state in which nothing is running. No one task can say all that the running steps will do
    and need, so there are several, and each of their plans is only a candidate.
    """
    now, tolerance = plan.now, plan.precision.tolerance
    started = [entry for entry in plan.entries if entry.started]
    is_running = any(entry.step.end > now for entry in started)
    # The planner sees one model at a time, but it can obey these norms of all the models.
    norms = [norm for run in plan.agreed for norm in run.task.norms if isinstance(norm, Forbid | Deadline)]
    runs = [check(run.task.with_norms(*norms), plan_of(started), tolerance) for run in plan.agreed]

    # First take the running steps as finished: alone, and then with the old steps that still help.
    for run in runs:
        sound = not is_running and not unknown_durations(run, started)
        yield _Rest(started, remainder(run, now, waiting=False), sound)
        if len(kept := _still_useful(run.task, plan.entries, tolerance)) > len(started):
            yield _Rest(kept, remainder(check(run.task, plan_of(kept), tolerance), now, waiting=False))
    if not is_running:
        return
    # Then let their effects come at the right times.
    for run in runs:
        sound = _is_predictable(run, now) and not unknown_durations(run, started)
        yield _Rest(started, remainder(run, now, waiting=True), sound)
    # Last, ask also for what they need at their ends, which none of the tasks above knows.
    for run in runs:
        if needs := [fault.condition for fault in faults_of(run, FaultKind.END_CONDITION) if fault.condition]:
            rest = remainder(run, now, waiting=False)
            yield _Rest(started, rest.with_problem(goal=conjunction([rest.problem.goal, *needs])))


def _still_useful(task: Task, entries: Sequence[ProgressEntry], tolerance: Fraction) -> list[ProgressEntry]:
    """The steps that have started, and the other steps that still work and lead to a part of the goal."""
    kept = in_order(entries)
    # Without a failing step, the steps that depend on it fail too.
    while True:
        run = check(task, plan_of(kept), tolerance)
        failing = {fault.step for fault in run.faults if fault.kind is not FaultKind.DURATION}
        rest = [entry for number, entry in enumerate(kept, 1) if entry.started or number not in failing]
        if len(rest) == len(kept):
            break
        kept = rest
    # Follow the causal links back from the goals that still hold. None stands for the goal.
    useful: set[int | None] = {None}
    met = conjunction(filter(run.final.holds, ground_goals(task)))
    for link in reversed(causal_links(replace(run, task=task.with_problem(goal=met)))):
        if link.consumer in useful:
            useful.add(link.producer)
    return [entry for number, entry in enumerate(kept, 1) if entry.started or number in useful]


def _is_predictable(run: Run, now: Fraction) -> bool:
    """Whether timed literals can express all that the running steps will do, and when."""
    return all(
        span.shortest == span.longest
        and not (action and action.end and (action.end.updates or action.end.guarded))
        for step, action, span in zip(run.plan.steps, run.actions, run.spans, strict=True)
        if step.end > now
    )


def _followed_by(given: Sequence[ProgressEntry], plan: Plan, time: Fraction) -> Plan:
    """The given steps, and the plan from this time on."""
    return Plan((*plan_of(given).steps, *shifted(plan.steps, time)))


def _rejected(candidate: RunningPlan) -> Iterator[Call]:
    """For each model, the action of the first step that has a fault there and has not started."""
    for run in candidate.runs:
        # A fault of timing may be due to any step, so the other faults say more.
        faults = sorted(counted_faults(run, candidate.entries), key=is_timing_fault)
        for number in (fault.step for fault in faults if fault.kind is not FaultKind.DURATION):
            if number and not candidate.entries[number - 1].started:
                yield run.plan.step(number).action
                break
