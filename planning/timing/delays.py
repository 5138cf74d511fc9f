"""Fitting the rest of a running plan around what has happened, in several models at once."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.findings import complaints
from planning.timing.mending import is_of_time, mended
from planning.timing.progress import ProgressEntry, in_order, plan_of, unexcused
from planning.timing.trace import Trace, end, start, trace_of
from planning.timing.wording import sentences

_ROUNDS = 200
"""Models that keep pushing each other's steps later for this long have no schedule in common."""


def retimed(
    tasks: Sequence[Task], entries: Sequence[ProgressEntry], now: Fraction, options: ScheduleOptions
) -> list[ProgressEntry] | None:
    """The entries at times that suit every task, or None. Their present times only give the order.

    What has started stays, and nothing else starts before `now`. A step keeps its planned time unless it is
    pushed later, or has to be earlier. Where the tasks fix different durations, the longest is given.
    """
    entries = in_order(entries)
    runs = [check(task, plan_of(entries), options.tolerance) for task in tasks]
    soonest = _from_now(entries, now, options)
    planned = {number: entry.planned for number, entry in enumerate(entries, 1) if entry.planned}
    starts = {n: max(now, planned[n].start) for n in soonest.not_before if n in planned}
    ends = {n: max(now, planned[n].end) for n in soonest.end_after if n in planned}
    wished = replace(
        soonest, not_before={**soonest.not_before, **starts}, end_after={**soonest.end_after, **ends}
    )
    traces = _agreed(runs, wished)
    if traces is None and (traces := _agreed(runs, soonest)):
        traces = _agreed(runs, _hastened(wished, [Encoding(trace, soonest) for trace in traces])) or traces
    if traces is None:
        return None
    versions = zip(*(trace.steps for trace in traces), strict=True)
    return in_order(
        entry._replace(step=max(steps, key=lambda step: step.end))
        for entry, steps in zip(entries, versions, strict=True)
    )


def obstacle(
    run: Run, entries: Sequence[ProgressEntry], now: Fraction, options: ScheduleOptions
) -> tuple[str, ...]:
    """Why the run's order cannot be kept from now on, if it cannot. The entries are its steps, by number."""
    if not all(map(is_of_time, run.faults)):
        return tuple(fault.message for fault in unexcused(run, entries))
    encoding = Encoding(trace_of(run), _from_now(entries, now, options))
    if conflict := encoding.network.earliest.conflict:
        return sentences(encoding, conflict)
    return tuple(complaints(encoding.soonest, encoding.options))


def _from_now(entries: Sequence[ProgressEntry], now: Fraction, options: ScheduleOptions) -> ScheduleOptions:
    numbered = list(enumerate(entries, 1))
    return replace(
        options,
        started={n: entry.step.start for n, entry in numbered if entry.started},
        took={n: entry.took for n, entry in numbered if entry.took is not None},
        not_before={n: now for n, entry in numbered if not entry.started},
        end_after={n: now for n, entry in numbered if entry.took is None},
    )


def _hastened(wished: ScheduleOptions, encodings: Sequence[Encoding]) -> ScheduleOptions:
    """The wished times, each brought forward to the latest that every layout allows."""

    def at_most(point: int, time: Fraction) -> Fraction:
        limits = (each.bound(each.network.latest[point]) for each in encodings if each.network.consistent)
        return min([time, *(limit for limit in limits if limit is not None)])

    return replace(
        wished,
        not_before={n: at_most(start(n), time) for n, time in wished.not_before.items()},
        end_after={n: at_most(end(n), time) for n, time in wished.end_after.items()},
    )


def _agreed(runs: Sequence[Run], options: ScheduleOptions) -> list[Trace] | None:
    """Each model in turn answers with its earliest times no earlier than the last, until all give the same."""
    answers: list[Trace] = []
    for turn in range(_ROUNDS * len(runs)):
        trace = mended(runs[turn % len(runs)], options)
        if trace is None:
            return None
        raised = replace(
            options,
            not_before={n: trace.steps[n - 1].start for n in options.not_before},
            end_after={n: max(time, trace.steps[n - 1].end) for n, time in options.end_after.items()},
        )
        answers, options = [*answers, trace] if raised == options else [trace], raised
        if len(answers) == len(runs):
            return answers
    return None
