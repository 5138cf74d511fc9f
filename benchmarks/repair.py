"""How good and how quick a repair is, beside only moving the steps and beside the best order of its own steps.

    python -m benchmarks.repair FOLDER...

Each folder has `domain.pddl`, `problem.pddl` and a good plan, `best.plan`. A quarter of the way through the plan, one
step that has not started is held up by a third of the plan's length. That is done for three steps, chosen at random.
"""

import sys
import time
from pathlib import Path
from random import Random
from statistics import geometric_mean, median

from planning import as_of, best_order, check, read_plan, read_task, repair_plan

TRIALS, SECONDS = 3, 60


def trials(folder):
    task = read_task(folder / "domain.pddl", folder / "problem.pddl")
    plan = check(task, read_plan(folder / "best.plan")).plan
    now = plan.makespan / 4
    waiting = [n for n, step in enumerate(plan.steps, 1) if now < step.start < 3 * now]
    for number in Random(0).sample(waiting, TRIALS):
        starts = {number: plan.step(number).start + plan.makespan / 3}
        moved = repair_plan(task, plan, now=now, starts=starts, time_limit=0).plan
        began = time.perf_counter()
        repair = repair_plan(task, plan, now=now, starts=starts, time_limit=SECONDS)
        seconds = time.perf_counter() - began
        if repair.plan is None:
            print(f"{folder.name:14} step {number:3}: {repair.outcome} after {seconds:.1f} s", flush=True)
            continue
        # The late step keeps its action and its place among that action's repeats, but not its number.
        late = next(new for old, _, new in repair.moved if old == number)
        informed = as_of(task, repair.plan, now, starts={repair.plan.steps.index(late) + 1: starts[number]})
        assert check(informed, repair.plan).valid
        best = best_order(informed, repair.plan, time_limit=20).witness.makespan
        end = repair.plan.makespan
        print(
            f"{folder.name:14} step {number:3}: agreed {float(plan.makespan):7.1f}, "
            f"only moved {float(moved.makespan) if moved else float('nan'):7.1f}, repaired {float(end):7.1f}, "
            f"best order {float(best):7.1f}; {len(repair.moved)} of {len(plan.steps)} moved, {seconds:.1f} s",
            flush=True,
        )
        yield float(end / best), float(moved.makespan / best) if moved else None, seconds


if __name__ == "__main__":
    rows = [row for folder in sys.argv[1:] for row in trials(Path(folder))]
    repaired, moved, seconds = ([each for each in column if each] for column in zip(*rows, strict=True))
    for name, ratios in (("repaired", repaired), ("only moved", moved)):
        print(
            f"{name} / best order: mean {geometric_mean(ratios):.3f}, worst {max(ratios):.3f}, of {len(ratios)}"
        )
    print(f"seconds: median {median(seconds):.1f}, most {max(seconds):.1f}")
