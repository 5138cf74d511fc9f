"""Generated delivery rounds, shops and fleets. Each job can be written in several styles of PDDL, with one optimum."""

from dataclasses import dataclass
from itertools import permutations
from math import dist
from random import Random


def _problem(domain, objects, facts, goals, metric):
    init = "\n  ".join(facts)
    return f"""(define (problem job) (:domain {domain}) (:objects {objects})
 (:init {init})
 (:goal (and {" ".join(goals)}))
 (:metric minimize {metric}))"""


def _names(prefix, count, kind):
    return " ".join(f"{prefix}{number}" for number in range(count)) + f" - {kind} "


@dataclass
class Round:
    """Vans leave stop 0, serve every other stop, and come back. The cost is the distance."""

    distances: list
    demands: list
    vans: int
    capacity: int
    windows: list | None
    SERVICE = 10

    @classmethod
    def random(cls, stops, seed=0, windows=False):
        random = Random(seed)
        places = [(50, 50), *((random.uniform(0, 100), random.uniform(0, 100)) for _ in range(stops))]
        distances = [
            [int(dist(a, b)) + (a != b) for b in places] for a in places
        ]  # Rounded up: no detour is shorter.
        demands = [0, *(random.randint(1, 24) for _ in range(stops))]
        capacity = 100 if stops < 60 else 200
        opening = [0, *(distances[0][stop] + random.randint(0, 250) for stop in range(1, stops + 1))]
        spans = [(opens, opens + 30) for opens in opening] if windows else None
        vans = sum(demands) // capacity + 2 + (stops // 6 if windows else 0)
        return cls(distances, demands, vans, capacity, spans)

    def cost_of(self, plan):
        drives = (step.action.args for step in plan.steps if step.action.name != "serve")
        return sum(self.distances[int(a[1:])][int(b[1:])] for _, a, b in drives)

    def pddl(self, style="down", fine=None):
        """The load counts `down` or `up`, or one action drives and serves (`merged`). A stop left costs a `fine`."""
        is_open = "(open ?s)" if self.windows else "(and)"
        fits, loads = "(>= (load ?v) (demand ?s))", "(decrease (load ?v) (demand ?s))"
        if style == "up":
            fits, loads = (
                f"(<= (+ (load ?v) (demand ?s)) {self.capacity})",
                "(increase (load ?v) (demand ?s))",
            )
        leaves = (
            "(at start (not (at ?v ?a))) (at end (at ?v ?s)) (at end (increase (driven) (distance ?a ?s)))"
        )
        actions = f"""
 (:durative-action drive :parameters (?v - van ?a ?s - stop) :duration (= ?duration (distance ?a ?s))
  :condition (at start (at ?v ?a)) :effect (and {leaves}))
 (:durative-action serve :parameters (?v - van ?s - stop) :duration (= ?duration {self.SERVICE})
  :condition (and (at start (not (served ?s))) (at start {fits}) (at start {is_open}) (over all (at ?v ?s)))
  :effect (and (at start {loads}) (at end (served ?s))))"""
        if style == "merged":
            actions = f"""
 (:durative-action go-home :parameters (?v - van ?a ?s - stop) :duration (= ?duration (distance ?a ?s))
  :condition (and (at start (at ?v ?a)) (at start (home ?s))) :effect (and {leaves}))
 (:durative-action deliver :parameters (?v - van ?a ?s - stop) :duration (= ?duration (distance ?a ?s))
  :condition (and (at start (at ?v ?a)) (at start (not (served ?s))) (at start {fits}) (at end {is_open}))
  :effect (and {leaves} (at start {loads}) (at end (served ?s))))"""
        domain = f"""(define (domain round)
 (:requirements :adl :fluents :durative-actions :timed-initial-literals{" :preferences" if fine else ""})
 (:types van stop) (:predicates (at ?v - van ?s - stop) (served ?s - stop) (open ?s - stop) (home ?s - stop))
 (:functions (distance ?a ?b - stop) (load ?v - van) (demand ?s - stop) (driven)){actions})"""
        stops, vans = range(len(self.demands)), range(self.vans)
        facts = ["(= (driven) 0) (home s0)"]
        facts += (f"(at v{v} s0) (= (load v{v}) {0 if style == 'up' else self.capacity})" for v in vans)
        facts += (f"(= (demand s{s}) {self.demands[s]})" for s in stops[1:])
        facts += (f"(= (distance s{a} s{b}) {self.distances[a][b]})" for a, b in permutations(stops, 2))
        for stop, (opens, closes) in list(enumerate(self.windows or ()))[1:]:
            # Half a unit on each side leaves room for the small gaps between steps.
            facts.append(f"(at {opens - 0.5} (open s{stop})) (at {closes + 0.5} (not (open s{stop})))")
        goals = [f"(preference left (served s{s}))" if fine else f"(served s{s})" for s in stops[1:]]
        goals += (f"(at v{v} s0)" for v in vans)
        metric = f"(+ (driven) (* {fine} (is-violated left)))" if fine else "(driven)"
        return domain, _problem(
            "round", _names("v", self.vans, "van") + _names("s", len(stops), "stop"), facts, goals, metric
        )


