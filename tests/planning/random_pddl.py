"""Small random tasks and plans as text, dense enough that steps often meet and interfere."""

import random

ATOMS = ["(p)", "(q)", "(r ?x)", "(r a)"]
FACTS = ["(p)", "(q)", "(r a)", "(r b)"]
FLUENTS = ["(f)", "(g ?x)"]


def literal(rng, atoms=ATOMS):
    atom = rng.choice(atoms)
    return atom if rng.random() < 0.7 else f"(not {atom})"


def condition(rng):
    """No comparison is strict, since VAL's slack makes `<` hold between equals."""
    comparison = f"({rng.choice(['<=', '>='])} {rng.choice(FLUENTS)} {rng.choice([-3, 0, 2, 9])})"
    return rng.choice(
        [
            literal(rng),
            literal(rng),
            literal(rng),
            comparison,
            f"(or {literal(rng)} {comparison})",
            f"(imply {literal(rng)} {literal(rng)})",
            f"({rng.choice(['forall', 'exists'])} (?y - thing) {literal(rng, ['(r ?y)'])})",
        ]
    )


def effects(rng, moment=None):
    """No variable is written twice at one instant: VAL's verdict on that depends on the order of effects."""
    template = f"(at {moment} {{}})" if moment else "{}"
    atoms = rng.sample(["(p)", "(q)", rng.choice(["(r ?x)", "(r ?x)", "(r a)", "(r ?y)"])], rng.randrange(3))
    found = [template.format(literal(rng, [atom])) for atom in atoms]
    if rng.random() < 0.4:
        operator = rng.choice(["increase", "increase", "decrease", "assign", "scale-up", "scale-down"])
        fluent, other = rng.sample(FLUENTS, 2)
        amounts = ["1", "2"] + [other, "?duration" if moment else "3"] * ("scale" not in operator)
        found.append(template.format(f"({operator} {fluent} {rng.choice(amounts)})"))
    return [f"(forall (?y - thing) {effect})" if "?y" in effect else effect for effect in found]


def action(rng, name):
    """The action's text, and a duration that suits it."""
    if rng.random() < 0.2:
        needs = " ".join(condition(rng) for _ in range(rng.randrange(2)))
        does = " ".join(effects(rng))
        return (
            f"(:action {name} :parameters (?x - thing) :precondition (and {needs}) :effect (and {does}))",
            None,
        )
    length = rng.randint(1, 3)
    bound = rng.choice([f"(= ?duration {length})"] * 3 + ["(and (>= ?duration 1) (<= ?duration 3))"])
    moments = [moment for moment in ("at start", "over all", "at end") if rng.random() < 0.35]
    needs = " ".join(f"({moment} {condition(rng)})" for moment in moments)
    does = effects(rng, "start") + effects(rng, "end")
    if (
        rng.random() < 0.3
    ):  # VAL does not count a false guard as read, so these guards read nothing contested.
        moment = rng.choice(["at start", "over all", "at end"])
        does.append(f"(when ({moment} {literal(rng, ['(w)'])}) (at end (done)))")
    return (
        f"(:durative-action {name} :parameters (?x - thing) :duration {bound}\n"
        f"  :condition (and {needs})\n  :effect (and {' '.join(does)}))",
        length,
    )


def constraint(rng):
    operator = rng.choice(["always", "sometime", "at end", "at-most-once", "within 3.25"] * 2 + [None] * 5)
    if operator:
        return f"({operator} {literal(rng, FACTS)})"
    operator = rng.choice(["sometime-after", "sometime-before", "always-within 1.25"])
    return f"({operator} {literal(rng, FACTS)} {literal(rng, FACTS)})"


