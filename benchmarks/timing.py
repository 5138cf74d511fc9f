"""The speed of the timing answers beside Unified Planning and VAL, and how `timing` scales.

    python benchmarks/timing.py                     # generated plans only
    python benchmarks/timing.py INSTANCES PLANS     # and the competition plans of 100 steps or more

The two folders are as for check.py. All times are CPU time. `Validate` has to be on PATH.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

from check import VAL, fastest, long_plans, process

from dialogue.questions.asking import ask
from planning import Plan, Task, read_plan, read_task
from planning.errors import Undecided
from planning.timing import schedule

TIMING = [str(Path(sys.executable).with_name("planmoot")), "timing"]
UP = """
import sys, time
from unified_planning.io import PDDLReader
from unified_planning.plans import PlanKind
reader = PDDLReader()
problem = reader.parse_problem(*sys.argv[1:3])
plan = reader.parse_plan(problem, sys.argv[3])
start = time.process_time()
plan.convert_to(PlanKind.STN_PLAN, problem)
print(time.process_time() - start)
"""
DOMAIN = """(define (domain shop)
  (:requirements :typing :durative-actions :duration-inequalities :fluents :timed-initial-literals)
  (:types job bench) (:predicates (cut ?j - job) (done ?j - job) (free ?b - bench) (lit ?b - bench) (day))
  (:functions (power))
  (:durative-action light :parameters (?b - bench) :duration (and (>= ?duration 1) (<= ?duration 12))
    :condition (at start (free ?b))
    :effect (and (at start (not (free ?b))) (at start (lit ?b)) (at end (not (lit ?b))) (at end (free ?b))))
  (:durative-action saw :parameters (?j - job ?b - bench) :duration (and (>= ?duration 2) (<= ?duration 4))
    :condition (and (over all (lit ?b)) (at start (>= (power) 1)))
    :effect (and (at start (decrease (power) 1)) (at end (increase (power) 1)) (at end (cut ?j))))
  (:durative-action glue :parameters (?j - job ?b - bench) :duration (= ?duration 3)
    :condition (and (at start (cut ?j)) (over all (lit ?b))) :effect (at end (done ?j)))
  (:durative-action ship :parameters (?j - job) :duration (= ?duration 1)
    :condition (and (at start (done ?j)) (over all (day))) :effect (at end (not (done ?j)))))
