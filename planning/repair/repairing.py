"""Repairing a plan while it runs: keep what has started, move or reorder the rest, and change steps if that fails."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from math import inf
from typing import Any

from planning.errors import OutOfTime
from planning.improvement.improver import improved, reordered
from planning.improvement.substitutions import lacking
from planning.library import Planner
from planning.library.library import NO_PROOF, SearchStatus
from planning.limits import ANSWER, TimeLimit
from planning.model.norm import Deadline, Forbid, Value
from planning.model.numbers import EPSILON, TOLERANCE, approximately, decimal, exact
from planning.model.plan import Call, Plan, StepReference
from planning.model.task import Task, default_values
from planning.ordering.queries import keeping
from planning.phases import phase
from planning.repair.replanning import replanned
from planning.repair.running_plan import MovedStep, RunningPlan, mending_swaps, smaller_changes
from planning.simulation.run import FaultKind, Run
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.findings import fault_messages
from planning.timing.news import News, Times, require_readable, running
from planning.timing.progress import ProgressEntry, broken_steps, counted_faults, plan_of, unknown_durations
from planning.timing.rescheduling import is_timing_fault
from planning.timing.trace import trace_of
from planning.timing.wording import sentences

_FIXABLE = (FaultKind.DURATION, FaultKind.CONSTRAINT, FaultKind.DEADLINE)
"""Faults that may still be fixed: a duration can be overruled or changed, and a later step may meet a constraint."""
_ORDER_SHARE, _EDIT_SHARE = 0.25, 0.2
"""The shares of the time left for one search over orders, and for one search for small edits."""
_LONGEST_POLISH = 5
"""The most seconds for one search for a better order of a repair that works. Somebody is waiting for it."""
_SMALL_LOSS = 0.02
"""A repair that loses less than this share is not reordered. That would move more steps than it is worth."""
_MAY_BE_SAVED = "That does not prove that there is no repair: there may be a way to save a running step."


@dataclass(frozen=True)
class Repair:
    """The result of a repair. `plan` is the whole plan from time 0, if one was found.

    `started` has the old numbers of the steps that had started. `failed` has those of the running steps that the
    news broke. They count as not begun, and are not among the `started`.
    """

    outcome: SearchStatus
    because: tuple[str, ...]
    plan: Plan | None = None
    started: tuple[int, ...] = ()
    moved: tuple[MovedStep, ...] = ()
    added: tuple[Call, ...] = ()
    dropped: tuple[Call, ...] = ()
    failed: tuple[int, ...] = ()

    def as_json(self) -> dict[str, Any]:
        moved = [
            {"step": step, "action": str(old.action), "old_start": old.start, "start": new.start}
            | {"old_duration": old.duration, "duration": new.duration}
            for step, old, new in self.moved
        ]
        return {
            "outcome": self.outcome,
            "plan": self.plan.as_json() if self.plan else None,
            "started": self.started,
            "failed": self.failed,
            "moved": moved,
            "added": list(map(str, self.added)),
            "dropped": list(map(str, self.dropped)),
            "because": self.because,
        }


def repair_plan(
    tasks: Task | Sequence[Task],
    plan: Plan,
    *,
    now: Fraction | float,
    took: Times | None = None,
    starts: Times | None = None,
    fails: Iterable[StepReference] = (),
    observe: str | Sequence[str] = (),
    avoiding: Sequence[Call] = (),
    values: Sequence[Value] = (),
    time_limit: float = 60,
    seed: int = 0,
    engines: Sequence[str] = (),
    epsilon: Fraction | float = EPSILON,
    tolerance: Fraction | float = TOLERANCE,
) -> Repair:
    """Change the plan as little as the search can, so that from `now` on it works in every task.

    A step is given by its number or its id. `took` has the duration that it took, or is now expected to. That overrules
    the models. `starts` has the times of late starts, past or still to come. The steps in `fails` cannot be done,
    and none of their effects count. `observe` has facts, values and timed literals in PDDL that are news from `now`
    on. No step is added that matches a pattern in `avoiding`, or that repeats a step in `fails`.

    A running step that the news breaks has failed too, unless other steps can save it. Its action may be tried again.

    The best repair has the fewest steps added and dropped. Then it loses little on the `values` in the first task, and
    moves few steps. With a `time_limit` of 0 nothing is searched, and steps are only moved, however long that takes.

    >>> from planning import parse_plan, parse_task
    >>> task = parse_task(
    ...     '''(define (domain kiln) (:predicates (dry) (fired))
    ...          (:durative-action air :duration (= ?duration 5) :effect (at end (dry)))
    ...          (:durative-action fire :duration (= ?duration 8)
    ...            :condition (at start (dry)) :effect (at end (fired))))''',
    ...     "(define (problem pot) (:goal (fired)))",
    ... )
    >>> print(repair_plan(task, parse_plan("0: (air) [5]\\n6: (fire) [8]"), now=4, took={1: 7}).plan, end="")
    0: (air) [7]
    7.001: (fire) [8]
    """
    tasks = [tasks] if isinstance(tasks, Task) else tasks
    news = replace(News.about(tasks[0], plan, now, took, starts, fails, observe), barred=tuple(avoiding))
    require_readable(news.observed, tasks)
    options = ScheduleOptions(exact(epsilon), exact(tolerance))
    with Planner(engines, seed) as planner:
        return repair_after(news, tasks, plan, values, planner, time_limit, options)


def repair_after(
    news: News,
    tasks: Sequence[Task],
    plan: Plan,
    values: Sequence[Value],
    planner: Planner,
    time_limit: float,
    options: ScheduleOptions | None = None,
) -> Repair:
    """`repair_plan` with the caller's planner."""
    options = replace(options or ScheduleOptions(), own_gaps=True, own_durations=True)
    limit = TimeLimit(time_limit)
    failed: list[int] = []
    causes: list[str] = []
    is_forced = True  # Whether every repair must give up the failed steps. Otherwise there can be no proof.
    with suppress(OutOfTime), TimeLimit(time_limit or inf, ANSWER):
        # While running steps are broken and cannot be saved, take them as failed and try again.
        while True:
            runs, entries = running(tasks, plan, news.restarting(failed), options)
            run, now = runs[0], news.now
            broken = broken_steps([each.task for each in runs], entries, now, options.tolerance)
            if not broken or not broken[0].certain:
                bans = frozenset([*news.barred_in(run.plan), *tasks[0].problem.known.at_most])
                values = values or default_values(run.task)
                old = RunningPlan(run, values, agreed=runs, now=now, precision=options, bans=bans)
                # Half of the time is kept back, in case the broken steps cannot be saved.
                repair = _repaired(old, entries, planner, TimeLimit(limit.left / 2) if broken else limit)
                if repair.plan is not None or not broken:
                    break
                is_forced = is_forced and repair.outcome == "impossible" and len(broken) == 1
            for number, cause, _ in broken:
                failed.append(number)
                causes += cause, _taken_as_failed(tasks[0].step_ids(run.plan)[number - 1])
        if repair.outcome == "impossible" and not is_forced:
            repair = replace(repair, outcome="not-found", because=(*repair.because, _MAY_BE_SAVED))
        because = (*causes, *(sentence for sentence in repair.because if sentence not in causes))
        return replace(repair, because=because, failed=tuple(sorted(failed)))
    return Repair("not-found", (f"No repair was found within the time limit. {NO_PROOF}",))


