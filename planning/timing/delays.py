"""Fitting the rest of a running plan around what has happened, in several models at once."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.findings import fault_messages
from planning.timing.progress import ProgressEntry, counted_faults, in_order, plan_of
from planning.timing.rescheduling import earliest_valid, is_timing_fault
from planning.timing.trace import Trace, end, start, trace_of
from planning.timing.wording import sentences

_ROUNDS = 200
"""If the models still push each other's steps later after this many rounds, they share no schedule."""


def retimed(
    tasks: Sequence[Task], entries: Sequence[ProgressEntry], now: Fraction, options: ScheduleOptions
) -> list[ProgressEntry] | None:
    """The entries at times that are valid in every task, or None. Their present times only give the order.

    A step that has started does not move, and no other step starts before `now`. A step keeps its planned time
    unless it has to be later or earlier. If the tasks fix different durations for a step, the longest is used.
    """
    entries = in_order(entries)
    runs = [check(task, plan_of(entries), options.tolerance) for task in tasks]
    soonest = from_now(entries, now, options)
    # First try with no step earlier than planned, so that only what has to wait is moved.
    planned = {number: entry.planned for number, entry in enumerate(entries, 1) if entry.planned}
    starts = {n: max(time, planned[n].start) for n, time in soonest.not_before.items() if n in planned}
    ends = {n: max(now, planned[n].end) for n in soonest.end_after if n in planned}
    preferred = replace(
        soonest, not_before={**soonest.not_before, **starts}, end_after={**soonest.end_after, **ends}
    )
    traces = _common_schedule(runs, preferred)
    if traces is None and (traces := _common_schedule(runs, soonest)):
        # Some step has to come sooner than planned. Bring each forward only as far as it must.
        encodings = [Encoding(trace, soonest) for trace in traces]
        traces = _common_schedule(runs, _brought_forward(preferred, encodings)) or traces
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
    """Why the run's order cannot be kept from now on; empty if it can. The entries are the run's steps, in order."""
    if not all(map(is_timing_fault, run.faults)):
        return tuple(fault.message for fault in counted_faults(run, entries))
    encoding = Encoding(trace_of(run), from_now(entries, now, options))
    if conflict := encoding.network.earliest.conflict:
        return sentences(encoding, conflict)
    return tuple(fault_messages(encoding.earliest, encoding.options))


def from_now(entries: Sequence[ProgressEntry], now: Fraction, options: ScheduleOptions) -> ScheduleOptions:
    """The options, with the started steps fixed and nothing else allowed before `now`."""
    numbered = list(enumerate(entries, 1))
    return replace(
        options,
        started={n: entry.step.start for n, entry in numbered if entry.started},
        took={n: entry.took for n, entry in numbered if entry.took is not None},
        not_before={n: max(now, entry.not_before) for n, entry in numbered if not entry.started},
        end_after={n: now for n, entry in numbered if entry.took is None},
    )


def _brought_forward(preferred: ScheduleOptions, encodings: Sequence[Encoding]) -> ScheduleOptions:
    """The preferred times, each lowered to the latest time that every encoding allows."""

    def at_most(point: int, time: Fraction) -> Fraction:
        limits = (each.bound(each.network.latest[point]) for each in encodings if each.network.consistent)
        return min([time, *(limit for limit in limits if limit is not None)])

    return replace(
        preferred,
        not_before={n: at_most(start(n), time) for n, time in preferred.not_before.items()},
        end_after={n: at_most(end(n), time) for n, time in preferred.end_after.items()},
    )


def _common_schedule(runs: Sequence[Run], options: ScheduleOptions) -> list[Trace] | None:
    """One trace for each run, all with the same times, or None.

    Each model in turn finds its earliest times that are no earlier than the previous answer, until all agree.
    """
    answers: list[Trace] = []
    for attempt in range(_ROUNDS * len(runs)):
        trace = earliest_valid(runs[attempt % len(runs)], options)
        if trace is None:
            return None
        raised = replace(
            options,
            not_before={n: trace.steps[n - 1].start for n in options.not_before},
            end_after={n: max(time, trace.steps[n - 1].end) for n, time in options.end_after.items()},
        )
        # If this model has moved a step, the other models' answers no longer count.
        answers = [*answers, trace] if raised == options else [trace]
        options = raised
        if len(answers) == len(runs):
            return answers
    return None
