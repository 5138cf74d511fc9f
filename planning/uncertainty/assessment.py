"""`risk`: the guarantee, the chances and the advice for a plan whose durations vary."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from planning.errors import UsageError
from planning.garbage_collection import collector_paused
from planning.model.known_times import KnownTimes
from planning.model.numbers import EPSILON, TOLERANCE, exact
from planning.model.plan import Call, Plan
from planning.model.task import Task
from planning.model.uncertain import DurationRange, ranges_in
from planning.phases import phase
from planning.simulation.simulator import check
from planning.timing.encoding import ScheduleOptions
from planning.timing.references import matching_steps
from planning.timing.trace import FINISH, start, step_of
from planning.uncertainty.dispatch import Array
from planning.uncertainty.guarantee import Guarantee, narrowed
from planning.uncertainty.trials import LateRisk, Trials
from planning.uncertainty.varied_plan import StepRule, VariedPlan, with_private_work
from planning.words import capital, listed

OUTCOMES, MAX_OUTCOMES = 20_000, 10_000_000
PERCENTILES = (5, 25, 50, 75, 95)

_VERDICTS = {
    "fixed": "One set of start times works for every outcome.",
    "reactive": "No fixed start times work for every outcome, but reacting to what has ended does.",
    "none": "No way of starting the steps in this order works for every outcome.",
}
_NOT_FOUND = (
    "No way was found to start the steps in this order that works for every outcome. There may be one."
)

Varied = Mapping[int | str, Sequence[Fraction | float]]


class VariedStep(NamedTuple):
    """A step's range, and the correlations of its duration with the plan's end and with the plan's failure."""

    step: int
    action: Call
    range: DurationRange
    on_end: float
    on_failure: float

    @property
    def influence(self) -> float:
        return max(abs(self.on_end), abs(self.on_failure))


@dataclass(frozen=True, eq=False)
class Risk:
    """What uncertain durations can do to a plan that keeps its order. `guarantee` is `fixed`, `reactive` or `none`.

    `on_time`, `worst_makespan` and `percentiles` are for when each step starts as early as is safe. `steps` are the
    varied steps, the one that matters most first. A `fixed` guarantee has `safe_starts`, and a `reactive` one has
    `rules`. With none, `breaking` has durations that break the plan, and `narrowed` has ranges that would give a
    guarantee, if any were found. `ends` and `valid` have an item for each of the random outcomes.

    The uncertain durations and the private limits of the parties in `left_out` are not known, so nothing is `proved`.
    `ids` and `titles` name each step. Other parties' private steps come after the plan's own.
    A due time with a price breaks no plan, so the guarantee does not cover it. `lateness` has its chance and charge.
    """

    guarantee: Guarantee
    proved: bool
    worst_makespan: Fraction
    because: tuple[str, ...]
    steps: tuple[VariedStep, ...]
    ends: Array = field(repr=False)
    valid: NDArray[np.bool_] = field(repr=False)
    deadline: Fraction | None = None
    safe_starts: tuple[Fraction, ...] = ()
    rules: tuple[StepRule, ...] = ()
    breaking: Mapping[int, Sequence[Fraction]] = field(default_factory=dict)
    narrowed: Mapping[int, DurationRange] = field(default_factory=dict)
    left_out: tuple[str, ...] = ()
    ids: Sequence[str] = field(default=(), repr=False)
    titles: Sequence[str] = field(default=(), repr=False)
    lateness: Sequence[LateRisk] = ()

    @property
    def on_time(self) -> float:
        """The share of the outcomes that end validly and by the deadline."""
        return float(self.valid.mean())

    @cached_property
    def percentiles(self) -> dict[int, float]:
        """The times by which these percentages of all the outcomes have ended, validly or not."""
        return dict(zip(PERCENTILES, map(float, np.percentile(self.ends, PERCENTILES)), strict=True))

    @property
    def round_percentiles(self) -> dict[int, Fraction]:
        """The percentiles with no more digits than the spread gives meaning to."""
        spread = float(np.ptp(self.ends))
        places = 0 if spread >= 10 else 1 if spread >= 1 else 3
        return {share: exact(round(time, places)) for share, time in self.percentiles.items()}

    def as_json(self) -> dict[str, Any]:
        """The result as `risk --json` prints it, with its numbers still exact."""
        steps = [
            {"step": n, "action": str(action), **own._asdict(), "on_end": on_end, "on_failure": on_failure}
            for n, action, own, on_end, on_failure in self.steps
        ]
        return {
            "guarantee": self.guarantee,
            "proved": self.proved,
            "left_out": self.left_out,
            "scope": "this-order",
            "worst_makespan": self.worst_makespan,
            "on_time": self.on_time,
            "outcomes": len(self.ends),
            "percentiles": {str(share): time for share, time in self.percentiles.items()},
            "steps": steps,
            "safe_starts": self.safe_starts,
            "rules": [
                rule._asdict() | {"waits": [wait._asdict() for wait in rule.waits]} for rule in self.rules
            ],
            "breaking": [{"step": step, "durations": own} for step, own in self.breaking.items()],
            "narrowed": [
                {"step": n, "shortest": r.shortest, "longest": r.longest} for n, r in self.narrowed.items()
            ],
            "because": self.because,
            "due": [
                {"fact": str(due.condition), "by": due.time, "chance_late": chance, "mean_charge": charge}
                for due, chance, charge in self.lateness
            ],
        }


