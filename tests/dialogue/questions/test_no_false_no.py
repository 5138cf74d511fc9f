"""Every no and every "impossible", against a search for a counterexample among all plans on a grid of whole times.

Run this module with a number to try that many seeds of each claim.
"""

import sys
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import combinations, combinations_with_replacement, product
from random import Random
from unittest.mock import patch

import pytest

from dialogue import ask
from planning import (
    Library,
    OutOfTime,
    Plan,
    Step,
    UsageError,
    check,
    parse_task,
    repair_plan,
    reschedule,
    why,
)
from planning.library import Planner
from planning.model.norm import Always, Deadline
from planning.model.plan import Call
from planning.pddl.fragments import parse_condition
from planning.reachability import unsolvable
from planning.timing import NoSchedule, schedule
from tests.planning.timing.kept_order import kept_orders, time_of

HORIZON = 8
NAMES = "abc"
LITERALS = ["(p)", "(q)", "(not (p))", "(not (q))"]
CONDITIONS = [
    *LITERALS,
    "(open)",
    "(open)",
    "(or (p) (q))",
    "(or (p) (open))",
    "(>= (level) 2)",
    "(= (level) 2)",
]
EFFECTS = [*LITERALS, "(increase (level) 1)", "(decrease (level) 1)", "(assign (level) 2)", "(when (q) (p))"]
DURATIONS = {
    "(= ?duration 1)": (1,),
    "(= ?duration 2)": (2,),
    "(= ?duration 3)": (3,),
    "(and (>= ?duration 1) (<= ?duration 3))": (1, 2, 3),
    "(= ?duration (level))": (1, 2, 3),
}
CONSTRAINTS = ["(sometime {})", "(at-most-once {})", "(sometime-before {} {})", "(sometime-after {} {})"]
CONSTRAINTS += ["(within 3 {})", "(always-within 2 {} {})", "(hold-during 2 4 {})", "(always {})"]


class World:
    """A random task of three actions, and a random plan of one step of each, which may well be invalid."""

    def __init__(self, seed, valid=False):
        self.random = Random(seed)
        while True:
            self.durations = {}
            self.task = self._task()
            self.plan = self.scrambled()
            if not valid or check(self.task, self.plan).valid:
                return

    def _action(self, name):
        pick, chance = self.random.choice, self.random.random
        duration = pick([*list(DURATIONS)[:3], *DURATIONS])
        self.durations[name] = DURATIONS[duration]
        needs = [
            f"({when} {pick(CONDITIONS)})" for when in ("at start", "over all", "at end") if chance() < 0.35
        ]
        effects = [f"(at {when} {pick(EFFECTS)})" for when in ("start", "end") if chance() < 0.6]
        return f"""(:durative-action {name} :duration {duration} :condition (and {" ".join(needs)})
                    :effect (and (at end (done-{pick([name, name, "a"])})) {" ".join(effects)}))"""

    def _task(self):
        random, pick = self.random, self.random.choice
        times = sorted(random.sample(range(1, HORIZON), random.randint(0, 3)))
        timed = [f"(at {t} {turn})" for t, turn in zip(times, ["(not (open))", "(open)"] * 2, strict=False)]
        timed += [f"(at {random.randint(1, HORIZON)} {pick(LITERALS)})"] * (random.random() < 0.2)
        goals = random.sample(["(done-a)", "(done-b)", "(done-c)", pick(CONDITIONS)], random.randint(1, 2))
        rule = pick(CONSTRAINTS).format(pick(CONDITIONS), pick(CONDITIONS))
        task = parse_task(
            f"""(define (domain d) (:predicates (p) (q) (open) (done-a) (done-b) (done-c)) (:functions (level))
                {" ".join(map(self._action, NAMES))})""",
            f"""(define (problem t) (:init (open) {pick(["(p)", "(p)", ""])} (= (level) 2) {" ".join(timed)})
                (:goal (and {" ".join(goals)})) {f"(:constraints {rule})" * (random.random() < 0.25)})""",
        )
        norms = [
            Deadline("late", Fraction(random.randint(2, 7))),
            Always("n", parse_condition(pick(CONDITIONS), task)),
        ]
        return task.with_norms(*(norm for norm in norms if random.random() < 0.2))

    def steps(self, name, since=0):
        starts, lengths = range(since, HORIZON), self.durations[name]
        return [
            Step(Fraction(s), Call(name), Fraction(d)) for s in starts for d in lengths if s + d <= HORIZON
        ]

    def scrambled(self):
        return Plan(tuple(self.random.choice(self.steps(name)) for name in NAMES))

    def schedules(self, names):
        """Every valid schedule of one step for each name."""
        plans = (Plan(steps) for steps in product(*map(self.steps, names)))
        return (plan for plan in plans if check(self.task, plan).valid)

    def plans(self, names=NAMES):
        """Every valid plan of up to two steps, or of one step for each name."""
        steps = [step for name in names for step in self.steps(name)]
        short = (Plan(chosen) for size in range(3) for chosen in combinations_with_replacement(steps, size))
        yield from (plan for plan in short if check(self.task, plan).valid)
        yield from self.schedules(names)

    def answer(self, question, **subject):
        """The value of an answer, or None if there is no answer."""
        with suppress(OutOfTime, UsageError):
            return ask(self.task, self.plan, question, epsilon=1, **subject).value


