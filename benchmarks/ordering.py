"""The search over orders beside a CP-SAT model written for the job, and on plans of 1,000 steps.

    python benchmarks/ordering.py            # the generated plans of 1,000 steps
    python benchmarks/ordering.py CASES      # and the time to reach each published optimum

CASES has folders `shop-*` and `project-*`, each with `domain.pddl`, `problem.pddl`, `serial.plan`, and an
`expect.json` that gives the optimum. Times are wall-clock, from the start of a new process, so run nothing else.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from statistics import median

from check import VAL, process

PLANMOOT = str(Path(sys.executable).with_name("planmoot"))
SEEDS = (0, 1, 2)
OURS = """
import os, sys
import dialogue.cli.timing  # The command would load this too.
from planning import best_order, read_plan, read_task
folder, optimum, seed = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
def stop_at_optimum(shortest, bound):
    if shortest is not None and shortest < optimum + 1:
        os._exit(0)
task = read_task(f"{folder}/domain.pddl", f"{folder}/problem.pddl")
best_order(task, read_plan(f"{folder}/serial.plan"), seed=seed, progress=stop_at_optimum)
sys.exit(1)
"""
DIRECT = r"""
import collections, os, re, sys
from ortools.sat.python import cp_model
folder, optimum, seed, seconds = sys.argv[1], *map(int, sys.argv[2:5])
text = open(f"{folder}/problem.pddl").read()
def table(name):
    return [row.replace(")", "").split() for row in re.findall(rf"\({name} ([^()]*\)(?: \d+)?)", text)]
takes = {tuple(task): int(length) for *task, length in table("takes")}
model, horizon = cp_model.CpModel(), sum(takes.values())
starts = {task: model.new_int_var(0, horizon, "") for task in takes}
runs = {task: model.new_fixed_size_interval_var(starts[task], takes[task], "") for task in takes}
machines, following = collections.defaultdict(list), dict(table("next"))
for job, stage, machine in table("needs"):
    machines[machine].append(runs[job, stage])
for intervals in machines.values():
    model.add_no_overlap(intervals)
for resource, level in table("level"):
    uses = [(runs[task,], int(amount)) for task, used, amount in table("uses") if used == resource]
    model.add_cumulative(*zip(*uses), int(level))
order = [((a,), (b,)) for a, b in table("before")] + [(t, (t[0], following.get(t[-1]))) for t in takes]
for a, b in order:
    if a in takes and b in takes:
        model.add(starts[b] >= starts[a] + takes[a])
makespan = model.new_int_var(0, horizon, "")
for task in takes:
    model.add(makespan >= starts[task] + takes[task])
model.minimize(makespan)
class StopAtOptimum(cp_model.CpSolverSolutionCallback):
    def on_solution_callback(self):
        if self.objective_value <= optimum:
            os._exit(0)
solver = cp_model.CpSolver()
solver.parameters.max_time_in_seconds, solver.parameters.random_seed = seconds, seed
solver.parameters.num_workers = len(os.sched_getaffinity(0))
solver.parameters.subsolvers.extend(sys.argv[5:])
solver.solve(model, StopAtOptimum())
print(solver.objective_value)
sys.exit(1)
"""
SHOP = """(define (domain shop) (:requirements :typing :durative-actions :fluents) (:types job stage machine)
  (:predicates (waits ?j - job ?s - stage) (next ?s ?t - stage) (needs ?j - job ?s - stage ?m - machine)
               (idle ?m - machine))
  (:functions (takes ?j - job ?s - stage))
  (:durative-action work :parameters (?j - job ?s ?t - stage ?m - machine) :duration (= ?duration (takes ?j ?s))
    :condition (and (at start (waits ?j ?s)) (at start (next ?s ?t)) (at start (needs ?j ?s ?m)) (at start (idle ?m)))
    :effect (and (at start (not (waits ?j ?s))) (at start (not (idle ?m))) (at end (idle ?m)) (at end (waits ?j ?t)))))
