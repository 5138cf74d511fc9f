"""Stratified reasons for a belief in a scenario, and the disputes that they settle."""

import json
from dataclasses import replace
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogue.beliefs.belief import LEVELS, Belief, Premise
from dialogue.beliefs.reasons import prevailing
from dialogue.beliefs.settlement import Settlement
from dialogue.referee.record import read_record
from planning import OutOfTime
from tests.support import run

DOMAIN = """(define (domain ford) (:requirements :durative-actions :fluents)
  (:predicates (open) (there)) (:functions (trip))
  (:durative-action cross :duration (= ?duration (trip)) :condition (at start (open)) :effect (at end (there)))
  (:durative-action detour :duration (= ?duration 50) :effect (at end (there))))"""
WARNED = 'about = "(open)"\nreasons.reported = ["flood-warning", "flood-warning -> not (open)"]'
ASSUMED = 'about = "(open)"\nlevel = "assumed"'
LOOKED = f'{ASSUMED}\nreasons.observed = ["river-low", "river-low -> not flood-warning"]'


def scenario(folder, carrier, shipper, init="(= (trip) 10)"):
    """The carrier believes that the ford is open, and that it takes 10 to cross."""
    files = {"domain.pddl": DOMAIN, "cross.plan": "0: (cross) [10]", "detour.plan": "0: (detour) [50]"}
    text = "format = 1\n"
    for name, facts, belief in (("carrier", "(open) (= (trip) 10)", carrier), ("shipper", init, shipper)):
        files[f"{name}.pddl"] = f"(define (problem p) (:domain ford) (:init {facts}) (:goal (there)))"
        text += f'[agents.{name}]\ndomain = "domain.pddl"\nproblem = "{name}.pddl"\n'
        text += f'plans = ["cross.plan", "detour.plan"]\n[[agents.{name}.beliefs]]\n{belief}\n'
    for name, content in {**files, "scenario.toml": text}.items():
        (folder / name).write_text(content)
    return folder / "scenario.toml"


@pytest.mark.parametrize("starter", ["carrier", "shipper"])
@pytest.mark.parametrize(
    ("carrier", "plan", "revised"),
    [
        (ASSUMED, "detour", ["carrier"]),
        (LOOKED, "cross", ["shipper"]),
        ('about = "(open)"\nreasons.2 = ["timetable", "timetable -> (open)"]', "detour", []),
        ('about = "(open)"\nreasons.3 = ["timetable", "timetable -> (open)"]', "detour", ["carrier"]),
    ],
)
def test_a_challenge_is_settled_by_the_arguments(tmp_path, starter, carrier, plan, revised):
    file = scenario(tmp_path, carrier, WARNED)
    data = json.loads(run("argue", file, "--starter", starter, "--json", "--out", tmp_path / "out").stdout)
    assert (data["plan"]["name"], [revision["agent"] for revision in data["revisions"]]) == (plan, revised)
    assert read_record(tmp_path / "out/dialogue.json").final_state().settled["(open)"].tied == (not revised)


def test_the_transcript_names_the_premise_that_falls(tmp_path):
    said = run("argue", scenario(tmp_path, LOOKED, WARNED), "--verbose").stdout
    assert "My reasons: flood-warning (reported); flood-warning -> not open (reported)." in said
    assert "My premise flood-warning is undercut by river-low; river-low -> not flood-warning." in said


def test_the_atom_of_a_fluent_stands_for_each_agents_own_value(tmp_path):
    carrier = 'about = "(trip)"\nreasons.reported = ["old-map", "old-map -> (trip)"]'
    shipper = 'about = "(trip)"\nlevel = "assumed"\nreasons.observed = ["not old-map"]'
    data = json.loads(
        run("argue", scenario(tmp_path, carrier, shipper, "(open) (= (trip) 20)"), "--json").stdout
    )
    assert data["revisions"] == [{"agent": "carrier", "about": "(trip)", "old": 10, "new": 20}]


def test_reasons_settle_a_belief_in_a_deal_too(tmp_path):
    def steps(carrier):
        data = json.loads(run("negotiate", scenario(tmp_path, carrier, WARNED), "--json").stdout)
        return [step["action"] for step in data["plan"]["steps"]]

    assert (steps(LOOKED), steps(ASSUMED)) == (["(cross)"], ["(detour)"])


claims = st.sampled_from([None, "true", "false", "false, true from 60", "true, false from 5"])


@given(
    st.lists(st.builds(Belief, st.just("(open)"), claims, st.sampled_from(LEVELS)), min_size=2, max_size=4)
)
def test_the_three_levels_are_the_simple_case(beliefs):
    if any(belief.claim for belief in beliefs):
        settlement, argued = Settlement("(open)", dict(enumerate(beliefs))), prevailing(beliefs)
        assert (argued[0], len(argued) > 1) == (settlement.firmest[0], settlement.tied)


def test_a_move_with_a_malformed_reason_is_not_well_formed():
    belief = Belief("(open)", "true", reasons=(Premise(1, "a -> (open)"),))
    assert belief.well_formed
    assert not any(replace(belief, reasons=(p,)).well_formed for p in (Premise(1, "a ->"), Premise(0, "a")))


@pytest.mark.parametrize(
    ("belief", "message"),
    [
        ('about = "(open)"\nreasons.1 = ["sign ->"]', ":8:22: this is not a formula"),
        ('about = "(open)"\nreasons.1 = ["sign"]', ":8:1: these reasons give no argument for open"),
        ('about = "(open)"\nreasons.obseved = ["(open)"]', "Did you mean observed?"),
    ],
)
def test_bad_reasons_have_their_place(tmp_path, belief, message):
    result = run("argue", scenario(tmp_path, belief, WARNED))
    assert result.exit_code == 2
    assert message in result.stderr


def pigeons(count):
    """Reasons that put this many pigeons in one hole fewer. Showing that they conflict takes exponential work."""
    holes = range(count - 1)
    placed = [" or ".join(f"in({p}, {h})" for h in holes) for p in range(count)]
    alone = [f"not in({p}, {h}) or not in({q}, {h})" for h in holes for p, q in combinations(range(count), 2)]
    reasons = tuple(Premise(1, text) for text in (*placed, *alone, "in(0, 0) -> (open)"))
    return [Belief("(open)", "true", reasons=reasons), Belief("(open)", "false", "assumed")]


def test_settling_is_bounded_by_work_and_not_by_the_clock(monkeypatch):
    expected = prevailing(pigeons(3))
    monkeypatch.setattr("dialogue.beliefs.reasons.STEPS_TO_SETTLE", 1_000_000)
    monkeypatch.setattr("planning.limits.TimeLimit.__enter__", None)
    assert prevailing(pigeons(3)) == expected
    with pytest.raises(OutOfTime, match="limit on work"):
        prevailing(pigeons(12))