def only_proofs():
    """A planner that searches for nothing, and still gives its proof where there is one."""
    return patch.object(Planner, "solve", lambda _, task, *args, **more: Library(unsolvable=unsolvable(task)))


def no_schedule_of_the_steps(seed):
    """In most of these worlds some schedule works, so that a wrong claim has its chance."""
    world = World(seed, valid=seed % 4 > 0)
    plans = (world.scrambled() for _ in range(10))
    if any(why(world.task, world.plan, instead=plan).outcome == "impossible" for plan in plans):
        yield next(world.schedules(NAMES), None)


def no_plan(seed):
    world = World(seed)
    if unsolvable(world.task):
        yield next(world.plans(), None)


def no_plan_with_or_without(seed):
    world = World(seed)
    if why(world.task, world.plan, require="a", forbid="b").outcome == "impossible":
        yield next((plan for plan in world.plans("ac") if Call("a") in plan.actions), None)


def no_substitute(seed):
    """The other steps keep their times, and new ones start no earlier than the step did."""
    world = World(seed, valid=True)
    for number, step in enumerate(world.plan.steps, 1):
        with suppress(OutOfTime):
            answer = ask(world.task, world.plan, "CQAO-01", steps=[number])
            if answer.value is False and "nothing else can" in answer.because[0]:
                kept = tuple(other for other in world.plan.steps if other != step)
                free = [
                    s
                    for name in NAMES
                    if name != step.action.name
                    for s in world.steps(name, int(step.start))
                ]
                plans = (Plan(kept + new) for size in (0, 1, 2) for new in combinations(free, size))
                yield next((plan for plan in plans if check(world.task, plan).valid), None)


def nothing_new(seed):
    world = World(seed, valid=True)
    for number, step in enumerate(world.plan.steps, 1):
        if world.answer("CQA-15", steps=[number]) is False:
            rest = Plan(tuple(other for other in world.plan.steps if other != step))
            yield None if check(world.task, rest).valid else rest


def no_repair(seed):
    world = World(seed, valid=seed % 2 == 0)
    now, number = world.random.randint(0, 5), world.random.randint(1, 3)
    took = {number: world.random.randint(1, 4)} if seed % 3 else {}
    repair = repair_plan(world.task, world.plan, now=now, took=took)
    if repair.outcome != "impossible" or any(world.plan.step(n).start >= now for n in took):
        return
    if not all(world.plan.step(n).start < now for n in repair.started) or took.keys() - set(repair.started):
        return

    def versions(number):
        step = world.plan.step(number)
        lengths = [d for d in world.durations[step.action.name] if step.start + d >= now]
        lengths = [took[number]] if number in took else [step.duration] if step.end <= now else lengths
        return [step._replace(duration=Fraction(length)) for length in lengths]

    def works(plan, past):
        overruled = [
            step for n, step in zip(repair.started, past, strict=True) if n in took or step.end <= now
        ]
        faults = check(world.task, plan).faults
        return all(f.question == "CQAT-02" and plan.step(f.step) in overruled for f in faults)

    free = [step for name in NAMES for step in world.steps(name, now)]
    futures = [new for size in (0, 1, 2) for new in combinations(free, size)]
    pasts = product(*map(versions, repair.started))
    yield next((Plan(past + new) for past in pasts for new in futures if works(Plan(past + new), past)), None)