def _taken_as_failed(step_id: str) -> str:
    return (
        f"So step {step_id}, which is running, is taken to have failed, and none of its effects count. "
        f"Unlike with --fails {step_id}, it may be tried again."
    )


def _repaired(old: RunningPlan, entries: list[ProgressEntry], planner: Planner, limit: TimeLimit) -> Repair:
    """Try larger and larger changes: new times, then a new order, and then other steps."""
    failing, seed = old.with_entries(entries), planner.seed
    is_whole = len(entries) == len(old.run.plan.steps)
    steps = "same steps" if is_whole else "other steps"

    # 1. New times, in the plan's own order.
    with phase("moving the steps"):
        moved = _rescheduled(failing, entries)
    if moved:
        # Among other parties' handovers, a new order could break a promise that the new times keep.
        best = moved if _has_other_parties(moved) else _in_best_order(moved, limit, seed)
        if best is moved or not _gains_by_its_order(best, moved):
            return _found(moved, f"The {steps} still work.")
        end = approximately(moved.run.makespan)
        return _found(
            best, f"The {steps} still work, and do better in another order. In their own, they end at {end}."
        )
    # The reasons come from the first model that has any.
    reasons = (_obstacles(run, old, entries) for run in old.agreed if is_whole)
    obstacles = next(filter(None, reasons), ())
    because = (f"No times were found at which the {steps} still work.", *obstacles)

    # 2. No search can mend the past.
    if faults := _lasting_faults(failing):
        return Repair(
            "impossible", ("What has started already breaks the plan.", *faults), started=failing.started
        )

    # 3. Another order. The solver first looks for any order, with the steps near their planned times.
    planned = {n: e.planned.start for n, e in enumerate(failing.entries, 1) if e.planned and not e.started}
    nearest = keeping(preferred={number: time for number, time in planned.items() if time >= failing.now})
    with phase("looking for an order that works"):
        ordered = reordered(failing, TimeLimit(limit.left * _ORDER_SHARE), seed, nearest)
    if ordered.works:
        verdict = f"The {steps} still work in another order."
        verdict += " This is what stops the plan's own order:" if obstacles else ""
        return _found(_in_best_order(ordered, limit, seed), verdict, *obstacles)

    # 4. Other steps. A swap of two objects is often the smallest change, but the planner can find any other.
    with phase("swapping objects"):
        swapped = improved(failing, [mending_swaps], TimeLimit(limit.left * _EDIT_SHARE))
    with phase("planning the rest again"):
        new, proof = replanned(failing, planner, TimeLimit(limit.left * (1 - _EDIT_SHARE)))
    repairs = []
    for repair in (swapped, new):
        if repair and repair.works:
            with phase("making the change smaller"):
                repair = improved(repair, [smaller_changes], TimeLimit(limit.left * _EDIT_SHARE))
            repairs.append(_in_best_order(repair, limit, seed))
    if repairs:
        return _found(min(repairs, key=lambda repair: repair.cost), *because)
    if proof:
        verdict = (
            f"No other steps can reach the goal. In this proof, time counts from {decimal(failing.now)}."
        )
        return Repair("impossible", (*because, verdict, proof), started=failing.started)
    return Repair("not-found", (*because, f"No other plan was found. {NO_PROOF}"), started=failing.started)


