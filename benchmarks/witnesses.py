"""Whether VAL accepts the witness of every timing question, on every valid plan of a collection.

    python benchmarks/witnesses.py INSTANCES PLANS

The two folders are as for check.py. The status is 1 if a witness is rejected, or a yes or a bound has none.
"""

import csv
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from check import VAL, process
from timing import what_ifs

from dialogue.questions.asking import ask
from planning import Plan, read_plan, read_task
from planning.errors import Undecided


def valid_plans(instances: Path, plans: Path) -> Iterator[list[Path]]:
    for row in csv.DictReader((plans / "index.tsv").read_text().splitlines(), delimiter="\t"):
        if row["verdict"] == "valid":
            folder = instances / row["variant"]
            own = folder / f"domain-{row['instance']}.pddl"
            domain = own if own.exists() else folder / "domain.pddl"
            yield [domain, folder / f"instance-{row['instance']}.pddl", plans / row["plan"]]


def witnesses(domain: Path, problem: Path, path: Path) -> dict[Plan | None, str]:
    """Each different witness, with a question that gave it. None stands for one that is missing."""
    task, plan = read_task(domain, problem), read_plan(path)
    found = {}
    for deadline in (None, plan.makespan * 2):
        for question, subject in what_ifs(plan, 2):
            try:
                answer = ask(task, plan, question, deadline=deadline, **subject)
            except Undecided:  # Nothing is claimed, so no witness is due.
                continue
            if answer.value is not None and answer.value is not False:
                found[answer.witness] = f"{question} {subject}, deadline {deadline}"
    return found


def accepted(domain: Path, problem: Path, plan: Plan) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "witness.plan")).write_text(str(plan))
        return "Plan valid" in process(*VAL, domain, problem, path).output


if __name__ == "__main__":
    collection, judged, wrong = list(valid_plans(*map(Path, sys.argv[1:]))), 0, 0
    for domain, problem, path in collection:
        for witness, asked in witnesses(domain, problem, path).items():
            judged += 1
            if witness is None or not accepted(domain, problem, witness):
                wrong += 1
                print(f"{path.name}: {asked}: {'no witness' if witness is None else 'rejected'}", flush=True)
    print(f"VAL accepts {judged - wrong} of {judged} different witnesses for {len(collection)} plans.")
    sys.exit(bool(wrong))
