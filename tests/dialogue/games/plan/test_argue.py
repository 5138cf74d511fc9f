"""Whole dialogues, with generated libraries."""

import json
import shutil
from dataclasses import replace

import pytest

from dialogue import argue, read_scenario
from planning import check, read_plan, read_task
from tests.support import CASES, HAS_VALIDATOR, others_accept, run

DIALOGUES = CASES / "dialogues"


def case(name):
    return read_scenario(DIALOGUES / name / "scenario.toml")


@pytest.mark.parametrize(
    "name",
    ["compromise", "neither-alone", "stricter-action", "three-parties", "tie-on-duration", "two-teams"],
)
def test_each_kind_of_disagreement_ends_as_expected(tmp_path, name):
    expect = json.loads((DIALOGUES / name / "expect.json").read_text())
    result = json.loads(run("argue", DIALOGUES / name / "scenario.toml", "--json", "--out", tmp_path).stdout)
    steps = {step["action"]: step for step in result["plan"]["steps"]}
    assert sorted(steps) == sorted(expect["actions"])
    assert all(steps[action]["start"] >= time for action, time in expect.get("not_before", {}).items())
    assert all(steps[action]["by"] == agent for action, agent in expect.get("by", {}).items())
    assert {r["agent"] for r in result["revisions"]} <= set(expect.get("may_revise", result["values"]))
    for folder in (tmp_path / agent for agent in result["values"]):
        task, plan = (
            read_task(folder / "domain.pddl", folder / "problem.pddl"),
            read_plan(folder / "agreed.plan"),
        )
        assert check(task, plan).valid
        assert not HAS_VALIDATOR or others_accept(task, plan)


def test_a_mended_plan_goes_through_the_action_locutions():
    """The shipper may not propose here, or it would propose the mended plan itself."""
    outcome = argue(replace(case("stricter-action"), proposers=("carrier",)))
    locutions = [move.locution for move in outcome.record.moves]
    assert locutions.index("retract") < locutions.index("propose_action") < locutions.index("accept_action")


def test_a_deadlock_names_what_to_go_and_check():
    outcome = argue(case("deadlock"))
    assert not outcome.agreed
    assert not outcome.out_of_time
    assert outcome.unblocking.disputes == ("(road bridge market)", "(road depot bridge)")


def test_the_source_of_a_firmer_belief_is_quoted():
    result = run("argue", CASES.parents[1] / "problems/haulage/scenario.toml", "--verbose")
    assert "I observed that it does not hold (drove past this morning)." in result.stdout
    assert "carrier now believes that (road bridge market) does not hold" in result.stdout


def test_pddl_files_alone_will_do():
    folder = DIALOGUES / "aligned"
    problems = [f"--problem={name}={folder / 'carrier.pddl'}" for name in "ab"]
    result = json.loads(run("argue", "--domain", folder / "domain.pddl", *problems, "--json").stdout)
    assert (round(result["plan"]["makespan"]), result["questions"]) == (85, 0)


def test_an_agent_that_may_not_propose_never_does():
    outcome = argue(replace(case("compromise"), proposers=("shipper",)))
    assert outcome.agreed
    assert {entry.proponent for entry in outcome.game.table} == {"shipper"}


def test_the_time_limit_gives_status_3(tmp_path, monkeypatch):
    monkeypatch.setenv("PLANMOOT_CACHE", str(tmp_path))
    result = run("argue", DIALOGUES / "aligned/scenario.toml", "--time-limit", 0.001)
    assert result.exit_code == 3
    assert "No agreement within the time limit" in result.stdout


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("scenario.toml", "prefers", "preffers", "Did you mean prefers?"),
        ("scenario.toml", "carrier.pddl", "courier.pddl", "courier.pddl"),
        ("shipper.pddl", "(stocked depot)", "(stokced depot)", "shipper.pddl:6:"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(tmp_path, file, old, new, message):
    shutil.copytree(DIALOGUES / "aligned", tmp_path, dirs_exist_ok=True)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    result = run("argue", tmp_path / "scenario.toml")
    assert (result.exit_code, len(result.stderr.splitlines())) == (2, 1)
    assert message in result.stderr
