"""Plan libraries on competition problems, beside the planner Kairos alone.

    python -m benchmarks.library quality IPC_FOLDER rows.jsonl    instances 1 and 10, 10 s each
    python -m benchmarks.library coverage IPC_FOLDER rows.jsonl   instance 1, 30 s, planmoot alone
    python -m benchmarks.library first IPC_FOLDER rows.jsonl      instance 1: the time to a first plan
    python -m benchmarks.library sample IPC_FOLDER rows.jsonl     every third problem of any name, 10 s each

IPC_FOLDER has a folder for each variant, with domain.pddl (or domain-N.pddl) and instance-N.pddl. For `sample`, a
problem is any other PDDL file in or below that folder, with a domain.pddl beside it. Rows are appended
as they are measured, so a stopped run can be resumed. The contenders take turns, and each has all the cores. Every
plan is checked again here. Plans of ours also go to `Validate`, if that is on PATH.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, median
from time import monotonic

from planning import check, parse_plan, read_task
from planning.simulation.valuation import cost
from tests.support import COMMAND

K = 3
MODES = {"quality": ((1, 10), 10), "coverage": ((1,), 30), "first": ((1,), 1), "sample": ((), 10)}
"""The instances and the time limit of each mode."""


def timed(command):
    began = monotonic()
    return subprocess.run(command, capture_output=True, text=True).stdout, monotonic() - began


def planmoot(files, limit, first, engines):
    """The plans that the command prints, its seconds, and what it says of the optimum."""
    options = ["-k1"] if first else [f"-k{K}", f"--time-limit={limit}"]
    options += [f"--engine={engine}" for engine in engines]
    output, seconds = timed([*COMMAND, "plans", *files, "--no-cache", "--json", *options])
    library = json.loads(output) if output else {"plans": []}
    claims = {key: library.get(key) for key in ("lower_bound", "optimal")}
    return [text_of(plan["steps"]) for plan in library["plans"]], seconds, claims


def kairos(files, limit, first, engines):
    """Every plan that Kairos writes, so that an invalid one does not cost it the earlier ones."""
    with tempfile.TemporaryDirectory() as folder:
        words = ["--timeout", str(limit), "--output", f"{folder}/plan", *(["--no-anytime"] if first else [])]
        _, seconds = timed([Path(sys.executable).with_name("kairos"), *files, *words])
        return [file.read_text() for file in Path(folder).iterdir()], seconds, {}


def text_of(steps):
    return "".join(
        f"{s['start']:.9f}: {s['action']}" + (f" [{s['duration']:.9f}]\n" if s["duration"] else "\n")
        for s in steps
    )


def val_accepts(files, text):
    """VAL's verdict, or None if it is absent or gives none."""
    if not shutil.which("Validate"):
        return None
    with tempfile.NamedTemporaryFile("w") as file:
        print(text, file=file, flush=True)
        output = subprocess.run(["Validate", "-t", "0.001", *files, file.name], capture_output=True).stdout
    return b"Plan valid" in output if b"Checking plan" in output else None


def measure(contender, files, limit, first, engines):
    """A plan of Kairos counts if either validator accepts it. A plan of ours counts if our simulator does."""
    texts, seconds, claims = contender(files, limit, first, engines)
    task = read_task(*files)
    runs = [check(task, parse_plan(text)) for text in texts]
    pairs = list(zip(runs, texts, strict=True))
    valid = [run for run, text in pairs if run.valid or (contender is kairos and val_accepts(files, text))]
    return {
        "seconds": seconds,
        "costs": sorted(float(cost(run, task.default_value)) for run in valid),
        "invalid": len(runs) - len(valid),
        "refused_by_val": sum(contender is planmoot and val_accepts(files, text) is False for text in texts),
        "repeated": len(runs) - len({run.plan.actions for run in runs}),
        **claims,
    }


def problems(ipc, instances, variants):
    for number in instances:
        for problem in sorted(ipc.glob(f"*/instance-{number}.pddl")):
            domain = next(
                d for d in (problem.with_name(f"domain{n}.pddl") for n in ("", f"-{number}")) if d.exists()
            )
            if not variants or problem.parent.name in variants:
                yield f"{problem.parent.name} {number}", [domain, problem]


