"""How far a running plan has got: which steps have started, and which an overrun has held up."""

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
    """A step of a running plan. `number` and `planned` are what it was in the plan, if it was there.

    `took` is a duration that is known, whatever a model says.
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


def unexcused(run: Run, entries: Sequence[ProgressEntry]) -> list[Fault]:
    """The faults of a run of the entries, but for durations that are known to differ from the model's."""
    return other_faults(run, {number for number, entry in enumerate(entries, 1) if entry.took is not None})


def progress(runs: Sequence[Run], now: Fraction, options: ScheduleOptions) -> list[ProgressEntry]:
    """Each step of the plan, at the time when it started or, as far as the order goes, can start.

    A step that was due before `now` has started on time, unless it could not: it lacked something that an
    overrun or a window kept from it, or it waits for such a step. A step that was held up has not started,
    unless it or one that waits for it has a duration in `terms.took`. Then it started as soon as it could.
    """
    plan, took = runs[0].plan, options.took
    encoding = Encoding(trace_of(runs[0]), options)
    order = _order(encoding)
    due = {n for n, step in enumerate(plan.steps, 1) if step.start < now or (step.start == now and n in took)}
    held: set[int] = set()
    while stuck := {n for run in runs for n in _stuck(run, sorted(due - held), took, options.tolerance)}:
        held |= _following(order, stuck) & due
    times = order.earliest.times
    known_started = _following(order.mirror, held & took.keys()) & held
    late = {n for n in known_started if encoding.time(times[start(n)]) < now}
    punctual = due - held
    started = punctual | late
    rest = order.plus(*(between(start(n), encoding.ticks(now)) for n in encoding.numbers if n not in started))
    entries = []
    for n, soonest in enumerate(encoding.steps(rest.earliest.times), 1):
        planned = plan.step(n)
        begins = planned.start if n in punctual else soonest.start
        step = Step(begins, planned.action, took.get(n, planned.duration))
        over = (
            n in started and step.end <= now and times[end(n)] <= encoding.ticks(step.end + options.tolerance)
        )
        entries.append(ProgressEntry(step, n, planned, n in started, step.duration if over else took.get(n)))
    return entries


def _order(encoding: Encoding) -> Network:
    """The plan's order alone, with nothing earlier than planned but the end of a step that took less."""
    network, short = encoding.network, {end(number) for number in encoding.options.took}
    gaps = [c for c in network.constraints if isinstance(c, Gap) and c.least >= 0]
    floors = [between(point, time) for point, time in enumerate(encoding.printed) if point not in short]
    order = Network(network.ranks, [*gaps, *floors])
    if order.consistent:
        return order
    forward = (gap for gap in gaps if network.ranks[gap.before] < network.ranks[gap.after])
    return Network(network.ranks, [*forward, *floors])


def _following(order: Network, steps: set[int]) -> set[int]:
    """The steps, and all whose starts come after one of theirs."""
    points = closure(map(start, steps), lambda p: (c.after for c in order.watching[p] if isinstance(c, Gap)))
    return {step_of(point) for point in points if not is_end(point)}


def _stuck(run: Run, numbers: Sequence[int], took: Mapping[int, Fraction], tolerance: Fraction) -> set[int]:
    """Those of the steps whose start fails when durations are as they really were, but not as planned."""
    steps = [run.plan.step(n)._replace(duration=took.get(n, run.plan.step(n).duration)) for n in numbers]
    foreseen = {(fault.step, fault.kind) for fault in run.faults if fault.kind is not FaultKind.WINDOW}
    stuck = set()
    for fault in check(run.task, Plan(tuple(steps)), tolerance).faults:
        if not fault.step or fault.kind is FaultKind.DURATION:
            continue
        if (numbers[fault.step - 1], fault.kind) not in foreseen:
            involved = (index - 1 for index in (fault.step, fault.other_step) if index)
            stuck |= {numbers[i] for i in involved if abs(steps[i].start - fault.time) * 10 <= tolerance}
    return stuck
