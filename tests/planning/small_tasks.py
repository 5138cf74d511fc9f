"""Small tasks for the tests of planning."""

from planning import check, parse_plan, parse_task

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
