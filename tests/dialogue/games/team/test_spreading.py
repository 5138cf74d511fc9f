"""No member is committed to two steps at once."""

import random
from itertools import pairwise

import pytest
import tomli_w

from dialogue import deliberate, read_scenario
from planning import check

DOMAIN = """(define (domain survey) (:types site)
  (:predicates (scanned ?s - site) (filed ?s - site) (light ?s - site)) (:functions (size ?s - site))
  (:durative-action scan :parameters (?s - site) :duration (= ?duration (size ?s))
    :condition (over all (light ?s)) :effect (at end (scanned ?s)))
  (:durative-action file :parameters (?s - site) :duration (= ?duration 1)
    :condition (at start (scanned ?s)) :effect (at end (filed ?s))))"""


def survey(folder, sizes, drones=2, dusk=None, team=None, drone_sizes=None, **drone):
    """Drones scan the sites, and a clerk files each scan. The given plan has all the scans at once."""

    def problem(sizes):
        init = [f"(light {site}) (= (size {site}) {size})" for site, size in sizes.items()]
        init += [f"(at {time} (not (light {site})))" for site, time in (dusk or {}).items()]
        goal = " ".join(f"(filed {site})" for site in sizes)
        return f"(define (problem p) (:objects {' '.join(sizes)} - site) (:init {' '.join(init)}) (:goal (and {goal})))"

    slowest = drone_sizes or sizes
    steps = [
        f"0: (scan {site}) [{n}]\n{slowest[site] + 0.01}: (file {site}) [1]" for site, n in sizes.items()
    ]
    files = {"domain.pddl": DOMAIN, "clerk.pddl": problem(sizes), "drone.pddl": problem(slowest)}
    clerk = {"domain": "domain.pddl", "problem": "clerk.pddl", "plans": ["given.plan"], "performs": ["file"]}
    own = {"problem": "drone.pddl", "plans": [], "performs": ["scan"], "count": drones}
    data = {"team": team or {}, "agents": {"clerk": clerk, "drone": clerk | own | drone}}
    for name, text in (files | {"given.plan": "\n".join(steps), "s.toml": tomli_w.dumps(data)}).items():
        (folder / name).write_text(text)
    return deliberate(read_scenario(folder / "s.toml"), time_limit=20)


def assert_one_at_a_time(outcome):
    assert outcome.agreed, outcome.reason
    assert outcome.record.final_state().commitment == outcome.team.commitment
    for name, own in outcome.commitments.items():
        assert check(outcome.models[name], outcome.plan_for(name)).valid
        assert all(first.step.end <= second.step.start for first, second in pairwise(own))


def scans(outcome):
    return {s.action.args[0]: round(s.start) for s in outcome.plan.steps if s.action.name == "scan"}


def test_two_drones_make_six_scans_in_three_rounds(tmp_path):
    outcome = survey(tmp_path, dict.fromkeys("abcdef", 10))
    assert_one_at_a_time(outcome)
    assert sorted(scans(outcome).values()) == [0, 0, 10, 10, 20, 20]
    assert round(outcome.makespan) == 32


def test_the_site_whose_light_ends_first_is_scanned_first(tmp_path):
    outcome = survey(tmp_path, dict.fromkeys("abc", 10), drones=1, dusk={"c": 10, "b": 20})
    assert_one_at_a_time(outcome)
    assert scans(outcome) == {"c": 0, "b": 10, "a": 20}


@pytest.mark.parametrize(
    "limit", [{"dusk": dict.fromkeys("abc", 15)}, {"norms": [{"name": "battery", "deadline": 15}]}]
)
def test_a_team_that_cannot_spread_its_steps_does_not_commit(limit, tmp_path):
    outcome = survey(tmp_path, dict.fromkeys("abc", 10), **limit)
    assert (outcome.agreed, outcome.commitments, outcome.team.openings < 20) == (False, {}, True)
    assert any("one step at a time" in move.text for move in outcome.record.moves)


def test_the_subgoals_keep_their_order(tmp_path):
    team = {"subgoals": {"first": "(scanned c)", "second": "(scanned a)"}}
    team["divisions"] = {"clerk": ["first", "second"], "drone": ["first", "second"]}
    outcome = survey(tmp_path, dict.fromkeys("abc", 10), drones=1, team=team)
    assert_one_at_a_time(outcome)
    assert outcome.division[:2] == ("first", "second") and scans(outcome)["c"] < scans(outcome)["a"]


def test_a_member_that_expects_a_step_to_take_longer_gets_that_time(tmp_path):
    outcome = survey(tmp_path, {"a": 10, "b": 10}, drones=1, drone_sizes={"a": 14, "b": 14})
    assert_one_at_a_time(outcome)
    assert sorted(scans(outcome).values()) == [0, 14]


@pytest.mark.parametrize("seed", range(25))
def test_no_overlap_comes_back_when_members_leave_and_steps_fail(seed, tmp_path):
    rng = random.Random(seed)
    sizes = {site: rng.randint(2, 12) for site in "abcdefg"[: rng.randint(3, 7)]}
    events = [
        {"at": rng.randint(1, 15), "leaves": f"drone{rng.randint(1, 3)}"},
        {"at": rng.randint(1, 15), "fails": f"(scan {rng.choice(list(sizes))})"},
    ]
    slower = {site: size + rng.randint(0, 3) for site, size in sizes.items()} if seed % 2 else None
    assert_one_at_a_time(survey(tmp_path, sizes, drones=3, team={"events": events}, drone_sizes=slower))
