"""The CoDMAP benchmarks under the handover rules, beside another planner for private agents.

    python -m benchmarks.codmap FOLDER PEER [--limit 20] [--every 4] [--only DOMAIN]...

FOLDER is domains/codmap15 of aig-upf/universal-pddl-parser-multiagent. PEER is a program that is called with a domain,
a problem and the seconds, and prints a plan with one step on each line. Each problem is split and argued over in a new
process with an empty cache. Both planners' plans are checked in the original files.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

from dialogue import split
from planning import Plan, check, parse_plan, read_plan, read_task
from tests.support import COMMAND

KINDS = ("offers", "requirements", "parts")


def argued(domain, problem, limit):
    """The agreed plan, or None, and what each party disclosed."""
    with tempfile.TemporaryDirectory() as folder:
        scenario, result = split(domain, problem, out=Path(folder, "split")), Path(folder, "result")
        command = [*COMMAND, "argue", scenario, "--time-limit", str(limit), "--out", result, "--json"]
        settings = os.environ | {"PLANMOOT_CACHE": str(Path(folder, "cache"))}
        done = subprocess.run(command, env=settings, capture_output=True)
        assert done.returncode in (0, 3), done.stderr.decode()
        outcome = json.loads(done.stdout or "{}")
        steps = tuple(step for part in result.glob("*/part.plan") for step in read_plan(part).steps)
    return Plan(steps) if outcome.get("agreed") else None, outcome.get("disclosed", {})


def by_peer(peer, domain, problem, limit):
    done = subprocess.run([peer, domain, problem, str(limit)], capture_output=True, text=True)
    return parse_plan(done.stdout) if done.stdout.strip() else None


def compared(peer, domain, problem, limit):
    """Our steps, the peer's steps, and what each party disclosed. A plan that is not valid counts as none."""
    task, (ours, disclosed) = read_task(domain, problem), argued(domain, problem, limit)
    assert ours is None or check(task, ours).valid, problem
    theirs = by_peer(peer, domain, problem, limit)
    if theirs and not check(task, theirs).valid:
        print(f"The peer's plan for {problem} is not valid.", file=sys.stderr)
        theirs = None
    row = ours and len(ours.steps), theirs and len(theirs.steps), disclosed
    print(problem.parent.parent.name, problem.stem, json.dumps(row), file=sys.stderr, flush=True)
    return row


def in_natural_order(path):
    return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", path.stem)]


def line(name, rows):
    ratios = [ours / theirs for ours, theirs, _ in rows if ours and theirs]
    parties = [counts for *_, disclosed in rows for counts in disclosed.values()]
    said = [[counts[kind] for counts in parties] or [0] for kind in KINDS]
    cells = [name, sum(bool(row[0]) for row in rows), sum(bool(row[1]) for row in rows)]
    cells += [f"{geometric_mean(ratios):.2f}" if ratios else "-"]
    cells += [f"{median(counts):.0f} ({max(counts)})" for counts in said]
    return f"| {' | '.join(map(str, cells))} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("peer")
    parser.add_argument("--limit", type=int, default=20, help="seconds for each planner on each problem")
    parser.add_argument("--every", type=int, default=4, help="take one in so many problems")
    parser.add_argument("--only", action="append", metavar="DOMAIN")
    options = parser.parse_args()
    print("For each party: the median (and the most) that it stated.\n")
    print("| Domain | Agreed | Peer | Steps, over the peer's | Offers | Requirements | Parts |")
    print("|---|---:|---:|---:|---:|---:|---:|")
    results = []
    for domain in sorted(options.folder.glob("*/domain/domain.pddl")):
        home = domain.parents[1]
        if not options.only or home.name in options.only:
            problems = sorted(home.glob("problems/*.pddl"), key=in_natural_order)[:: options.every]
            results += (own := [compared(options.peer, domain, p, options.limit) for p in problems])
            print(line(home.name, own), flush=True)
    print(line(f"All {len(results)}", results))


if __name__ == "__main__":
    main()
