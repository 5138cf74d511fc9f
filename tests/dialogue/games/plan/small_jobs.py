"""Small two-agent scenarios, each made to raise certain questions. `first` has one plan, and nobody has a planner."""

import re
from pathlib import Path
from typing import NamedTuple

from dialogue import read_scenario


def act(name, duration, conditions="", effects="", parameters=""):
    bounds = duration if isinstance(duration, str) else f"(= ?duration {duration})"
    return (
        f"(:durative-action {name} :parameters ({parameters}) :duration {bounds}"
        f" :condition (and {conditions}) :effect (and {effects}))"
    )


class Job(NamedTuple):
    """`differs` has pairs of texts: in the model of `second`, the one stands in place of the other."""

    actions: str
    plan: str
    init: str = ""
    goal: str = "(done)"
    differs: tuple = ()
    second: str = ""
    first: str = ""
    values: str = ""

    def scenario(self, folder):
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        toml = f'format = 1\n[values.money]\nminimize = "(spent)"\n{self.values}\n'
        for agent, changes, rest in (
            ("first", (), f'plans = ["given.plan"]\n{self.first}'),
            ("second", self.differs, f"library = 0\n{self.second}"),
        ):
            for kind, text in self._files():
                for old, new in changes:
                    text = text.replace(old, new)
                (folder / f"{agent}-{kind}.pddl").write_text(text)
            toml += f'[agents.{agent}]\ndomain = "{agent}-domain.pddl"\nproblem = "{agent}-problem.pddl"\n{rest}\n'
        (folder / "given.plan").write_text(re.sub(r" *; *", "\n", self.plan))
        (folder / "scenario.toml").write_text(toml)
        return read_scenario(folder / "scenario.toml")

    def _files(self):
        yield (
            "domain",
            f"""(define (domain job) (:requirements :adl :durative-actions :fluents :timed-initial-literals)
            (:predicates (done) (ready) (free) (open) (shiny) (licensed) (other) (fresh))
            (:functions (spent) (stock) (rest) (takes ?who)) {self.actions})""",
        )
        yield (
            "problem",
            f"""(define (problem day) (:domain job) (:objects slow quick)
            (:init (= (spent) 0) {self.init}) (:goal (and {self.goal})))""",
        )


DONE, READY, OTHER = "(at end (done))", "(at end (ready))", "(at end (other))"
AFTER, FREE, OPEN = "(at start (ready))", "(at start (free))", "(over all (open))"
BUSY = "(at start (not (free))) (at end (free))"
THRIFTY, SURE = 'prefers = ["money", "time"]', 'confidence = "observed"'
BOTH = "(done) (other)"


def costs(amount):
    return f"(at end (increase (spent) {amount}))"


def norm(rule):
    return f'[[agents.second.norms]]\nname = "rule"\n{rule}'


PACK, POST = act("pack", 5, "", READY), act("post", 20, AFTER, DONE + costs(8))
PACK_AND_POST = "0: (pack) [5]; 5.01: (post) [20]"
COURIER = act("courier", 20, AFTER, DONE + costs(30))
SHIFTS = act("paint", 60, FREE, BUSY + DONE) + act("wire", 50, FREE + OPEN, BUSY + OTHER)
IN_STOCK = "(at start (>= (stock) 1))"
BORROWS = "(at start (decrease (stock) 1)) (at end (increase (stock) 1))"
SHINE = '[values.looks]\ndemoted_if = "(not (shiny))"'

