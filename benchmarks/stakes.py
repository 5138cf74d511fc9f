"""Rival sites with their own due times and private models, beside CP-SAT on their pooled problem.

    python benchmarks/stakes.py FILE.rcmp ...

The files are multi-project problems of MPSPLib (Homberger). Each project is a party that pays 1 for each day from its
release to its end. A resource is shared if several projects use it. Both sides have the same time and all cores.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from ortools.sat.python import cp_model

from planning import read_plan

DOMAIN = """(define (domain site) (:requirements :typing :durative-actions :fluents :adl :timed-initial-literals)
  (:types task) (:predicates (before ?a ?b - task) (done ?t - task) (released))
  (:functions (days ?t - task) {functions})
  (:durative-action work :parameters (?t - task) :duration (= ?duration (days ?t))
    :condition (and (at start (released)) (at start (forall (?a - task) (imply (before ?a ?t) (done ?a)))) {needs})
    :effect (and (at end (done ?t)) {effects})))
"""


class Job(NamedTuple):
    days: int
    uses: list
    successors: list


class Project(NamedTuple):
    """`jobs` are by number, without the two that only mark the start and the end."""

    release: int
    resources: list
    jobs: dict


def read_rcmp(path):
    words = iter(path.read_text().split())

    def numbers(count):
        return [int(next(words)) for _ in range(count)]

    count, kinds = numbers(2)
    capacities, projects = numbers(kinds), []
    for _ in range(count):
        (size, release), flags, jobs = numbers(2), numbers(kinds), {}
        for number in range(1, size + 1):
            days, *uses, following = numbers(kinds + 2)
            successors = [int(next(words).split(":")[1]) for _ in range(following)]
            if 1 < number < size:
                jobs[number] = Job(days, uses, [other for other in successors if other < size])
        projects.append(Project(release, [r for r, flag in enumerate(flags) if flag], jobs))
    return capacities, projects


def write_scenario(folder, capacities, projects):
    shared = [f"free{r}" for r in range(len(capacities)) if sum(r in p.resources for p in projects) > 1]
    lines = ["[money]", 'unit = "days"', "[shared]", f"functions = {json.dumps(shared)}"]
    for number, (release, resources, jobs) in enumerate(projects):
        (site := folder / f"site{number}").mkdir()
        draw = "(at start (decrease (free{0}) (uses{0} ?t))) (at end (increase (free{0}) (uses{0} ?t)))"
        domain = DOMAIN.format(
            functions=" ".join(f"(free{r}) (uses{r} ?t - task)" for r in resources),
            needs=" ".join(f"(at start (>= (free{r}) (uses{r} ?t)))" for r in resources),
            effects=" ".join(map(draw.format, resources)),
        )
        facts = [f"(at {release} (released))" if release else "(released)"]
        facts += [f"(= (free{r}) {capacities[r]})" for r in resources]
        for n, job in jobs.items():
            facts += [f"(= (days t{n}) {job.days})", *(f"(before t{n} t{other})" for other in job.successors)]
            facts += [f"(= (uses{r} t{n}) {job.uses[r]})" for r in resources]
        goal = f"(and {' '.join(f'(done t{n})' for n, job in jobs.items() if not job.successors)})"
        (site / "domain.pddl").write_text(domain)
        (site / "problem.pddl").write_text(
            f"(define (problem job) (:domain site) (:objects {' '.join(f't{n}' for n in jobs)} - task)\n"
            f"(:init {' '.join(facts)})\n(:goal {goal}))"
        )
        lines += [f"[agents.{site.name}]", *(f'{k} = "{site.name}/{k}.pddl"' for k in ("domain", "problem"))]
        lines += [f"[[agents.{site.name}.due]]", f'fact = "{goal}"', f"by = {release}", "rate = 1"]
    (folder / "scenario.toml").write_text("\n".join(lines) + "\n")


def total_of(capacities, projects, plans):
    """The days of all projects. The plans are checked here against the file, and not against their PDDL."""
    total, changes = 0, []
    for (release, _, jobs), plan in zip(projects, plans, strict=True):
        starts = {int(step.action.args[0][1:]): step.start for step in plan.steps}
        assert (
            len(plan.steps) == len(jobs) and starts.keys() == jobs.keys() and min(starts.values()) >= release
        )
        for n, job in jobs.items():
            assert all(starts[n] + job.days <= starts[other] for other in job.successors)
            changes += [(starts[n], 1, job.uses), (starts[n] + job.days, -1, job.uses)]
        total += max(starts[n] + job.days for n, job in jobs.items()) - release
    free = list(capacities)
    for _, sign, uses in sorted(changes):
        free = [left - sign * amount for left, amount in zip(free, uses, strict=True)]
        assert min(free) >= 0
    return float(total)


def dialogue(capacities, projects, limit):
    """The total, the moves and the seconds of the whole command, with an empty cache."""
    with tempfile.TemporaryDirectory() as scratch:
        write_scenario(folder := Path(scratch), capacities, projects)
        command = [Path(sys.executable).with_name("planmoot"), "argue", folder / "scenario.toml", "--json"]
        began = time.monotonic()
        done = subprocess.run(
            [*command, f"--time-limit={limit}", "--out", folder / "out"],
            env=os.environ | {"PLANMOOT_CACHE": str(folder / "cache")},
            capture_output=True,
        )
        seconds = time.monotonic() - began
        if done.returncode:
            return None, 0, seconds
        plans = [read_plan(folder / f"out/site{n}/part.plan") for n in range(len(projects))]
        return total_of(capacities, projects, plans), len(json.loads(done.stdout)["moves"]), seconds


def pooled(capacities, projects, limit):
    """The total, whether it is proved to be the least, and the seconds."""
    model, solver, uses, ends = cp_model.CpModel(), cp_model.CpSolver(), [], []
    horizon = sum(job.days for p in projects for job in p.jobs.values()) + max(p.release for p in projects)
    for release, _, jobs in projects:
        starts, end = (
            {n: model.new_int_var(release, horizon, "") for n in jobs},
            model.new_int_var(0, horizon, ""),
        )
        for n, job in jobs.items():
            uses.append((model.new_fixed_size_interval_var(starts[n], job.days, ""), job.uses))
            for later in [starts[other] for other in job.successors] or [end]:
                model.add(later >= starts[n] + job.days)
        ends.append(end - release)
    for r, capacity in enumerate(capacities):
        model.add_cumulative(*zip(*((span, own[r]) for span, own in uses if own[r]), strict=True), capacity)
    model.minimize(sum(ends))
    solver.parameters.max_time_in_seconds, solver.parameters.num_workers = limit, os.cpu_count()
    status = solver.solve(model)
    assert status in (cp_model.OPTIMAL, cp_model.FEASIBLE)
    return solver.objective_value, status == cp_model.OPTIMAL, solver.wall_time


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--limit", type=float, default=60, help="seconds for each side")
    args, ratios = parser.parse_args(), []
    print(
        "| Problem | Parties | Steps | Total | CP-SAT | Ratio | Moves | Seconds | CP-SAT, s |\n"
        + "|---" * 9
        + "|"
    )
    for path in args.files:
        capacities, projects = read_rcmp(path)
        total, moves, seconds = dialogue(capacities, projects, args.limit)
        best, is_proved, peer_seconds = pooled(capacities, projects, args.limit)
        ratios += [total / best] if total else []
        cells = [path.stem, len(projects), sum(len(project.jobs) for project in projects)]
        cells += [f"{total:.0f}" if total else "none", f"{best:.0f}{', proved' * is_proved}"]
        cells += [f"{total / best:.3f}" if total else "", moves, f"{seconds:.0f}", f"{peer_seconds:.1f}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    mean = f"{geometric_mean(ratios):.3f}" if ratios else "none"
    print(f"\nAgreed: {len(ratios)} of {len(args.files)}. Geometric mean of their ratios: {mean}.")


if __name__ == "__main__":
    main()