def risk(
    task: Task,
    plan: Plan,
    vary: Varied | None = None,
    *,
    deadline: Fraction | float | None = None,
    outcomes: int = OUTCOMES,
    seed: int = 0,
    epsilon: Fraction | float = EPSILON,
    tolerance: Fraction | float = TOLERANCE,
) -> Risk:
    """What can be promised of the plan if the world chooses some of its durations.

    `vary` maps a step's number or id, or a pattern of steps, to `(shortest, longest)` or
    `(shortest, likeliest, longest)`. A later entry overrules an earlier one, and all overrule the task's own ranges.
    Raises `UsageError` if the plan is wrong in more than its times.

    >>> from planning import parse_plan, parse_task
    >>> task = parse_task(
    ...     '''(define (domain kiln) (:predicates (dry) (fired))
    ...          (:durative-action air :duration (= ?duration 5) :effect (at end (dry)))
    ...          (:durative-action fire :duration (= ?duration 8)
    ...            :condition (at start (dry)) :effect (at end (fired))))''',
    ...     "(define (problem pot) (:goal (fired)))",
    ... )
    >>> found = risk(task, parse_plan("0: (air) [5]\\n6: (fire) [8]"), {"air": (4, 12)}, deadline=18)
    >>> found.guarantee, round(found.on_time, 2), float(found.worst_makespan)
    ('none', 0.75, 20.001)
    """
    if not 1 <= outcomes <= MAX_OUTCOMES:
        raise UsageError(f"The number of outcomes is from 1 to {MAX_OUTCOMES:,}, not {outcomes:,}.")
    options = ScheduleOptions(exact(epsilon), exact(tolerance), None if deadline is None else exact(deadline))
    run = check(task, plan, options.tolerance)
    ranges = ranges_in(run.plan, task.problem.uncertain) | dict(_ranges(task, run.plan, vary or {}))
    known = task.problem.known
    varied = (
        with_private_work(run, ranges, options) if known.private_work else VariedPlan(run, ranges, options)
    )
    return _qualified(assessed(varied, outcomes, seed), known)


def _qualified(found: Risk, known: KnownTimes) -> Risk:
    """The risk, with no claim to a proof that would need more knowledge of other parties than there is."""
    verdict, *reasons = found.because
    varied, works = {step.action for step in found.steps}, known.private_work
    if known.left_out:
        doubt = (
            f"This leaves out the uncertain durations and the private limits of {listed(known.left_out, 12)}."
        )
    elif found.guarantee == "none" and (narrow := [work.party for work in works if work.is_narrow]):
        doubt = f"The private steps of {listed(narrow, 12)} were kept in the windows that they have now."
    elif found.guarantee != "none" and (unsure := [work.party for work in works if work.unchecked & varied]):
        doubt = f"What a varied duration does to the private numbers of {listed(unsure, 12)} was not checked."
    else:
        return found
    if found.guarantee == "none":
        verdict = f"{_NOT_FOUND} {doubt}"
    else:  # The doubt comes first, so that nobody reads the guarantee without it.
        verdict = f"{doubt} Apart from that, {verdict[0].lower()}{verdict[1:]}"
    return replace(found, proved=False, because=(verdict, *reasons), left_out=known.left_out)