# Each job with the question that betters or mends its plan, and the actions and the end of the agreed plan.
AMENDED = {
    "CQA-14": (
        Job(PACK + POST + act("polish", 10, "", "(at end (shiny))" + costs(7)), f"{PACK_AND_POST}; 0: (polish) [10]"),
        "pack post", 25,
    ),
    "CQA-15": (Job(PACK + POST, PACK_AND_POST, "(ready)"), "post", 20),
    "CQAT-03": (
        Job(act("soak", "(and (>= ?duration 10) (<= ?duration 50))", "", DONE), "0: (soak) [40]"), "soak", 10
    ),
    "CQAT-04": (
        Job(
            act("nap", "(and (>= ?duration 1) (<= ?duration 9))", "", DONE + "(at end (increase (rest) ?duration))"),
            "0: (nap) [2]", "(= (rest) 0)",
            values='[values.rest]\nmaximize = "(rest)"', first='prefers = ["rest"]', second='prefers = ["rest"]',
        ),
        "nap", 9,
    ),
    "CQAT-06": (
        Job(act("wait", 30, "", DONE) + act("dry", 5, "", OTHER), "0: (dry) [5]; 20: (wait) [30]", goal=BOTH),
        "dry wait", 30,
    ),
    "CQAC-01": (
        Job(
            act("saw", 30, IN_STOCK, BORROWS + DONE) + act("sand", 20, IN_STOCK, BORROWS + OTHER),
            "0: (saw) [30]; 30.01: (sand) [20]", "(= (stock) 2)", BOTH,
        ),
        "sand saw", 30,
    ),
    "CQAC-02": (
        Job(SHIFTS, "0: (paint) [60]; 60.01: (wire) [50]", "(free) (open)", BOTH,
            (("0) (free) (open)", "0) (free) (open) (at 70 (not (open)))"),), SURE),
        "paint wire", 110,
    ),
    "CQAC-05": (
        Job(
            act("saw", 30, "", DONE + "(at start (increase (stock) 1)) (at end (decrease (stock) 1))")
            + act("sand", 20, "", OTHER + "(at start (increase (stock) 1)) (at end (decrease (stock) 1))"),
            "0: (saw) [30]; 5: (sand) [20]", "(= (stock) 0)", BOTH, second=norm('always = "(<= (stock) 1)"'),
        ),
        "sand saw", 50,
    ),
    "CQAC-06": (
        Job(act("warm", 15, "", "(at start (ready))" + OTHER) + POST, "0: (warm) [15]; 10: (post) [20]", goal=BOTH),
        "post warm", 20,
    ),
    "CQAC-08": (Job(PACK + POST, "0: (pack) [5]; 30: (post) [20]"), "pack post", 25),
    "CQPP-05": (Job(PACK + POST, PACK_AND_POST, "(done)"), "", 0),
    "CQPPT-06": (
        Job(
            PACK + POST + act("bill", 5, "(at start (done))", OTHER)
            + act("file", 5, "(at start (other))", "(at end (shiny))"),
            "0: (pack) [5]; 10: (post) [20]; 35: (bill) [5]; 45: (file) [5]", goal="(shiny)",
        ),
        "bill file pack post", 35,
    ),
    "CQPPT-16": (Job(PACK + POST, "40: (pack) [5]; 45.01: (post) [20]"), "pack post", 25),
    "CQSE-01": (
        Job(
            act("drill", 30, "", DONE + "(at start (not (shiny)))") + act("sweep", 5, "", "(at end (shiny))"),
            "0: (drill) [30]", "(shiny)", values=SHINE, second='prefers = ["looks"]',
        ),
        "drill sweep", 30,
    ),
    "CQSE-04": (
        Job(
            act("drill", 30, "", DONE + "(at end (not (fresh)))") + act("photo", 5, "(at start (fresh))", OTHER),
            "0: (drill) [30]", "(fresh)",
            values='[values.record]\npromoted_if = "(other)"', second='prefers = ["record"]',
        ),
        "drill photo", 30,
    ),
    "CQAO-01": (Job(PACK + POST + COURIER, "0: (pack) [5]; 5.01: (courier) [20]", second=THRIFTY), "pack post", 25),
    "CQAO-09": (
        Job(
            act("carry", "(= ?duration (takes ?who))", "", DONE, "?who"), "0: (carry slow) [30]",
            "(= (takes slow) 30) (= (takes quick) 10)",
            first='performs = ["(carry slow)"]', second='performs = ["(carry quick)"]',
        ),
        "carry", 10,
    ),
}  # fmt: skip