"""
PROJECT = """(define (domain project) (:requirements :typing :durative-actions :fluents) (:types task resource)
  (:predicates (before ?a ?b - task) (done ?t - task))
  (:functions (takes ?t - task) (uses ?t - task ?r - resource) (level ?r - resource))
  (:durative-action work :parameters (?t ?a ?b - task ?r ?s - resource) :duration (= ?duration (takes ?t))
    :condition (and (at start (done ?a)) (at start (done ?b))
      (at start (>= (level ?r) (uses ?t ?r))) (at start (>= (level ?s) (uses ?t ?s))))
    :effect (and (at start (decrease (level ?r) (uses ?t ?r))) (at start (decrease (level ?s) (uses ?t ?s)))
      (at end (increase (level ?r) (uses ?t ?r))) (at end (increase (level ?s) (uses ?t ?s))) (at end (done ?t)))))
"""
YARD = """(define (domain yard) (:requirements :typing :durative-actions :fluents) (:types crane box)
  (:predicates (empty ?c - crane) (holds ?c - crane ?b - box) (landed ?b - box) (cleared ?b - box)
               (quay) (gate))
  (:functions (charge ?c - crane) (weight ?b - box) (papers ?b - box))
  (:durative-action lift :parameters (?c - crane ?b - box) :duration (= ?duration (weight ?b))
    :condition (and (at start (empty ?c)) (at start (>= (charge ?c) (weight ?b))))
    :effect (and (at start (not (empty ?c))) (at start (decrease (charge ?c) (weight ?b))) (at end (holds ?c ?b))))
  (:durative-action land :parameters (?c - crane ?b - box) :duration (= ?duration 2)
    :condition (and (at start (holds ?c ?b)) (at start (quay)))
    :effect (and (at start (not (holds ?c ?b))) (at start (not (quay)))
      (at end (quay)) (at end (empty ?c)) (at end (landed ?b))))
  (:durative-action recharge :parameters (?c - crane) :duration (= ?duration 6)
    :condition (over all (empty ?c)) :effect (at end (assign (charge ?c) 40)))
  (:durative-action clear :parameters (?b - box) :duration (= ?duration (papers ?b))
    :condition (and (at start (landed ?b)) (at start (gate)))
    :effect (and (at start (not (gate))) (at end (gate)) (at end (cleared ?b)))))
