"""The speed of `check` beside Unified Planning and VAL, and how it scales.

    python benchmarks/check.py                      # generated tasks only
    python benchmarks/check.py INSTANCES PLANS      # and the competition plans of 100 steps or more

INSTANCES has a folder for each variant, with instance-N.pddl and domain.pddl or domain-N.pddl. PLANS has the plan
files and an index.tsv with the columns plan, variant, instance, steps and verdict. All times are CPU seconds,
the least of a few interleaved runs. `Validate` has to be on PATH.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from planning import Task, check, parse_plan, parse_task, problem_text, read_plan, read_task

PLANMOOT = [str(Path(sys.executable).with_name("planmoot")), "check"]
VAL = ["Validate", "-t", "0.001"]
UP = """
import sys, time
from unified_planning.engines.plan_validator import TimeTriggeredPlanValidator
from unified_planning.environment import get_environment
from unified_planning.io import PDDLReader
get_environment().error_used_name = False
reader = PDDLReader()
problem = reader.parse_problem(*sys.argv[1:3])
plan = reader.parse_plan(problem, sys.argv[3])
validator = TimeTriggeredPlanValidator()
validator.skip_checks = True
start = time.process_time()
validator.validate(problem, plan)
print(time.process_time() - start)
"""
DOMAIN = """(define (domain ring) (:requirements :typing :durative-actions :fluents) (:types van place)
  (:predicates (at ?v - van ?p - place) (road ?a ?b - place)) (:functions (length ?a ?b - place) (driven))
  (:durative-action drive :parameters (?v - van ?a ?b - place) :duration (= ?duration (length ?a ?b))
    :condition (and (at start (at ?v ?a)) (over all (road ?a ?b)))
    :effect (and (at start (not (at ?v ?a))) (at end (at ?v ?b)) (at end (increase (driven) (length ?a ?b))))))
"""


class Process(NamedTuple):
    seconds: float
    megabytes: float
    status: int
    output: str


def process(*command: str | Path) -> Process:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as child:
        assert child.stdout
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Process(usage.ru_utime + usage.ru_stime, megabytes, status, output)


def ours_and_val(files: Sequence[Path]) -> tuple[Process, Process]:
    pairs = [(process(*PLANMOOT, *files), process(*VAL, *files)) for _ in range(3)]
    assert all(ours.status == 0 and "Plan valid" in val.output for ours, val in pairs), files
    return min(ours for ours, _ in pairs), min(val for _, val in pairs)


def fastest(*jobs: Callable[[], object]) -> list[float]:
    def timed(job: Callable[[], object]) -> float:
        start = time.process_time()
        job()
        return time.process_time() - start

    return [min(times) for times in zip(*([timed(job) for job in jobs] for _ in range(3)), strict=True)]


def ring(roads: int) -> str:
    """A problem with ten roads out of each place, each with a length: two facts a road."""
    places = roads // 10
    pairs = [f"p{a} p{(a + hop) % places}" for a in range(places) for hop in range(1, 11)]
    return (
        f"(define (problem p) (:domain ring) (:objects v - van {' '.join(f'p{n}' for n in range(places))} - place)\n"
        "(:init (at v p0) (= (driven) 0)\n"
        + "".join(f"(road {pair}) (= (length {pair}) 2.5)\n" for pair in pairs)
        + ") (:goal (> (driven) 0)))\n"
    )


def tour(steps: int, places: int) -> str:
    return "".join(f"{3 * n}.001: (drive v p{n % places} p{(n + 1) % places}) [2.5]\n" for n in range(steps))


def generated() -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("domain.pddl", "problem.pddl", "generated.plan")]
        for file, text in zip(files, (DOMAIN, ring(61_000), tour(1, 2)), strict=True):
            file.write_text(text)
        ours, val = ours_and_val(files)
        print(
            f"A {files[1].stat().st_size / 1e6:.1f} MB problem: {ours.seconds:.2f} s, "
            f"{ours.seconds / val.seconds:.1f} times VAL's (target 10), in {ours.megabytes:.0f} MB (target 300)"
        )
        files[1].write_text(ring(200))
        files[2].write_text(tour(200, 20))
        compare(files)
    small, large = fastest(*(partial(parse_task, DOMAIN, ring(roads)) for roads in (5_000, 50_000)))
    print(f"10,000 to 100,000 facts: {small:.3f} s to {large:.3f} s, {large / small:.1f} times (target 13)")
    task = parse_task(DOMAIN, ring(1000))

    def judge(text: str) -> None:
        assert check(task, parse_plan(text)).valid

    small, large = fastest(*(partial(judge, tour(steps, 100)) for steps in (10_000, 100_000)))
    print(f"10,000 to 100,000 steps: {small:.3f} s to {large:.3f} s, {large / small:.1f} times (target 13)")


def long_plans(instances: Path, plans: Path) -> Iterator[list[Path]]:
    for row in csv.DictReader((plans / "index.tsv").read_text().splitlines(), delimiter="\t"):
        if int(row["steps"]) >= 100 and row["verdict"] == "valid":
            folder = instances / row["variant"]
            own = folder / f"domain-{row['instance']}.pddl"
            domain = own if own.exists() else folder / "domain.pddl"
            yield [domain, folder / f"instance-{row['instance']}.pddl", plans / row["plan"]]


def up_without_metric(task: Task, files: Sequence[Path]) -> Process:
    """UP refuses `total-time` inside a metric, which has no bearing on validity."""
    with tempfile.TemporaryDirectory() as folder:
        problem = Path(folder, "problem.pddl")
        problem.write_text(problem_text(task.with_problem(metric=None)))
        return process(sys.executable, "-c", UP, files[0], problem, files[2])


def compare(files: list[Path]) -> None:
    task, plan = read_task(*files[:2]), read_plan(files[2])
    cold, warm = fastest(lambda: check(Task(task.domain, task.problem), plan), lambda: check(task, plan))
    ours, val = ours_and_val(files)
    up = process(sys.executable, "-c", UP, *files)
    if up.status:
        up = up_without_metric(task, files)
    print(f"{files[2].stem}, {len(plan.steps)} steps")
    print(f"  process {ours.seconds:.3f} s, {ours.seconds / val.seconds:.0f} times VAL's")
    print(f"  validation {cold * 1000:.1f} ms, and {warm * 1000:.1f} ms once grounded")
    if up.status:
        print("  UP cannot read or validate it")
    else:
        whole, alone = up.seconds / ours.seconds, float(up.output.split()[-1]) / cold
        print(
            f"  UP takes {whole:.0f} times as long as a process and {alone:.0f} times to validate (targets 10)"
        )


if __name__ == "__main__":
    generated()
    for found in long_plans(*map(Path, sys.argv[1:])) if sys.argv[1:] else ():
        compare(found)
