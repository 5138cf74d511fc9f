"""Parties with private models, beside one planner on their pooled model.

    python benchmarks/handover.py cases FOLDER     each case has scenario.toml, and pooled/ with domain and problem
    python benchmarks/handover.py growth           made-up workshops, from 3 to 30 parties

Every run is a new process with an empty cache, and its times count from the start of that process. The time to a
first plan is that of a quick search, which is the soonest that `plans` can have one.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random
from statistics import geometric_mean, median

ORDERS = 4
DOMAIN = """(define (domain workshop) (:types order stage machine)
  (:predicates (reached ?o - order ?s - stage) (next ?s ?t - stage)
               (idle ?m - machine) (set-up ?m - machine ?o - order))
  (:functions (takes ?m - machine ?o - order ?s - stage))
  (:durative-action prepare :parameters (?m - machine ?o - order) :duration (= ?duration 2)
    :condition (at start (idle ?m))
    :effect (and (at start (not (idle ?m))) (at end (idle ?m)) (at end (set-up ?m ?o))))
  (:durative-action work :parameters (?m - machine ?o - order ?s ?t - stage) :duration (= ?duration (takes ?m ?o ?s))
    :condition (and (at start (reached ?o ?s)) (at start (next ?s ?t)) (at start (idle ?m)) (at start (set-up ?m ?o)))
    :effect (and (at start (not (reached ?o ?s))) (at start (not (idle ?m))) (at start (not (set-up ?m ?o)))
                 (at end (idle ?m)) (at end (reached ?o ?t)))))