def no_timing(seed):
    """Each what-if ranges over the order of the plan, as mended if it had to be."""
    world = World(seed, valid=seed % 2 == 0)
    run = check(world.task, world.plan)
    timeless = replace(world.task, norms=tuple(n for n in world.task.norms if not isinstance(n, Deadline)))
    for task in (timeless, world.task):
        with suppress(NoSchedule):
            run = schedule(task, world.plan, epsilon=1).encoding.trace.run
    names = [step.action.name for step in world.plan.steps]
    valid, orders = cache(lambda: list(world.schedules(NAMES))), list(kept_orders(run))

    def counterexample(shows, free=()):
        for plan in valid():
            times = {step.action.name: (step.start, step.end) for step in plan.steps}
            placed = [times[step.action.name] for step in run.plan.steps]
            kept = (
                time_of(a, placed) + gap <= time_of(b, placed)
                for a, b, gap in orders
                if {run.plan.step(e.step).action.name for e in (a.event, b.event) if e.step} != set(free)
                or not free
            )
            if shows(*(times[name] for name in free or names)) and all(kept):
                return plan
        return None

    step, time = world.random.randrange(3), world.random.randrange(HORIZON)
    for question, subject, shows in [
        ("CQAT-05", {"steps": [step + 1], "time": time}, lambda *t: t[step][0] == time),
        ("CQAT-08", {"steps": [step + 1], "time": time}, lambda *t: t[step][1] == time),
        ("CQAT-06", {"steps": [step + 1]}, lambda *t: True),
        ("CQPPT-06", {"time": time}, lambda *t: max(e for _, e in t) - min(s for s, _ in t) <= time),
        ("CQPPT-16", {"time": time}, lambda *t: min(s for s, _ in t) == time),
    ]:
        if world.answer(question, **subject) is False:
            yield counterexample(shows)
    for a, b in combinations(range(3), 2):
        for question, shows in [
            ("CQAC-01", lambda x, y: min(x[1], y[1]) > max(x[0], y[0])),
            ("CQAC-02", lambda x, y: y[1] <= x[0]),
            ("CQAC-05", lambda x, y: min(x[1], y[1]) <= max(x[0], y[0])),
        ]:
            if world.answer(question, steps=[a + 1, b + 1]) is False:
                yield counterexample(shows, (names[a], names[b]))


CLAIMS = {
    no_schedule_of_the_steps: 60,
    no_plan: 25,
    no_plan_with_or_without: 25,
    no_substitute: 30,
    nothing_new: 100,
    no_repair: 50,
    no_timing: 100,
}


def searched(claim, seeds):
    """For each no that was said, its seed and a counterexample or None."""
    with only_proofs():
        return [(seed, plan) for seed in seeds for plan in claim(seed)]


@pytest.mark.parametrize("claim", CLAIMS)
def test_no_counterexample_is_found(claim):
    results = searched(claim, range(CLAIMS[claim]))
    assert len(results) >= 5, "Too few answers were a no for the search to mean anything."
    assert [(seed, str(plan)) for seed, plan in results if plan is not None] == []


def test_the_search_finds_a_counterexample_when_failing_to_mend_counts_as_a_proof():
    def unmended(run):
        return () if reschedule(run.task, run.plan) else ("It could not be mended.",)

    with patch("planning.contrast.unworkable", unmended):
        assert any(plan for _, plan in searched(no_schedule_of_the_steps, range(30)))


@pytest.mark.parametrize("shift", [Fraction(20), Fraction(7, 3)])
def test_a_valid_plan_that_is_shifted_is_found_again(shift):
    outcomes = Counter()
    for seed in range(150):
        world = World(seed, valid=True)
        late = Plan(tuple(step._replace(start=step.start + shift) for step in world.plan.steps))
        outcomes[why(world.task, world.plan, instead=late).outcome, check(world.task, late).valid] += 1
    assert outcomes.keys() == {("found", True), ("found", False)}


if __name__ == "__main__":
    for claim in CLAIMS:
        results = searched(claim, range(int(sys.argv[1])))
        wrong = sorted({seed for seed, plan in results if plan is not None})
        print(f"{claim.__name__}: {len(results)} noes, with counterexamples at the seeds {wrong}", flush=True)
