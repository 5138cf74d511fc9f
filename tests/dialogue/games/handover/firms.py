"""Firms for tests: small ones written out, and random ones that come from a story that is known to work."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from dialogue import argue, read_scenario
from planning import check, parse_task
from planning.model.plan import Plan

FACTS = [f"(part{n})" for n in range(4)]


def step(name, duration, needs="", effects=""):
    """An action with no parameters. `duration` is a number, a fluent, or a whole constraint."""
    bound = duration if "?duration" in str(duration) else f"(= ?duration {duration})"
    body = f":condition (and {needs}) :effect (and {effects})"
    return f"(:durative-action {name} :parameters () :duration {bound} {body})"


@dataclass
class Firm:
    """`facts` and `fluents` are its private names. `table` has more lines for its part of the scenario.

    `metric` has the terms of the sum that it minimizes.
    """

    actions: list = field(default_factory=list)
    facts: str = ""
    fluents: str = ""
    init: str = ""
    goal: str = ""
    table: str = ""
    plan: str | None = None
    constraints: str = ""
    metric: str = ""


@dataclass
class Job:
    """Firms that all declare the shared `facts` and `fluents`, and all believe `init` unless it is in their own."""

    firms: dict
    facts: str = ""
    fluents: str = ""
    init: str = ""
    table: str = ""

    def texts(self, firms):
        def joined(key):
            return " ".join([getattr(self, key, ""), *(getattr(firm, key) for firm in firms)])

        def declared(key):
            return " ".join(f"({name})" for name in joined(key).split())

        actions = "\n".join(action for firm in firms for action in firm.actions)
        rules = f" (:constraints (and {joined('constraints')}))" if joined("constraints").strip() else ""
        rules += f" (:metric minimize (+ 0 {joined('metric')}))" if joined("metric").strip() else ""
        return (
            f"(define (domain d) (:predicates {declared('facts')}) (:functions {declared('fluents')})\n{actions})",
            f"(define (problem p) (:domain d) (:init {joined('init')}) (:goal (and {joined('goal')})){rules})",
        )

    @property
    def pooled(self):
        return parse_task(*self.texts(self.firms.values()))

    def write(self, folder):
        lines = [self.table, "[shared]", f"predicates = {json.dumps(self.facts.split())}"]
        lines.append(f"functions = {json.dumps(self.fluents.split())}")
        for name, firm in self.firms.items():
            Path(folder, name).mkdir(parents=True, exist_ok=True)
            for file, text in zip(("domain", "problem"), self.texts([firm]), strict=True):
                Path(folder, name, f"{file}.pddl").write_text(text)
            lines += [
                f"[agents.{name}]",
                f'domain = "{name}/domain.pddl"',
                f'problem = "{name}/problem.pddl"',
            ]
            if firm.plan is not None:
                Path(folder, name, "own.plan").write_text(firm.plan)
                lines.append(f'plans = ["{name}/own.plan"]')
            lines.append(firm.table)
        (path := Path(folder, "scenario.toml")).write_text("\n".join(lines) + "\n")
        return path

    def argue(self, folder, **options):
        """The outcome. If there is agreement, the parts are checked in the pooled model."""
        outcome = argue(read_scenario(self.write(folder)), **options)
        if outcome.agreed:
            assert check(self.pooled, together(outcome)).faults == ()
        return outcome


def together(outcome):
    return Plan(
        tuple(step for name in outcome.record.context.agents for step in outcome.part_for(name).steps)
    )


def random_job(seed, given=True, word="x", fee=41737):
    """A job in which steps, taken one after another, use and consume shared facts, a shared lock and a shared stock.

    Every private name has `word` in it, and `fee` is a private number that no time depends on.
    """
    random = Random(seed)
    firms = {
        name: Firm(plan="" if given else None)
        for name in ("ann", "bob", "cat", "dan")[: random.randint(2, 4)]
    }
    true, stock = set(random.sample(FACTS, random.randint(0, 2))), random.randint(0, 3)
    job = Job(
        firms,
        "lock " + " ".join(f[1:-1] for f in FACTS),
        "stock",
        f"(lock) (= (stock) {stock}) {' '.join(sorted(true))}",
    )
    last, clock = {}, 0
    for name, firm in firms.items():
        firm.facts, firm.fluents = f"{word}-{name}-idle", f"{word}-{name}-bill"
        firm.init = f"({word}-{name}-idle) (= ({word}-{name}-bill) 0)"
    for number in range(random.randint(len(firms), 9)):
        name = list(firms)[number] if number < len(firms) else random.choice(list(firms))
        firm, duration = firms[name], random.choice([1, 2, 3, 5, 7.5])
        own = f"{word}-{''.join(Random(f'{word}{number}').sample('abcdefghijkl', 6))}"
        firm.facts += f" {own}-due {own}-done"
        needs = [f"(at start ({own}-due))"]
        effects = [
            f"(at start (not ({own}-due)))",
            f"(at end ({own}-done))",
            f"(at end (increase ({word}-{name}-bill) {fee}))",
        ]
        firm.init += f" (at {random.randint(1, 9)} ({own}-due))" if random.random() < 0.2 else f" ({own}-due)"
        if name in last and random.random() < 0.5:
            needs.append(f"(at start ({last[name]}-done))")
        for lock in (lock for lock in ("(lock)", f"({word}-{name}-idle)") if random.random() < 0.3):
            needs.append(f"(at start {lock})")
            effects += [f"(at start (not {lock}))", f"(at end {lock})"]
        for fact in random.sample(FACTS, random.randint(0, 3)):
            use = random.random()
            if fact not in true:
                needs += [f"(at start (not {fact}))"] * (use < 0.2)
                effects.append(f"(at {random.choice(['start', 'end', 'end'])} {fact})")
                true.add(fact)
            elif use < 0.4:
                needs.append(f"(at start {fact})")
                effects.append(f"(at {random.choice(['start', 'end'])} (not {fact}))")
                true.remove(fact)
            elif use < 0.9:
                needs.append(f"({random.choice(['at start', 'over all', 'at end'])} {fact})")
            else:
                needs.append(f"({random.choice(['at start', 'over all'])} (or {fact} ({own}-done)))")
        if (amount := random.choice([0, 0, 0, 2, -1, -2])) > 0:
            effects.append(f"(at end (increase (stock) {amount}))")
            stock += amount
        elif 0 < -amount <= stock:
            needs.append(f"(at start (>= (stock) {-amount}))")
            effects.append(f"(at start (decrease (stock) {-amount}))")
            stock += amount
        firm.actions.append(step(own, duration, " ".join(needs), " ".join(effects)))
        firm.goal += f" ({own}-done)" if given or random.random() < 0.5 else ""
        if given:
            firm.plan += f"{10 + clock}: ({own}) [{duration}]\n"
        last[name], clock = own, clock + duration + 1
    random.choice(list(firms.values())).goal += " " + " ".join(
        fact for fact in sorted(true) if random.random() < 0.6
    )
    return job
