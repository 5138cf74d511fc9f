"""How far past its time limit each command ends, on jobs that are far too large for the limit.

    python benchmarks/limits.py [LIMIT]...

Each overrun is also given as a share of what is allowed: two seconds, or a tenth of the limit.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import monotonic

COMMAND = Path(sys.executable).with_name("planmoot")


def lasting(name: str, parameters: str, needs: str, effect: str) -> str:
    return f"""(:durative-action {name} :parameters ({parameters}) :duration (= ?duration 1)
                 :condition (at start {needs}) :effect (at end {effect}))"""


def job(actions: str, objects: int, agents: int = 2) -> dict[str, str]:
    names = " ".join(f"o{number}" for number in range(objects))
    return {
        "d.pddl": f"(define (domain d) (:predicates (link ?a ?b ?c) (clash ?a ?b) (done ?a)) {actions})",
        "p.pddl": f"(define (problem p) (:domain d) (:objects {names}) (:init) (:goal (done o1)))",
        "s.toml": f'[agents.a]\ndomain = "d.pddl"\nproblem = "p.pddl"\ncount = {agents}\n',
        "a.plan": "0: (work o1) [1]\n",
    }


WORK = lasting("work", "?x", "(and)", "(done ?x)")
JOBS = {
    "a large quantifier": job(
        lasting("work", "?x", "(forall (?a ?b) (not (clash ?a ?b)))", "(done ?x)")
        + lasting("spoil", "?x", "(done ?x)", "(clash ?x ?x)"),
        objects=1000,
    ),
    "many ground actions": job(
        lasting("work", "?x", "(link ?x ?x ?x)", "(done ?x)")
        + lasting("tie", "?a ?b ?c", "(and)", "(link ?a ?b ?c)"),
        objects=120,
    ),
    "2,000 agents": job(WORK, objects=2, agents=2000),
}
LINES = [
    "plans d.pddl p.pddl",
    "ask d.pddl p.pddl a.plan CQAO-05",
    "why d.pddl p.pddl a.plan --require work",
    "repair d.pddl p.pddl a.plan --now 0",
    "perturb d.pddl p.pddl --out planted",
    "argue s.toml --out argued",
    "team s.toml --out deliberated",
    "negotiate s.toml --out negotiated",
]


def main() -> None:
    for limit in map(float, sys.argv[1:] or ["2"]):
        for name, files in JOBS.items():
            with tempfile.TemporaryDirectory() as folder:
                for file, text in files.items():
                    Path(folder, file).write_text(text)
                for line in LINES[5:7] if "agents" in name else LINES:
                    words = [str(COMMAND), *line.split(), "--time-limit", str(limit)]
                    environment, began = os.environ | {"PLANMOOT_CACHE": folder}, monotonic()
                    done = subprocess.run(words, cwd=folder, env=environment, capture_output=True)
                    over = monotonic() - began - limit
                    print(
                        f"{limit:4g} s  {name:20} {words[1]:10} status {done.returncode}  "
                        f"{over:+6.2f} s  {max(over, 0) / max(2, limit / 10):4.0%} of what is allowed",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
