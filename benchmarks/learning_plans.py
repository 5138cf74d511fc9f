"""Moves of the `learned` strategy on held-out scenarios, beside s1, s2 and decisive.

    python -m benchmarks.learning_plans [--worlds N] [--only TEXT]

A world is a grid of places, and two parties who disagree on some of its roads. A scenario is one haulage job in it.
The learners train on some jobs, and every strategy is measured on others. Each of those starts from the same
trained memory, and is checked against the five promises. `undisputed` is `decisive` on the same jobs when both
hold the carrier's beliefs, which shows how many of the moves the disputes cause.
"""

import argparse
from copy import deepcopy
from fractions import Fraction
from functools import cache, partial
from itertools import pairwise, permutations
from random import Random
from statistics import fmean

import networkx as nx

from dialogue import argue
from dialogue.beliefs.belief import LEVELS
from dialogue.games.plan.learning.memory import Memory
from dialogue.scenario.model import Firmness, Party, Scenario
from dialogue.support.intervals import difference, interval
from dialogue.support.pool import in_parallel
from planning import Plan, Step, Value, parse_task
from planning.model.expression import Atom, Fluent
from planning.model.norm import TIME, Forbid
from planning.model.plan import Call
from planning.model.problem import Metric
from tests.dialogue.games.plan.random_scenarios import DOMAIN
from tests.dialogue.games.plan.test_promises import broken_promises

GRID = nx.relabel_nodes(nx.grid_2d_graph(3, 3), lambda place: f"p{place[0]}{place[1]}").to_directed()
JOBS = [job for job in permutations(sorted(GRID), 2) if nx.shortest_path_length(GRID, *job) > 1]
VALUES = {"time": TIME, "money": Value("money", Metric("minimize", Fluent("spent", ())))}
NAMES = ("carrier", "shipper")
TRAINING, HELD_OUT = 20, 10
PEERS = ("s1", "s2", "decisive")

# The share of roads in dispute, whether the parties' values are opposed, and what changes after the training.
SETTINGS = {
    "10% disputed, same values": (0.1, False, "nothing"),
    "10% disputed, opposed values": (0.1, True, "nothing"),
    "30% disputed, same values": (0.3, False, "nothing"),
    "30% disputed, opposed values": (0.3, True, "nothing"),
    "stale: 30%, opposed, all beliefs changed": (0.3, True, "all"),
    "stale: 30%, opposed, half of the disputes settled": (0.3, True, "half"),
    "stale: 30%, opposed, all disputes settled": (0.3, True, "settled"),
}


def beliefs(random, share):
    """For each party: the roads' times and tolls, the roads that it believes closed, and its levels of belief.

    On a disputed road, one party believes that the road is closed, or that it is slower.
    """
    roads = {road: (random.randint(20, 60), random.randint(1, 20)) for road in sorted(GRID.edges)}
    views = {name: (dict(roads), set(), []) for name in NAMES}
    for road, (time, toll) in roads.items():
        if random.random() < share:
            figures, closed, _ = views[random.choice(NAMES)]
            if shut := random.random() < 2 / 3:
                closed.add(road)
            else:
                figures[road] = time + 15, toll
            for *_, firmness in views.values():
                topic = Atom("road", road) if shut else Fluent("drive-time", road)
                firmness.append(Firmness(topic, random.choice(LEVELS)))
    return views


def settled(random, views, share):
    """The beliefs after the shipper has taken over the carrier's on this share of the roads."""
    (figures, closed, _), (own_figures, own_closed, firmness) = (views[name] for name in NAMES)
    roads = {road for road in figures if random.random() < share}
    taken = {road: figures[road] for road in roads}
    return {**views, NAMES[1]: (own_figures | taken, own_closed - roads | closed & roads, firmness)}


def scenario(views, opposed, job):
    prefers = [("time", "money"), ("money", "time") if opposed else ("time", "money")]
    parties = {name: party(name, *views[name], own, job) for name, own in zip(NAMES, prefers, strict=True)}
    return Scenario(NAMES, NAMES, tuple(VALUES), parties)


