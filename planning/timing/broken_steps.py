"""The running steps that began well, and of which an invariant or an end condition now fails."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from planning.model.expression import is_literal, reads
from planning.model.task import Task
from planning.simulation.run import Fault, FaultKind, Run
from planning.simulation.simulator import simulate
from planning.timing.progress import ProgressEntry, in_order, plan_of, unknown_durations

_KINDS = (FaultKind.INVARIANT, FaultKind.END_CONDITION, FaultKind.WINDOW)


class BrokenStep(NamedTuple):
    """A running step by its `number` in the plan, and what is wrong with it.

    The break is `certain` if no other steps and no other times can save the step.
    """

    number: int
    cause: str
    certain: bool


def broken_steps(
    tasks: Sequence[Task], entries: Sequence[ProgressEntry], now: Fraction, tolerance: Fraction
) -> list[BrokenStep]:
    """The steps that are broken in some task. If any break is certain, only those are given.

    Another party's handover is left out, since only that party can give it up.
    """
    if not any(entry.started and entry.step.end > now for entry in entries):
        return []
    started = in_order(entry for entry in entries if entry.started)
    # What has started is all that is certain. The other steps may yet supply what a running step needs.
    certain = [each for each in _broken_among(tasks, started, now, tolerance) if each.certain]
    if certain:
        return certain
    return [each._replace(certain=False) for each in _broken_among(tasks, in_order(entries), now, tolerance)]


def _broken_among(
    tasks: Sequence[Task], entries: Sequence[ProgressEntry], now: Fraction, tolerance: Fraction
) -> list[BrokenStep]:
    found: dict[int, BrokenStep] = {}
    for task in tasks:
        # The faults' messages name each step by its number in the whole plan.
        run = simulate(task, plan_of(entries), tolerance, [entry.number or 0 for entry in entries])
        for fault in run.faults:
            if not fault.step or fault.kind not in _KINDS:
                continue
            entry = entries[fault.step - 1]
            step, number = entry.step, entry.number
            is_running = entry.started and step.start < fault.time and step.end > now
            if not number or not is_running or step.action in task.problem.known.handovers:
                continue
            is_certain = _is_certain(fault, run, entries, now)
            if number not in found or is_certain > found[number].certain:
                found[number] = BrokenStep(number, fault.message, is_certain)
    return sorted(found.values())


def _is_certain(fault: Fault, run: Run, entries: Sequence[ProgressEntry], now: Fraction) -> bool:
    """Whether the fault is in every plan that has these steps."""
    assert fault.step and fault.condition is not None
    step, unknown = run.plan.step(fault.step), unknown_durations(run, entries)
    is_at_end = fault.time >= step.end
    if (shortest := unknown.get(fault.step - 1)) is not None and (
        is_at_end or max(step.start + shortest, now) <= fault.time
    ):
        return False  # The step may end at a better time.
    # The past cannot change, and nor can a condition on what no action writes.
    if fault.time < now:
        return True
    if all(map(run.task.domain.is_static, reads(*run.task.domain.with_bodies([fault.condition])))):
        return True
    # No step can put a fact back at the very time when it is lost. But a step that takes it may end later.
    is_unavoidable = fault.other_step is None or fault.other_step - 1 not in unknown
    return not is_at_end and is_literal(fault.condition) and is_unavoidable
