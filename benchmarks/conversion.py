"""What it costs to reach Kairos through Unified Planning, beside handing it PDDL.

    python -m benchmarks.conversion IPC_FOLDER

Each route is timed to its first plan, on instance 1 of each variant that Kairos solves within a second.
"""

import sys
from contextlib import closing
from importlib import import_module
from pathlib import Path
from statistics import linear_regression, median
from time import monotonic

from benchmarks.library import problems
from planning import read_task
from planning.engines import kairos


def seconds(work, *args):
    began = monotonic()
    return work(*args), monotonic() - began


def through_up(task):
    if (problem := kairos._up_problem(task)) is None:
        return None
    with closing(kairos._through_up(task, problem, 10, {"threads": 1})) as plans:
        return next(plans)


def main():
    import_module("kairos")
    _, importing = seconds(
        lambda: [import_module(name) for name in ("planning.engines.preload", "up_kairos")]
    )
    rows = []
    for _, files in problems(Path(sys.argv[1]), [1], None):
        task = read_task(*files)
        plan, direct = seconds(kairos.first_plan, task, 0, 1)
        converted, indirect = seconds(through_up, task) if plan else (None, 0)
        if converted:
            rows.append((kairos.state_variables(task), direct, indirect - direct))
    sizes, directs, extras = zip(*rows, strict=True)
    print(f"{len(rows)} problems. The import takes {importing:.2f} s.")
    print(f"first plan directly: median {median(directs):.3f} s")
    print(f"conversion: median {median(extras):.3f} s, most {max(extras):.1f} s")
    print(f"  longer than the search on {sum(extra > direct for _, direct, extra in rows)}")
    print(f"  {linear_regression(sizes, extras).slope * 1e6:.0f} microseconds for each state variable")


if __name__ == "__main__":
    main()