def case(seed):
    """A domain, a problem and a plan."""
    rng = random.Random(seed)
    actions = {name: action(rng, name) for name in ("one", "two", "three")}
    domain = (
        "(define (domain random)\n"
        "(:requirements :adl :fluents :durative-actions :duration-inequalities :timed-initial-literals :constraints)\n"
        "(:types thing) (:constants a b - thing)\n"
        "(:predicates (p) (q) (r ?x - thing) (w) (done)) (:functions (f) (g ?x - thing))\n"
        + "\n".join(text for text, _ in actions.values())
        + ")\n"
    )
    init = [fact for fact in [*FACTS, "(w)"] if rng.random() < 0.75]
    init += [f"(= {fluent} {rng.randint(0, 4)})" for fluent in ("(f)", "(g a)", "(g b)")]
    init += [f"(at {time} {literal(rng, FACTS)})" for time in rng.sample(range(1, 8), rng.randrange(3))]
    init += [f"(at {rng.randrange(6)}.75 {literal(rng, ['(w)'])})"] * (rng.random() < 0.5)
    goal = rng.choice(["(and)", "(and)", literal(rng, FACTS), literal(rng, ["(done)"]), "(>= (f) 2)"])
    constraints = f"(:constraints {constraint(rng)})" if rng.random() < 0.25 else ""
    problem = (
        f"(define (problem p) (:domain random)\n(:init {' '.join(init)})\n(:goal {goal}) {constraints})\n"
    )
    steps = []
    for name in rng.choices(list(actions), k=rng.randint(1, 4)):
        length = actions[name][1]
        duration = "" if length is None else f" [{length + rng.choice([0] * 30 + [1, 0.0004, 0.002])}]"
        start = rng.randrange(5) + rng.choice([0, 0, 0, 0.5, 0.001, 0.00005])
        steps.append(f"{start:.5f}: ({name} {rng.choice('ab')}){duration}\n")
    return domain, problem, "".join(steps)


CONSTRUCTS = ("continuous", "derived", "timed values", "preferences")
_RULES = [
    "(:derived (safe ?x - thing) (and (r ?x) (not (p))))",
    "(:derived (safe ?x - thing) (or (q) (r ?x)))",
    "(:derived (linked ?x - thing) (or (r ?x) (and (p) (exists (?y - thing) (linked ?y)))))",
    "(:derived (linked ?x - thing) (and (q) (forall (?y - thing) (or (= ?x ?y) (linked ?y)))))",
    "(:derived (calm) (exists (?y - thing) (and (not (linked ?y)) (not (safe ?y)))))",
]


def rich_case(seed, constructs=CONSTRUCTS):
    """A `case` with these constructs added. `(level)` and `(g ?x)` may flow, at rates that `(speed)` may set."""
    domain, problem, plan = case(seed)
    rng = random.Random(f"rich {seed}")

    def add(text, after, choices, share):
        """Put one of the choices after each place where the text has `after`, with this chance."""
        first, *rest = text.split(after)
        return first + "".join(
            after + f"{rng.choice(choices)} " * (rng.random() < share) + part for part in rest
        )

    def timed(*conditions):
        return [f"({moment} {each})" for each in conditions for moment in ("at start", "over all", "at end")]

    durative_effect, durative_condition = "\n  :effect (and ", ":condition (and "
    flags = ":continuous-effects :derived-predicates :preferences :constraints"
    domain = domain.replace(":constraints)", f"{flags})").replace(
        "(:functions", "(:functions (level) (speed)"
    )
    problem = add(problem, "(:init ", [f"(= (level) {n}) (= (speed) 1)" for n in (0, 3, 6)], 1)
    if "continuous" in constructs:
        flows = [
            f"({op} (level) (* #t {rate}))" for op in ("increase", "decrease") for rate in (1, 2, "(speed)")
        ]
        domain = add(domain, durative_effect, [*flows, *flows, "(decrease (g ?x) (* 0.5 #t))"], 0.75)
        domain = add(
            domain, durative_effect, ["(at end (assign (speed) 3))", "(at end (increase (level) 2))"], 0.2
        )
        tests = ["(>= (level) 0)", "(<= (level) 7)", "(>= (+ (level) (g ?x)) 2)", "(or (q) (>= (level) 1))"]
        domain = add(domain, durative_condition, [*timed(*tests), *timed(*tests)[1::3]], 0.7)
    if "derived" in constructs:
        rules = [rng.choice(_RULES[:2]), _RULES[2], *_RULES[3 + rng.randrange(2) :]]
        domain = domain.replace("(done))", "(done) (safe ?x - thing) (linked ?x - thing) (calm))", 1)
        domain = domain.replace("(g ?x - thing))\n", "(g ?x - thing))\n" + "\n".join(rules) + "\n")
        tests = ["(safe ?x)", "(linked ?x)", "(linked a)", "(not (calm))", "(not (safe b))"]
        domain = add(domain, durative_condition, timed(*tests), 0.6)
    if "timed values" in constructs:
        changes = [
            f"(at {t}.25 (= {fluent} {n}))" for t in range(6) for fluent in ("(speed)", "(f)") for n in (0, 2)
        ]
        problem = add(problem, "(:init ", changes, 1)
        domain = add(domain, durative_condition, timed("(>= (speed) 1)", "(<= (speed) 1)"), 0.3)
    if "preferences" in constructs:
        wishes = [f"(preference step {each})" for each in timed("(r ?x)", "(not (q))")]
        domain = add(domain, durative_condition, wishes, 0.6)
        soft = f"(forall (?y - thing) (preference last {literal(rng, ['(r ?y)'])}))"
        start, _, hard = problem.removesuffix(")\n").partition("(:constraints ")
        metric = "(+ (is-violated step) (+ (* 100 (is-violated last)) (* 1000 (is-violated whole))))"
        problem = start.rstrip().replace("(:goal ", f"(:goal (and {soft} ") + ")"
        problem += f" (:constraints (and {hard[:-1]} (preference whole {constraint(rng)})))"
        problem += f" (:metric minimize {metric}))\n"
    return domain, problem, plan


