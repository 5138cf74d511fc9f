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
