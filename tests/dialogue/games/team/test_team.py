"""A team's deliberations: the four stages, the three phases, and reconfiguration."""

from dataclasses import replace
from fractions import Fraction
from random import Random
from time import sleep

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogue import argue, deliberate, voting_rule
from dialogue.referee.loop import converse
from dialogue.scenario.team_config import STAGES, VOTING_RULES, TeamConfig, TeamEvent
from planning import check
from planning.errors import UsageError
from planning.library import Planner
from planning.model.plan import Call
from tests.dialogue.games.plan import random_scenarios
from tests.dialogue.games.team.teams import (
    SUBGOALS,
    context_and_members,
    duties,
    member,
    said,
    scenario,
    ways,
)

NO_BRIDGE = [{"name": "weight-limit", "forbid": "(carry ?load bridge)"}]


@pytest.fixture
def team(tmp_path):
    return lambda table=None, **members: deliberate(scenario(tmp_path, table, **members))


def fates(outcome):
    return [(entry["plan"], entry["accepted"]) for entry in outcome.proposals]


def test_three_deliberations_each_go_through_four_stages(team):
    outcome = team(ann=member("bridge"), bob=member())
    course = dict.fromkeys((state.phase, state.stage) for _, state in outcome.record.replay())
    stages = ["opening", "voting", "confirming", "closure"]
    phases = ["division", "means", "allocation"]
    assert list(course) == [("goal", "opening"), *((phase, stage) for phase in phases for stage in stages)]
    assert (ways(outcome), outcome.reason) == ({"bridge"}, "The team is committed to allocation 1.")


@pytest.mark.parametrize(
    ("table", "way"),
    [({}, "ford"), ({"weights": {"ann": 3.5}}, "bridge"), ({"weights": {"bob": 0.25}}, "bridge")],
)
def test_the_greater_weight_wins(team, table, way):
    assert ways(team(table, ann=member("bridge"), bob=member("ford", prefers="money", count=3))) == {way}


@pytest.mark.parametrize(("rule", "way"), [("plurality", "bridge"), ("borda", "ford"), ("condorcet", "ford")])
def test_the_rule_decides_between_a_faction_and_a_compromise(team, rule, way):
    outcome = team(
        {"rule": rule},
        hasty=member("bridge", count=4),
        thrifty=member("ford", prefers="money", count=3),
        climber=member("ridge", lengths={"ridge": 5, "bridge": 40}, confidence="assumed", count=2),
    )
    assert ways(outcome) == {way}


def test_a_user_adds_a_rule(team):
    with VOTING_RULES.restoring():

        @voting_rule("veto")
        def veto(candidates, ballots):
            return {c: -sum(weight for tiers, weight in ballots if c in tiers[-1]) for c in candidates}

        members = {
            "hasty": member("bridge", count=3),
            "thrifty": member("ford", prefers="money"),
            "climber": member("ridge", lengths={"ridge": 5, "bridge": 40}, confidence="assumed"),
        }
        assert (ways(team({"rule": "veto"}, **members)), ways(team(**members))) == ({"ford"}, {"bridge"})


@pytest.mark.parametrize("result", [None, 1, {1: "many"}, {1: float("nan")}])
def test_a_rule_that_gives_no_scores_is_named(team, result):
    with VOTING_RULES.restoring(), pytest.raises(UsageError, match="rule broken must return a finite score"):
        voting_rule("broken")(lambda candidates, ballots: result)
        team({"rule": "broken"}, ann=member("bridge"), bob=member())


@pytest.mark.parametrize(("leader", "way"), [("ann", "bridge"), ("bob", "ford")])
def test_the_leader_has_the_casting_vote(team, leader, way):
    outcome = team({"leader": leader}, ann=member("bridge"), bob=member("ford", prefers="money"))
    assert ways(outcome) == {way}
    assert said(outcome, "wins a tie at 1, by my casting vote")


def test_a_tie_that_the_leader_will_not_break_goes_to_the_first_candidate(team):
    outcome = team(
        {"reticent": ["ann"]}, ann=member(), bob=member("ford", prefers="money"), cyd=member("bridge")
    )
    assert ways(outcome) == {"ford"}
    assert said(outcome, "wins a tie at 1, by coming first")


def test_the_same_actions_at_other_times_do_not_split_the_vote(team):
    slow = member("food-first", lengths={"bridge": 12}, confidence="assumed")
    outcome = team(ann=member("food-first"), bob=slow)
    assert fates(outcome) == [("division 1", True), ("means 1", True), ("allocation 1", True)]


