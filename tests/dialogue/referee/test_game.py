"""The game of docs/extending.md is one file, and every front end can use it with no other change."""

import json
import re
import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.server_kills import server
from dialogue import (
    PROTOCOLS,
    GameOutcome,
    argue,
    copy_example,
    join,
    play,
    plugged_in,
    read_record,
    read_scenario,
    run_experiment,
)
from dialogue.referee.game import outcome_of
from dialogue.referee.protocol import Refusal
from planning import UsageError
from tests.dialogue.report.records import of_protocol
from tests.pages import ROOT
from tests.support import run

SECTION = (ROOT / "docs/extending.md").read_text().split("\n## A game\n")[1]
TENDER, COMMANDS = re.findall(r"(?s)```\w+\n(.*?)```", SECTION)
WINNER = "The job goes to baker."


@pytest.fixture
def bakery(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tender.py").write_text(TENDER)
    return read_scenario(copy_example("bakery", "bakery"))


def test_it_is_run_reported_and_exported(bakery, tmp_path):
    argued, exported = (run(*shlex.split(line)[1:]) for line in COMMANDS.splitlines())
    assert (argued.exit_code, argued.stdout.splitlines()[-1]) == (0, WINNER)
    assert "owner  bids        I can finish at" in argued.stdout
    assert "I can finish at" in json.loads(exported.stdout)["nodes"][0]["text"]
    (tmp_path / "result/report.html").unlink()
    assert run("report", "result", "--plugin", "tender.py").exit_code == 0
    assert f"<h1>{WINNER}</h1>" in (tmp_path / "result/report.html").read_text()


def test_it_is_served_and_joined_with_the_moves_of_one_process(bakery, tmp_path):
    options = (
        "--plugin",
        tmp_path / "tender.py",
        "--scenario",
        tmp_path / "bakery/scenario.toml",
        "--rules",
        "tender",
    )
    with server(tmp_path, *options) as (_, url), plugged_in("tender.py"), ThreadPoolExecutor() as pool:
        tokens = {agent: (tmp_path / f"{agent}.token").read_text().strip() for agent in bakery.agents}
        outcomes = list(pool.map(lambda a: join(url, bakery, a, tokens[a], patience=5), tokens))
        assert [outcome.record for outcome in outcomes] == [play(bakery, "tender").record] * 2
    assert list(map(str, outcomes)) == [WINNER] * 2


def test_an_experiment_compares_it_with_a_built_in_game(bakery, tmp_path):
    (tmp_path / "grid.toml").write_text('scenarios = ["bakery/scenario.toml"]\nrules = ["tender", "fair"]')
    results = run_experiment("grid.toml", plugins=["tender.py"], jobs=1)
    rows = {row.rules: row for row in results.rows}
    assert (rows["tender"].status, rows["tender"].moves, rows["tender"].questions) == ("agreed", 2, None)
    assert rows["fair"].questions > 0 and "tender" in str(results)


def test_an_experiment_resumes_although_it_counts_no_questions(bakery, tmp_path):
    (tmp_path / "grid.toml").write_text('scenarios = ["bakery/scenario.toml"]\nrules = ["tender"]')
    first = run_experiment("grid.toml", out="runs", plugins=["tender.py"], jobs=1)
    assert run_experiment("grid.toml", out="runs", plugins=["tender.py"], resume=True).rows == first.rows


def test_its_rules_hold_and_it_is_forgotten_afterwards(bakery, tmp_path):
    run(*shlex.split(COMMANDS.splitlines()[0])[1:])
    with plugged_in("tender.py"):
        record = read_record("result/dialogue.json")
        record.moves[0].content.__dict__["ends_at"] = -1
        with pytest.raises(Refusal, match="future"):
            record.final_state()
        assert argue(bakery, rules="tender").record == play(bakery, "tender").record
        with pytest.raises(UsageError, match="not a set of rules for arguing about plans"):
            argue(bakery, rules="team")
        with pytest.raises(UsageError, match="take no option plain"):
            play(bakery, "tender", plain=True)
    assert "tender" not in PROTOCOLS


@pytest.mark.parametrize("rules", ["fair", "classic", "team", "deals", "performatives"])
def test_every_built_in_game_gives_an_outcome_from_its_record_alone(rules):
    outcome = outcome_of(of_protocol(rules))
    assert isinstance(outcome, GameOutcome)
    assert (outcome.as_json()["agreed"], outcome.out_of_time, outcome.models) == (True, False, {})
    assert (outcome.plan is None) == (rules == "performatives")