def _found(plan: RunningPlan, *because: str) -> Repair:
    old, new = plan.agreed[0].plan, plan_of(plan.entries)
    return Repair("found", because, new, plan.started, plan.moved, lacking(new, old), lacking(old, new))


def _rescheduled(plan: RunningPlan, entries: Sequence[ProgressEntry]) -> RunningPlan | None:
    """The same steps at new times. Either steps wait for one that overruns, or they keep their times and pass it."""
    passing = list(entries)
    for index, entry in enumerate(entries):
        if entry.planned and not entry.started:
            start = max(entry.planned.start, entry.not_before, plan.now)
            passing[index] = entry._replace(step=entry.step._replace(start=start))
    found = [plan.retimed(entries), None if passing == entries else plan.retimed(passing)]
    return min(filter(None, found), key=lambda each: each.cost, default=None)


def _in_best_order(plan: RunningPlan, limit: TimeLimit, seed: int) -> RunningPlan:
    """Win back what a working repair has lost, with the reordering that a library's plans get."""

    def share() -> TimeLimit:
        return TimeLimit(min(limit.left * _ORDER_SHARE, _LONGEST_POLISH))

    if plan.loss >= _SMALL_LOSS:
        # First leave each step that is on time where it is, since that troubles the fewest people.
        on_time = {
            n: e.step.start
            for n, e in enumerate(plan.entries, 1)
            if e.planned and e.planned.start == e.step.start
        }
        options = replace(plan.options, started={**on_time, **plan.options.started})
        with phase("reordering the steps that have moved"):
            plan = reordered(plan, share(), seed, options=options)
    if plan.loss >= _SMALL_LOSS and not _has_other_parties(plan):
        with phase("reordering all the steps that are left"):
            plan = reordered(plan, share(), seed)
    return plan


def _gains_by_its_order(plan: RunningPlan, own: RunningPlan) -> bool:
    """Whether the plan beats the `own` order at any times. Merely to hurry the steps would use up the plan's slack."""
    hurried = own.retimed([entry._replace(planned=None) for entry in own.entries])
    return hurried is None or plan.loss + _SMALL_LOSS <= hurried.loss


def _has_other_parties(plan: RunningPlan) -> bool:
    return bool(plan.run.task.problem.known.lags)


def _obstacles(run: Run, old: RunningPlan, entries: Sequence[ProgressEntry]) -> Sequence[str]:
    """Why the run's order cannot be kept from now on; empty if it can. The entries are the run's steps, in order."""
    if not all(map(is_timing_fault, run.faults)):
        return [fault.message for fault in counted_faults(run, entries)]
    encoding = Encoding(trace_of(run), old.options_for(entries))
    if conflict := encoding.network.earliest.conflict:
        return sentences(encoding, conflict)
    return fault_messages(encoding.earliest, encoding.options)


def _lasting_faults(plan: RunningPlan) -> list[str]:
    """The faults that cannot be undone: those in the past, and a deadline that a running step must miss."""
    started = plan.with_entries([entry for entry in plan.entries if entry.started])
    found = []
    for run in started.runs:
        steps = run.plan.steps
        # A step of unknown duration may still end at another time, so what happens from its end on is open.
        unknown = unknown_durations(run, started.entries)
        past = min([plan.now, *(steps[index].end for index in unknown)])
        ends = [
            step.start + unknown[index] if index in unknown else step.end for index, step in enumerate(steps)
        ]
        for fault in run.faults:
            is_late = isinstance(fault.norm, Deadline) and max(ends, default=0) > fault.norm.time
            is_past = fault.step and fault.time < past and fault.kind not in _FIXABLE
            if isinstance(fault.norm, Forbid) or is_late or is_past:
                found.append(fault.message)
    return list(dict.fromkeys(found))