def worst_of(risks: Iterable[Risk]) -> Risk:
    """The risk with the weakest guarantee, and then the least chance."""
    return min(risks, key=lambda each: (("none", "reactive", "fixed").index(each.guarantee), each.on_time))


def _ranges(task: Task, plan: Plan, vary: Varied) -> Iterator[tuple[int, DurationRange]]:
    for steps, numbers in vary.items():
        name = f"step {steps}" if str(steps).isdecimal() else steps
        if len(numbers) not in (2, 3):
            raise UsageError(
                f"The range of {name} needs two numbers, or three with the likeliest between them."
            )
        own = DurationRange(*map(exact, (numbers[0], numbers[-1], *numbers[1:-1])))
        if own.fault:
            raise UsageError(f"For {name}, {own.fault}")
        matching = matching_steps(task, plan, steps)
        lasting = [number for number in matching if plan.step(number).duration is not None]
        if len(matching) == 1 and not lasting:
            name = capital(task.step_name(plan, matching[0]))
            raise UsageError(f"{name} is instantaneous, so it has no duration to vary.")
        if not lasting:
            raise UsageError(f"No step with a duration matches {steps}.")
        yield from ((number, own) for number in lasting)


@collector_paused()
def assessed(varied: VariedPlan, outcomes: int, seed: int = 0) -> Risk:
    """The risk of a varied plan. The simulator has the last word on its two most extreme outcomes."""
    with phase("deciding the guarantee"):
        control, encoding = varied.control, varied.encoding
    with phase("trying the outcomes"):
        trials = Trials(varied, {}, outcomes, seed)
        # The first window that fits is not always safe. Then the windows of the guarantee are used.
        if control.choice and not trials.keeps_constraints:
            trials = Trials(varied, control.choice, outcomes, seed)
    steps = [
        VariedStep(n, encoding.trace.steps[n - 1].action, own, trials.on_end[row], trials.on_failure[row])
        for row, (n, own) in enumerate(varied.ranges.items())
    ]
    worst = max(trials.extremes[FINISH].max(), trials.ends.max() * encoding.scale)
    found = Risk(
        control.guarantee,
        control.proved,
        encoding.time(round(worst)),
        (_VERDICTS[control.guarantee] if control.proved else _NOT_FOUND,),
        tuple(sorted(steps, key=lambda step: -step.influence)),
        trials.ends,
        trials.valid,
        varied.deadline,
        ids=encoding.trace.ids,
        titles=[encoding.trace.task.problem.step_ids.title(step.action) for step in encoding.trace.steps],
        lateness=trials.lateness,
    )
    if control.conflict:
        links = varied.uncertain.links
        pairs = zip(links, narrowed(varied.uncertain, control.conflict) or links, strict=True)
        return replace(
            found,
            because=(*found.because, *varied.explanation(control.conflict)),
            breaking=varied.breaking(control.conflict),
            narrowed={step_of(new.start): varied.range_of(new) for old, new in pairs if new != old},
        )
    if failure := trials.failure():
        return replace(found, guarantee="none", proved=False, because=(_NOT_FOUND, *failure))
    if varied.needs_simulation:
        steps_read = listed(found.ids[number - 1] for number in varied.used_durations)
        used = f"uses the duration of step {steps_read}" if varied.used_durations else "changes continuously"
        note = f"The model {used}, so this rests on {len(trials.ends):,} simulations."
        found = replace(found, proved=False, because=(*found.because, note))
    if control.guarantee == "fixed":
        starts = (encoding.time(control.times[start(n)]) for n in encoding.numbers)
        return replace(found, safe_starts=tuple(starts))
    return replace(found, rules=tuple(varied.rules(control.bounds)))
