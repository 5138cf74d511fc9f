"""Small random tasks with whole times, and every valid schedule of their steps by brute force."""

from fractions import Fraction
from itertools import product
from random import Random
from typing import NamedTuple

from planning import Plan, Step, Task, check, parse_task
from planning.model.norm import Always
from planning.model.plan import Call
from planning.pddl.fragments import parse_condition

DEADLINE = 8
LITERALS = ["(p)", "(q)", "(not (p))", "(not (q))"]
CONDITIONS = [
    *LITERALS,
    "(open)",
    "(free)",
    "(or (p) (q))",
    "(or (not (p)) (open))",
    "(imply (q) (> (level) 1))",
    "(exists (?x) (lit ?x))",
    "(forall (?x) (not (lit ?x)))",
    "(>= (level) 2)",
    "(< (level) 3)",
    "(not (= (level) 1))",
    "(>= (* 2 (level)) (+ (room) 1))",
    "(>= (room) 1)",
]
EFFECTS = [
    *LITERALS,
    "(lit a)",
    "(not (lit a))",
    "(increase (level) 1)",
    "(decrease (level) 1.5)",
    "(assign (level) 2)",
    "(scale-up (level) 2)",
    "(increase (level) (room))",
    "(increase (cost) ?duration)",
]
GUARDED = ["(p)", "(not (q))", "(not (open))", "(decrease (level) 1)"]
LOANS = [
    ("(at start (free))", "(at start (not (free))) (at end (free))"),
    ("(at start (not (busy)))", "(at start (busy)) (at end (not (busy)))"),
    ("(at start (>= (room) 1))", "(at start (decrease (room) 1)) (at end (increase (room) 1))"),
    ("(at start (>= (room) 2))", "(at start (decrease (room) 2)) (at end (increase (room) 2))"),
    ("(over all (<= (load) 2))", "(at start (increase (load) 1)) (at end (decrease (load) 1))"),
    ("(over all (< (load) 3))", "(at start (increase (load) 2)) (at end (decrease (load) 2))"),
    ("", "(at start (increase (load) 1)) (at end (decrease (load) 1))"),
]
UNFIT = ["(increase (level) ?duration)", "(assign (level) (* (level) (level)))", "(scale-down (level) 2)"]
"""Effects that the solver may have to pin."""
RULES = [
    "(always {})",
    "(at end {})",
    "(sometime {})",
    "(within 3 {})",
    "(at-most-once {})",
    "(sometime-after {} {})",
    "(sometime-before {} {})",
    "(always-within 2 {} {})",
    "(hold-during 2 5 {})",
    "(hold-after 4 {})",
]
MOMENTS = ("at start", "over all", "at end")


class Case(NamedTuple):
    """A task, a plan that need not be valid, and the start and end of each step in each valid schedule."""

    task: Task
    plan: Plan
    schedules: list


def _action(random, name, loans, unfit):
    """The text of an action, and the whole durations that it may have."""
    if random.random() < 0.1:
        needs, does = random.choice(CONDITIONS), random.choice(EFFECTS[:-1])
        return f"(:action {name} :precondition {needs} :effect {does})", [None]
    shortest = random.randint(1, 3)
    lengths = range(shortest, shortest + random.choice([1, 1, 2]))
    duration = f"(and (>= ?duration {lengths[0]}) (<= ?duration {lengths[-1]}))"
    if random.random() < 0.12:
        duration, lengths = "(= ?duration (+ 1 (room)))", [1, 2, 3]
    needs = [f"({moment} {random.choice(CONDITIONS)})" for moment in MOMENTS if random.random() < 0.3]
    effects = EFFECTS + UNFIT * 2 * unfit
    does = [f"({moment} {random.choice(effects)})" for moment in MOMENTS[::2] if random.random() < 0.5]
    if random.random() < 0.2:
        guard = f"({random.choice(MOMENTS)} {random.choice(CONDITIONS)})"
        does.append(f"(when {guard} (at end {random.choice(GUARDED)}))")
    if random.random() < 0.6:
        need, effect = random.choice(loans)
        needs, does = [*needs, need], [*does, effect]
    body = f":condition (and {' '.join(needs)}) :effect (and {' '.join(does)})"
    return f"(:durative-action {name} :duration {duration} {body})", lengths


def random_case(seed, unfit=False):
    """Three steps that end by `DEADLINE`. With an epsilon of 1, whole times are enough to show every order."""
    random = Random(seed)
    while not (case := _case(random, unfit)).schedules and random.random() < 0.7:
        pass
    return case


def _case(random, unfit):
    first = random.randrange(len(LOANS))
    actions = {name: _action(random, name, LOANS[first:][:3], unfit) for name in "abc"}
    times = sorted(random.sample(range(1, DEADLINE + 2), random.randint(0, 3)))
    timed = [f"(at {time} {turn})" for time, turn in zip(times, ["(not (open))", "(open)"] * 2, strict=False)]
    timed += [f"(at {random.randint(1, DEADLINE)} {random.choice(LITERALS)})"] * (random.random() < 0.25)
    facts = [fact for fact in ("(p)", "(q)", "(lit b)") if random.random() < 0.6]
    rule = random.choice(RULES).format(*random.sample(CONDITIONS, 2)) if random.random() < 0.3 else "(and)"
    task = parse_task(
        f"""(define (domain d) (:constants a b) (:predicates (p) (q) (open) (free) (busy) (lit ?x))
              (:functions (level) (room) (load) (cost)) {" ".join(text for text, _ in actions.values())})""",
        f"""(define (problem t) (:init (open) (free) {" ".join(facts + timed)}
              (= (level) 2) (= (room) 2) (= (load) 0) (= (cost) 0))
              (:goal {random.choice(["(and)"] * 30 + CONDITIONS)}) (:constraints {rule}))""",
    )
    if random.random() < 0.25:
        condition = random.choice(["(<= (load) 2)", "(or (p) (q) (open))", "(open)", "(> (level) 0)"])
        task = task.with_norms(Always("rule", parse_condition(condition, task, "norm")))
    names = random.choice(["abc", "abc", "abc", "aab"])
    choices = [
        [
            Step(Fraction(s), Call(name), d and Fraction(d))
            for d in actions[name][1]
            for s in range(DEADLINE - (d or 0) + 1)
        ]
        for name in names
    ]
    valid = [steps for steps in product(*choices) if check(task, Plan(steps)).valid]
    given = random.choice(valid) if valid and random.random() < 0.7 else tuple(map(random.choice, choices))
    order = sorted(range(3), key=lambda index: given[index].start)
    return Case(task, Plan(given), [[(steps[i].start, steps[i].end) for i in order] for steps in valid])
