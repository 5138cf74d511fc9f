"""Another order for the rest of a running plan, when new times for its own order are not enough."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from planning.errors import Undecided
from planning.limits import TimeLimit
from planning.model.task import Task
from planning.ordering.all_orders import AllOrders
from planning.ordering.queries import Query, keeping, shortest_with
from planning.simulation.simulator import check
from planning.timing import NoSchedule
from planning.timing.delays import from_now, retimed
from planning.timing.encoding import ScheduleOptions
from planning.timing.progress import ProgressEntry, in_order, plan_of

_SHARE = 0.25
"""The share of the time limit in which other orders are searched. The rest is left for replanning."""
_POLISH = 20
"""Making a working plan end sooner gets its share of at most this many seconds."""


def reordered(
    tasks: Sequence[Task],
    entries: Sequence[ProgressEntry],
    now: Fraction,
    options: ScheduleOptions,
    limit: TimeLimit,
    seed: int,
) -> list[ProgressEntry] | None:
    """The same steps in another order, or None. Each task in turn suggests an order, which all must accept."""
    entries = in_order(entries)
    soonest = from_now(entries, now, options)
    waiting = {n: entry.planned for n, entry in enumerate(entries, 1) if entry.planned and not entry.started}
    query = keeping(preferred={n: step.start for n, step in waiting.items() if step.start >= now})
    return _searched(tasks, entries, now, options, soonest, query, limit, seed)


def sooner(
    tasks: Sequence[Task],
    entries: Sequence[ProgressEntry],
    now: Fraction,
    options: ScheduleOptions,
    limit: TimeLimit,
    seed: int,
) -> list[ProgressEntry] | None:
    """A working plan in the order that was found to end first, with each step that is on time left where it is."""
    entries = in_order(entries)
    soonest = from_now(entries, now, options)
    on_time = {
        n: e.step.start for n, e in enumerate(entries, 1) if e.planned and e.planned.start == e.step.start
    }
    bounds = replace(soonest, started={**on_time, **soonest.started})
    return _searched(
        tasks, entries, now, options, bounds, shortest_with(), TimeLimit(min(limit.left, _POLISH)), seed
    )


def _searched(
    tasks: Sequence[Task],
    entries: Sequence[ProgressEntry],
    now: Fraction,
    options: ScheduleOptions,
    bounds: ScheduleOptions,
    query: Query,
    limit: TimeLimit,
    seed: int,
) -> list[ProgressEntry] | None:
    for task in tasks if limit.left else ():
        with suppress(NoSchedule, Undecided):
            orders = AllOrders(check(task, plan_of(entries), options.tolerance), bounds, limit, seed)
            if best := orders.search(query, _SHARE / len(tasks)).best:
                steps = best.encoding.trace.steps
                order = [entry._replace(step=step) for entry, step in zip(entries, steps, strict=True)]
                if found := retimed(tasks, order, now, options):
                    return _without_waiting(tasks, found, now, options)
    return None


def _without_waiting(
    tasks: Sequence[Task], entries: list[ProgressEntry], now: Fraction, options: ScheduleOptions
) -> list[ProgressEntry]:
    """Let each step that has to come forward start as soon as it can, so that the plan keeps its slack."""
    planned = {entry.number: entry.planned for entry in entries}
    freed = [e._replace(planned=None) if e.planned and e.step.start < e.planned.start else e for e in entries]
    found = retimed(tasks, freed, now, options) or entries
    return [entry._replace(planned=planned[entry.number]) for entry in found]
