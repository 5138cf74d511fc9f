"""What continuous effects, derived predicates, timed values and preferences cost `check`.

    python -m benchmarks.language

Plans that use them are checked beside VAL, whose `Validate` has to be on PATH. Times are CPU seconds of a whole
process, the least of a few interleaved runs.
"""

import os
import tempfile
from pathlib import Path

from benchmarks.check import DOMAIN, ours_and_val, ring, tour

FLAGS = ":adl :fluents :durative-actions :continuous-effects :derived-predicates :preferences :timed-initial-literals"


def with_each_construct(steps, places=20):
    """The tour of a ring with one construct added: its name, and the three texts."""
    domain = DOMAIN.replace(":typing :durative-actions :fluents", FLAGS).replace(
        "(driven))", "(driven) (toll))", 1
    )
    problem, plan = ring(10 * places).replace("(:init", "(:init (= (toll) 1)"), tour(steps, places)
    road = "(over all (road ?a ?b))"
    flowing = domain.replace("(at end (increase (driven) (length ?a ?b)))", "(increase (driven) (* #t 1))")
    yield "continuous", flowing.replace(road, f"{road} (over all (<= (driven) {3 * steps}))"), problem, plan
    rule = "(:derived (leads ?a ?b - place) (or (road ?a ?b) (exists (?c - place) (and (road ?a ?c) (leads ?c ?b)))))"
    derived = domain.replace("(road ?a ?b - place))", "(road ?a ?b - place) (leads ?a ?b - place))")
    derived = derived.replace("(:durative-action ", f"{rule} (:durative-action ")
    yield "recursive derived", derived.replace(road, f"{road} (at start (leads ?b ?a))"), problem, plan
    tolls = " ".join(f"(at {3 * n}.75 (= (toll) {n % 5}))" for n in range(steps))
    paying = domain.replace("(increase (driven) (length ?a ?b))", "(increase (driven) (toll))")
    yield "timed values", paying, problem.replace("(:init", f"(:init {tolls}"), plan
    yield (
        "preferences",
        domain.replace(road, f"{road} (preference back (at start (road ?b ?a)))"),
        problem,
        plan,
    )


def written(folder, *texts):
    files = [Path(folder, name) for name in ("domain.pddl", "problem.pddl", "generated.plan")]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text)
    return files


def beside_val(folder):
    for steps in (500, 5000):
        for name, *texts in with_each_construct(steps):
            ours, val = ours_and_val(written(folder, *texts))
            ratio = ours.seconds / val.seconds
            print(
                f"{name}, {steps:,} steps: {ours.seconds:.2f} s, {ratio:.1f} times VAL's, {ours.megabytes:.0f} MB"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(scratch, "bytecode"))
        beside_val(scratch)
