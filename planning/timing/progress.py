"""The progress of a running plan: which steps have started, and which steps an overrun has delayed."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from planning.model.graphs import closure
from planning.model.plan import Plan, Step
from planning.simulation.run import Fault, FaultKind, Run, other_faults
from planning.simulation.simulator import check
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.network import Gap, Network, between
from planning.timing.trace import end, is_end, start, step_of, trace_of


class ProgressEntry(NamedTuple):
    """A step of a running plan. `number` and `planned` describe it in the original plan, if it was there.

    `took` is its real duration, if that is known. A known duration overrules every model.
    """

    step: Step
    number: int | None = None
    planned: Step | None = None
    started: bool = False
    took: Fraction | None = None


def in_order(entries: Iterable[ProgressEntry]) -> list[ProgressEntry]:
    """The entries in the order in which a plan numbers their steps."""
    return sorted(entries, key=lambda entry: entry.step.start)


def plan_of(entries: Iterable[ProgressEntry]) -> Plan:
    return Plan(tuple(entry.step for entry in entries))


def counted_faults(run: Run, entries: Sequence[ProgressEntry]) -> list[Fault]:
    """The faults of a run of the entries, except for durations that are known to differ from the model's."""
    return other_faults(run, {number for number, entry in enumerate(entries, 1) if entry.took is not None})


def progress(runs: Sequence[Run], now: Fraction, options: ScheduleOptions) -> list[ProgressEntry]:
    """An entry for each step, at the time when it started, or else the earliest time that the order allows.

    A step that was due before `now` has started on time, unless it was blocked. A step is blocked if an overrun
    or a window left one of its conditions false, or if it waits for a blocked step. A blocked step has not
    started, unless it, or a step that waits for it, has a duration in `options.took`. In that case it started as
    soon as it could.
    """
    plan, took = runs[0].plan, options.took
    encoding = Encoding(trace_of(runs[0]), options)
    order = _order(encoding)
    due = {n for n, step in enumerate(plan.steps, 1) if step.start < now or (step.start == now and n in took)}
    held: set[int] = set()
    while blocked := {n for run in runs for n in _blocked(run, sorted(due - held), took, options.tolerance)}:
        held |= _following(order, blocked) & due
    times = order.earliest.times
    known_started = _following(order.mirror, held & took.keys()) & held
    late = {n for n in known_started if encoding.time(times[start(n)]) < now}
    on_time = due - held
    started = on_time | late
    rest = order.plus(*(between(start(n), encoding.ticks(now)) for n in encoding.numbers if n not in started))
    entries = []
    for n, soonest in enumerate(encoding.steps(rest.earliest.times), 1):
        planned = plan.step(n)
        begins = planned.start if n in on_time else soonest.start
        step = Step(begins, planned.action, took.get(n, planned.duration))
        over = (
            n in started and step.end <= now and times[end(n)] <= encoding.ticks(step.end + options.tolerance)
        )
        entries.append(ProgressEntry(step, n, planned, n in started, step.duration if over else took.get(n)))
    return entries


def _order(encoding: Encoding) -> Network:
    """A network of the plan's order alone. No point is earlier than planned, except the end of a step in `took`."""
    network, short = encoding.network, {end(number) for number in encoding.options.took}
    gaps = [c for c in network.constraints if isinstance(c, Gap) and c.least >= 0]
    lower_bounds = [between(point, time) for point, time in enumerate(encoding.printed) if point not in short]
    order = Network(network.ranks, [*gaps, *lower_bounds])
    if order.consistent:
        return order
    forward = (gap for gap in gaps if network.ranks[gap.before] < network.ranks[gap.after])
    return Network(network.ranks, [*forward, *lower_bounds])


def _following(order: Network, steps: set[int]) -> set[int]:
    """The steps, and every step that must start after the start of one of them."""
    points = closure(map(start, steps), lambda p: (c.after for c in order.watching[p] if isinstance(c, Gap)))
    return {step_of(point) for point in points if not is_end(point)}


def _blocked(run: Run, numbers: Sequence[int], took: Mapping[int, Fraction], tolerance: Fraction) -> set[int]:
    """Those of the steps whose start fails with the real durations, but not with the planned durations."""
    steps = [run.plan.step(n)._replace(duration=took.get(n, run.plan.step(n).duration)) for n in numbers]
    expected = {(fault.step, fault.kind) for fault in run.faults if fault.kind is not FaultKind.WINDOW}
    blocked = set()
    for fault in check(run.task, Plan(tuple(steps)), tolerance).faults:
        if not fault.step or fault.kind is FaultKind.DURATION:
            continue
        if (numbers[fault.step - 1], fault.kind) not in expected:
            involved = (index - 1 for index in (fault.step, fault.other_step) if index)
            blocked |= {numbers[i] for i in involved if abs(steps[i].start - fault.time) * 10 <= tolerance}
    return blocked