PLAIN = Job(PACK + POST, PACK_AND_POST)
WINDOW = Job(act("post", 20, OPEN, DONE), "0: (post) [20]", "(open)")
LENT = act("lend", 10, "", OTHER + "(at end (not (open)))")


def redefined(conditions="", effects=""):
    return PLAIN._replace(differs=((POST, act("post", 20, AFTER + conditions, DONE + costs(8) + effects)),))


# Each job with the questions that a difference or a fault raises in it. Beliefs are equally firm, so none is revised.
DOUBTED = {
    "CQA-01 CQA-02 CQA-03": redefined("(at start (licensed))"),
    "CQA-04 CQA-05": redefined("(over all (licensed))"),
    "CQA-06 CQA-07": redefined("(at end (licensed))"),
    "CQA-08": PLAIN._replace(differs=((POST, COURIER),)),
    "CQA-09 CQA-10": redefined("", "(at start (increase (stock) 1))"),
    "CQA-11 CQA-12": redefined("", "(at end (increase (stock) 1))"),
    "CQSE-05": redefined("", "(at end (shiny))"),
    "CQA-16": PLAIN._replace(second=norm('forbid = "(post)"')),
    "CQPP-03": PLAIN._replace(second=norm('always = "(<= (spent) 5)"')),
    "CQAT-01 CQAT-05 CQPPT-01 CQPPT-07": WINDOW._replace(differs=(("0) (open)", "0) (at 30 (open))"),)),
    "CQAT-07": WINDOW._replace(differs=(("0) (open)", "0) (open) (at 10 (not (open)))"),)),
    "CQAT-08 CQAT-09 CQPPT-02 CQPPT-03 CQPPT-04 CQPPT-08": PLAIN._replace(second=norm("deadline = 20")),
    "CQAC-03 CQAC-07": Job(
        act("post", 20, OPEN, DONE) + act("lend", 10, "", OTHER), "0: (post) [20]; 1: (lend) [10]", "(open)", BOTH,
        ((act("lend", 10, "", OTHER), LENT),),
    ),
    "CQAC-10": Job(
        act("post", 20, "(at start (open))", DONE) + act("lend", 10, "", OTHER), "0: (lend) [10]; 11: (post) [20]",
        "(open)", BOTH, ((act("lend", 10, "", OTHER), LENT),),
    ),
    "CQAC-04": Job(
        act("post", 20, "(at start (open))", DONE) + act("lend", 10, "", OTHER), "0: (lend) [10]; 0: (post) [20]",
        "(open)", BOTH, ((act("lend", 10, "", OTHER), act("lend", 10, "", OTHER + "(at start (not (open)))")),),
    ),
    "CQPP-04 CQPPT-09": Job(
        act("post", "(= ?duration (rest))", "", DONE), "0: (post) [20]", "(= (rest) 20)", differs=(("20", "25"),)
    ),
    "CQPP-12": PLAIN._replace(differs=((POST, act("post", 20, AFTER, costs(8))),)),
    "CQPP-01": PLAIN._replace(differs=(("(:goal", "(:constraints (sometime (shiny))) (:goal"),)),
    "CQPP-15": redefined("", costs(50))._replace(values='[values.thrift]\npromoted_if = "(< (spent) 10)"'),
    "CQPP-16": PLAIN._replace(
        init="(= (rest) 1)", differs=(("(= (rest) 1)", ""), ("(rest)", "")), values='[values.rest]\nmaximize = "(rest)"'
    ),
    "CQSE-02": redefined("", "(at end (not (shiny)))")._replace(
        init="(shiny)", values=SHINE, second='prefers = ["time", "looks"]'
    ),
    "CQSE-03": redefined("", OTHER)._replace(
        values='[values.record]\npromoted_if = "(other)"', second='prefers = ["record"]'
    ),
}  # fmt: skip
