"""What the questions that better a plan gain and cost, where agents hold only given, imperfect plans.

    python -m benchmarks.improving                 # generated workshops, and two ideas for strategies
    python -m benchmarks.improving IPC CASES       # and plans that others made

IPC has a folder for each competition variant. CASES/ipc has planners' plans for them with an index.tsv, and each folder
of CASES/order has domain.pddl, problem.pddl and serial.plan. The peer is the same dialogue without these questions.
"""

import csv
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean, geometric_mean, median

from dialogue import argue, copy_example, plugged_in, read_scenario, run_experiment
from dialogue.games.plan.protocol.state import Duty
from dialogue.scenario.model import Party, Scenario
from dialogue.support.intervals import interval
from planning import check, read_plan, read_task
from planning.model.norm import TIME
from planning.simulation.valuation import cost
from tests.dialogue.games.plan.workshops import workshop

PLUGIN = Path(__file__).with_name("strategy_plugin.py")
SEEDS = 40
COLUMNS = """| Given plans | Agreed | Better, worse | First values, with / without | Moves | Questions | Floor | Time |
|---|---:|---:|---:|---:|---:|---:|---:|"""
IDEA_COLUMNS = """
| Scenarios | Strategy | Against | Moves | Moves saved, with 95% interval | Questions | Same makespan |
|---|---|---|---:|---|---:|---:|"""


def held(world, strategy):
    """One dialogue. The peer's turns to amend are left out of its moves, since it only passes in them."""
    began = time.perf_counter()
    outcome = argue(world, strategy=strategy)
    row = {"seconds": time.perf_counter() - began, "questions": outcome.questions, "floor": outcome.floor}
    turns = [state.turn.duty for _, state in outcome.record.replay() if state.agenda]
    row["moves"] = len(outcome.record.moves) - turns.count(Duty.AMEND) * (strategy == "never-amends")
    runs = {n: check(outcome.models[n], outcome.plan_for(n)) for n in world.agents} if outcome.agreed else {}
    assert all(run.valid for run in runs.values())
    row["costs"] = [cost(run, world.parties[name].prefers[0]) for name, run in runs.items()]
    return row


def compare(name, worlds):
    """One row of the table. A dialogue's ratio is the geometric mean over its agents of their first values."""
    pairs = [(held(world, "never-amends"), held(world, "decisive")) for world in worlds]
    both = [(old["costs"], new["costs"]) for old, new in pairs if old["costs"] and new["costs"]]
    ratios = [geometric_mean(float(b / a) for a, b in zip(*costs, strict=True)) for costs in both]

    def means(key):
        return " → ".join(f"{fmean(row[key] for row in side):.1f}" for side in zip(*pairs, strict=True))

    agreed = " → ".join(str(sum(bool(row["costs"]) for row in side)) for side in zip(*pairs, strict=True))
    changed = f"{sum(ratio < 0.999 for ratio in ratios)}, {sum(ratio > 1.001 for ratio in ratios)}"
    seconds = f"{median(new['seconds'] / old['seconds'] for old, new in pairs):.1f} times"
    cells = (f"{name} ({len(pairs)})", agreed, changed, f"{geometric_mean(ratios):.2f}")
    print("|", " | ".join((*cells, *map(means, ("moves", "questions", "floor")), seconds)), "|", flush=True)


def two_agents(task, plan):
    """One agent holds the plan and the other has none. Both want it done soon."""
    parties = {
        name: Party(name, task, (TIME,), {"time": TIME}, plans, library=0)
        for name, plans in (("first", (plan,)), ("second", ()))
    }
    return Scenario(tuple(parties), tuple(parties), ("time",), parties)


def competition_plans(ipc, cases):
    with (cases / "ipc/index.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["plan"].count("--") == 2]
    for row in (row for row in rows if row["verdict"] == "valid"):
        folder, number = ipc / row["variant"], row["instance"]
        domain = next(filter(Path.exists, (folder / f"domain-{number}.pddl", folder / "domain.pddl")))
        task = read_task(domain, folder / f"instance-{number}.pddl")
        yield two_agents(task, read_plan(cases / "ipc" / row["plan"]))


def serial_plans(cases):
    for folder in sorted([*cases.glob("order/shop-*"), *cases.glob("order/project-*")]):
        task = read_task(folder / "domain.pddl", folder / "problem.pddl")
        yield two_agents(task, read_plan(folder / "serial.plan"))


def two_ideas(name, folder, pattern):
    """Each idea beside the strategy that it changes, in one experiment."""
    grid = folder / "grid.toml"
    strategies = ["heedless", "decisive", "s1", "adaptive"]
    grid.write_text(f'format = 1\nscenarios = ["{pattern}"]\nstrategies = {strategies}\n')
    rows = run_experiment(grid, plugins=[PLUGIN], plots=False).rows
    runs = {strategy: [row for row in rows if row.strategy == strategy] for strategy in strategies}
    for idea, peer in (("decisive", "heedless"), ("adaptive", "s1"), ("adaptive", "decisive")):
        pairs = list(zip(runs[peer], runs[idea], strict=True))
        saved = interval(old.moves - new.moves for old, new in pairs)
        moves, questions = (
            " → ".join(f"{fmean(getattr(row, key) for row in runs[each]):.1f}" for each in (peer, idea))
            for key in ("moves", "questions")
        )
        same = sum(old.makespan == new.makespan for old, new in pairs)
        print(
            f"| {name} | `{idea}` | `{peer}` | {moves} | {saved:.1f} | {questions} | {same} of {len(pairs)} |"
        )


def main():
    with tempfile.TemporaryDirectory() as name:
        small, large = Path(name, "small"), Path(name, "large")
        with plugged_in(PLUGIN):
            print(COLUMNS)
            compare(
                "Workshops of 4 jobs",
                (read_scenario(workshop(small, s, breakdown=0.5)) for s in range(SEEDS)),
            )
            compare(
                "Workshops of 12 jobs",
                (read_scenario(workshop(large, s, 12, 0.5)) for s in range(SEEDS // 4)),
            )
            if folders := list(map(Path, sys.argv[1:3])):
                compare("Planners' plans for competition problems", competition_plans(*folders))
                compare("Job shops and projects, one step at a time", serial_plans(folders[1]))
        print(IDEA_COLUMNS)
        two_ideas("Workshops of 4 jobs", small, "workshop-*/scenario.toml")
        two_ideas("Travel study", copy_example("study", Path(name, "study")).parent, "[A-D]?.toml")


if __name__ == "__main__":
    main()