"""
Job = tuple[str, str, list[str]]
"""A domain, a problem, and the actions of a plan that does one thing at a time."""


def shop(random: Random) -> Job:
    """50 jobs on 20 machines. Each machine is a fact that is taken and given back."""
    jobs, stages = range(50), range(20)
    work = [(j, s, m) for j in jobs for s, m in enumerate(random.sample(stages, len(stages)))]
    objects = [f"j{j} - job" for j in jobs] + [f"m{s} - machine s{s + 1} - stage" for s in stages]
    init = [f"(waits j{j} s0)" for j in jobs] + [f"(idle m{s}) (next s{s} s{s + 1})" for s in stages]
    init += [f"(needs j{j} s{s} m{m}) (= (takes j{j} s{s}) {random.randint(1, 99)})" for j, s, m in work]
    problem = _problem("shop", ["s0 - stage", *objects], init, [f"(waits j{j} s20)" for j in jobs])
    return SHOP, problem, [f"(work j{j} s{s} s{s + 1} m{m})" for j, s, m in work]


def project(random: Random) -> Job:
    """1,000 tasks, each after two others. Each takes some of two numbers and gives it back."""
    tasks, init, plan = range(1, 1001), ["(done t0)", *(f"(= (level r{r}) 24)" for r in range(4))], []
    for t in tasks:
        earlier, used = [max(t - random.randint(1, 120), 0) for _ in "ab"], random.sample(range(4), 2)
        init += [f"(= (takes t{t}) {random.randint(1, 10)})", *(f"(before t{a} t{t})" for a in earlier)]
        init += [f"(= (uses t{t} r{r}) {random.randint(1, 10)})" for r in used]
        plan.append("(work t{} t{} t{} r{} r{})".format(t, *earlier, *used))
    objects = [f"t{t} - task" for t in (0, *tasks)] + [f"r{r} - resource" for r in range(4)]
    return PROJECT, _problem("project", objects, init, [f"(done t{t})" for t in tasks]), plan


def yard(random: Random) -> Job:
    """Three cranes with batteries share a quay and a gate. One step takes a crane, and another gives it back."""
    boxes, charge, plan = range(317), [40] * 3, []
    init = ["(quay) (gate)", *(f"(empty c{c}) (= (charge c{c}) 40)" for c in range(3))]
    for box in boxes:
        crane, weight = random.randrange(3), random.randint(2, 10)
        init.append(f"(= (weight b{box}) {weight}) (= (papers b{box}) {random.randint(1, 5)})")
        if charge[crane] < weight:
            charge[crane] = 40
            plan.append(f"(recharge c{crane})")
        charge[crane] -= weight
        plan += [f"(lift c{crane} b{box})", f"(land c{crane} b{box})", f"(clear b{box})"]
    objects = ["c0 c1 c2 - crane", *(f"b{box} - box" for box in boxes)]
    return YARD, _problem("yard", objects, init, [f"(cleared b{box})" for box in boxes]), plan


def _problem(domain: str, objects: list[str], init: list[str], goals: list[str]) -> str:
    return (
        f"(define (problem generated) (:domain {domain}) (:objects {' '.join(objects)})\n"
        f"(:init {' '.join(init)})\n(:goal (and {' '.join(goals)})))"
    )


def write(generate: Callable[[Random], Job], folder: Path) -> list[Path]:
    domain, problem, plan = generate(Random(0))
    files = [folder / name for name in ("domain.pddl", "problem.pddl", "serial.plan")]
    for file, text in zip(files, (domain, problem, "\n".join(plan)), strict=True):
        file.write_text(text)
    return files


def large(generate: Callable[[Random], Job]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        files, witness = write(generate, Path(folder)), Path(folder, "witness.plan")
        own = json.loads(process(PLANMOOT, "timing", *files, "--json").output)
        began = time.monotonic()
        ours = process(PLANMOOT, "timing", *files, "--any-order", "--json")
        seconds, best = time.monotonic() - began, json.loads(ours.output)
        witness.write_text(best["witness"])
        assert "Plan valid" in process(*VAL, *files[:2], witness).output
        peer = ""
        if generate is not yard:
            direct = process(sys.executable, "-c", DIRECT, folder, "0", "0", "60", "no_lp")
            peer = f"; {best['shortest'] / float(direct.output):.3f} of the direct model's {float(direct.output):.0f}"
    print(
        f"{generate.__name__}, {len(own['steps']):,} steps: {own['shortest']:.1f} in its own order, "
        f"{best['shortest']:.1f} in the best found, lower bound {best['lower_bound']:.1f}{peer}. "
        f"{seconds:.1f} s, {ours.megabytes:.0f} MB (target 1000)"
    )


def seconds_to_optimum(program: str, folder: Path, optimum: int, *more: str) -> float:
    """The median over the seeds. A run that does not reach the optimum counts as infinite."""
    times = []
    for seed in SEEDS:
        began = time.monotonic()
        command = [sys.executable, "-c", program, folder, str(optimum), str(seed), *more]
        status = subprocess.run(command, stdout=subprocess.DEVNULL).returncode
        times.append(float("inf") if status else time.monotonic() - began)
    return median(times)


def published(cases: Path) -> None:
    rows = []
    print(f"{'':18}{'optimum':>8}{'ours':>8}{'direct':>8}{'tuned':>8}")
    for folder in sorted([*cases.glob("shop-*"), *cases.glob("project-*")]):
        optimum = json.loads((folder / "expect.json").read_text())[0]["json"]["shortest"]["from"]
        runs = ((OURS,), (DIRECT, "60"), (DIRECT, "60", "no_lp"))
        rows.append([seconds_to_optimum(program, folder, optimum, *more) for program, *more in runs])
        print(f"{folder.name:18}{optimum:8}" + "".join(f"{seconds:8.2f}" for seconds in rows[-1]))
    for column, name in ((1, "with CP-SAT's defaults"), (2, "with our settings")):
        ratios = [row[0] / row[column] for row in rows]
        print(
            f"Beside the direct model {name}: median {median(ratios):.2f} (target 3), worst {max(ratios):.2f}"
        )


if __name__ == "__main__":
    if sys.argv[1:]:
        published(Path(sys.argv[1]))
    for generator in (shop, project, yard):
        large(generator)
