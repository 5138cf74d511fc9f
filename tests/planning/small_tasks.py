"""Small tasks for the tests of planning."""

from planning import check, parse_plan, parse_task
from tests.planning.random_pddl import case

ROUTES = """(define (domain routes)
  (:types place)
  (:predicates (at ?p - place) (road ?a ?b - place) (open ?p - place) (insured))
  (:functions (hours ?a ?b - place) (toll ?a ?b - place) (spent))
  (:durative-action drive :parameters (?a ?b - place) :duration (= ?duration (hours ?a ?b))
    :condition (and (at start (at ?a)) (at start (road ?a ?b)))
    :effect (and (at start (not (at ?a))) (at end (at ?b)) (at end (increase (spent) (toll ?a ?b)))))
  (:durative-action insure :duration (= ?duration 1) :condition (and) :effect (at end (insured))))"""


def routes_text(count=6):
    """From home to town by one of `count` stops. By stop n it takes 2n + 1/2 hours and costs 20 - 2n."""
    roads = " ".join(
        f"(road {a} {b}) (= (hours {a} {b}) {n + 0.25}) (= (toll {a} {b}) {10 - n})"
        for n in range(1, count + 1)
        for a, b in (("home", f"stop{n}"), (f"stop{n}", "town"))
    )
    stops = " ".join(f"stop{n}" for n in range(1, count + 1))
    return f"""(define (problem trip) (:domain routes) (:objects home town {stops} - place)
      (:init (at home) (= (spent) 0) {roads}) (:goal (at town)))"""


def routes(count=6):
    return parse_task(ROUTES, routes_text(count))


def stops(library):
    """The stop that each plan drives by."""
    return [
        int(step.action.args[0][4:]) for plan in library for step in plan.steps if "town" in step.action.args
    ]


def small(actions, init="", goal="(g)", declarations="", objects="", rest=""):
    """A task over the facts (p), (q) and (g) and the fluents (x) and (y), unless `declarations` says otherwise."""
    declarations = declarations or "(:predicates (p) (q) (g)) (:functions (x) (y))"
    return parse_task(
        f"(define (domain d) {declarations} {actions})",
        f"(define (problem p) (:domain d) (:objects {objects}) (:init {init}) (:goal {goal}) {rest})",
    )


def instant(name, needs="", does="", parameters=""):
    return f"(:action {name} :parameters ({parameters}) :precondition (and {needs}) :effect (and {does}))"


def lasting(name, duration, needs="", does=""):
    duration = duration if "?duration" in str(duration) else f"(= ?duration {duration})"
    return f"(:durative-action {name} :duration {duration} :condition (and {needs}) :effect (and {does}))"


def accepts(task, text):
    return check(task, parse_plan(text)).valid


CREWS = """(define (domain crews) (:types crew job) (:predicates (free ?c - crew) (on-shift ?c - crew) (done ?j - job))
  (:functions (hours ?j - job) (rate ?c - crew) (wages))
  (:durative-action work :parameters (?j - job ?c - crew) :duration (= ?duration (hours ?j))
    :condition (and (at start (free ?c)) (over all (on-shift ?c)))
    :effect (and (at start (not (free ?c))) (at end (free ?c)) (at end (done ?j))
                 (at end (increase (wages) (* ?duration (rate ?c)))))))"""


def crews(hours=(4, 6), rates=(1, 1), init=""):
    """Jobs j1, j2, ... that take these hours, and crews c1, c2, ... that are paid these rates."""
    jobs, names = (
        [f"{letter}{n}" for n in range(1, len(each) + 1)] for letter, each in (("j", hours), ("c", rates))
    )
    facts = [f"(= (hours {job}) {length})" for job, length in zip(jobs, hours, strict=True)]
    facts += [
        f"(free {c}) (on-shift {c}) (= (rate {c}) {rate})" for c, rate in zip(names, rates, strict=True)
    ]
    goal = " ".join(f"(done {job})" for job in jobs)
    return parse_task(
        CREWS,
        f"""(define (problem day) (:domain crews) (:objects {" ".join(jobs)} - job {" ".join(names)} - crew)
          (:init (= (wages) 0) {" ".join(facts)} {init}) (:goal (and {goal})))""",
    )


def roads(*legs, goal="(at town)"):
    """A task in the domain of `routes` with these roads, each as its two ends, its hours and its toll."""
    places = sorted({place for leg in legs for place in leg[:2]})
    facts = " ".join(
        f"(road {a} {b}) (= (hours {a} {b}) {h}) (= (toll {a} {b}) {toll})" for a, b, h, toll in legs
    )
    return parse_task(
        ROUTES,
        f"""(define (problem trip) (:domain routes) (:objects {" ".join(places)} - place)
          (:init (at home) (= (spent) 0) {facts}) (:goal {goal}))""",
    )


def valid_random_runs(count):
    """The runs of those of the first random plans that are valid, with durations exactly as their models say."""
    runs = (
        check(parse_task(domain, problem), parse_plan(plan))
        for domain, problem, plan in map(case, range(count))
    )
    return [run for run in runs if run.valid and all(map(_is_exact, run.plan.steps, run.spans))]


def _is_exact(step, span):
    return step.duration in (None, span.nearest(step.duration or 0))