@dataclass
class Shop:
    """Each job is a list of operations, and each operation has its time on each machine that can do it."""

    jobs: list
    machines: int

    @classmethod
    def random(cls, jobs, stages, machines, seed=0):
        random = Random(seed)

        def operation():
            return {m: random.randint(3, 20) for m in random.sample(range(machines), random.randint(1, 3))}

        return cls([[operation() for _ in range(stages)] for _ in range(jobs)], machines)

    def cost_of(self, plan):
        return plan.makespan

    def pddl(self, style="tokens"):
        """A machine is free by `tokens`, busy by `locks` with `forall` for the order, or counted by `numbers`."""
        ready, takes, frees = {
            "tokens": ("(at start (waits ?o)) (at start (idle ?m))", "(not (idle ?m))", "(idle ?m)"),
            "locks": (
                "(at start (not (done ?o))) (at start (not (busy ?m)))"
                " (at start (forall (?p - operation) (imply (before ?p ?o) (done ?p))))",
                "(busy ?m)",
                "(not (busy ?m))",
            ),
            "numbers": (
                "(at start (= (stage ?j) (rank ?o))) (at start (< (users ?m) 1))",
                "(increase (users ?m) 1)",
                "(decrease (users ?m) 1)",
            ),
        }[style]
        extra, links, moves_on = {
            "tokens": (
                "?n - operation",
                "(at start (before ?o ?n))",
                "(at start (not (waits ?o))) (at end (waits ?n))",
            ),
            "locks": ("", "", "(at end (done ?o))"),
            "numbers": ("?j - job", "(at start (of ?o ?j))", "(at end (increase (stage ?j) 1))"),
        }[style]
        domain = f"""(define (domain shop) (:requirements :adl :fluents :durative-actions)
 (:types job operation machine)
 (:predicates (can ?m - machine ?o - operation) (before ?o ?n - operation)
  (of ?o - operation ?j - job) (waits ?o - operation) (done ?o - operation) (idle ?m - machine) (busy ?m - machine))
 (:functions (takes ?m - machine ?o - operation) (stage ?j - job) (rank ?o - operation) (users ?m - machine))
 (:durative-action work :parameters (?o - operation ?m - machine {extra}) :duration (= ?duration (takes ?m ?o))
  :condition (and (at start (can ?m ?o)) {links} {ready})
  :effect (and (at start {takes}) (at end {frees}) {moves_on})))"""
        objects = _names("m", self.machines, "machine") + _names("j", len(self.jobs), "job")
        facts, goals = [f"(idle m{m}) (= (users m{m}) 0)" for m in range(self.machines)], []
        for j, job in enumerate(self.jobs):
            objects += _names(f"o{j}-", len(job) + 1, "operation")
            facts.append(f"(waits o{j}-0) (= (stage j{j}) 0)")
            for o, times in enumerate(job):
                facts.append(f"(before o{j}-{o} o{j}-{o + 1}) (of o{j}-{o} j{j}) (= (rank o{j}-{o}) {o})")
                facts += (
                    f"(can m{m} o{j}-{o}) (= (takes m{m} o{j}-{o}) {time})" for m, time in times.items()
                )
            all_done = " ".join(f"(done o{j}-{o})" for o in range(len(job)))
            ends = {
                "tokens": f"(waits o{j}-{len(job)})",
                "locks": all_done,
                "numbers": f"(= (stage j{j}) {len(job)})",
            }
            goals.append(ends[style])
        return domain, _problem("shop", objects, facts, goals, "(total-time)")