def test_nobody_answers(team):
    outcome = team({"silent": ["bob"]}, ann=member("bridge"), bob=member("ford", count=3))
    assert (outcome.agreed, outcome.reason) == (False, "Nobody answered the request for goals.")
    assert (outcome.plan, outcome.social_plan, outcome.commitments) == (None, None, {})


def test_an_answer_after_the_wait_is_silence(tmp_path):
    story = scenario(tmp_path, {"wait": 0.5}, ann=member("bridge"), bob=member(), cyd=member())
    context, members = context_and_members(story)
    speak = members["bob"].speak
    members["bob"].speak = lambda state: (sleep(0.6 * (state.subject == "goals")), speak(state))[1]
    record, state = converse(context, members)
    assert [(move.speaker, move.reply_to) for move in record.moves if move.locution == "silence"] == [
        ("bob", 1)
    ]
    assert state.commitment


def test_a_member_plans_for_less_long_than_the_leader_waits(tmp_path, monkeypatch):
    limits, solve = [], Planner.solve
    monkeypatch.setattr(
        Planner, "solve", lambda *args, **more: limits.append(args[2].seconds) or solve(*args, **more)
    )
    story = scenario(tmp_path, {"wait": 25}, ann=member(library=1), bob=member())
    assert ways(deliberate(story, time_limit=6000))
    assert 0 < max(limits) < 25


def test_a_preference_alone_does_not_overturn_a_vote(team):
    outcome = team(ann=member("bridge", count=2), bob=member("ford", prefers="money"))
    (objection,), (thesis,) = said(outcome, "I prefer means 2 to means 1"), said(outcome, "Means 1 stands")
    between = outcome.record.moves[objection.id : thesis.id - 1]
    assert {"propose_plan", "accept_proposal"} <= {move.locution for move in between}
    assert (objection.speaker, thesis.reply_to, ways(outcome)) == ("bob", objection.id, {"bridge"})


def test_a_weaker_belief_loses_its_objection(team):
    outcome = team(ann=member("bridge"), bob=member(closed=["bridge"], confidence="assumed"))
    assert ways(outcome) == {"bridge"}
    assert said(outcome, "Means 1 stands: the doubt has been met")
    assert [(revision.agent, revision.about) for revision in outcome.revisions] == [("bob", "(open bridge)")]


def test_news_from_a_persuasion_wins_the_leader_over_to_the_rival(team):
    """The leader alone takes the ford to be slow. Its weight carries the vote, and then it learns better."""
    outcome = team(
        {"weights": {"ann": 5}},
        ann=member("ridge", lengths={"ford": 40}, confidence="assumed"),
        bob=member("ford"),
        cyd=member(),
    )
    assert said(outcome, "Means 1 wins")
    (thesis,) = said(outcome, "I am persuaded: means 2 is better than means 1")
    replies = {move.speaker: move.locution for move in outcome.record.moves if move.reply_to == thesis.id}
    assert (ways(outcome), replies) == ({"ford"}, dict.fromkeys(["ann", "bob", "cyd"], "concede"))


@pytest.mark.parametrize("level", ["observed", "reported"])
def test_no_majority_overrules_knowledge_that_is_firmer_or_as_firm(team, level):
    porter = member(closed=["bridge"], confidence=level, performs=["carry"])
    outcome = team(crowd=member("bridge", "ford", count=30, performs=[]), porter=porter)
    assert said(outcome, "Means 1 is unopposed, and backed by 30 of 31")
    assert (ways(outcome), fates(outcome)[1:3]) == ({"ford"}, [("means 1", False), ("means 2", True)])
    assert (len(outcome.revisions), len(outcome.disagreements)) == (
        (30, 0) if level == "observed" else (0, 1)
    )


def test_no_majority_overrules_a_norm(team):
    table = {"weights": {"porter": 0}}
    outcome = team(table, crowd=member("bridge", "ford", count=30), porter=member(norms=NO_BRIDGE))
    assert ways(outcome) == {"ford"}
    assert outcome.as_json()["norms"] == [{"agent": "porter", **NO_BRIDGE[0]}]


def test_a_team_gives_up_rather_than_break_a_norm(team):
    outcome = team(crowd=member("bridge", count=5), porter=member(norms=NO_BRIDGE))
    assert (outcome.agreed, outcome.reason) == (False, "Nobody has another way to the goal.")


@pytest.mark.parametrize("doubt", ["reported", "assumed"])
def test_a_member_who_knows_better_challenges_the_leaders_thesis(team, doubt):
    outcome = team(
        ann=member("bridge", "ford", confidence="assumed"),
        bob=member(closed=["bridge"], confidence=doubt),
        cyd=member(confidence="observed"),
    )
    (thesis,), (defence,) = said(outcome, "means 1 will not do"), said(outcome, "Means 1 can stand")
    assert (defence.speaker, defence.locution, defence.reply_to) == ("cyd", "challenge", thesis.id)
    assert ways(outcome) == {"bridge"}


