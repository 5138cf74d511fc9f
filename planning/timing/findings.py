"""Answers with a proof: a schedule that the simulator accepted, or a chain of constraints that forbids one.

One schedule that fails is a proof only if every schedule in the same order must fail too. The last functions here
tell when that is so.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import inf
from typing import NamedTuple, TypeAlias

from planning.errors import Undecided
from planning.model.domain import target
from planning.model.expression import Atom, Variable, reads
from planning.model.ground import GroundAction
from planning.model.plan import Plan
from planning.simulation.run import Fault, FaultKind, Run, faults_of
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.extremes import widest
from planning.timing.network import Gap, Network, Ticks, TimeConstraint, size
from planning.timing.trace import Simulated, Trace
from planning.timing.wording import number, sentences

Range: TypeAlias = tuple[Fraction | None, Fraction | None]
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


class Finding(NamedTuple):
    """The answer to a timing question. A `value` of None means unbounded.

    The first sentence of `because` states the value, and the other sentences show why.
    """

    value: bool | Fraction | Range | list[int] | None
    because: tuple[str, ...]
    witness: Plan | None = None


def possible(encoding: Encoding, network: Network, yes: str, no: str) -> Finding:
    """Whether the network has a solution. Raises `Undecided` if the simulator refuses the earliest solution."""
    if conflict := network.earliest.conflict:
        return Finding(False, (no, *sentences(encoding, conflict)))
    simulated = encoding.simulate(network.earliest.times)
    if faults := fault_messages(simulated, encoding.options):
        raise undecided(faults)
    return Finding(True, (yes,), simulated.run.plan)


def undecided(reasons: Sequence[str]) -> Undecided:
    """The error for when the schedules that were tried failed, but others might work."""
    return Undecided(" ".join(["No valid schedule was found, nor a proof that there is none.", *reasons[:6]]))


def attained(
    encoding: Encoding, network: Network, value: Fraction | Range | list[int], *because: str
) -> Finding:
    """The finding of a bound. Its witness is the earliest solution of `network`, which must reach the bound."""
    simulated = encoding.simulate(network.earliest.times)
    if faults := fault_messages(simulated, encoding.options):
        return Finding(value, (*because, "But the schedule that reaches this bound is not valid.", *faults))
    return Finding(value, because, simulated.run.plan)


def extreme(encoding: Encoding, network: Network, first: int, last: int, most: bool, text: str) -> Finding:
    """The longest or the shortest time from one point to another. `text` is followed by the number."""
    pair = (first, last) if most else (last, first)
    width = widest(network, *pair)
    if width == inf:
        return Finding(None, (f"{text} unbounded.",))
    return bounded(encoding, network, [pair], width, text)


def bounded(
    encoding: Encoding, network: Network, pairs: Sequence[tuple[int, int]], width: Ticks, text: str
) -> Finding:
    """The finding that the pairs of points can all be this far apart, and no further."""
    beyond = network.plus(*(Gap(*pair, width + 1) for pair in pairs)).earliest.conflict
    reaching = network.plus(*(Gap(*pair, width) for pair in pairs))
    because = (f"{text} {number(encoding, size(width))}.", *sentences(encoding, beyond))
    return attained(encoding, reaching, encoding.time(size(width)), *because)


def latest_chain(network: Network, point: int) -> list[TimeConstraint]:
    """The chain of constraints that prevents the point from being later."""
    return [link.mirrored() for link in reversed(network.mirror.earliest.chain(point))]


def fault_messages(simulated: Simulated, options: ScheduleOptions) -> list[str]:
    """The messages of a schedule's faults, with its steps numbered as the user knows them."""
    return [fault.message for fault in options.faults(simulated)]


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
    if has_pins(conflict) or any(link.origin.kind == "constraint" for link in conflict):
        return False
    if all(isinstance(link, Gap) and link.least >= 0 for link in conflict):
        return True  # A loop in the order, whatever the durations are.
    durations = (link for link in conflict if link.origin.is_duration)
    return not any(_duration_follows_state(trace.action_at(link[0]), trace) for link in durations)


def _is_plain(fault: Fault, guarded: set[Variable]) -> bool:
    """Whether the fault involves only facts that no conditional effect writes."""
    return bool(fault.variables) and all(isinstance(v, Atom) and v not in guarded for v in fault.variables)


def _duration_follows_state(action: GroundAction, trace: Trace) -> bool:
    """Whether the action's duration reads a fluent that changes."""
    limits = reads(*(bound.limit for snap in action.snaps for bound in snap.bounds))
    return bool(limits) and not trace.changing.isdisjoint(limits)
