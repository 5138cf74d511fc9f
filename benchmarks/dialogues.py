"""Dialogues over perturbed competition problems, beside one library on the true model and planning alone.

    python benchmarks/dialogues.py IPC_FOLDER rows.jsonl

IPC_FOLDER has a folder for each variant, with domain.pddl (or domain-1.pddl) and instance-1.pddl. Rows are appended
as they are measured, so a run that was stopped goes on where it was. Every search starts with an empty cache.
"""

import argparse
import json
import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from dialogue import argue, perturb
from dialogue.beliefs.claims import holdings
from dialogue.support.search import Search
from planning import check, plan_library, read_task
from planning.model.norm import TIME
from planning.simulation.support import rests_on

VARIANTS = """
    2002-depots-time-automatic 2002-driverlog-time-automatic 2002-rovers-time-simple-automatic
    2002-satellite-time-automatic 2002-zenotravel-time-automatic
    2004-pipesworld-no-tankage-temporal-deadlines-strips 2006-storage-time 2006-trucks-time
    2008-elevator-temporal-satisficing-numeric-fluents 2008-transport-temporal-satisficing-numeric-fluents
""".split()  # noqa: SIM905


@contextmanager
def measured(into, name):
    """Time a block, by the clock and by the processor time of this process and its planners."""
    clock, processor = time.perf_counter(), sum(os.times()[:4])
    yield
    into[f"{name}_clock"] = time.perf_counter() - clock
    into[f"{name}_processor"] = sum(os.times()[:4]) - processor


@contextmanager
def empty_cache():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PLANMOOT_CACHE"] = folder
        yield


def dialogue_row(truth, known, seed, limit):
    """Measure one dialogue between two perturbed copies of the true task, and the first agent planning alone."""
    scenario, row = perturb(truth, known, agents=2, seed=seed), {}
    first, *others = scenario.parties.values()
    with empty_cache():
        with measured(row, "dialogue"):
            outcome = argue(scenario, time_limit=limit)
        with Search(limit) as search:
            own = search(first.task, first.prefers, first.library)
    alone = [plan for plan in own if all(check(other.task, plan).valid for other in others)]
    row |= {"agreed": outcome.agreed, "questions": outcome.questions, "floor": outcome.floor}
    row |= {"alone": bool(alone), "alone_true": bool(alone) and check(truth, alone[0]).valid}
    if outcome.agreed:
        run = check(truth, outcome.plan)
        row |= {"true": run.valid, "makespan": float(run.makespan / known.makespan), "said": [], "needed": []}
        for name, party in scenario.parties.items():
            held = holdings(party.task)
            row["said"].append(outcome.disclosed[name]["said"] / len(held))
            row["needed"].append(len(set(held).intersection(rests_on(run))) / len(held))
    return row


def measure(folder, seeds, limit):
    domain = folder / "domain.pddl"
    truth = read_task(domain if domain.exists() else folder / "domain-1.pddl", folder / "instance-1.pddl")
    peer = {"variant": folder.name}
    with empty_cache(), measured(peer, "library"):
        library = plan_library(truth, time_limit=limit, values=[TIME])
    for seed in seeds if library else ():
        yield {**peer, "seed": seed, **dialogue_row(truth, library[0], seed, limit)}


def report(rows):
    agreed = [row for row in rows if row["agreed"]]
    shares = [pair for row in agreed for pair in zip(row["said"], row["needed"], strict=True)]
    print(f"{len(rows)} problems from {len({row['variant'] for row in rows})} domains")
    print(f"dialogue: {len(agreed)} agreed, {sum(row['true'] for row in agreed)} valid in the true model")
    print(f"alone: {sum(r['alone'] for r in rows)} agreed, {sum(r['alone_true'] for r in rows)} valid in it")
    for kind in ("clock", "processor"):
        ratio = median(row[f"dialogue_{kind}"] / row[f"library_{kind}"] for row in rows)
        print(f"median time by the {kind}: {ratio:.2f} x one library")
    print(f"median makespan: {median(row['makespan'] for row in agreed):.3f} x the library's best")
    print(
        f"median share disclosed: {median(said for said, _ in shares):.0%}, "
        f"rested on: {median(needed for _, needed in shares):.0%}, "
        f"ratio: {median(said / needed for said, needed in shares):.2f} "
        f"(worst {max(said / needed for said, needed in shares):.2f})"
    )
    print(f"questions: {sum(r['questions'] for r in rows)}, floor: {sum(r['floor'] for r in rows)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("ipc", type=Path)
    parser.add_argument("rows", type=Path)
    parser.add_argument("--variants", nargs="*", default=VARIANTS)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--time-limit", type=float, default=60)
    options = parser.parse_args()
    with options.rows.open("a+", buffering=1) as file:
        file.seek(0)
        rows = list(map(json.loads, file))
        for variant in options.variants:
            done = {row["seed"] for row in rows if row["variant"] == variant}
            if seeds := sorted(set(range(options.seeds)) - done):
                for row in measure(options.ipc / variant, seeds, options.time_limit):
                    rows.append(row)
                    print(json.dumps(row), file=file)
    report(rows)


if __name__ == "__main__":
    main()
