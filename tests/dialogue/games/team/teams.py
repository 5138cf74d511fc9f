"""Small teams with given plans. Food and water must reach a camp, by a quick bridge, a cheap ford or a ridge."""

import tomli_w

from dialogue import read_scenario
from dialogue.referee.game import agents_for, game_of
from dialogue.support.search import Search
from planning import check

DOMAIN = """
(define (domain relief)
  (:requirements :typing :durative-actions :numeric-fluents)
  (:types load way)
  (:predicates (open ?w - way) (delivered ?l - load))
  (:functions (length ?w - way) (toll ?w - way) (spent))
  (:durative-action carry
    :parameters (?l - load ?w - way)
    :duration (= ?duration (length ?w))
    :condition (at start (open ?w))
    :effect (and (at end (delivered ?l)) (at end (increase (spent) (toll ?w)))))
  (:durative-action trade
    :parameters (?given ?got - load)
    :duration (= ?duration 50)
    :condition (at start (delivered ?given))
    :effect (and (at end (delivered ?got)) (at end (increase (spent) 50)))))
"""
WAYS = {"bridge": (10, 9), "ford": (20, 1), "ridge": (30, 5)}
"""Each way's length and toll."""
PLANS = {
    way: f"0: (carry food {way}) [{n}]\n0: (carry water {way}) [{n}]" for way, (n, _) in WAYS.items()
} | {
    "food-first": "0: (carry food bridge) [10]\n11: (trade food water) [50]",
    "water-first": "0: (carry water ford) [20]\n21: (trade water food) [50]",
}
SUBGOALS = {"food": "(delivered food)", "water": "(delivered water)"}


def member(*plans, prefers="time", closed=(), lengths=None, **keys):
    """An agent's table, with what its problem says otherwise than the others'."""
    init = [f"(open {way})" for way in WAYS if way not in closed]
    for way, (length, toll) in WAYS.items():
        init.append(f"(= (length {way}) {(lengths or {}).get(way, length)}) (= (toll {way}) {toll})")
    problem = f"""(define (problem camp) (:domain relief) (:objects food water - load {" ".join(WAYS)} - way)
        (:init (= (spent) 0) {" ".join(init)}) (:goal (and (delivered food) (delivered water))))"""
    return {"problem": problem, "plans": [f"{plan}.plan" for plan in plans], "prefers": [prefers], **keys}


def written(folder, team=None, **members):
    """The scenario file of these members and this [team] table."""
    (folder / "domain.pddl").write_text(DOMAIN)
    for name, text in PLANS.items():
        (folder / f"{name}.plan").write_text(text)
    agents = {}
    for name, table in members.items():
        (folder / f"{name}.pddl").write_text(table["problem"])
        agents[name] = {**table, "domain": "domain.pddl", "problem": f"{name}.pddl"}
    data = {"team": team or {}, "values": {"money": {"minimize": "(spent)"}}, "agents": agents}
    (folder / "scenario.toml").write_text(tomli_w.dumps(data))
    return folder / "scenario.toml"


def scenario(folder, team=None, **members):
    return read_scenario(written(folder, team, **members))


def ways(outcome):
    """The ways that the agreed plan takes, once it has been checked in the final model of each who is committed."""
    assert outcome.agreed, outcome.reason
    assert all(check(outcome.models[name], outcome.plan_for(name)).valid for name in outcome.commitments)
    return {step.action.args[1] for step in outcome.plan.steps if step.action.name == "carry"}


def said(outcome, words):
    """The moves whose text has these words."""
    return [move for move in outcome.record.moves if words in move.text]


def duties(outcome):
    return {
        name: [(str(c.step.action), c.step.start) for c in own] for name, own in outcome.commitments.items()
    }


def context_and_members(scenario):
    """What a test needs to change a member, and then hold the dialogue itself."""
    context = game_of("team").context(scenario, "team", None)
    return context, agents_for(context, scenario, context.agents, Search())
