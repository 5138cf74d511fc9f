"""The CoDMAP benchmarks under the handover rules, beside `plans` on the pooled problem.

    python -m benchmarks.codmap FOLDER [--limit 30] [--only DOMAIN]...

FOLDER is domains/codmap15 of aig-upf/universal-pddl-parser-multiagent. The first three problems of each domain are
split and argued over, each in a new process with an empty cache. The agreed parts are put together and checked in the
original files.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from statistics import geometric_mean

from dialogue import split
from planning import Plan, check, read_plan, read_task
from tests.support import COMMAND

PROBLEMS = 3


def run(*words):
    """The command's JSON."""
    with tempfile.TemporaryDirectory() as cache:
        settings = os.environ | {"PLANMOOT_CACHE": cache}
        done = subprocess.run([*COMMAND, *map(str, words), "--json"], env=settings, capture_output=True)
    assert done.returncode in (0, 1, 3), done.stderr.decode()
    return json.loads(done.stdout or "{}")


def steps_of_both(domain, problem, limit):
    """The number of steps in the agreed plan and in the pooled one, or None where there is none."""
    pooled = run("plans", domain, problem, "-k", 1, "--time-limit", limit)
    alone = len(pooled["plans"][0]["steps"]) if pooled.get("plans") else None
    with tempfile.TemporaryDirectory() as folder:
        scenario, result = split(domain, problem, out=Path(folder, "split")), Path(folder, "result")
        outcome = run("argue", scenario, "--time-limit", limit, "--out", result)
        if not outcome.get("agreed"):
            return None, alone
        steps = [step for part in result.glob("*/part.plan") for step in read_plan(part).steps]
    assert check(read_task(domain, problem), Plan(tuple(steps))).valid, problem
    return len(steps), alone


def in_natural_order(path):
    return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", path.stem)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--limit", type=float, default=30, help="seconds for each dialogue and each search")
    parser.add_argument("--only", action="append", metavar="DOMAIN")
    options = parser.parse_args()
    print("| Domain | Agreed | Pooled plans | Steps agreed | Steps pooled |\n|---|---:|---:|---|---|")
    results = []
    for domain in sorted(options.folder.glob("*/domain/domain.pddl")):
        home = domain.parents[1]
        if options.only and home.name not in options.only:
            continue
        problems = sorted(home.glob("problems/*.pddl"), key=in_natural_order)[:PROBLEMS]
        results += (own := [steps_of_both(domain, problem, options.limit) for problem in problems])
        columns = list(zip(*own, strict=True))
        counts = (sum(steps is not None for steps in column) for column in columns)
        lengths = (", ".join("-" if steps is None else str(steps) for steps in column) for column in columns)
        print("|", " | ".join(map(str, (home.name, *counts, *lengths))), "|", flush=True)
    agreed, pooled = (sum(steps is not None for steps in column) for column in zip(*results, strict=True))
    print(f"\nOf {len(results)} problems, {agreed} are agreed and {pooled} have a pooled plan.")
    if ratios := [ours / theirs for ours, theirs in results if ours and theirs]:
        print(f"Where both have one, the agreed plan has {geometric_mean(ratios):.2f} times the steps.")


if __name__ == "__main__":
    main()
