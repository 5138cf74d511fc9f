"""Repairing a plan while it runs: keep what has started, move or reorder the rest, and change steps if that fails."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from math import inf
from typing import Any, NamedTuple

from planning.contrast import NO_PROOF, SearchOutcome, lacking
from planning.errors import OutOfTime
from planning.improvement.running import RunningPlanChanges
from planning.library import Planner
from planning.limits import ANSWER, TimeLimit
from planning.model.expression import conjunction
from planning.model.ground import ground_goals
from planning.model.norm import Deadline, Forbid, Value
from planning.model.numbers import EPSILON, TOLERANCE, decimal, exact
from planning.model.plan import Call, Plan, Step, shifted
from planning.model.task import Task, default_values
from planning.ordering.delays import reordered, sooner
from planning.simulation.run import FaultKind, Run, faults_of
from planning.simulation.simulator import check
from planning.simulation.support import causal_links
from planning.simulation.valuation import Score, score
from planning.timing.broken_steps import broken_steps
from planning.timing.delays import obstacle, retimed
from planning.timing.encoding import ScheduleOptions
from planning.timing.news import News, Times, require_readable, running
from planning.timing.progress import ProgressEntry, counted_faults, in_order, plan_of, unknown_durations
from planning.timing.remainder import remainder
from planning.timing.rescheduling import is_timing_fault

_CANDIDATES = 4
_FIXABLE = (FaultKind.DURATION, FaultKind.CONSTRAINT, FaultKind.DEADLINE)
"""Faults that may still be fixed: a duration can be overruled or changed, and a later step may meet a constraint."""
_SHARE = 0.2
"""The share of the time that is left which one search for small changes may take."""
_ROUNDS = 3
"""The most rounds of search. Each new round leaves out the actions that some model rejected."""
_MAY_BE_SAVED = "That does not prove that there is no repair: there may be a way to save a running step."


class MovedStep(NamedTuple):
    """A step whose start or duration has changed. `step` is its number in the old plan."""

    step: int
    old: Step
    new: Step


@dataclass(frozen=True)
class Repair:
    """The result of a repair. `plan` is the whole plan from time 0, if one was found.

    `started` has the old numbers of the steps that had started. `failed` has those of the running steps that the
    news broke. They count as not begun, and are not among the `started`.
    """

    outcome: SearchOutcome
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
    fails: Iterable[int] = (),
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

    `took` maps a step's number to the duration that it really took, or is now expected to take. That overrules
    the models. `starts` has the times of late starts, past or still to come. The steps in `fails` cannot be done,
    and none of their effects count. `observe` has facts, values and timed literals in PDDL that are news from `now`
    on. No step is added that matches a pattern in `avoiding`, or that repeats a step in `fails`.

    A running step that the news breaks has failed too, unless other steps can save it. Its action may be tried again.

    The best repair has the fewest steps added and dropped, then the fewest steps moved, then the best `values` in
    the first task. With a `time_limit` of 0 nothing is searched, and steps are only moved, however long that takes.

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
    news = replace(News.of(now, took, starts, fails, observe), barred=tuple(avoiding))
    require_readable(news.observed, tasks)
    options = ScheduleOptions(exact(epsilon), exact(tolerance))
    with Planner(engines, seed) as planner:
        return repair_after(news, tasks, plan, values, planner, time_limit, seed, options)


def repair_after(
    news: News,
    tasks: Sequence[Task],
    plan: Plan,
    values: Sequence[Value],
    planner: Planner,
    time_limit: float,
    seed: int,
    options: ScheduleOptions | None = None,
) -> Repair:
    """`repair_plan` with the caller's planner."""
    options = replace(options or ScheduleOptions(), own_gaps=True, own_durations=True)
    searching = TimeLimit(time_limit)
    try:
        with TimeLimit(time_limit or inf, ANSWER):
            return _giving_up_broken_steps(news, tasks, plan, values, planner, searching, seed, options)
    except OutOfTime:
        return Repair("not-found", (f"No repair was found within the time limit. {NO_PROOF}",))


