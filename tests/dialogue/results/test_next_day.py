"""`next.toml`: the next dialogue starts from what the last one left, and hearsay stays hearsay."""

import shutil

import pytest

from dialogue import copy_example, read_scenario
from tests.dialogue.games.handover.firms import random_job
from tests.dialogue.results.gates import CLOCK, TWO_ESTIMATES, agreed, answer, edit, stand, starts
from tests.support import SAMPLES, run

SEEN = '[[agents.second.beliefs]]\nabout = "(rest)"\nlevel = "observed"\nsource = "timed it"\n'
TOLD = TWO_ESTIMATES._replace(second=TWO_ESTIMATES.second + SEEN, values=CLOCK)


def test_what_was_learned_keeps_its_level_and_its_source(tmp_path):
    scenario = read_scenario(agreed(TOLD, tmp_path) / "next.toml")
    (entry,) = scenario.party("first").beliefs
    assert (entry.level, entry.source, entry.heard_from) == ("observed", "timed it", ("second",))
    assert scenario.clock == read_scenario(tmp_path / "job/scenario.toml").clock
    found = answer("argue", tmp_path / "result/next.toml")
    assert (starts(found), found["revisions"], found["disagreements"]) == ([0, 16], [], [])


@pytest.mark.parametrize("level", ["observed", "assumed"])
@pytest.mark.parametrize("starter", ["first", "second"])
def test_hearsay_never_outranks_its_source(tmp_path, level, starter):
    result = agreed(TOLD, tmp_path)
    edit(result / "second/problem.pddl", "(rest) 16", "(rest) 12")
    edit(result / "second/agent.toml", '"observed"', f'"{level}"')
    found = answer("argue", result / "next.toml", "--starter", starter)
    assert (starts(found), [one["agent"] for one in found["revisions"]]) == ([0, 12], ["first"])


def test_what_the_hearer_changes_is_its_own_belief_again(tmp_path):
    edit((result := agreed(TOLD, tmp_path)) / "first/problem.pddl", "(rest) 16", "(rest) 11")
    assert read_scenario(result / "next.toml").party("first").beliefs == ()


def write_theatre(folder):
    files = {
        "theatre-domain.pddl": """(define (domain t) (:predicates (tray) (done) (lit) (staffed)) (:functions (knife))
            (:durative-action operate :duration (= ?duration (knife))
              :condition (and (at start (tray)) (at start (lit))) :effect (at end (done))))""",
        "theatre.pddl": "(define (problem t) (:init (lit) (staffed) (= (knife) 90)) (:goal (done)))",
        "store-domain.pddl": """(define (domain s) (:predicates (tray))
            (:durative-action sterilise :duration (= ?duration 40) :effect (at end (tray))))""",
        "store.pddl": "(define (problem s) (:init) (:goal (tray)))",
        "day.toml": "".join(
            f'[agents.{name}]\ndomain = "{name}-domain.pddl"\nproblem = "{name}.pddl"\nconfidence = "{level}"\n'
            for name, level in (("theatre", "assumed"), ("store", "observed"))
        ),
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    answer("argue", folder / "day.toml", "--out", folder / "result", "--time-limit", 20)
    return folder / "result"


def test_a_confident_party_does_not_dispute_what_it_only_heard_or_never_heard_of(tmp_path):
    result = write_theatre(tmp_path)
    edit(result / "theatre/problem.pddl", "(knife) 90", "(knife) 130")
    edit(result / "theatre/domain.pddl", "(at start (lit))", "(at start (staffed))")
    found = answer("argue", result / "next.toml", "--time-limit", 20)
    assert (round(found["plan"]["makespan"]), found["disagreements"]) == (170, [])
    assert {one["agent"] for one in found["revisions"]} == {"store"}


def test_a_goal_stays_with_its_owner(tmp_path):
    scenario = read_scenario(write_theatre(tmp_path) / "next.toml")
    assert [str(party.task.problem.goal) for party in scenario.parties.values()] == ["(done)", "(tray)"]


@pytest.mark.parametrize("example", ["bakery", "haulage", "study"])
def test_an_agents_settings_survive(tmp_path, example):
    answer("argue", path := copy_example(example, tmp_path / "job"), "--out", tmp_path / "result")
    old, new = read_scenario(path), read_scenario(tmp_path / "result/next.toml")
    assert (new.agents, new.proposers, set(new.values)) == (old.agents, old.proposers, set(old.values))
    for name, party in old.parties.items():
        for key in ("prefers", "plans", "library", "confidence", "performs", "strategy"):
            assert getattr(new.party(name), key) == getattr(party, key), key
        assert new.party(name).task.norms == party.task.norms


def test_private_parties_meet_the_next_day_with_no_private_word_in_the_scenario(tmp_path):
    job = stand('[[agents.cleaner.norms]]\nname = "mop-curfew"\ndeadline = 80')
    result = agreed(job, tmp_path)
    assert "mop" not in (result / "next.toml").read_text()
    edit(result / "cleaner/domain.pddl", "(= ?duration 2)", "(= ?duration 25)")
    assert starts(answer("argue", result / "next.toml")) == [25, 35]
    edit(result / "cleaner/domain.pddl", "(= ?duration 25)", "(= ?duration 55)")
    answer("argue", result / "next.toml", status=1)


@pytest.mark.parametrize("seed", range(4))
def test_three_days_in_a_row_give_the_same_plan(tmp_path, seed):
    path, ends = random_job(seed).write(tmp_path), []
    for day in ("mon", "tue", "wed"):
        ends.append(answer("argue", path, "--out", tmp_path / day)["plan"]["makespan"])
        path = tmp_path / day / "next.toml"
    assert ends == [pytest.approx(ends[0], abs=0.01)] * 3


def test_todays_news_is_not_tomorrows_model(tmp_path):
    assert starts(answer("argue", SAMPLES / "result-1/next.toml")) == [2, 30]


def test_the_next_dialogue_does_not_write_over_its_own_inputs(tmp_path):
    result = shutil.copytree(SAMPLES / "result-1", tmp_path / "result")
    assert run("argue", result / "next.toml", "--out", result).exit_code == 2
