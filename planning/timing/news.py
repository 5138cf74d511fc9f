"""News about a running plan, and the task that takes it into account."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import takewhile
from typing import NamedTuple

from planning.errors import InputError, UsageError
from planning.model.expression import Fluent
from planning.model.known_times import by_number, step_numbers
from planning.model.numbers import decimal, exact
from planning.model.plan import Call, Plan, StepReference, continued_steps
from planning.model.problem import TimedLiteral, TimedValue
from planning.model.renaming import Renaming
from planning.model.task import Task
from planning.pddl.fragments import Observed, parse_observed
from planning.simulation.run import UNKNOWN_STEP, Run, faults_of
from planning.simulation.simulator import check
from planning.timing.encoding import ScheduleOptions
from planning.timing.progress import ProgressEntry, in_order, progress
from planning.timing.references import by_step_number, step_number
from planning.words import capital

Times = (
    Mapping[int, Fraction | float] | Mapping[str, Fraction | float] | Mapping[StepReference, Fraction | float]
)
"""A time or a duration for some steps, by number, id or pattern."""

_AS_PLANNED = ScheduleOptions(own_gaps=True, own_durations=True)


class Observation(NamedTuple):
    """A fact, a value or a timed literal in PDDL, which became known at the time `since`."""

    since: Fraction
    text: str


@dataclass(frozen=True)
class News:
    """What has been reported by the time `now`. Steps are given by their numbers in the running plan.

    `took` has real or expected durations. A step in `starts` started at that time, or cannot start before it if the
    time is still to come. The steps in `fails` cannot be done, and no step of a `barred` action can be added.
    """

    now: Fraction = Fraction(0)
    took: Mapping[int, Fraction] = field(default_factory=dict)
    starts: Mapping[int, Fraction] = field(default_factory=dict)
    fails: tuple[int, ...] = ()
    observed: tuple[Observation, ...] = ()
    barred: tuple[Call, ...] = ()

    @classmethod
    def about(
        cls,
        task: Task,
        plan: Plan,
        now: Fraction | float,
        took: Times | None = None,
        starts: Times | None = None,
        fails: Iterable[StepReference] = (),
        observe: str | Sequence[str] = (),
    ) -> "News":
        """The news in the arguments of a public function. Raises `UsageError` for an unknown step."""
        durations, times = (
            by_step_number(task, plan, {step: exact(time) for step, time in (each or {}).items()})
            for each in (took, starts)
        )
        failed = {step_number(task, plan, step) for step in ([fails] if isinstance(fails, str) else fails)}
        texts = [observe] if isinstance(observe, str) else observe
        observed = tuple(Observation(exact(now), text) for text in texts)
        return cls(exact(now), durations, times, tuple(sorted(failed)), observed)

    def then(self, later: "News") -> "News":
        """This news and later news about the same plan. Where they differ, the later counts."""
        if later.now < self.now:
            raise UsageError(f"The plan has run until {decimal(self.now)} already, so now cannot be earlier.")
        return News(
            later.now,
            {**self.took, **later.took},
            {n: time for n, time in self.starts.items() if time >= later.now} | dict(later.starts),
            tuple(sorted({*self.fails, *later.fails})),
            tuple(dict.fromkeys(self.observed + later.observed)),
            tuple(sorted({*self.barred, *later.barred})),
        )

    def carried(self, old: Plan, new: Plan) -> "News":
        """What is still to be said of the `new` plan, which is the `old` plan as repaired for this news."""
        news = self.with_numbers(continued_steps(old.steps, new.steps, lost=self.fails))
        # A late start that is now in the past is part of the plan itself.
        starts = {number: time for number, time in news.starts.items() if time >= self.now}
        return replace(news, starts=starts, barred=self.barred_in(old))

    def restarting(self, broken: Iterable[int]) -> "News":
        """This news, with these running steps as not begun. None of their effects count, and they may start again.

        A duration in `took` stays, since nothing says that a second try would be quicker.
        """
        return replace(self, starts={**self.starts, **dict.fromkeys(broken, self.now)})

    def with_numbers(self, numbers: Mapping[int, int]) -> "News":
        """The news of those steps that have a new number here."""
        took, starts = ({numbers[n]: own[n] for n in own if n in numbers} for own in (self.took, self.starts))
        fails = tuple(numbers[n] for n in self.fails if n in numbers)
        return replace(self, took=took, starts=starts, fails=fails)

    def barred_in(self, plan: Plan) -> tuple[Call, ...]:
        """The actions of which no step may be added to the plan."""
        return tuple(sorted({*self.barred, *(plan.step(number).action for number in self.fails)}))


def as_of(
    task: Task,
    plan: Plan,
    now: Fraction | float,
    *,
    took: Times | None = None,
    starts: Times | None = None,
) -> Task:
    """The task in which the plan has run until `now`. Every answer in that task is for what is left of the plan.

    A step that was due before `now` has started on time, unless a delay has held it up. `took` maps a step's number
    or id to the duration that it really took, or is now expected to take. `starts` has the times of late starts.

    >>> from planning import parse_plan, parse_task, schedule
    >>> task = parse_task(
    ...     '''(define (domain kiln) (:predicates (dry) (fired))
    ...          (:durative-action air :duration (= ?duration 5) :effect (at end (dry)))
    ...          (:durative-action fire :duration (= ?duration 8)
    ...            :condition (at start (dry)) :effect (at end (fired))))''',
    ...     "(define (problem pot) (:goal (fired)))",
    ... )
    >>> plan = parse_plan("0: (air) [5]\\n6: (fire) [8]")
    >>> float(schedule(as_of(task, plan, 4, took={1: 7}), plan).window(step=2).earliest_start)
    7.001
    """
    return informed(task, plan, News.about(task, plan, now, took, starts))


def informed(task: Task, plan: Plan, news: News) -> Task:
    """`as_of` for any news."""
    (run,), entries = running([task], plan, news)
    entries = in_order(entries)
    keyed = list(zip(step_numbers(entry.step for entry in entries), entries, strict=True))
    counts = Counter(entry.step.action for entry in entries)
    known = replace(
        run.task.problem.known,
        now=news.now,
        started={key: entry.step.start for key, entry in keyed if entry.started},
        not_before={key: entry.not_before for key, entry in keyed if entry.not_before},
        took={key: entry.took for key, entry in keyed if entry.took is not None},
        at_most={**task.problem.known.at_most, **{call: counts[call] for call in news.barred_in(run.plan)}},
    )
    return run.task.with_problem(known=known)


def running(
    tasks: Sequence[Task], plan: Plan, news: News, options: ScheduleOptions = _AS_PLANNED
) -> tuple[list[Run], list[ProgressEntry]]:
    """The plan's run in each task with the observations, and the progress of each step that has not failed.

    What the first task knows of the plan's progress counts as earlier news, and the tasks of the runs are without
    it. Raises `UsageError` for an unknown step, or news that does not fit its step.
    """
    known, numbers = tasks[0].problem.known, step_numbers(plan.steps)
    news = News(known.now, by_number(known.took, numbers), by_number(known.not_before, numbers)).then(news)
    first, *others = (observing(_before_start(task), news.observed) for task in tasks)
    runs = [check(first, plan, options.tolerance)]
    runs += [check(task, runs[0].plan, options.tolerance) for task in others]
    for fault in (fault for run in runs for fault in faults_of(run, *UNKNOWN_STEP)):
        raise UsageError(f"{fault.message} A plan can run only in models that have all of its steps.")
    require_fit(first, runs[0].plan, news)
    return runs, progress(runs, news.now, replace(options, took=news.took), news.starts, news.fails)


def _before_start(task: Task) -> Task:
    """The task without what it knows of the plan's progress."""
    known = replace(task.problem.known, now=Fraction(0), started={}, not_before={}, took={}, at_most={})
    return task.with_problem(known=known) if task.problem.known else task


