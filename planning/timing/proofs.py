"""When the failure of one schedule proves that every schedule in the same order fails."""

from collections.abc import Sequence

from planning.model.domain import target
from planning.model.expression import Atom, Variable, reads
from planning.model.ground import GroundAction
from planning.simulation.run import Fault, FaultKind, Run, faults_of
from planning.timing.network import Gap, TimeConstraint
from planning.timing.trace import Trace

_STATE_FAULTS = (
    FaultKind.START_CONDITION,
    FaultKind.INVARIANT,
    FaultKind.END_CONDITION,
    FaultKind.START_EFFECT,
    FaultKind.END_EFFECT,
    FaultKind.ALWAYS,
    FaultKind.GOAL,
)
"""The kinds of fault that depend on the states of a run, and not on its times."""


def has_clear_order(run: Run) -> bool:
    """Whether the run shows the order of its events: no mutex events coincide, and no duration is wrong."""
    return not faults_of(run, FaultKind.MUTEX, FaultKind.DURATION)


def lasting_faults(trace: Trace, run: Run) -> list[Fault]:
    """The faults of a run of the trace's steps that remain at all times that keep the order of that run."""
    if faults_of(run, FaultKind.MUTEX):
        return []
    guarded = {target(e.change) for action in trace.actions for snap in action.snaps for e in snap.guarded}
    # The trace knows only the conditional effects that fired in it, and the durations that it had.
    exact = run.plan == trace.run.plan or not guarded
    if any(action.call.name in trace.duration_readers for action in trace.actions):
        exact &= has_clear_order(run) and not any(_duration_follows_state(a, trace) for a in trace.actions)
    exact &= not trace.flowing  # What continuous change gives depends on the times, not only on the order.
    return [
        fault
        for fault in faults_of(run, *_STATE_FAULTS)
        if fault.variables.isdisjoint(trace.task.timelines if fault.norm else ())
        and (exact or _is_plain(fault, guarded))
    ]


def has_pins(conflict: Sequence[TimeConstraint]) -> bool:
    """Whether the conflict rests on a gap that was pinned because of continuous change. It then proves nothing."""
    return any(link.origin.kind == "pinned" for link in conflict)


def is_certain(trace: Trace, conflict: Sequence[TimeConstraint]) -> bool:
    """Whether a conflict is still a proof after a change of order.

    A new order may change durations, and may change which happening meets a PDDL3 constraint.
    """
    if has_pins(conflict):
        return False
    if all(
        isinstance(link, Gap) and link.least >= 0 and link.origin.kind != "constraint" for link in conflict
    ):
        return True  # A loop in the order, whatever the durations are.
    if any(link.origin.kind == "constraint" for link in conflict):
        return False
    durations = (link for link in conflict if link.origin.kind in ("shortest", "longest"))
    return not any(_duration_follows_state(trace.action_at(link[0]), trace) for link in durations)


def _is_plain(fault: Fault, guarded: set[Variable]) -> bool:
    """Whether the fault involves only facts that no conditional effect writes."""
    return bool(fault.variables) and all(isinstance(v, Atom) and v not in guarded for v in fault.variables)


def _duration_follows_state(action: GroundAction, trace: Trace) -> bool:
    """Whether the action's duration reads a fluent that changes."""
    limits = reads(*(bound.limit for snap in action.snaps for bound in snap.bounds))
    return bool(limits) and not trace.changing.isdisjoint(limits)
