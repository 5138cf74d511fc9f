"""Libraries for instance 1 of each competition variant, beside stock Tamer and stock Aries.

    python benchmarks/library.py IPC_FOLDER rows.jsonl

IPC_FOLDER has a folder for each variant, with domain.pddl (or domain-1.pddl) and instance-1.pddl. Rows are appended
as they are measured, so a stopped run can be resumed. It needs the extra `lpg`. Every plan is
checked again here, and by `Validate` too if that is on PATH.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from time import monotonic

from benchmarks import stock
from planning import check, parse_plan, read_task
from planning.engines.workers import Workers
from tests.planning.small_tasks import ROUTES, routes_text

K = 3
OURS = {"default": ("tamer", "aries"), "lpg": ("tamer", "aries", "lpg")}
STOCK = ("tamer", "aries")


def ours(engines, files, limit, k=K):
    """The plans that the command prints, and the seconds that it takes."""
    command = [sys.executable, "-c", "import dialogue.cli; dialogue.cli.main()", "plans", *files]
    command += [
        f"-k{k}",
        f"--time-limit={limit}",
        "--no-cache",
        "--json",
        *(f"--engine={e}" for e in engines),
    ]
    began = monotonic()
    output = subprocess.run(command, capture_output=True, text=True).stdout
    plans = json.loads(output)["plans"] if output else []
    return [text_of(plan["steps"]) for plan in plans], monotonic() - began


def text_of(steps):
    return "".join(
        f"{s['start']:.9f}: {s['action']}" + (f" [{s['duration']:.9f}]\n" if s["duration"] else "\n")
        for s in steps
    )


def peers(files, limit):
    """Both stock engines side by side, each with a core to itself."""
    began, found = monotonic(), dict.fromkeys(STOCK, ([], limit))
    with closing(Workers()) as workers:
        names = {workers.start(partial(stock.solve, e, *map(str, files), limit), 2 * limit): e for e in STOCK}
        while ended := workers.wait(began + limit - monotonic()):
            found[names[ended.job]] = [ended.result] if ended.result else [], monotonic() - began
    return {f"stock {engine}": result for engine, result in found.items()}


def val_accepts(files, text):
    with tempfile.NamedTemporaryFile("w") as file:
        print(text, file=file, flush=True)
        command = ["Validate", "-t", "0.001", *files, file.name]
        return b"Plan valid" in subprocess.run(command, capture_output=True).stdout


def measure(folder, contender, limit):
    domain = folder / "domain.pddl"
    files = [domain if domain.exists() else folder / "domain-1.pddl", folder / "instance-1.pddl"]
    results = (
        peers(files, limit) if contender == "stock" else {contender: ours(OURS[contender], files, limit)}
    )
    for name, (texts, seconds) in results.items():
        runs = [check(read_task(*files), parse_plan(text)) for text in texts]
        yield {
            "variant": folder.name,
            "contender": name,
            "seconds": seconds,
            "makespans": [float(run.makespan) for run in runs if run.valid],
            "invalid": sum(not run.valid for run in runs),
            "refused_by_val": sum(not val_accepts(files, t) for t in texts if shutil.which("Validate")),
            "repeated": len(runs) - len({run.plan.actions for run in runs}),
        }


def report(rows):
    table, most = defaultdict(dict), defaultdict(int)
    for row in rows:
        table[row["contender"]][row["variant"]] = row
        most[row["variant"]] = max(most[row["variant"]], len(row["makespans"]))
    for name, own in table.items():
        solved = {variant: row for variant, row in own.items() if row["makespans"]}
        faults = (
            f"{sum(r[key] for r in own.values())} {key}" for key in ("invalid", "refused_by_val", "repeated")
        )
        print(f"{name}: {len(solved)} of {len(own)} solved; plans {', '.join(faults).replace('_', ' ')}")
        if name not in OURS or not solved:
            continue
        full = sum(len(row["makespans"]) == K for row in solved.values())
        print(
            f"  {K} plans on {full}, of the {sum(most[v] == K for v in solved)} where any contender has {K}"
        )
        print(f"  median time when solved: {median(row['seconds'] for row in solved.values()):.1f} s")
        for peer in sorted(table.keys() - OURS.keys()):
            theirs = {v: row["makespans"] for v, row in table[peer].items() if row["makespans"]}
            ratios = [min(solved[v]["makespans"]) / theirs[v][0] for v in theirs if v in solved]
            if ratios:
                print(
                    f"  makespan: {sum(ratios) / len(ratios):.2f} x {peer}'s "
                    f"(geometric mean {geometric_mean(ratios):.2f}), on {len(ratios)} of its {len(theirs)}"
                )


def six_routes(limit):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "domain.pddl"), Path(folder, "problem.pddl")]
        for file, text in zip(files, (ROUTES, routes_text(6)), strict=True):
            file.write_text(text)
        plans, seconds = ours(OURS["default"], files, limit, k=10)
    print(f"six routes: {len(plans)} plans in {seconds:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("ipc", type=Path)
    parser.add_argument("rows", type=Path)
    parser.add_argument("--variants", nargs="*", help="default: all of them, and the six routes")
    parser.add_argument("--contenders", nargs="*", choices=[*OURS, "stock"], default=[*OURS, "stock"])
    parser.add_argument("--time-limit", type=float, default=30)
    options = parser.parse_args()
    with options.rows.open("a+", buffering=1) as file:
        file.seek(0)
        rows = list(map(json.loads, file))
        for variant in options.variants or sorted(d.name for d in options.ipc.iterdir() if d.is_dir()):
            done = {row["contender"].split()[0] for row in rows if row["variant"] == variant}
            for contender in (c for c in options.contenders if c not in done):
                for row in measure(options.ipc.resolve() / variant, contender, options.time_limit):
                    rows.append(row)
                    print(json.dumps(row), file=file)
    report(rows)
    if not options.variants:
        six_routes(options.time_limit)


if __name__ == "__main__":
    main()
