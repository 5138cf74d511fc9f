"""The cost of `risk` beside `timing` on the same plan, and how it scales.

    python benchmarks/risk.py

Both commands run as processes. All times are CPU seconds, the least of three interleaved runs.
"""

import sys
import tempfile
from pathlib import Path

from check import process
from timing import shift, shop

PLANMOOT = str(Path(sys.executable).with_name("planmoot"))


def slabs(steps: int) -> tuple[str, str, str]:
    """Five crews pour slabs, each of which must be smoothed soon after, so no fixed times work."""
    domain = """(define (domain slabs) (:types slab crew)
      (:predicates (wet ?s - slab) (begun ?s - slab) (idle ?c - crew))
      (:durative-action pour :parameters (?s - slab ?c - crew) :duration (= ?duration 30)
        :condition (at start (idle ?c)) :effect (and (at start (not (idle ?c))) (at end (wet ?s))))
      (:durative-action smooth :parameters (?s - slab ?c - crew) :duration (= ?duration 10)
        :condition (at start (wet ?s)) :effect (and (at start (begun ?s)) (at end (idle ?c)))))"""
    jobs = range(steps // 2)
    problem = f"""(define (problem floor) (:objects {" ".join(f"s{j}" for j in jobs)} - slab c0 c1 c2 c3 c4 - crew)
      (:init (idle c0) (idle c1) (idle c2) (idle c3) (idle c4)) (:goal (begun s0))
      (:constraints (forall (?s - slab) (always-within 5 (wet ?s) (begun ?s)))))"""
    plan = "".join(
        f"{j // 5 * 42}: (pour s{j} c{j % 5}) [30]\n{j // 5 * 42 + 31}: (smooth s{j} c{j % 5}) [10]\n"
        for j in jobs
    )
    return domain, problem, plan


JOBS = [
    (shop, "saw=2..4 glue=2..3..4"),
    (slabs, "pour=20..40"),
    (shop, "saw=2..8 glue=2..3..8"),
    (shift, "job=1..2..3.5"),
]
"""Each generator of plans, with the ranges to vary."""


def measure(generate, ranges: str, steps: int) -> tuple[float, float, float, str]:
    """The seconds of `risk` and of `timing`, and the megabytes and the guarantee of `risk`."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in "dpx"]
        for file, text in zip(files, generate(steps), strict=True):
            file.write_text(text)
        options = ["--outcomes=10000", *(f"--vary={each}" for each in ranges.split())]
        runs = [
            (process(PLANMOOT, "risk", *files, *options), process(PLANMOOT, "timing", *files))
            for _ in range(3)
        ]
    risk, timing = map(min, zip(*runs, strict=True))
    assert risk.status == timing.status == 0
    return risk.seconds, timing.seconds, risk.megabytes, risk.output.split()[1].rstrip(".")


if __name__ == "__main__":
    for generate, ranges in JOBS:
        small, timing, _, guarantee = measure(generate, ranges, 400)
        large, _, megabytes, _ = measure(generate, ranges, 4000)
        print(
            f"{generate.__name__} with {ranges} ({guarantee}): 400 steps take {small:.2f} s, "
            f"{small / timing:.1f} times `timing` (target 10); 4,000 take {large / small:.1f} times that (target 20), "
            f"in {megabytes:.0f} MB"
        )