def party(name, figures, closed, firmness, prefers, job):
    """A party whose library is its five best routes by its first value. The vault and the norm are its secrets."""
    start, end = job
    init = [f"(at van {start}) (stocked {start}) (open {end}) (= (spent) 0) (road {end} vault)"]
    for (a, b), (time, toll) in figures.items():
        init.append(f"(= (drive-time {a} {b}) {time}) (= (toll {a} {b}) {toll})")
        init += [f"(road {a} {b})"] * ((a, b) not in closed)
    task = parse_task(
        DOMAIN,
        f"""(define (problem {name}) (:domain haulage) (:objects van - truck vault {" ".join(GRID)} - place)
            (:init {" ".join(init)}) (:goal (supplied {end})))""",
    ).with_norms(Forbid("private-norm", Call("weigh", ("?t",))))
    routes = nx.all_simple_paths(nx.restricted_view(GRID, [], closed), start, end)
    best = sorted(routes, key=lambda r: (sum(figures[x][prefers[0] == "money"] for x in pairwise(r)), r))[:5]
    plans = tuple(plan(route, figures) for route in best)
    return Party(name, task, tuple(VALUES[v] for v in prefers), VALUES, plans, 0, beliefs=tuple(firmness))


def plan(route, figures):
    steps = [Step(Fraction(0), Call("load", ("van", route[0])), Fraction(10))]
    for road in pairwise(route):
        steps.append(Step(steps[-1].end + 1, Call("drive", ("van", *road)), Fraction(figures[road][0])))
    return Plan((*steps, Step(steps[-1].end + 1, Call("unload", ("van", route[-1])), Fraction(15))))


def measure(setting, seed):
    """For one world: each strategy's mean moves, and how many held-out dialogues were of each kind."""
    share, opposed, change = SETTINGS[setting]
    random, memory = Random(seed), Memory()
    views, jobs = beliefs(random, share), random.sample(JOBS, TRAINING + HELD_OUT)
    for job in jobs[:TRAINING]:
        argue(scenario(views, opposed, job), strategy="learned", memory=memory)
    if change == "all":
        views = beliefs(random, share)
    elif change != "nothing":
        views = settled(random, views, 0.5 if change == "half" else 1)
    shared = dict.fromkeys(NAMES, views[NAMES[0]])
    rows = [
        held_out(scenario(views, opposed, job), memory)
        | {"undisputed": len(argue(scenario(shared, opposed, job)).record.moves)}
        for job in jobs[TRAINING:]
    ]
    return {key: fmean(row[key] for row in rows) for key in rows[0]}


def held_out(world, memory):
    @cache
    def learned(starter):
        return argue(world, starter=starter, strategy="learned", memory=deepcopy(memory))

    outcomes = {name: argue(world, strategy=name) for name in PEERS} | {"learned": learned(starter=NAMES[0])}
    kept = not broken_promises(world, learned)
    steps = [outcomes[name].plan and outcomes[name].plan.actions for name in ("learned", "decisive")]
    moves = {name: len(outcome.record.moves) for name, outcome in outcomes.items()}
    return {**moves, "kept": kept, "same": steps[0] == steps[1]}


def report(setting, worlds):
    moves = {name: [world[name] for world in worlds] for name in (*PEERS, "learned", "undisputed")}
    best = min(PEERS, key=lambda name: fmean(moves[name]))
    saved = difference(moves[best], moves["learned"])
    print(setting)
    print("  moves:", ", ".join(f"{name} {interval(each):.1f}" for name, each in moves.items()))
    print(
        f"  {saved:.2f} fewer than {best}, {saved.mean / fmean(moves[best]):.1%};",
        f"promises kept in {fmean(w['kept'] for w in worlds):.0%} of {len(worlds) * HELD_OUT};",
        f"the plan of decisive in {fmean(w['same'] for w in worlds):.0%}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0, help="of the first world")
    parser.add_argument("--only", default="", help="run the settings whose names have this text")
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.worlds)
    for name in SETTINGS:
        if arguments.only in name:
            report(name, [world for _, world in in_parallel(partial(measure, name), seeds, unit="world")])