def test_a_division_without_means_is_taken_back(team):
    outcome = team(
        {"subgoals": SUBGOALS}, ann=member("food-first", "water-first"), bob=member(norms=NO_BRIDGE)
    )
    assert said(outcome, "We adopt division 1")
    assert said(outcome, "Nobody has means for division 1. We go back to the task division.")
    assert (outcome.division, ways(outcome)) == (("water", "food"), {"ford"})


def test_means_that_nobody_can_perform_are_taken_back(team):
    outcome = team(ann=member("bridge", "ford", performs=[]), bob=member(performs=["(carry ?load ford)"]))
    assert said(outcome, "Nobody can perform (carry ?x1 bridge). We go back to the means-end analysis.")
    assert (ways(outcome), outcome.performers) == ({"ford"}, ["bob", "bob"])


def test_the_plan_reaches_the_subgoals_in_the_order_that_won(team):
    table = {"subgoals": SUBGOALS, "divisions": {"ann": ["water", "food"]}}
    plans = ("food-first", "water-first")
    outcome = team(table, ann=member(*plans, count=2), bob=member(*plans))
    assert (outcome.division, ways(outcome)) == (("water", "food"), {"ford"})
    assert [promise.subgoal for promise in outcome.commitments["bob"]] == ["water", "food"]


def test_a_member_votes_for_the_division_that_it_favours_though_it_doubts_the_plan_given_for_it(team):
    table = {"subgoals": SUBGOALS, "divisions": {"cyd": ["water", "food"]}}
    doubter = member(closed=["ford"], confidence="assumed")
    assert ways(
        team(table, ann=member("food-first"), bob=member("water-first", prefers="money"), cyd=doubter)
    ) == {"ford"}


def test_work_is_spread_over_those_who_can_do_it(team):
    outcome = team(ann=member("bridge", performs=[]), porter=member(performs=["carry"], count=3))
    assert duties(outcome) == {
        "ann": [],
        "porter1": [("(carry food bridge)", 0)],
        "porter2": [("(carry water bridge)", 0)],
        "porter3": [],
    }
    assert [part["by"] for part in outcome.social_plan.as_json()["parallel"]] == [
        ["porter1"],
        ["porter2"],
    ]


def test_a_silent_member_is_given_no_step(team):
    outcome = team(
        {"silent": ["porter1"]}, ann=member("bridge", performs=[]), porter=member(performs=["carry"], count=3)
    )
    assert outcome.performers == ["porter2", "porter3"]
    assert ("porter1" in outcome.commitments, outcome.plan_for("porter1")) == (False, None)


@pytest.mark.parametrize("stage", STAGES)
def test_a_member_who_leaves_takes_its_vote_along(team, stage):
    members = {"ann": member("bridge"), "bob": member("ford", prefers="money", count=2)}
    outcome = team({"events": [{"at": stage, "leaves": "bob2"}]}, **members)
    (before,) = (state for move, state in outcome.record.replay() if move.locution == "leave")
    assert (ways(team(**members)), ways(outcome)) == ({"ford"}, {"bridge"})
    assert (list(outcome.commitments), outcome.reason) == (
        ["ann", "bob1"],
        "The team is committed to allocation 1.",
    )
    assert "bob2" not in before.votes


def test_the_next_member_leads_when_the_leader_leaves_in_mid_vote(team):
    outcome = team(
        {"events": [{"at": "voting", "leaves": "ann"}]}, ann=member("bridge"), bob=member("ford", count=2)
    )
    assert (outcome.as_json()["leader"], ways(outcome)) == ("bob1", {"ford"})


def test_one_member_is_no_team(team):
    outcome = team({"events": [{"at": "voting", "leaves": "bob"}]}, ann=member("bridge"), bob=member())
    assert (outcome.agreed, outcome.reason) == (False, "bob has left, and ann is no team alone.")


@pytest.mark.parametrize("event", [{"leaves": "porter1"}, {"fails": "(carry food ?way)"}])
def test_a_spare_member_takes_over_and_no_other_commitment_changes(team, event):
    members = {"ann": member("bridge", performs=[]), "porter": member(performs=["carry"], count=3)}
    outcome = team({"events": [{"at": 4, **event}]}, **members)
    assert {name: own for name, own in duties(outcome).items() if own} == {
        "porter2": [("(carry water bridge)", 0)],
        "porter3": [("(carry food bridge)", 4)],
    }
    assert (ways(outcome), outcome.reason) == ({"bridge"}, "The team is committed to repair 1.")
    assert said(outcome, "Commitments change for porter1 and porter3.")


