"""The progress of a running plan: which steps have started, which are delayed, and which are broken."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from planning.model.expression import is_literal, reads
from planning.model.graphs import closure
from planning.model.numbers import EPSILON
from planning.model.plan import Plan, Step
from planning.model.task import Task
from planning.simulation.run import Fault, FaultKind, Run, other_faults
from planning.simulation.simulator import check, simulate
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.network import Gap, Network, between
from planning.timing.trace import end, is_end, start, step_of, trace_of

_ROUNDING = 50 * EPSILON
"""People give a start without the small gaps between steps, so it may really be this much later."""
_BREAKS = (FaultKind.INVARIANT, FaultKind.END_CONDITION, FaultKind.WINDOW)
"""The faults that a running step can have, although it began well."""


class ProgressEntry(NamedTuple):
    """A step of a running plan. `number` and `planned` describe it in the original plan, if it was there.

    `took` is its real duration, if that is known. A known duration overrules every model. A step that is known to
    start late has the time `not_before`.
    """

    step: Step
    number: int | None = None
    planned: Step | None = None
    started: bool = False
    took: Fraction | None = None
    not_before: Fraction = Fraction(0)


def in_order(entries: Iterable[ProgressEntry]) -> list[ProgressEntry]:
    """The entries in the order in which a plan numbers their steps."""
    return sorted(entries, key=lambda entry: entry.step.start)


def plan_of(entries: Iterable[ProgressEntry]) -> Plan:
    return Plan(tuple(entry.step for entry in entries))


def counted_faults(run: Run, entries: Sequence[ProgressEntry]) -> list[Fault]:
    """The faults of a run of the entries, except for durations that are known to differ from the model's."""
    return other_faults(run, {number for number, entry in enumerate(entries, 1) if entry.took is not None})


def unknown_durations(run: Run, entries: Sequence[ProgressEntry]) -> dict[int, Fraction]:
    """For each step of a run of the entries whose duration is not yet known, its index and shortest duration."""
    return {
        index: span.shortest
        for index, (entry, action, span) in enumerate(zip(entries, run.actions, run.spans, strict=True))
        if entry.took is None
        and action
        and action.end
        and not span.shortest == span.longest == entry.step.duration
    }


def progress(
    runs: Sequence[Run],
    now: Fraction,
    options: ScheduleOptions,
    starts: Mapping[int, Fraction],
    failed: Collection[int],
) -> list[ProgressEntry]:
    """An entry for each step that has not failed, at the time when it started, or else the earliest in its order.

    A step that was due before `now` has started on time, unless it was blocked. A step is blocked if an overrun
    or a window left one of its conditions false, or if it waits for a step that is blocked, late or `failed`. A
    blocked step has not started, unless it, or a step that waits for it, has a duration in `options.took` or a past
    time in `starts`. In that case it started as soon as it could.
    """
    plan, took = runs[0].plan, options.took
    encoding = Encoding(trace_of(runs[0]), replace(options, not_before=starts))
    order = _order(encoding, starts)
    times = order.earliest.times

    # A reported start in the past has happened. People round it, so it may be the network's slightly later time.
    begun = {n: time for n, time in starts.items() if time < now and n not in failed}
    soonest = {n: encoding.time(times[start(n)]) for n in begun}
    begun |= {n: time for n, time in soonest.items() if time - begun[n] <= _ROUNDING}
    waiting = {*failed, *starts} - begun.keys()

    # With the reported times, these steps should have started by now.
    real = {
        n: step._replace(start=begun.get(n, step.start), duration=took.get(n, step.duration))
        for n, step in enumerate(plan.steps, 1)
    }
    due = {n for n, step in real.items() if step.start < now or (step.start == now and n in took)} - waiting

    # Some of them were held up. Each that is found blocked holds up those after it, which may block others.
    pushed = {n for n in _following(order, set(begun)) if times[start(n)] > encoding.printed[start(n)]}
    free = due - begun.keys()
    held = (pushed | _following(order, waiting)) & free
    while blocked := free & {n for run in runs for n in _blocked(run, real, due - held, options)}:
        held |= _following(order, blocked) & free

    # A step that was held up has started after all, if it or a step after it is reported on.
    known_started = _following(order.mirror, (held & took.keys()) | begun.keys()) & held
    on_time = due - held
    started = on_time | {n for n in known_started if encoding.time(times[start(n)]) < now}

    # All other steps come as soon as the order allows from now on.
    rest = order.plus(*(between(start(n), encoding.ticks(now)) for n in encoding.numbers if n not in started))
    entries = []
    for n, earliest in enumerate(encoding.steps(rest.earliest.times), 1):
        step = real[n] if n in on_time else real[n]._replace(start=earliest.start)
        is_unstretched = times[end(n)] <= encoding.ticks(step.end + options.tolerance)
        duration = step.duration if n in started and step.end <= now and is_unstretched else took.get(n)
        not_before = Fraction(starts.get(n, 0) if n in waiting else 0)
        entries.append(ProgressEntry(step, n, plan.step(n), n in started, duration, not_before))
    return [entry for entry in entries if entry.number not in failed]


def _order(encoding: Encoding, starts: Mapping[int, Fraction]) -> Network:
    """A network of the plan's order alone. No point is earlier than planned, unless its time or duration is known."""
    network, bounds = encoding.network, dict(enumerate(encoding.printed))
    for number in (*encoding.options.took, *starts):
        bounds.pop(end(number), None)
    bounds |= {start(number): encoding.ticks(time) for number, time in starts.items()}
    gaps = [c for c in network.constraints if isinstance(c, Gap) and c.least >= 0]
    lower_bounds = [between(point, time) for point, time in bounds.items()]
    order = Network(network.ranks, [*gaps, *lower_bounds])
    if order.consistent:
        return order
    # The plan's own times contradict its order somewhere. Gaps that only run forwards cannot form a loop.
    forward = (gap for gap in gaps if network.ranks[gap.before] < network.ranks[gap.after])
    return Network(network.ranks, [*forward, *lower_bounds])


def _following(order: Network, steps: set[int]) -> set[int]:
    """The steps, and every step that must start after the start of one of them."""
    points = closure(map(start, steps), lambda p: (c.after for c in order.watching[p] if isinstance(c, Gap)))
    return {step_of(point) for point in points if not is_end(point)}


def _blocked(run: Run, real: Mapping[int, Step], due: set[int], options: ScheduleOptions) -> set[int]:
    """Those of the `due` steps whose start fails with their real times, but not with the planned times."""
    numbers, tolerance = sorted(due, key=lambda number: (real[number].start, number)), options.tolerance
    steps = [real[number] for number in numbers]
    expected = {(fault.step, fault.kind) for fault in run.faults if fault.kind is not FaultKind.WINDOW}
    blocked = set()
    for fault in check(run.task, Plan(tuple(steps)), tolerance).faults:
        if not fault.step or fault.kind is FaultKind.DURATION:
            continue
        if (numbers[fault.step - 1], fault.kind) not in expected:
            involved = (index - 1 for index in (fault.step, fault.other_step) if index)
            blocked |= {numbers[i] for i in involved if abs(steps[i].start - fault.time) * 10 <= tolerance}
    return blocked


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
    """The running steps that are broken in some task. If any break is certain, only those are given.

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
            if not fault.step or fault.kind not in _BREAKS:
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