"""
BENCHES, DAY = 5, 24


def shop(steps: int) -> tuple[str, str, str]:
    """Jobs of four steps each, with flexible durations, required overlap, a shared supply and daily windows."""
    jobs = range(steps // 4)
    days = range(12 * len(jobs) // BENCHES // DAY + 1)
    problem = f"""(define (problem orders) (:domain shop)
      (:objects {" ".join(f"j{j}" for j in jobs)} - job {" ".join(f"b{b}" for b in range(BENCHES))} - bench)
      (:init (= (power) {BENCHES}) {" ".join(f"(free b{b})" for b in range(BENCHES))}
        {" ".join(f"(at {d * DAY + 1} (day)) (at {(d + 1) * DAY} (not (day)))" for d in days)})
      (:goal (and {" ".join(f"(cut j{j})" for j in jobs)})))"""
    plan = "".join(
        f"{t:.1f}: (light b{b}) [9]\n{t + 1:.1f}: (saw j{j} b{b}) [3]\n"
        f"{t + 5:.1f}: (glue j{j} b{b}) [3]\n{t + 9:.1f}: (ship j{j}) [1]\n"
        for j in jobs
        for b, t in [(j % BENCHES, 12 * (j // BENCHES) + j % BENCHES / 10)]
    )
    return DOMAIN, problem, plan


def shift(steps: int) -> tuple[str, str, str]:
    """One long step with all others inside it, in a chain, so that each one's duration bears on every other's."""
    domain = f"""(define (domain shift) (:requirements :durative-actions :duration-inequalities)
      (:predicates (on) (idle))
      (:durative-action shift :duration (<= ?duration {4 * steps})
        :effect (and (at start (on)) (at end (not (on)))))
      (:durative-action job :duration (>= ?duration 2) :condition (and (at start (idle)) (over all (on)))
        :effect (and (at start (not (idle))) (at end (idle)))))"""
    plan = f"0: (shift) [{4 * steps}]\n" + "".join(f"{3 * n}: (job) [2]\n" for n in range(1, steps))
    return domain, "(define (problem p) (:domain shift) (:init (idle)) (:goal (idle)))", plan


def scaling(generate: Callable[[int], tuple[str, str, str]]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        jobs = [[Path(folder, f"{name}-{steps}") for name in "dpx"] for steps in (1_000, 10_000)]
        for files, steps in zip(jobs, (1_000, 10_000), strict=True):
            for file, text in zip(files, generate(steps), strict=True):
                file.write_text(text)
        runs = [[process(*TIMING, *files) for files in jobs] for _ in range(3)]
    small, large = map(min, zip(*runs, strict=True))
    assert small.status == large.status == 0
    print(
        f"{generate.__name__}, 1,000 to 10,000 steps: {small.seconds:.2f} s to {large.seconds:.2f} s, "
        f"{large.seconds / small.seconds:.1f} times (target 15), in {large.megabytes:.0f} MB (target 1000)"
    )


def what_ifs(plan: Plan, rounds: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """Every question whose answer is drawn from the temporal network, of steps and times picked at random."""
    random, steps = Random(0), dict(enumerate(plan.steps, 1))
    pairs = [(a, b) for a in steps for b in range(a + 1, min(a + 10, len(steps)) + 1)]
    apart = [(a, b) for a, b in pairs if steps[a].end <= steps[b].start]
    together = [
        (a, b) for a, b in pairs if min(steps[a].end, steps[b].end) > steps[b].start + Fraction(1, 1000)
    ]
    for _ in range(rounds):
        step, shift = random.choice(list(steps)), Fraction(random.randint(-20, 100), 10)
        yield from ((f"CQAT-0{n}", {"steps": [step]}) for n in (3, 4, 6, 7, 9))
        yield "CQAT-05", {"steps": [step], "time": abs(steps[step].start + shift)}
        yield "CQAT-08", {"steps": [step], "time": abs(steps[step].end + shift)}
        for numbers, among in (((1, 2, 8, 9), apart), ((5, 6, 7), together)):
            yield from ((f"CQAC-0{n}", {"steps": random.choice(among)}) for n in numbers if among)
        yield from ((f"CQPPT-0{n}", {}) for n in (1, 2, 4, 5, 8, 9))
        yield "CQPPT-06", {"time": abs(plan.makespan + shift)}
        yield "CQPPT-16", {"time": abs(shift)}


def compare(files: list[Path]) -> None:
    task, plan = read_task(*files[:2]), read_plan(files[2])
    (ours,) = fastest(lambda: schedule(Task(task.domain, task.problem), plan).windows)
    up = process(sys.executable, "-c", UP, *files)
    peer = (
        "UP cannot convert it"
        if up.status
        else f"UP takes {float(up.output.split()[-1]) / ours:.0f} times that"
    )
    print(
        f"{files[2].stem}, {len(plan.steps)} steps\n  all windows {ours * 1000:.0f} ms; {peer} (target over 1)"
    )
    deadline, asked, shown, val, undecided = plan.makespan * 2, [], [], [], 0
    earliest = ask(task, plan, "CQPPT-02", deadline=deadline).witness  # This loads the plan.
    for index, (question, subject) in enumerate(what_ifs(plan, 10)):
        start = time.process_time()
        try:
            witness = ask(task, plan, question, deadline=deadline, **subject).witness
        except Undecided:
            witness, undecided = None, undecided + 1
        asked.append((seconds := time.process_time() - start, question))
        shown += [seconds] if witness not in (None, plan, earliest) else []
        val += [] if index % 10 else [process(*VAL, *files).seconds]
    typical, (worst, slowest) = median(seconds for seconds, _ in asked), max(asked)
    print(
        f"  median what-if {typical * 1000:.1f} ms, {typical / median(val):.2f} of VAL's {median(val) * 1000:.1f} ms "
        f"(target under 1); with a new witness {median(shown) * 1000:.1f} ms; slowest {slowest}, {worst * 1000:.0f} ms"
        f"\n  {undecided} of {len(asked)} questions are undecided"
    )


if __name__ == "__main__":
    for found in long_plans(*map(Path, sys.argv[1:])) if sys.argv[1:] else ():
        compare(found)
    scaling(shop)
    scaling(shift)