def _giving_up_broken_steps(
    news: News,
    tasks: Sequence[Task],
    plan: Plan,
    values: Sequence[Value],
    planner: Planner,
    limit: TimeLimit,
    seed: int,
    options: ScheduleOptions,
) -> Repair:
    """Repair the plan. While running steps are broken and cannot be saved, take them as failed and try again."""
    failed: list[int] = []
    causes: list[str] = []
    is_forced = True  # Whether every repair must give up these steps. Otherwise there can be no proof.
    while True:
        runs, entries = running(tasks, plan, news.restarting(failed), options)
        bans = {*news.barred_in(runs[0].plan), *tasks[0].problem.known.at_most}
        waiting = [entry.step.action for entry in entries if not entry.started]
        certain = {ban for ban in bans if not any(map(ban.covers, waiting))}
        informed = [run.task for run in runs]
        job = _RepairJob(informed, runs, news.now, options, values, bans=bans, certain_bans=certain)
        broken = broken_steps(informed, entries, news.now, options.tolerance)
        if not broken or not broken[0].certain:
            share = TimeLimit(limit.left / 2) if broken else limit
            repair = _repaired(job, entries, planner, share, seed)
            if repair.plan is not None or not broken:
                break
            is_forced = is_forced and repair.outcome == "impossible" and len(broken) == 1
        for number, cause, _ in broken:
            failed.append(number)
            causes += cause, _taken_as_failed(number)
    if repair.outcome == "impossible" and not is_forced:
        repair = replace(repair, outcome="not-found", because=(*repair.because, _MAY_BE_SAVED))
    because = (*causes, *(sentence for sentence in repair.because if sentence not in causes))
    return replace(repair, because=because, failed=tuple(sorted(failed)))


def _taken_as_failed(number: int) -> str:
    return (
        f"So step {number}, which is running, is taken to have failed, and none of its effects count. "
        f"Unlike with --fails {number}, it may be tried again."
    )


def _repaired(
    job: "_RepairJob", entries: list[ProgressEntry], planner: Planner, limit: TimeLimit, seed: int
) -> Repair:
    options, is_whole = job.options, len(entries) == len(job.runs[0].plan.steps)
    same = "same" if is_whole else "other"
    started = [entry for entry in entries if entry.started]
    if (found := job.rescheduled(entries)) is not None:
        return job.result(found, f"The {same} steps still work.")
    obstacles = job.obstacles(entries) if is_whole else ()
    because = (f"No times were found at which the {same} steps still work.", *obstacles)
    if broken := job.broken(started):
        return job.failure("impossible", started, "What has started already breaks the plan.", *broken)
    if (found := reordered(job.tasks, entries, job.now, options, limit, seed)) is not None:
        verdict = f"The {same} steps still work in another order."
        verdict += " This is what stops the plan's own order:" if obstacles else ""
        return job.result(found, verdict, *obstacles)
    changes = RunningPlanChanges(job.tasks, job.now, options, job.cost, sorted(job.bans))
    swapped = changes.with_swap(entries, TimeLimit(limit.left * _SHARE))
    replanned = job.replanned(entries, planner, TimeLimit(limit.left * (1 - _SHARE)))
    if repairs := [each for each in (swapped, replanned) if each is not None]:
        repairs = [changes.improved(each, TimeLimit(limit.left * _SHARE)) for each in repairs]
        repairs += filter(None, [sooner(job.tasks, each, job.now, options, limit, seed) for each in repairs])
        return job.result(min(repairs, key=job.cost), *because)
    if job.proof:
        verdict = f"No other steps can reach the goal. In this proof, time counts from {decimal(job.now)}."
        return job.failure("impossible", started, *because, verdict, job.proof)
    return job.failure("not-found", started, *because, f"No other plan was found. {NO_PROOF}")


class _Search(NamedTuple):
    """The steps that are taken as `given`, and the `task` that remains after them.

    The search is `sound` if a proof that this task has no plan also holds for the whole repair.
    """

    given: list[ProgressEntry]
    task: Task
    sound: bool


class _Cost(NamedTuple):
    """What repairs are ranked by, most important first. Lower is better."""

    added_or_dropped: int
    moved: int
    score: Score
    makespan: Fraction