def fleet(robots, orders, side, hands=1, battery=60, seed=0):
    """Robots carry orders across a square grid, and charge in its corner. A robot has room for `hands` orders."""
    domain = """(define (domain fleet) (:requirements :typing :fluents :durative-actions) (:types robot cell order)
 (:predicates (in ?r - robot ?c - cell) (next ?a ?b - cell) (lies ?o - order ?c - cell) (has ?r - robot ?o - order)
  (plug ?c - cell))
 (:functions (battery ?r - robot) (room ?r - robot) (full))
 (:durative-action move :parameters (?r - robot ?a ?b - cell) :duration (= ?duration 3)
  :condition (and (at start (in ?r ?a)) (at start (next ?a ?b)) (at start (>= (battery ?r) 3)))
  :effect (and (at start (not (in ?r ?a))) (at end (in ?r ?b)) (at start (decrease (battery ?r) 3))))
 (:durative-action lift :parameters (?r - robot ?o - order ?c - cell) :duration (= ?duration 2)
  :condition (and (over all (in ?r ?c)) (at start (lies ?o ?c)) (at start (> (room ?r) 0)))
  :effect (and (at start (not (lies ?o ?c))) (at start (decrease (room ?r) 1)) (at end (has ?r ?o))))
 (:durative-action leave :parameters (?r - robot ?o - order ?c - cell) :duration (= ?duration 2)
  :condition (and (over all (in ?r ?c)) (at start (has ?r ?o)))
  :effect (and (at start (not (has ?r ?o))) (at end (increase (room ?r) 1)) (at end (lies ?o ?c))))
 (:durative-action charge :parameters (?r - robot ?c - cell) :duration (= ?duration (/ (- (full) (battery ?r)) 6))
  :condition (and (at start (plug ?c)) (over all (in ?r ?c))) :effect (at end (assign (battery ?r) (full)))))"""
    random, cells = Random(seed), range(side * side)
    facts = [f"(plug c0) (= (full) {battery})"]
    facts += (f"(in r{r} c0) (= (battery r{r}) {battery}) (= (room r{r}) {hands})" for r in range(robots))
    facts += (
        f"(next c{a} c{b})" for a, b in permutations(cells, 2) if dist(divmod(a, side), divmod(b, side)) == 1
    )
    trips = [random.sample(cells, 2) for _ in range(orders)]
    facts += (f"(lies o{o} c{source})" for o, (source, _) in enumerate(trips))
    goals = [f"(lies o{o} c{goal})" for o, (_, goal) in enumerate(trips)]
    objects = _names("r", robots, "robot") + _names("c", len(cells), "cell") + _names("o", orders, "order")
    return domain, _problem("fleet", objects, facts, goals, "(total-time)")


GLASSHOUSE = (
    """(define (domain glasshouse) (:requirements :fluents :durative-actions :duration-inequalities)
 (:predicates (dawn) (open) (done) (idle)) (:functions (tariff) (bill) (watered) (heated))
 (:durative-action day :duration (<= ?duration 24)
  :condition (and (at start (dawn)) (at end (= (watered) 3)) (at end (= (heated) 2)))
  :effect (and (at start (open)) (at end (not (open))) (at end (done))))
 (:durative-action water :duration (= ?duration 2) :condition (and (at start (idle)) (over all (open)))
  :effect (and (at start (not (idle))) (at end (idle)) (at end (increase (watered) 1))
   (at start (increase (bill) (tariff)))))
 (:durative-action heat :duration (= ?duration 3) :condition (and (at start (idle)) (over all (open)))
  :effect (and (at start (not (idle))) (at end (idle)) (at end (increase (heated) 1))
   (at start (increase (bill) (* 3 (tariff)))))))""",
    """(define (problem monday) (:domain glasshouse)
 (:init (dawn) (at 1 (not (dawn))) (idle) (= (bill) 0) (= (watered) 0) (= (heated) 0)
  (= (tariff) 4) (at 6 (= (tariff) 1)) (at 12 (= (tariff) 5)) (at 19 (= (tariff) 1)))
 (:goal (done)) (:metric minimize (bill)))""",
)
"""A day that encloses its work. All five steps can start at the tariff 1, so the least bill is 9."""
