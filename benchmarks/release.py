"""One dialogue from an empty cache, beside an earlier release.

    python -m benchmarks.release SCENARIO [COMMIT] [--runs N]

The release is taken from this repository's history, and runs with the packages that are installed now.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path
from statistics import median
from time import monotonic

from tests.support import COMMAND

ROOT = Path(__file__).parents[1]


def argue(source, scenario):
    """The seconds that the command takes, and the end of the agreed plan."""
    with tempfile.TemporaryDirectory() as cache:
        began, settings = monotonic(), os.environ | {"PLANMOOT_CACHE": cache, "PYTHONPATH": str(source)}
        done = subprocess.run(
            [*COMMAND, "argue", scenario, "--json"], cwd=source, env=settings, capture_output=True
        )
        return monotonic() - began, (json.loads(done.stdout)["plan"] or {}).get("makespan")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenario", type=Path)
    parser.add_argument("commit", nargs="?", default="db971e7")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.run(
            ["git", "archive", options.commit], cwd=ROOT, capture_output=True, check=True
        )
        subprocess.run(["tar", "x"], cwd=release, input=archive.stdout, check=True)
        runs = [
            [argue(source, options.scenario.resolve()) for source in (ROOT, release)]
            for _ in range(options.runs)
        ]
    times = []
    for name, own in zip(("now", options.commit), zip(*runs, strict=True), strict=True):
        print(f"{name}: " + ", ".join(f"ends at {end} after {seconds:.1f} s" for seconds, end in own))
        times.append(median(seconds for seconds, _ in own))
    print(f"median time: {times[0] / times[1]:.2f} x that of {options.commit}")


if __name__ == "__main__":
    main()