def require_fit(task: Task, plan: Plan, news: News) -> None:
    """Raise `UsageError` if the news is of a step that the plan lacks, or cannot be true of its step."""
    for number in (*news.took, *news.starts, *news.fails):
        step, name = plan.step(number), capital(task.step_name(plan, number))
        if number in news.took and step.duration is None:
            raise UsageError(f"{name} is instantaneous, so it has no duration to change.")
        if number in news.took and news.took[number] <= 0:
            raise UsageError(f"{name} cannot take {decimal(news.took[number])}. Give more than 0.")
        if news.starts.get(number, 0) < 0:
            raise UsageError(f"{name} cannot start before 0.")


def observing(task: Task, observations: Iterable[Observation]) -> Task:
    """The task with these observations as timed literals and timed values. It skips those that it has no names for."""
    read = [(since, observed) for since, text in observations if (observed := readable(text, task))]
    for since, observed in sorted(read, key=lambda pair: (pair[0], pair[1].time or 0)):
        task = _with_observed(task, since, observed)
    return task


def readable(text: str, task: Task) -> Observed | None:
    """The observation in this task, or None if the task cannot read it."""
    try:
        return parse_observed(text, task)
    except InputError:
        return None


def renamed(observations: Iterable[Observation], task: Task, names: Renaming) -> list[Observation]:
    """Those of the observations that the task can read, in other names."""
    read = ((since, observed) for since, text in observations if (observed := readable(text, task)))
    return [Observation(since, str(each._replace(variable=names(each.variable)))) for since, each in read]


def require_readable(observations: Iterable[Observation], tasks: Sequence[Task]) -> None:
    """Raise the first task's error for an observation that none of the tasks can read."""
    for _, text in observations:
        if not any(readable(text, task) for task in tasks):
            parse_observed(text, tasks[0])


def _with_observed(task: Task, since: Fraction, observed: Observed) -> Task:
    variable, value, time = observed
    problem, when = task.problem, since if time is None else time
    if isinstance(variable, Fluent):
        if not when:
            return task.with_problem(values={**problem.values, variable: Fraction(value)})
        values = [old for old in problem.timed_values if old[:2] != (when, variable)]
        values.append(TimedValue(when, variable, Fraction(value)))
        return task.with_problem(timed_values=tuple(sorted(values)))
    new = TimedLiteral(when, variable, bool(value))
    if time is not None:
        task = _without_earlier(task, new)
    elif not since:
        return task.with_problem(facts=problem.facts | {variable} if value else problem.facts - {variable})
    others = (old for old in task.problem.timed if old[:2] != new[:2])
    return task.with_problem(timed=tuple(sorted([*others, new])))


def _without_earlier(task: Task, new: TimedLiteral) -> Task:
    """A timed literal that would change nothing is news of a delay. This takes away the change that it replaces."""
    earlier = [old for old in task.timelines.get(new.fact, ()) if old.time < new.time]
    if not earlier and new.holds and task.domain.is_static(new.fact):
        return task.with_problem(facts=task.problem.facts - {new.fact})
    replaced = set(takewhile(lambda old: old.value == new.holds, reversed(earlier)))
    return task.with_problem(timed=tuple(old for old in task.problem.timed if old not in replaced))
