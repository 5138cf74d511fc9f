"""Improving a valid plan without a planner: take out detours, put the steps in their best order, and swap objects."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from random import Random

from planning.errors import Undecided
from planning.improvement.pruning import is_no_worse, pruned
from planning.improvement.replay import Replay
from planning.improvement.substitutions import Substitution, Substitutions, plan_with
from planning.limits import TimeLimit
from planning.model.ground import ground
from planning.model.norm import Value
from planning.model.plan import Call
from planning.ordering.all_orders import AllOrders
from planning.ordering.queries import shortest_with
from planning.simulation.run import Run
from planning.simulation.simulator import check, with_own_durations
from planning.simulation.valuation import score
from planning.timing import NoSchedule, schedule
from planning.timing.encoding import ScheduleOptions
from planning.timing.rescheduling import earliest_run

_LONG_PLAN, _BULK = 50, 8
"""A plan with more steps than the first number has its shortcuts tried in bulk first, which saves simulations."""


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


def reordered(run: Run, seconds: float, seed: int) -> Run | None:
    """The run's steps in the order that ends first, of those found in this time. The run need not be valid."""
    with suppress(NoSchedule, Undecided):
        best = AllOrders(run, ScheduleOptions(), TimeLimit(seconds), seed).search(shortest_with()).best
        if best and best.finding.witness is not None:
            return check(run.task, best.finding.witness)
    return None


def swapped(run: Run, values: Sequence[Value], seed: int, may_go_on: Callable[[], bool]) -> Iterator[Run]:
    """Better and better runs, each made by swapping two objects. Steps with the least slack are tried first."""
    random = Random(seed)
    while may_go_on():
        windows, own = schedule(run.task, run.plan), score(run, values)
        numbers = sorted(
            range(1, len(run.plan.steps) + 1), key=lambda n: (windows.window(n).slack, random.random())
        )
        for swap in Substitutions(run).swaps(numbers):
            if not may_go_on():
                return
            if (other := earliest_run(check(run.task, plan_with(run.plan, swap)))) and score(
                other, values
            ) < own:
                run = without_detours(pruned(other, values), values)
                yield run
                break
        else:
            return