@dataclass
class _RepairJob:
    """The inputs of one repair, with the `proof` and the banned calls that its searches have found."""

    tasks: Sequence[Task]
    runs: Sequence[Run]
    now: Fraction
    options: ScheduleOptions
    values: Sequence[Value]
    proof: str | None = None
    bans: set[Call] = field(default_factory=set)
    certain_bans: set[Call] = field(default_factory=set)
    """The bans that every repair must obey. A search with any other ban proves nothing."""

    def obstacles(self, entries: Sequence[ProgressEntry]) -> tuple[str, ...]:
        """Why the plan's own order cannot be kept, in the first task in which it cannot."""
        return next(filter(None, (obstacle(run, entries, self.now, self.options) for run in self.runs)), ())

    def rescheduled(self, entries: Sequence[ProgressEntry]) -> list[ProgressEntry] | None:
        """The same steps at new times, or None.

        Two orders are tried: steps wait for a step that overruns, or they keep their times and pass it.
        """
        unmoved = [
            e._replace(step=e.step._replace(start=max(e.planned.start, e.not_before, self.now)))
            if e.planned and not e.started
            else e
            for e in entries
        ]
        found = (
            retimed(self.tasks, order, self.now, self.options)
            for order in dict.fromkeys(map(tuple, (entries, unmoved)))
        )
        return min((each for each in found if each is not None), key=self.cost, default=None)

    def broken(self, started: Sequence[ProgressEntry]) -> list[str]:
        """The faults that cannot be undone: those in the past, and a deadline that a running step must miss."""
        entries, found = in_order(started), []
        for task in self.tasks:
            run = self._run(task, entries)
            unknown = unknown_durations(run, entries)
            past = min([self.now, *(entries[index].step.end for index in unknown)])
            ends = (e.step.start + unknown[i] if i in unknown else e.step.end for i, e in enumerate(entries))
            soonest = max(ends, default=Fraction(0))
            found += [
                fault.message
                for fault in run.faults
                if isinstance(fault.norm, Forbid)
                or (isinstance(fault.norm, Deadline) and soonest > fault.norm.time)
                or (fault.step and fault.time < past and fault.kind not in _FIXABLE)
            ]
        return list(dict.fromkeys(found))

    def replanned(
        self, entries: Sequence[ProgressEntry], planner: Planner, limit: TimeLimit
    ) -> list[ProgressEntry] | None:
        """The best repair that the planner's searches lead to, or None."""
        found: list[list[ProgressEntry]] = []
        for _ in range(_ROUNDS):
            banned, searches = len(self.bans), list(self._searches(entries))
            for index, (given, task, sound) in enumerate(searches):
                share = limit.left / (len(searches) - index)
                if share <= 0 or (found and index >= 2 * len(self.tasks)):
                    break
                library = planner.library(task, _CANDIDATES, time_limit=share, patience=share / 4)
                if sound and library.unsolvable and not found:
                    self.proof = library.unsolvable
                    # The proof is only about further steps, so the given ones may still be enough.
                    return retimed(self.tasks, given, self.now, self.options)
                found += filter(None, (self._combined(entries, given, plan) for plan in library))
                # No repair can change fewer steps than one, because the same steps have failed already.
                if any(self.cost(each).added_or_dropped <= 1 for each in found):
                    break
            if found or len(self.bans) == banned:
                break
        return min(found, key=self.cost, default=None)

    def _searches(self, entries: Sequence[ProgressEntry]) -> Iterator[_Search]:
        started = [entry for entry in entries if entry.started]
        shared = [norm for task in self.tasks for norm in task.norms if isinstance(norm, Forbid | Deadline)]
        shared += [Forbid("rejected", call) for call in sorted(self.bans)]
        tasks = [task.with_norms(*shared) for task in self.tasks]
        unfinished = [entry for entry in started if entry.step.end > self.now]
        for task in tasks:
            sound = not unfinished and self._is_provable(task, started)
            yield _Search(started, remainder(self._run(task, started), self.now, waiting=False), sound)
            if len(kept := self._still_useful(task, entries)) > len(started):
                yield _Search(kept, remainder(self._run(task, kept), self.now, waiting=False), sound=False)
        for task in tasks if unfinished else ():
            run = self._run(task, started)
            sound = _is_predictable(run, self.now) and self._is_provable(task, started)
            yield _Search(started, remainder(run, self.now, waiting=True), sound)
        for task in tasks if unfinished else ():
            # The searches above do not know what the running steps need at their ends. This one asks for that too.
            run = self._run(task, started)
            if needs := [f.condition for f in faults_of(run, FaultKind.END_CONDITION) if f.condition]:
                rest = remainder(run, self.now, waiting=False)
                yield _Search(
                    started, rest.with_problem(goal=conjunction([rest.problem.goal, *needs])), sound=False
                )

    def _is_provable(self, task: Task, started: Sequence[ProgressEntry]) -> bool:
        """Whether no action is left out of the search, and no step that has started may yet end at another time."""
        ordered = in_order(started)
        return self.bans <= self.certain_bans and not unknown_durations(self._run(task, ordered), ordered)

    def _still_useful(self, task: Task, entries: Sequence[ProgressEntry]) -> list[ProgressEntry]:
        """The steps that have started, and the other steps that still work and lead to a part of the goal."""
        kept = in_order(entries)
        while True:
            run = self._run(task, kept)
            failing = {fault.step for fault in run.faults if fault.kind is not FaultKind.DURATION}
            rest = [entry for number, entry in enumerate(kept, 1) if entry.started or number not in failing]
            if len(rest) == len(kept):
                break
            kept = rest
        useful: set[int | None] = {None}
        met = conjunction(filter(run.final.holds, ground_goals(task)))
        for link in reversed(causal_links(replace(run, task=task.with_problem(goal=met)))):
            if link.consumer in useful:
                useful.add(link.producer)
        return [entry for number, entry in enumerate(kept, 1) if entry.started or number in useful]

    def _combined(
        self, entries: Sequence[ProgressEntry], given: Sequence[ProgressEntry], plan: Plan
    ) -> list[ProgressEntry] | None:
        """The given steps followed by the new plan, at valid times. A new step replaces an equal old step if it can."""
        taken = {entry.number for entry in given}
        spare: dict[Call, list[ProgressEntry]] = defaultdict(list)
        for entry in reversed(entries):
            spare[entry.step.action] += [entry] if entry.number not in taken else []
        new = []
        for step in plan.steps:
            old = spare[step.action].pop() if spare[step.action] else ProgressEntry(step)
            new.append(old._replace(step=step._replace(duration=old.took or step.duration)))

        def starting_at(time: Fraction) -> list[ProgressEntry]:
            steps = shifted((entry.step for entry in new), time)
            return [*given, *(entry._replace(step=step) for entry, step in zip(new, steps, strict=True))]

        after = max([self.now, *(entry.step.end for entry in given)]) + self.options.epsilon
        for time in (after, self.now):
            if found := retimed(self.tasks, starting_at(time), self.now, self.options):
                return found
        self._ban(starting_at(after))
        return None

    def _ban(self, entries: Sequence[ProgressEntry]) -> None:
        """For each model, ban the first step of a failed candidate that has a fault and has not started."""
        ordered = in_order(entries)
        for task in self.tasks:
            faults = sorted(counted_faults(self._run(task, ordered), ordered), key=is_timing_fault)
            steps = (
                ordered[fault.step - 1]
                for fault in faults
                if fault.step and fault.kind is not FaultKind.DURATION
            )
            self.bans.update([entry.step.action for entry in steps if not entry.started][:1])

    def _run(self, task: Task, entries: Sequence[ProgressEntry]) -> Run:
        return check(task, plan_of(entries), self.options.tolerance)

    def cost(self, entries: Sequence[ProgressEntry]) -> _Cost:
        result, task = self.result(entries), self.tasks[0]
        run = self._run(task, entries)
        changed = len(result.added) + len(result.dropped)
        values = self.values or default_values(task)
        return _Cost(changed, len(result.moved), score(run, values), run.makespan)

    def result(self, entries: Sequence[ProgressEntry], *because: str) -> Repair:
        old, plan = self.runs[0].plan, plan_of(entries)
        moved = (
            MovedStep(entry.number, entry.planned, entry.step)
            for entry in entries
            if entry.number and entry.planned and self._is_moved(entry, entry.planned)
        )
        added, dropped = lacking(plan, old), lacking(old, plan)
        return Repair("found", because, plan, _numbers(entries), tuple(sorted(moved)), added, dropped)

    def _is_moved(self, entry: ProgressEntry, planned: Step) -> bool:
        """Whether the repair moved the step. A duration that the user gave does not count as a move."""
        return entry.step.start != planned.start or (entry.took is None and entry.step.end != planned.end)

    def failure(self, outcome: SearchOutcome, started: Sequence[ProgressEntry], *because: str) -> Repair:
        return Repair(outcome, because, started=_numbers(started))


def _numbers(entries: Sequence[ProgressEntry]) -> tuple[int, ...]:
    return tuple(sorted(entry.number for entry in entries if entry.started and entry.number))


def _is_predictable(run: Run, now: Fraction) -> bool:
    """Whether timed literals can express all that the running steps will do, and when."""
    return all(
        span.shortest == span.longest
        and not (action and action.end and (action.end.updates or action.end.guarded))
        for step, action, span in zip(run.plan.steps, run.actions, run.spans, strict=True)
        if step.end > now
    )
