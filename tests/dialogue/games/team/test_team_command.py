"""`planmoot team` as a user meets it: the [team] table, the rescue example, and what is made of the record."""

import json
from fractions import Fraction

import pytest

from benchmarks.server_kills import server
from benchmarks.team import rescue
from dialogue import copy_example, deliberate, read_record
from dialogue.games.team.report import transcript
from dialogue.referee.game import outcome_of
from dialogue.scenario.team_config import TeamEvent
from planning import check, read_plan, read_task
from tests.dialogue.games.team.teams import SUBGOALS, duties, member, scenario, written
from tests.dialogue.server.served import Dialogue
from tests.support import SAMPLES, needs_validator, others_accept, run

PAIR = {"ann": member("bridge"), "bob": member(count=3)}


def test_the_table_names_agents_alone_or_as_a_group(tmp_path):
    table = {
        "leader": "bob2",
        "rule": "Borda",
        "wait": 2.5,
        "weights": {"bob3": 0.5, "bob": 2},
        "reticent": ["bob"],
        "events": [{"at": "voting", "leaves": "bob1"}, {"at": 3, "fails": "carry"}],
    }
    story = scenario(tmp_path, table, **PAIR)
    config = story.team
    assert story.agents == ("ann", "bob1", "bob2", "bob3")
    assert (config.leader, config.rule, config.wait) == ("bob2", "borda", Fraction(5, 2))
    assert (config.weights, config.reticent) == (
        {"bob1": 2, "bob2": 2, "bob3": 0.5},
        {"bob1", "bob2", "bob3"},
    )
    assert config.events == (TeamEvent("voting", leaves="bob1"), TeamEvent(3, fails="carry"))


def test_each_of_like_agents_can_be_named_in_what_it_performs(tmp_path):
    robots = member(count=2, performs=["(carry {name} ?way)"])
    robots["problem"] = robots["problem"].replace("food water -", "food water robot1 robot2 -")
    parties = scenario(tmp_path, ann=member(), robot=robots).parties
    assert [str(parties[name].performs[0]) for name in ("robot1", "robot2")] == [
        "(carry robot1 ?way)",
        "(carry robot2 ?way)",
    ]


@pytest.mark.parametrize(
    ("table", "members", "line", "message"),
    [
        ({"leeder": "ann"}, {}, "leeder", "Did you mean leader?"),
        ({"leader": "anne"}, {}, "leader", "Did you mean ann?"),
        ({"leader": "bob"}, {}, "leader", "Did you mean bob"),
        ({"rule": "bord"}, {}, "rule", "Did you mean borda?"),
        ({"wait": 0}, {}, "wait", "above 0"),
        ({"wait": "30s"}, {}, "wait", "must be a number"),
        ({"weights": {"bop": 2}}, {}, "bop", "Did you mean bob?"),
        ({"weights": {"bob": -1}}, {}, "bob", "0 or more"),
        ({"silent": "ann"}, {}, "silent", "the leader ann cannot be silent"),
        ({"subgoals": {"food": "(delivred food)"}}, {}, "food", "Did you mean delivered?"),
        ({"subgoals": SUBGOALS, "divisions": {"ann": "fod"}}, {}, "ann", "Did you mean food?"),
        ({"subgoals": SUBGOALS, "divisions": {"ann": "food"}}, {}, "ann", "names each subgoal once"),
        ({"events": [{"at": 1}]}, {}, "events", "exactly one of leaves and fails"),
        ({"events": [{"at": "votes", "leaves": "ann"}]}, {}, "events", "opening, voting, confirming"),
        ({"events": [{"at": 1, "fails": "cary"}]}, {}, "events", "Did you mean carry?"),
        ({}, {"bob": member(count=0)}, "count", "from 1 to 2000"),
        ({}, {"bob": member(count=10**9)}, "count", "from 1 to 2000"),
        ({}, {"bob2": member()}, "[agents.bob", "'bob2' cannot name an agent"),
    ],
)
def test_a_mistake_in_the_table_is_shown_at_its_line(tmp_path, table, members, line, message):
    file = written(tmp_path, table, **PAIR | members)
    result = run("team", file)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert file.read_text().splitlines()[int(result.stderr.split(":")[1]) - 1].startswith(line)


def test_no_commitment_is_status_1_with_its_reason(tmp_path):
    result = run("team", written(tmp_path, {"silent": ["bob"]}, **PAIR))
    assert result.exit_code == 1
    assert result.stdout.endswith("No commitment. Nobody answered the request for goals.\n")


