"""Seeded haulage scenarios of 2 to 4 agents with given libraries, small enough for brute force."""

from dataclasses import replace
from fractions import Fraction
from itertools import pairwise, permutations
from random import Random

from dialogue.beliefs.belief import LEVELS
from dialogue.scenario.model import Firmness, Party, Scenario
from planning import Plan, Step, Value, parse_task
from planning.model.expression import Atom, Fluent
from planning.model.norm import TIME, Always, Deadline, Forbid
from planning.model.plan import Call
from planning.model.problem import Metric
from planning.pddl.fragments import parse_condition
from tests.support import CASES

DOMAIN = (CASES / "dialogues/aligned/domain.pddl").read_text()
ROUTES = [("depot", *stops, "market") for stops in ["a", "b", "c", "d", "ab", "cd"]]
ROADS = sorted({road for route in ROUTES for road in pairwise(route)})
SECRETS = ("vault", "private-norm")
"""Every agent knows a place and has a norm that no plan comes near."""


def scenario(seed, roads=0.88):
    """`roads` is the chance that an agent believes in any one road."""
    random = Random(seed)
    world = {road: (random.choice([20, 30, 40]), random.choice([1, 5, 10])) for road in ROADS}
    names = random.sample(["ann", "bob", "cyd", "dee"], random.randint(2, 4))
    parties = {name: _party(name, world, roads, random) for name in names}
    return Scenario(tuple(names), tuple(names), ("time", "money"), parties)


def _party(name, world, roads, random):
    times = {road: time + 15 * (random.random() < 0.08) for road, (time, _) in world.items()}
    opens = random.choice([0, 0, 0, 100])
    init = ["(at van depot) (stocked depot) (= (spent) 0) (road market vault)"]
    init.append(f"(at {opens} (open market))" if opens else "(open market)")
    for (a, b), (_, toll) in world.items():
        init.append(f"(= (drive-time {a} {b}) {times[a, b]}) (= (toll {a} {b}) {toll})")
        init += [f"(road {a} {b})"] * (random.random() < roads)
    task = parse_task(
        DOMAIN,
        f"""(define (problem {name}) (:domain haulage) (:objects van - truck depot a b c d market vault - place)
            (:init {" ".join(init)}) (:goal (supplied market)))""",
    )
    norms = [
        Forbid("detour", Call("drive", ("?t", "?from", random.choice("abcd")))),
        Deadline("closing-time", Fraction(random.choice([110, 140]))),
        Always("budget", parse_condition(f"(<= (spent) {random.choice([12, 18])})", task)),
    ]
    task = task.with_norms(
        Forbid("private-norm", Call("weigh", ("?t",))), *(n for n in norms if random.random() < 0.12)
    )
    money = Value("money", Metric("minimize", Fluent("spent", ())))
    if random.random() < 0.5:
        money = replace(money, promoted_if=parse_condition("(< (spent) 11)", task, final=True))
    topics = [Atom("open", ("market",)), *(kind(n, r) for r in ROADS for kind, n in _PER_ROAD)]
    return Party(
        name,
        task,
        prefers=tuple(random.sample([TIME, money], random.randint(1, 2))),
        values={"time": TIME, "money": money},
        plans=tuple(route_plan(route, times, opens) for route in random.sample(ROUTES, random.randint(1, 4))),
        library=0,
        beliefs=tuple(Firmness(topic, random.choice(LEVELS)) for topic in topics),
    )


_PER_ROAD = ((Atom, "road"), (Fluent, "drive-time"))


def route_plan(route, times, opens):
    steps = [Step(Fraction(0), Call("load", ("van", "depot")), Fraction(10))]
    for road in pairwise(route):
        steps.append(Step(steps[-1].end + 1, Call("drive", ("van", *road)), Fraction(times[road])))
    start = max(steps[-1].end, opens) + 1
    return Plan((*steps, Step(Fraction(start), Call("unload", ("van", "market")), Fraction(15))))


THEATRE = """(define (domain theatre) (:constants a b c) (:predicates (free) (done ?p))
  (:functions (length ?p) (wait ?p) (clock))
  (:durative-action operate :parameters (?p) :duration (= ?duration (length ?p)) :condition (at start (free))
    :effect (and (at start (not (free))) (at start (assign (wait ?p) (clock)))
                 (at end (free)) (at end (done ?p)) (at end (increase (clock) (length ?p))))))"""


def reorderings(seed):
    """A scenario whose plans all have the same three steps. Each agent wants some patients to wait least."""
    random = Random(seed)
    lengths = {patient: random.choice([10, 20, 30]) for patient in "abc"}
    init = " ".join(f"(= (length {patient}) {length})" for patient, length in lengths.items())
    goal = "(and (done a) (done b) (done c))"
    task = parse_task(THEATRE, f"(define (problem list) (:init (free) (= (clock) 0) {init}) (:goal {goal}))")
    values = {f"wait-{p}": Value(f"wait-{p}", Metric("minimize", Fluent("wait", (p,)))) for p in "abc"}

    def party(name):
        orders = random.sample(list(permutations("abc")), random.randint(1, 4))
        steps = (
            [Step(Fraction(40 * n), Call("operate", (p,)), Fraction(lengths[p])) for n, p in enumerate(order)]
            for order in orders
        )
        prefers = tuple(random.sample(list(values.values()), random.randint(1, 2)))
        return Party(name, task, prefers, values, tuple(Plan(tuple(each)) for each in steps), library=0)

    names = ("ann", "bob", "cyd")[: random.randint(2, 3)]
    return Scenario(names, names, tuple(values), {name: party(name) for name in names})