def test_a_step_that_waits_for_a_restarted_one_moves_and_keeps_its_performer(team):
    members = {"ann": member("food-first", performs=["trade"]), "porter": member(performs=["carry"], count=2)}
    assert duties(team({"events": [{"at": 4, "leaves": "porter1"}]}, **members)) == {
        "ann": [("(trade food water)", Fraction("14.001"))],
        "porter2": [("(carry food bridge)", 4)],
    }


@pytest.mark.parametrize(
    "event", [{"at": 4, "leaves": "porter3"}, {"at": 10, "leaves": "porter1"}, {"at": 4, "fails": "trade"}]
)
def test_an_event_that_costs_no_step_changes_nothing(team, event):
    members = {"ann": member("bridge", performs=[]), "porter": member(performs=["carry"], count=3)}
    outcome = team({"events": [event]}, **members)
    assert (outcome.plan, outcome.reason) == (team(**members).plan, "The team is committed to allocation 1.")


def test_a_repair_plans_other_steps_and_keeps_those_that_still_serve(team, tmp_path):
    (tmp_path / "late.plan").write_text("0: (carry food bridge) [10]\n40: (carry water ridge) [30]")
    outcome = team(
        {"events": [{"at": 4, "leaves": "cyclist"}], "leader": "ann"},
        cyclist=member("late", performs=["(carry food bridge)"]),
        ann=member(library=1, may_propose=False, performs=["(carry food ford)"]),
        bob=member(performs=["(carry water ?way)"]),
    )
    assert ways(outcome) == {"ford", "ridge"}
    assert (duties(outcome)["bob"], len(duties(outcome)["ann"])) == ([("(carry water ridge)", 40)], 1)


def test_a_plan_that_cannot_be_repaired_ends_the_commitment(team):
    members = {"ann": member("bridge", performs=[], count=2), "porter": member(performs=["carry"])}
    outcome = team({"events": [{"at": 4, "leaves": "porter"}]}, **members)
    assert (outcome.agreed, outcome.commitments) == (False, {})
    assert outcome.reason.startswith("No repair was found.")


def test_members_with_one_model_share_one_planner_run(team, monkeypatch):
    runs, solve = [], Planner.solve
    monkeypatch.setattr(Planner, "solve", lambda *args, **more: runs.append(args) or solve(*args, **more))
    assert ways(team(ann=member(library=1, count=40), bob=member(library=1, performs=["carry"])))
    assert len(runs) == 1


@pytest.mark.parametrize("seed", [3, 7, 18, 96, 102])
def test_disputes_that_go_back_and_forth_end_as_a_plan_dialogue_does(seed):
    """In these, a plan falls after it is postponed, or a belief is settled among some members and then among more."""
    story, random = random_scenarios.scenario(seed), Random(seed)
    config = TeamConfig(random.choice(story.agents), random.choice(["plurality", "borda", "condorcet"]))
    outcome = deliberate(replace(story, team=config))
    assert outcome.agreed == argue(story).agreed
    assert outcome.team.openings < 30


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.data())
def test_whatever_befalls_a_team_it_ends_with_a_reason_and_commits_only_to_what_works(seed, data):
    story = random_scenarios.scenario(seed, roads=0.95)
    names, times = st.sampled_from(story.agents), st.integers(0, 90).map(Fraction)
    events = st.builds(TeamEvent, times | st.sampled_from(STAGES), leaves=names) | st.builds(
        TeamEvent, times, fails=st.sampled_from(["load", "drive", "unload"])
    )
    skills = (Call("load", ("?t", "?p")), Call("drive", ("?t", "?a", "?b")), Call("unload", ("?t", "?p")))
    parties = {
        n: replace(p, performs=skills[data.draw(st.integers(0, 1)) :]) for n, p in story.parties.items()
    }
    config = TeamConfig(data.draw(names), events=tuple(data.draw(st.lists(events, max_size=2))))
    outcome = deliberate(replace(story, parties=parties, team=config))
    assert outcome.reason
    for name, promises in outcome.commitments.items():
        assert check(outcome.models[name], outcome.plan_for(name)).valid
        assert all(any(skill.covers(p.step.action) for skill in parties[name].performs) for p in promises)
    if outcome.agreed:
        promised = {promise.number for own in outcome.commitments.values() for promise in own}
        assert promised >= {n for n, step in enumerate(outcome.plan.steps, 1) if step.end > outcome.team.now}
