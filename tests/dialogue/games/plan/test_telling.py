"""What a user is told: the transcript, the trade-offs, and what to check when there is no agreement."""

import json
from dataclasses import replace
from operator import le

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogue import argue, read_scenario, transcript
from dialogue.games.plan import transcript as short
from dialogue.referee.summary import summary
from planning.simulation.simulator import with_own_durations
from planning.simulation.valuation import measure
from tests.dialogue.games.plan import small_jobs as jobs
from tests.dialogue.games.plan.random_scenarios import reorderings, scenario
from tests.dialogue.games.plan.small_jobs import Job, act
from tests.dialogue.report.records import whimsical
from tests.support import CASES, run

HELPED = CASES / "dialogues/neither-alone/scenario.toml"


def with_planners(job, folder):
    job.scenario(folder)
    file = folder / "scenario.toml"
    file.write_text(file.read_text().replace('plans = ["given.plan"]', "").replace("library = 0", ""))
    return file


def test_requests_for_help_are_summed_up_and_verbose_shows_them():
    brief, full = (run("argue", HELPED, *option).stdout for option in ([], ["--verbose"]))
    assert "I have no plan" in full and "I have no plan" not in brief and "I cannot help" not in brief
    assert "for help or news" in brief and " tells of " in brief


def test_backing_and_ranking_end_in_one_line():
    record = argue(read_scenario(CASES / "travel/A/run-1.toml")).record
    assert "I back" in transcript(record) and "I prefer" in transcript(record)
    assert "I back" not in short.transcript(record) and "I prefer" not in short.transcript(record)
    assert short.transcript(record).count("(They choose ") == 1


def test_an_owner_does_not_say_that_it_was_told_its_own_facts(tmp_path):
    said = transcript(argue(jobs.DOUBTED["CQPP-04 CQPPT-09"].scenario(tmp_path)).record)
    assert "In my model (rest) is 20." in said and "told" not in said


@pytest.mark.parametrize("seed", range(20))
def test_the_short_transcript_keeps_every_proposal_and_defeat_whatever_a_person_does(seed):
    record = whimsical(seed).record
    text = " ".join(short.transcript(record).split())
    kept = ("propose_plan", "reject_proposal", "retract_proposal", "challenge", "retract")
    assert all(move.text.removesuffix(".") in text for move in record.moves if move.locution in kept)


@settings(max_examples=20)
@given(seed=st.integers(0, 10**6))
def test_the_trade_offs_are_the_accepted_plans_that_none_beats(seed):
    world = reorderings(seed)
    outcome, party = argue(world), world.party("ann")
    runs = {e.label: with_own_durations(party.task, e.plan) for e in outcome.game.table if e.live}
    waits = {label: [measure(each, value) for value in party.values.values()] for label, each in runs.items()}
    best = {
        n: own
        for n, own in waits.items()
        if not any(o != own and all(map(le, o, own)) for o in waits.values())
    }
    assert {each["plan"]: list(each["measures"].values()) for each in outcome.trade_offs} == best


@settings(max_examples=20)
@given(seed=st.integers(0, 10**6))
def test_without_agreement_there_is_always_something_to_check(seed):
    outcome = argue(scenario(seed, roads=0.6))
    unblock = outcome.as_json()["unblock"]
    assert (unblock is None) == outcome.agreed
    assert outcome.agreed or (
        unblock["because"] and unblock["because"][0] in " ".join(summary(outcome).split())
    )


def test_when_nobody_has_a_plan_what_nobody_provides_is_named(tmp_path):
    job = Job(act("post", 20, "(at start (licensed))", jobs.DONE), "")
    result = run("argue", with_planners(job, tmp_path), "--json")
    unblock = json.loads(result.stdout)["unblock"]
    assert (result.exit_code, unblock["needs"], unblock["plan"]["steps"]) == (1, ["(licensed)"], [])


def test_an_agent_with_no_planner_names_only_its_goal(tmp_path):
    world = Job(act("post", 20, "(at start (licensed))", jobs.DONE), "").scenario(tmp_path)
    outcome = argue(
        replace(world, parties={n: replace(party, plans=()) for n, party in world.parties.items()})
    )
    assert outcome.needs == ["(done)"] and "licensed" not in json.dumps(outcome.record.as_json())


def test_a_plan_that_is_rejected_for_no_dispute_is_named_with_its_fault(tmp_path):
    outcome = argue(jobs.DOUBTED["CQA-16"].scenario(tmp_path), rules="classic")
    assert outcome.obstacles == [
        "For second, given fails. Step 2 (post) breaks the norm rule (never (post))."
    ]


def test_before_giving_up_an_agent_puts_what_it_merely_assumes(tmp_path):
    """The one proposer takes each action to use up what the other needs. It lacks no fact to ask for."""
    gives = {"saw": jobs.DONE, "sand": jobs.OTHER}
    wrong = [act(name, 10, jobs.FREE, f"{gives[name]} (at start (not (free)))") for name in gives]
    right = [act(name, 10, jobs.FREE, gives[name]) for name in gives]
    assumes = '[[agents.{}.beliefs]]\nabout = "{}"\nlevel = "assumed"'
    job = Job(
        wrong[0] + wrong[1],
        "",
        "(free)",
        jobs.BOTH,
        differs=tuple(zip(wrong, right, strict=True)),
        first=f"{assumes.format('first', 'saw')}\n{assumes.format('first', 'sand')}",
        second="may_propose = false",
    )
    outcome = argue(read_scenario(with_planners(job, tmp_path)), time_limit=20)
    assert outcome.agreed and {revision.about for revision in outcome.revisions} == {"saw", "sand"}
    assert "I only assume what I hold of sand and saw." in transcript(outcome.record)
