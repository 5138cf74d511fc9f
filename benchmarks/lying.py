"""What a party gains by misstating its costs, measured with `experiment`.

    python benchmarks/lying.py

Three customers with due times buy from two rival mills, in made-up markets. One party at a time multiplies all its
costs, as it could by editing its own files. Its gain is what it bears if all are honest, less what it truly bears then.
"""

import argparse
import tempfile
from pathlib import Path
from random import Random
from statistics import mean

from dialogue import run_experiment

CUSTOMERS, MILLS = ["ann", "bob", "cat"], ["mill1", "mill2"]
LIES = [("ann", 0.5), ("ann", 1.5), ("ann", 3), ("mill1", 0.8), ("mill1", 1.2), ("mill1", 2)]
DOMAIN = """(define (domain firm) (:types order) (:predicates (made ?o - order) (idle))
  (:functions (hours ?o - order) (price ?o - order) (bill))
  (:durative-action make :parameters (?o - order) :duration (= ?duration (hours ?o)) :condition (at start (idle))
    :effect (and (at start (not (idle))) (at end (idle)) (at end (made ?o)) (at end (increase (bill) (price ?o))))))
"""


def write_market(folder, seed, liar="", factor=1):
    random, orders = Random(seed), [f"{name}{n}" for name in CUSTOMERS for n in range(2)]
    folder.mkdir()
    (folder / "domain.pddl").write_text(DOMAIN)
    lines = ["[money]", 'unit = "EUR"', "[shared]", 'types = ["order"]', 'predicates = ["made"]']
    for name in CUSTOMERS + MILLS:
        times, own = factor if name == liar else 1, [order for order in orders if order.startswith(name)]
        lines += [f"[agents.{name}]", 'domain = "domain.pddl"', f'problem = "{name}.pddl"']
        facts = ["(= (bill) 0)", *["(idle)"] * (name in MILLS)]
        for order in orders if name in MILLS else ():
            hours, price = random.randint(3, 9), random.randint(50, 150) * times
            facts += [f"(= (hours {order}) {hours})", f"(= (price {order}) {price:.1f})"]
        for order in own:
            lines += [f"[[agents.{name}.due]]", f'fact = "(made {order})"', f"by = {random.randint(4, 14)}"]
            lines.append(f"rate = {random.randint(5, 30) * times}")
        (folder / f"{name}.pddl").write_text(
            f"(define (problem day) (:domain firm) (:objects {' '.join(orders)} - order) (:init {' '.join(facts)})\n"
            f"(:goal (and {' '.join(f'(made {order})' for order in own)})) (:metric minimize (bill)))"
        )
    (folder / "scenario.toml").write_text("\n".join(lines) + "\n")


def borne(row, liar="", factor=1):
    """What each party truly bears: its true cost, less what it receives."""
    costs, payments = (dict(pair.split("=") for pair in text.split()) for text in (row.costs, row.payments))
    return {p: float(costs[p]) / (factor if p == liar else 1) - float(payments[p]) for p in costs}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--markets", type=int, default=10)
    seeds = range(parser.parse_args().markets)
    with tempfile.TemporaryDirectory() as scratch:
        for seed in seeds:
            for number, lie in enumerate([(), *LIES]):
                write_market(Path(scratch, f"{seed}-{number}"), seed, *lie)
        (grid := Path(scratch, "grid.toml")).write_text('scenarios = ["*/scenario.toml"]\n')
        rows = {Path(row.scenario).parts[0]: row for row in run_experiment(grid).rows}
    honest = [borne(rows[f"{seed}-0"]) for seed in seeds]
    print(f"If all are honest, a market costs {mean(sum(one.values()) for one in honest):.0f} on average.\n")
    print(
        "| Liar | States its costs times | Mean gain | Least | Most | Markets with a gain | Rise of the true total |"
    )
    print("|---" * 7 + "|")
    for number, (liar, factor) in enumerate(LIES, 1):
        lied = [borne(rows[f"{seed}-{number}"], liar, factor) for seed in seeds]
        gains = [true[liar] - other[liar] for true, other in zip(honest, lied, strict=True)]
        rise = mean(
            sum(other.values()) / sum(true.values()) - 1 for true, other in zip(honest, lied, strict=True)
        )
        cells = ["a customer" if liar in CUSTOMERS else "a mill", factor]
        cells += [f"{round(pick(gains)):+}" for pick in (mean, min, max)]
        cells += [f"{sum(gain > 1 for gain in gains)} of {len(gains)}", f"{rise:.1%}"]
        print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main()
