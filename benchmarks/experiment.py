"""The travel study: questions against the floor, and dialogues a second on one core, two cores and Dask.

    python benchmarks/experiment.py [questions] [classic] [fair] [--seeds N]

A rate uses wall-clock time for a whole experiment, from reading its grid to writing its summary, without plots. The
baseline is a plain loop over `argue`. It runs alone and then twice at once, to show what a second core gives here.
"""

import argparse
import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from time import perf_counter

from distributed import LocalCluster

from dialogue import argue, copy_example, run_experiment
from dialogue.experiment.grid import read_grid

PARTS = ("questions", "classic", "fair")


def grid(folder, **keys):
    keys = {"scenarios": "[A-D]?.toml", "starters": "*", **keys}
    (folder / "grid.toml").write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in keys.items()))
    return folder / "grid.toml"


def experiment(path, **options):
    return run_experiment(path, overwrite=True, plots=False, **options)


def questions(folder, seeds):
    for rules, strategy, count in [
        *(("classic", name, 1) for name in ("decisive", "s1", "s2", "random")),
        ("classic", "shuffled", seeds),
        *(("fair", name, 1) for name in ("decisive", "s1", "s2", "shuffled")),
    ]:
        (group,) = experiment(grid(folder, rules=rules, strategies=strategy, seeds=count)).groups
        totals = [sum(row.questions for row in group.rows if row.seed == seed) for seed in range(count)]
        spread = f" ({min(totals)} to {max(totals)} over {count} seeds)" if count > 1 else ""
        print(
            f"{rules:8}{strategy:9}{sum(totals) / count:5.0f} questions in 40 rows{spread},",
            f"{group.over_floor:.2f} x the floor; {group.means['agreed'].mean * 40:.0f} agreed",
            flush=True,
        )


def loop(path):
    read = read_grid(path)
    for cell in read.cells:
        argue(read.sources[cell.scenario], starter=cell.starter, rules=cell.rules, seed=cell.seed)


def timed(work, *arguments, **options):
    began = perf_counter()
    return work(*arguments, **options), perf_counter() - began


def loops(path, count):
    with ProcessPoolExecutor(count) as pool:
        list(pool.map(loop, [path] * count))


def speed(folder, rules, seeds):
    path, size = grid(folder, rules=rules, seeds=seeds), 40 * seeds
    plain = {count: count * size / timed(loops, path, count)[1] for count in (1, 2)}
    print(f"{rules}, {size} dialogues")
    print(f"  plain loop {plain[1]:4.0f} a second; two at once {plain[2] / plain[1]:.2f} x that")
    runs = {f"--jobs {jobs}": timed(experiment, path, jobs=jobs) for jobs in (1, 2)}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as dask:
        runs["Dask, 2"] = timed(experiment, path, scheduler=dask.scheduler_address)
    first, alone = runs["--jobs 1"]
    for name, (results, seconds) in runs.items():
        same = [r._replace(seconds=0) for r in results.rows] == [r._replace(seconds=0) for r in first.rows]
        print(
            f"  {name:10} {size / seconds:4.0f} a second, {size / seconds / plain[1]:.2f} x the loop,",
            f"{alone / seconds:.2f} x one job; {sum(r.failed for r in results.rows)} failed; the same rows: {same}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=PARTS, metavar="|".join(PARTS))
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        study = copy_example("study", Path(scratch)).parent
        for part in options.parts:
            if part == "questions":
                questions(study, options.seeds)
            else:
                speed(study, part, options.seeds)