"""


def write_workshops(folder, count, seed=0):
    """Each order visits every firm, by a route of its own. For one stage in three, a second firm could do the work."""
    random, times = Random(seed), [[] for _ in range(count)]
    for order in range(ORDERS):
        for stage, firm in enumerate(random.sample(range(count), count)):
            for able in {firm, random.randrange(count) if random.random() < 1 / 3 else firm}:
                times[able].append(f"(= (takes m{able} o{order} s{stage}) {random.randint(3, 20)})")

    def write(name, firms, goal):
        objects = " ".join(
            [*(f"o{n} - order" for n in range(ORDERS)), *(f"s{n} - stage" for n in range(count + 1))]
            + [f"m{firm} - machine" for firm in firms]
        )
        facts = [f"(reached o{n} s0)" for n in range(ORDERS)] + [
            f"(next s{n} s{n + 1})" for n in range(count)
        ]
        facts += [fact for firm in firms for fact in (f"(idle m{firm})", *times[firm])]
        (folder / name).mkdir(parents=True)
        (folder / name / "domain.pddl").write_text(DOMAIN)
        (folder / name / "problem.pddl").write_text(
            f"(define (problem day) (:domain workshop) (:objects {objects})\n(:init {' '.join(facts)})\n"
            f"(:goal (and {goal})) (:metric minimize (total-time)))"
        )

    goal = " ".join(f"(reached o{n} s{count})" for n in range(ORDERS))
    write("pooled", range(count), goal)
    scenario = '[shared]\ntypes = ["order", "stage"]\npredicates = ["reached"]\n'
    for firm in range(count):
        write(f"firm{firm}", [firm], "" if firm else goal)
        scenario += (
            f'[agents.firm{firm}]\ndomain = "firm{firm}/domain.pddl"\nproblem = "firm{firm}/problem.pddl"\n'
        )
    (folder / "scenario.toml").write_text(scenario)


def dialogue(folder, began, limit, seed):
    """Hold the dialogue, and check its parts in the pooled model. With no limit, stop at the first agreement."""
    from dialogue import read_scenario
    from dialogue.referee.game import agents_for, game_of
    from dialogue.referee.loop import converse
    from dialogue.support.search import Search
    from planning import Plan, check, read_task

    row = {}

    class Listener:
        def hear(self, move, state):
            if state.agreed and not row:
                row.update(first=time.time() - began, first_moves=move.id)
                if not limit:
                    print(json.dumps(row))
                    sys.exit()

    scenario, game = read_scenario(folder / "scenario.toml"), game_of("handover")
    context = game.context(scenario, "handover", None)
    with Search(limit or 60, seed) as search:
        agents = agents_for(context, scenario, context.agents, search)
        record, state = converse(context, {**agents, "": Listener()}, search.limit)
    outcome, seconds = game.outcome(record, state, agents), time.time() - began
    if not outcome.agreed:
        return {}
    plan = Plan(tuple(step for name in agents for step in outcome.part_for(name).steps))
    assert check(read_task(folder / "pooled/domain.pddl", folder / "pooled/problem.pddl"), plan).valid
    return {
        **row,
        "seconds": seconds,
        "moves": state.moves,
        "steps": len(plan.steps),
        "ends": float(plan.makespan),
    }


def pooled(folder, began, limit, seed):
    """With no limit, the time to a first plan. With one, the best plan in that time."""
    from planning import read_task
    from planning.library import Planner
    from planning.library.budget import QUICK, Budget

    def progress(found):
        if found and not limit:
            print(json.dumps({"first": time.time() - began}))
            sys.exit()

    task = read_task(folder / "pooled/domain.pddl", folder / "pooled/problem.pddl")
    with Planner(seed=seed) as planner:
        found = planner.solve(task, Budget(limit or 60, 1, None if limit else QUICK), progress=progress)
    return {"first": time.time() - began, "ends": float(found[0].makespan)} if found else {}


def in_new_process(kind, folder, limit=0, seed=0):
    with tempfile.TemporaryDirectory() as cache:
        command = [
            sys.executable,
            __file__,
            kind,
            folder,
            f"--limit={limit}",
            f"--seed={seed}",
            f"--began={time.time()}",
        ]
        done = subprocess.run(
            command, env=os.environ | {"PLANMOOT_CACHE": cache}, stdout=subprocess.PIPE, check=True
        )
    return json.loads(done.stdout)


def compare(folders, limit, pooled_limit, seed):
    print(
        "| Case | Steps | First agreement, s | Over first pooled plan | Moves to it | All moves | Seconds | Ends at "
        "| Over pooled |"
    )
    print("|---" * 9 + "|")
    firsts, ratios = [], []
    for folder in folders:
        if not (whole := in_new_process("dialogue", folder, limit, seed)):
            print(f"| {folder.name} | no agreement |", flush=True)
            continue
        pairs = [
            (in_new_process("dialogue", folder, seed=n), in_new_process("pooled", folder, seed=n))
            for n in range(3)
        ]
        own, peer = (median(row["first"] for row in rows) for rows in zip(*pairs, strict=True))
        firsts.append(own / peer)
        ratios.append(whole["ends"] / in_new_process("pooled", folder, pooled_limit, seed)["ends"])
        cells = [
            folder.name,
            whole["steps"],
            f"{own:.1f}",
            f"{firsts[-1]:.1f}",
            whole["first_moves"],
            whole["moves"],
        ]
        cells += [f"{whole['seconds']:.0f}", f"{whole['ends']:.4g}", f"{ratios[-1]:.2f}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    print(
        f"\nFirst agreement: at most {max(firsts):.1f} times as long. End: geometric mean {geometric_mean(ratios):.2f}."
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["cases", "growth", "dialogue", "pooled"], metavar="{cases,growth}")
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--limit", type=float, default=60, help="seconds for a dialogue")
    parser.add_argument(
        "--pooled-limit", type=float, default=60, help="seconds for the pooled planner's best plan"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--began", type=float, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.began:
        print(
            json.dumps(
                {"dialogue": dialogue, "pooled": pooled}[args.what](
                    args.folder, args.began, args.limit, args.seed
                )
            )
        )
    elif args.what == "cases":
        compare(
            sorted(path.parent for path in args.folder.glob("*/scenario.toml")),
            args.limit,
            args.pooled_limit,
            args.seed,
        )
    else:
        with tempfile.TemporaryDirectory() as scratch:
            folders = {count: Path(scratch, f"{count} parties") for count in (3, 6, 12, 30)}
            for count, folder in folders.items():
                write_workshops(folder, count)
            compare(folders.values(), args.limit, args.pooled_limit, args.seed)


if __name__ == "__main__":
    main()
