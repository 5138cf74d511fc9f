"""Making an engine's plan fit for a library: valid, with no useless step, and each step as early as possible."""

from collections.abc import Collection, Iterator, Sequence
from operator import le

from planning.engines.lowering.clocks import without_time_limits
from planning.improvement.replay import Replay
from planning.improvement.substitutions import Substitution, Substitutions, plan_with
from planning.model.ground import ground
from planning.model.norm import TIME, Value
from planning.model.plan import Call, Plan
from planning.model.task import Task
from planning.simulation.preferences import keeping_as_many
from planning.simulation.run import Run
from planning.simulation.simulator import check, with_own_durations
from planning.simulation.valuation import score
from planning.timing import reschedule

_LONG_PLAN = 50
_BULK = 8
"""A long plan first has this many shortcuts tried in one simulation, because simulations take most of the time."""


def postprocess(task: Task, plan: Plan, values: Sequence[Value]) -> Run | None:
    """The pruned and rescheduled run, or None if the plan is not valid and no change of times makes it valid."""
    run = check(task, plan)
    if not run.valid:
        if (rescheduled := reschedule(task, plan)) is None:
            return _retry_after_pruning(task, run, values)
        run = check(task, rescheduled)
    return pruned(run, values)


def pruned(run: Run, values: Sequence[Value]) -> Run:
    """A valid run without its useless steps, and with the others as early as its preferences allow."""
    shorter = _pruned_in_bulk(run, values) or _pruned_once(run, values)
    # At earlier times another step may become useless, such as one that only bridged a wait.
    while True:
        earliest = reschedule(keeping_as_many(shorter), shorter.plan) or shorter.plan
        run = check(run.task, Plan(earliest.steps))
        if (shorter := _pruned_once(run, values)) is run:
            return run


def is_no_worse(run: Run, other: Run, values: Sequence[Value]) -> bool:
    """Whether the run does at least as well as the other on every value."""
    return all(map(le, score(run, values), score(other, values)))


def _retry_after_pruning(task: Task, run: Run, values: Sequence[Value]) -> Run | None:
    """Remove useless steps while ignoring time, and try again.

    If the engine ignored time, the useless steps may be the only reason why its plan misses a window or a deadline.
    """
    relaxed = without_time_limits(task)
    relaxed_run = check(relaxed, run.plan)
    shorter = _pruned_once(relaxed_run, ()).plan if relaxed_run.valid and relaxed != task else run.plan
    return postprocess(task, shorter, values) if len(shorter.steps) < len(run.plan.steps) else None


def _pruned_in_bulk(run: Run, values: Sequence[Value]) -> Run | None:
    """Try all the removals that pass the quick test together, in one simulation. None if that gives nothing.

    This is done only if time is all that counts, since the gain from one removal could hide the loss from another.
    """
    if tuple(values) != (TIME,):
        return None
    replay, dropped = Replay(run), set[int]()
    for number in range(1, len(run.plan.steps) + 1):
        if number not in dropped:
            dropped = replay.dropped_with(dict.fromkeys([*dropped, number])) or dropped
    shorter = without(run, replay, dropped)
    return shorter if shorter and is_no_worse(shorter, run, values) else None


def _pruned_once(run: Run, values: Sequence[Value]) -> Run:
    """Try to remove each step, with the steps that then fail. Keep the removal if it harms no goal and no value."""
    number, replay = 1, Replay(run)
    while number <= len(run.plan.steps):
        shorter = without(run, replay, [number])
        if shorter and is_no_worse(shorter, run, values):
            run, replay = shorter, Replay(shorter)
        else:
            number += 1
    return run


def without(run: Run, replay: Replay, numbers: Collection[int]) -> Run | None:
    """The run without these steps and without all steps that then fail, or None if that run is not valid."""
    while dropped := replay.dropped_with(dict.fromkeys(numbers)):
        kept = [number for number in range(1, len(run.plan.steps) + 1) if number not in dropped]
        shorter = with_own_durations(run.task, Plan(tuple(map(run.plan.step, kept))))
        if not (failing := {kept[fault.step - 1] for fault in shorter.faults if fault.step}):
            return shorter if shorter.valid else None
        # The quick test follows only facts and stocks, so the simulator may find more steps that fail.
        numbers = dropped | failing
    return None


def without_detours(run: Run, values: Sequence[Value]) -> Run:
    """The run with one step in place of each chain of steps, wherever that harms no value."""
    shorter, since = run, 1
    for most in (_BULK, 1) if len(run.plan.steps) > _LONG_PLAN else (1,):
        while found := _with_shortcuts(shorter, values, since, most):
            shorter, since = found
    return run if shorter is run else without_detours(pruned(shorter, values), values)


def _with_shortcuts(run: Run, values: Sequence[Value], since: int, most: int) -> tuple[Run, int] | None:
    """The run without up to `most` detours from step `since` on, and the step where the first began. No step moves."""
    for shortcuts in _batches(run, since, most):
        other = with_own_durations(run.task, plan_with(run.plan, shortcuts))
        if other.valid and is_no_worse(other, run, values):
            return other, min(shortcuts) if most == 1 else 1
    return None


def _batches(run: Run, since: int, most: int) -> Iterator[Substitution]:
    """Groups of up to `most` shortcuts that pass the quick test together."""
    replay, count = Replay(run), 0
    batch: dict[int, Call | None] = {}
    for shortcut in Substitutions(run).shortcuts(since):
        if batch.keys().isdisjoint(shortcut):
            actions = {
                n: ground(run.task, call) if call else None for n, call in (batch | dict(shortcut)).items()
            }
            if replay.dropped_with(actions) == {number for number, action in actions.items() if not action}:
                batch, count = batch | dict(shortcut), count + 1
        if count == most:
            yield batch
            batch, count = {}, 0
    if batch:
        yield batch
