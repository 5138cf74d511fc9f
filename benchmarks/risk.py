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
JOBS = [
    (shop, "saw=2..4 glue=2..3..4"),
    (shop, "saw=2..4 glue=2..3..4 light=11..12"),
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