TANKS = """(define (domain tanks) (:requirements :adl :fluents :durative-actions :duration-inequalities
    :continuous-effects :timed-initial-literals :constraints)
  (:types tank) (:constants a b - tank) (:functions (level ?x - tank) (speed) (sample))
  (:durative-action fill :parameters (?x - tank) :duration (and (>= ?duration 1) (<= ?duration 4))
    :condition (over all (<= (level ?x) 9)) :effect (and (increase (level ?x) (* #t (speed)))))
  (:durative-action drain :parameters (?x - tank) :duration (= ?duration 3)
    :condition (over all (>= (level ?x) 0)) :effect (and (decrease (level ?x) (* #t 1))))
  (:durative-action watch :parameters (?x - tank) :duration (and (>= ?duration 1) (<= ?duration 4))
    :condition (and (over all (>= (+ (level a) (level b)) 4)) (at end (>= (level ?x) 2))) :effect (and))
  (:action taste :parameters (?x - tank) :precondition (>= (level ?x) 3) :effect (and (assign (sample) (level ?x))))
  (:action spill :parameters (?x - tank) :precondition (and) :effect (and (decrease (level ?x) 1)))
  (:action hurry :parameters (?x - tank) :precondition (and) :effect (and (assign (speed) 2))))"""


def tank_case(seed):
    """A domain, a problem and a plan in which many steps use two levels while those move."""
    rng = random.Random(seed)
    levels = " ".join(f"(= (level {tank}) {rng.randint(1, 5)})" for tank in "ab")
    change = f"(at {rng.randrange(8)}.25 (= (speed) 0.5))" * (rng.random() < 0.3)
    rule = rng.choice(
        [*["(always (>= (speed) 0))"] * 5, "(always (<= (level a) 7))", "(within 6.1 (>= (level b) 4))"]
    )
    problem = f"""(define (problem p) (:domain tanks) (:init {levels} (= (speed) 1) (= (sample) 0) {change})
      (:goal (and (>= (sample) {rng.choice([0, 0, 4])}))) (:constraints {rule}))"""
    steps = []
    for name in rng.choices(
        ["fill", "drain", "watch", "taste", "spill", "hurry"], [4, 4, 2, 2, 1, 1], k=rng.randint(3, 6)
    ):
        length = {"fill": rng.randint(1, 4), "drain": 3, "watch": rng.randint(1, 4)}.get(name)
        steps.append(
            f"{rng.randrange(20) / 2}: ({name} {rng.choice('ab')}){f' [{length}]' if length else ''}\n"
        )
    return TANKS, problem, "".join(steps)