def test_no_time_to_plan_is_status_3(tmp_path):
    file = written(tmp_path, ann=member(library=1), bob=member())
    result = run("team", file, "--time-limit", "0.0001", "--json")
    assert (result.exit_code, json.loads(result.stdout)["out_of_time"]) == (3, True)


def test_a_plug_in_gives_the_rule_to_the_team_and_to_its_report(tmp_path):
    plugin = tmp_path / "last.py"
    plugin.write_text(
        "from dialogue import voting_rule\n"
        "voting_rule('last')(lambda candidates, ballots: {candidates[-1]: 0.5})\n"
    )
    file = written(tmp_path, {"rule": "last"}, ann=member("bridge"), bob=member("ridge"))
    assert "Means 2 wins by last, 0.5 to 0" in run("team", file, "--plugin", plugin, "--out", tmp_path).stdout
    assert run("report", tmp_path, "--plugin", plugin).exit_code == 0
    assert "no voting rule named last" in run("report", tmp_path).stderr


@pytest.fixture(scope="module")
def rescued(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rescue")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLANMOOT_CACHE", str(tmp_path_factory.mktemp("cache")))
        result = run(
            "team", copy_example("rescue", tmp_path_factory.mktemp("example")), "--json", "--out", folder
        )
    assert result.exit_code == 0
    return folder, json.loads(result.stdout)


def test_rescue_runs_as_in_the_paper(rescued):
    _, result = rescued
    assert result["proposals"][:2] == [
        {"plan": "division 1", "by": "digger", "accepted": False},
        {"plan": "division 2", "by": "first-aid", "accepted": True},
    ]
    assert next(move["speaker"] for move in result["moves"] if move["locution"] == "challenge") == "digger"
    assert result["division"] == ["scan-ruins", "clear-risky", "first-aid-risky", "clear-safe"]
    steps = {step["action"]: step for step in result["plan"]["steps"]}
    assert "(drive base cellar)" not in steps
    assert len({steps[f"(scan s{n})"]["by"] for n in range(1, 13)}) == 12
    assert len(result["commitments"]) == 24
    assert {(name, c["action"]) for name, own in result["commitments"].items() for c in own} == {
        (step["by"], step["action"]) for step in result["plan"]["steps"]
    }


@needs_validator
def test_an_outside_validator_accepts_the_rescue_in_every_members_final_model(rescued):
    folder, result = rescued
    for own in (folder / name for name in result["commitments"]):
        assert others_accept(
            read_task(own / "domain.pddl", own / "problem.pddl"), read_plan(own / "agreed.plan")
        )


def test_moves_grow_with_the_team_and_its_transcript_does_not():
    records = [deliberate(rescue(members)).record for members in (24, 48, 72)]
    small, middle, large = (len(record.moves) for record in records)
    assert middle - small == large - middle > 0
    assert len({sum(bool(move.text) for move in record.moves) for record in records}) == 1
    assert "70 votes of weight 73 for division 2 over division 1" in transcript(records[-1])


def test_members_on_a_server_come_to_the_same_commitments(tmp_path):
    story = scenario(
        tmp_path,
        {"events": [{"at": 4, "leaves": "porter1"}]},
        ann=member("bridge", "ford", performs=[]),
        porter=member(closed=["bridge"], confidence="observed", performs=["carry"], count=3),
    )
    with server(tmp_path) as (_, url):
        outcomes = Dialogue(url, tmp_path, story, "team").joined(story)
    assert all(duties(outcome) == duties(deliberate(story)) for outcome in outcomes.values())
    spare = outcomes["porter3"]
    assert duties(spare)["porter3"] == [("(carry food ford)", 4)]
    assert check(spare.models["porter3"], spare.plan_for("porter3")).valid


def test_a_record_of_the_first_format_still_opens(tmp_path):
    file = SAMPLES / "team-record-1.json"
    record = read_record(file)
    outcome = outcome_of(record)
    assert (outcome.reason, outcome.performers) == (
        "The team is committed to repair 1.",
        ["porter2", "porter3"],
    )
    assert run("report", file, "--out", tmp_path / "page.html").exit_code == 0
    assert "Committed: repair 1" in (tmp_path / "page.html").read_text()
    for kind, mark in {"aif": '"CA"', "apx": "att(", "i23": "p af", "dot": "->"}.items():
        assert mark in run("export", file, "--format", kind).stdout