def sample(ipc, variants, every):
    for variant in sorted(folder for folder in ipc.iterdir() if not variants or folder.name in variants):
        files = sorted(file for file in variant.rglob("*.pddl") if "domain" not in file.name)
        for problem in files[every // 2 :: every]:
            yield str(problem.relative_to(ipc)), [next(problem.parent.glob("*domain*.pddl")), problem]


def quality(own, best):
    """The competitions' score for one problem. A cost that is not positive has no ratio, so any plan scores 1."""
    return 0 if not own else 1 if best <= 0 else best / own[0]


def report_ours(rows):
    solved = [row for row in rows if row["costs"]]
    faults = (f"{sum(r[key] for r in rows)} {key}" for key in ("invalid", "refused_by_val", "repeated"))
    seconds, bounds = ([row[key] for row in solved] for key in ("seconds", "lower_bound"))
    print(f"planmoot: {len(solved)} of {len(rows)} solved; plans {', '.join(faults).replace('_', ' ')}")
    print(f"  {K} plans on {sum(len(row['costs']) == K for row in solved)}")
    print(f"  seconds when solved: median {median(seconds):.1f}, most {max(seconds):.1f}")
    print(
        f"  a lower bound on {len(bounds) - bounds.count(None)}, optimal on {sum(r['optimal'] for r in solved)}"
    )


def report_quality(rows):
    scores, ratios, unsound = [0, 0], [], []
    for row in rows:
        ours, theirs = costs = [row[name]["costs"] for name in ("planmoot", "kairos")]
        best = min(ours + theirs, default=0)
        scores = [score + quality(own, best) for score, own in zip(scores, costs, strict=True)]
        if ours and theirs and best > 0:
            ratios.append(ours[0] / theirs[0])
        if (least := row["planmoot"]["lower_bound"]) is not None and best < least - 0.01:
            unsound.append(row["problem"])
    better, worse = sum(ratio < 0.99 for ratio in ratios), sum(ratio > 1.01 for ratio in ratios)
    print(f"  lower bounds above a valid plan: {unsound}")
    print(f"kairos: {sum(bool(row['kairos']['costs']) for row in rows)} solved")
    print(f"quality: {scores[0]:.1f} against {scores[1]:.1f}, which is {scores[0] / scores[1]:.2f} x")
    print(f"  on {len(ratios)} that both solve, our cost is {geometric_mean(ratios):.2f} x (geometric mean)")
    print(f"  by over 1%: {better} better, {worse} worse, at worst {max(ratios):.2f} x")


def report_first(rows):
    delays = sorted(row["planmoot"]["seconds"] - row["kairos"]["seconds"] for row in rows)
    print(f"later than kairos: median {median(delays):.2f} s, most {delays[-1]:.2f} s")
    print(f"  over 1.5 s on {sum(delay > 1.5 for delay in delays)} of {len(delays)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mode", choices=MODES)
    parser.add_argument("ipc", type=Path)
    parser.add_argument("rows", type=Path)
    parser.add_argument("--variants", nargs="*", help="default: all of them")
    parser.add_argument("--engines", nargs="*", default=[], help="default: those that are installed")
    parser.add_argument("--every", type=int, default=3, help="for sample; 1 takes all the problems")
    options = parser.parse_args()
    (instances, limit), first = MODES[options.mode], options.mode == "first"
    with options.rows.open("a+", buffering=1) as file:
        file.seek(0)
        rows = {row["problem"]: row for row in map(json.loads, file)}
        ipc, variants = options.ipc.resolve(), options.variants
        for name, files in (
            problems(ipc, instances, variants) if instances else sample(ipc, variants, options.every)
        ):
            if name not in rows:
                row = rows[name] = {"problem": name}
                if options.mode != "coverage":
                    row["kairos"] = measure(kairos, files, limit, first, ())
                if not first or row["kairos"]["costs"]:
                    row["planmoot"] = measure(planmoot, files, limit, first, options.engines)
                print(json.dumps(row), file=file)
    measured = [row for row in rows.values() if "planmoot" in row]
    report_ours([row["planmoot"] for row in measured])
    if options.mode != "coverage":
        (report_first if first else report_quality)(measured)


if __name__ == "__main__":
    main()
