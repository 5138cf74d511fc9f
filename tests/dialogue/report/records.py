"""Records to report on: of every protocol, of people who choose at random, with markup, and of 400 steps."""

from dataclasses import replace
from fractions import Fraction
from functools import cache
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from dialogue import Record, argue, read_scenario
from dialogue.games.negotiation.deals.game import bargain
from dialogue.games.negotiation.game import negotiate
from dialogue.games.team.game import deliberate
from dialogue.scenario.model import Party, Scenario
from dialogue.scenario.negotiation import read_negotiation
from planning import Plan, Step, parse_task, reschedule
from planning.model.norm import TIME
from planning.model.plan import Call
from planning.pddl.fragments import parse_pattern
from tests.dialogue.games.plan import random_scenarios
from tests.dialogue.games.team.teams import member, written
from tests.dialogue.results.gates import GATE, stand, uncertain
from tests.support import CASES

PROBLEMS = CASES.parents[1] / "problems"
BAKERY = PROBLEMS / "bakery/scenario.toml"
MARKUP = """</script></title><img src=x onerror="alert(1)"><b>&amp; 'a' \\ {{ 7 }} ]]>"""


class Whim:
    """A person at the console who chooses at random, but prefers the first option."""

    def __init__(self, seed):
        self.random = Random(seed)

    def show(self, text):
        assert text.replace("\n", "").isprintable()

    def choose(self, prompt, count):
        return self.random.randint(1, count) if self.random.random() < 0.35 else 1


@cache
def bakery():
    return argue(read_scenario(BAKERY))


@cache
def whimsical(seed):
    """The outcome of a random scenario, in which one side is played at random."""
    scenario = random_scenarios.scenario(seed)
    return argue(scenario, humans={scenario.agents[-1]: Whim(seed)})


@cache
def of_protocol(name):
    if name == "performatives":
        return barter().record
    if name == "classic":
        return argue(read_scenario(CASES / "travel/A/run-1.toml"), rules=name).record
    return {"fair": argue, "team": deliberate, "deals": bargain}[name](read_scenario(BAKERY)).record


@cache
def marked_up():
    """The bakery, with markup in an agent, a plan, a value and a source, and in the text of every move."""
    scenario = read_scenario(BAKERY)
    parties = {
        f"{name}{MARKUP}": replace(
            party,
            name=f"{name}{MARKUP}",
            plans=tuple(
                replace(reschedule(party.task, plan), name=f"{MARKUP}{plan.name}") for plan in party.plans
            ),
            values={MARKUP: replace(party.values["money"], name=MARKUP), **party.values},
            beliefs=tuple(replace(firmness, source=MARKUP) for firmness in party.beliefs),
            performs=tuple(parse_pattern(action, party.task) for action in party.task.domain.actions),
        )
        for name, party in scenario.parties.items()
    }
    record = argue(Scenario(tuple(parties), tuple(parties), (*scenario.values, MARKUP), parties)).record
    return Record(record.context, tuple(replace(m, text=f"{m.text} {MARKUP}\0\x1b") for m in record.moves))


_WORKS = """(define (domain works) (:requirements :typing :durative-actions :fluents) (:types line job)
  (:predicates (ready ?l - line ?j - job) (next ?j ?k - job)) (:functions (spent) (price ?l - line ?j - job))
  (:durative-action work :parameters (?l - line ?j ?k - job) :duration (= ?duration 9)
    :condition (and (at start (ready ?l ?j)) (at start (next ?j ?k)))
    :effect (and (at end (ready ?l ?k)) (at end (increase (spent) (price ?l ?j))))))"""
_JOBS = {"north": 250, "south": 150}


@cache
def long_plan():
    """Two lines that work through 400 jobs. South questions the price of its last, which is step 300."""
    jobs = [(line, n) for line, count in _JOBS.items() for n in range(count)]
    steps = sorted(
        Step(Fraction(10 * n), Call("work", (a, f"j{n}", f"j{n + 1}")), Fraction(9)) for a, n in jobs
    )

    def party(name, last_price, level, *plans):
        init = [f"(= (price {a} j{n}) {last_price if (a, n) == jobs[-1] else 1})" for a, n in jobs]
        init += [f"(next j{n} j{n + 1})" for n in range(250)]
        task = parse_task(
            _WORKS,
            f"""(define (problem p) (:domain works)
                (:objects north south - line {" ".join(f"j{n}" for n in range(251))} - job)
                (:init (= (spent) 0) (ready north j0) (ready south j0) {" ".join(init)})
                (:goal (and (ready north j250) (ready south j150))))""",
        )
        own = (Call("work", (name, "?j", "?k")),)
        return Party(name, task, (TIME,), {"time": TIME}, plans, 0, level, performs=own)

    parties = {
        "north": party("north", 1, "assumed", Plan(tuple(steps))),
        "south": party("south", 2, "observed"),
    }
    return argue(Scenario(tuple(parties), tuple(parties), ("time",), parties)).record


def _among_files(job):
    with TemporaryDirectory() as folder:
        return job(Path(folder))


@cache
def case(name):
    return argue(read_scenario(CASES / "dialogues" / name / "scenario.toml"))


@cache
def repaired():
    """Food sets out by the bridge, and its porter leaves at 4. Ann, who counts double, then trades it for water."""
    team = {"events": [{"at": 4, "leaves": "porter1"}], "weights": {"ann": 2}}
    members = {"ann": member("food-first", performs=["trade"]), "porter": member(performs=["carry"], count=2)}
    return _among_files(lambda folder: deliberate(read_scenario(written(folder, team, **members))))


@cache
def outvoted():
    """Ann's bridge wins the vote against Bob's ford, and is dropped when Bob says that it is closed."""
    members = {
        "ann": member("bridge", "ridge"),
        "bob": member("ford", closed=["bridge"], confidence="observed"),
    }
    return _among_files(
        lambda folder: deliberate(read_scenario(written(folder, {"weights": {"ann": 3}}, **members)))
    )


@cache
def at_risk():
    """Cleaning may outlast the gate. The plan that was first given misses a deadline."""
    second = f'{GATE.second}{uncertain("second")}[[agents.second.norms]]\nname = "curfew"\ndeadline = 45\n'
    job = GATE._replace(plan="20: (clean) [10]; 30.001: (board) [20]", second=second)
    return _among_files(lambda folder: argue(job.scenario(folder)))


@cache
def handed_over():
    """Two firms with private models. Fetching the mop may take too long for the gate."""
    return _among_files(stand(uncertain("cleaner", "fetch-mop", 1, 65)).argue)


@cache
def too_late():
    job = stand()
    job.init = "(gate) (at 45 (not (gate)))"
    return _among_files(job.argue)


@cache
def barter(plain=False):
    return negotiate(read_negotiation(PROBLEMS / "barter/scenario.toml"), plain=plain)


KINDS = {
    "agreement": lambda: bakery().record,
    "two parties": lambda: case("two-teams").record,
    "deadlock": lambda: case("deadlock").record,
    "risk": lambda: at_risk().record,
    "classic": lambda: of_protocol("classic"),
    "handovers": lambda: handed_over().record,
    "late handover": lambda: too_late().record,
    "team": lambda: outvoted().record,
    "repair": lambda: repaired().record,
    "deal": lambda: of_protocol("deals"),
    "barter": lambda: barter().record,
    "no deal": lambda: barter(plain=True).record,
    "markup": marked_up,
}
"""A record for each kind of page."""
