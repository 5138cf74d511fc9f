"""The speech acts of a team: what the referee allows, and what each act does to belief."""

from dataclasses import replace

import pytest

from dialogue import Move, Record, deliberate
from dialogue.games.team.announcement import Announcement
from dialogue.games.team.assertion import Assertion, Thesis
from dialogue.games.team.attitudes import attitudes
from dialogue.games.team.locutions import TEAM, Challenge, Nothing, Request
from dialogue.referee.loop import converse
from dialogue.referee.protocol import Refusal, referee
from tests.dialogue.games.team.teams import context_and_members, member, said, scenario


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    """Means 1 wins the vote, and what bob has seen defeats it. dee declines to answer, and eve never answers."""
    return deliberate(
        scenario(
            tmp_path_factory.mktemp("team"),
            {"reticent": ["dee"], "silent": ["eve"], "weights": {"ann": 2}},
            ann=member("bridge", "ford", performs=[]),
            bob=member("ridge", closed=["bridge"], confidence="observed", performs=["carry"]),
            cyd=member(may_propose=False, performs=[]),
            dee=member("ridge", performs=[]),
            eve=member("ridge"),
        )
    )


def until(outcome, number):
    return Record(outcome.record.context, outcome.record.moves[:number])


def first(outcome, words):
    return said(outcome, words)[0]


def test_a_request_is_answered_in_four_ways(outcome):
    request = first(outcome, "Means-end analysis")
    answers = {move.speaker: move for move in outcome.record.moves if move.reply_to == request.id}
    assert answers["eve"].locution == "silence"
    assert [answers[name].content.declines for name in ("dee", "cyd", "bob")] == [
        "unwilling",
        "unknown",
        None,
    ]
    assert len(answers["bob"].content.candidates) == 1
    assert first(outcome, "On the table: means 1").text.endswith(
        "Nothing to propose: cyd. Would not say: dee. Silent: eve."
    )
    picture = attitudes(outcome.record).ascribed
    assert picture("ann", "dee")[f"tells(dee, request {request.id})"] is False
    assert picture("ann", "cyd")[f"knows(cyd, request {request.id})"] is False
    assert picture("ann", "eve") == outcome.attitudes.common


def test_a_request_changes_no_belief(outcome):
    request = first(outcome, "Means-end analysis")
    assert attitudes(until(outcome, request.id)) == attitudes(until(outcome, request.id - 1))


def test_an_assertion_is_believed_by_its_hearer_and_ascribed_to_its_speaker(outcome):
    after = attitudes(until(outcome, first(outcome, "I propose means 2").id))
    assert after.beliefs("bob")["means(means 2)"] is after.beliefs("ann")["means(means 2)"] is True
    assert after.ascribed("ann", "bob")["means(means 2)"] is True
    assert "means(means 2)" not in {**after.beliefs("cyd"), **after.common}


def test_the_shortlist_tells_all_who_believes_in_what(outcome):
    after = attitudes(until(outcome, first(outcome, "On the table: means 1").id))
    assert after.beliefs("cyd")["believes(bob, means(means 2))"] is True


def test_a_challenge_denies_and_does_not_yet_convince(outcome):
    after = attitudes(until(outcome, first(outcome, "I doubt").id))
    assert after.beliefs("bob")["means(means 1)"] is after.ascribed("ann", "bob")["means(means 1)"] is False
    assert after.beliefs("ann")["means(means 1)"] is True


def test_a_challenge_that_succeeds_turns_the_leader_and_then_those_who_concede(outcome):
    persuaded = attitudes(until(outcome, first(outcome, "I am persuaded").id))
    assert (persuaded.beliefs("ann")["means(means 1)"], persuaded.beliefs("cyd")["means(means 1)"]) == (
        False,
        True,
    )
    conceded = attitudes(until(outcome, first(outcome, "We drop means 1").id))
    assert (
        conceded.beliefs("cyd")["means(means 1)"]
        is conceded.ascribed("ann", "cyd")["means(means 1)"]
        is False
    )
    assert conceded.beliefs("cyd")["(open bridge)"] is False


def test_only_an_announcement_makes_common_belief(outcome):
    decision = first(outcome, "We adopt means")
    assert "means(means 3)" not in attitudes(until(outcome, decision.id - 1)).common
    after = attitudes(until(outcome, decision.id))
    assert after.common["means(means 3)"] is after.ascribed("cyd", "dee")["means(means 3)"] is True
    assert outcome.attitudes.common["constitute(allocation 1)"] is True


@pytest.mark.parametrize(
    ("words", "change", "rule"),
    [
        ("Cast your votes", {"speaker": "bob"}, "combination"),
        ("Cast your votes", {"content": Request("objections")}, "agenda"),
        ("Means 1 wins", {"content": Announcement("decision", candidate=2)}, "agenda"),
        ("Means 1 wins", {"content": Announcement("count", candidate=3)}, "count"),
        ("We adopt means", {"content": Announcement("decision", candidate=2)}, "count"),
        ("I am persuaded", {"content": Assertion(thesis=Thesis(holds=True))}, "no-overruling"),
        ("I propose means 2", {"speaker": "cyd"}, "rights"),
        ("I propose means 2", {"content": Assertion(thesis=Thesis())}, "relevance"),
        ("On the table: means 1", {"content": Assertion(backs=(1,))}, "ballot"),
        ("I doubt", {"content": Challenge(rival=2)}, "objection"),
    ],
)
def test_the_referee_names_the_rule_that_a_move_breaks(outcome, words, change, rule):
    move = first(outcome, words)
    with pytest.raises(Refusal) as refusal:
        referee(TEAM, until(outcome, move.id - 1).final_state(), replace(move, **change))
    assert refusal.value.rule == rule


def test_nobody_votes_twice_or_for_one_candidate_twice(outcome):
    state = until(outcome, first(outcome, "Cast your votes").id).final_state()
    vote = Move(state.moves + 1, "bob", "assert", Assertion(ranking=((3,),)))
    with pytest.raises(Refusal, match="ballot"):
        referee(TEAM, state, replace(vote, content=Assertion(ranking=((3,), (3,)))))
    with pytest.raises(Refusal, match="bob may now say only leave"):
        referee(TEAM, referee(TEAM, state, vote), replace(vote, id=vote.id + 1))


def test_a_vote_that_was_cast_goes_with_the_member_who_leaves(outcome):
    state = until(outcome, first(outcome, "Means 1 wins").id - 1).final_state()
    after = referee(TEAM, state, Move(state.moves + 1, "cyd", "leave", Nothing()))
    assert (state.count().scores, after.count().scores) == ({2: 3, 3: 1}, {2: 2, 3: 1})


def test_the_leader_cannot_give_a_step_to_one_who_cannot_perform_it(outcome):
    move = first(outcome, "I propose allocation 1")
    wrong = replace(move.content.candidates[0], performers=(("bob",), ("cyd",)))
    with pytest.raises(Refusal, match="allocation"):
        referee(
            TEAM,
            until(outcome, move.id - 1).final_state(),
            replace(move, content=Assertion(candidates=(wrong,))),
        )


def with_silences(story, silent):
    """The record and the last state, if members say nothing whenever `silent` holds of the state and their name."""
    context, members = context_and_members(story)
    for name, own in members.items():
        own.speak = lambda state, name=name, speak=own.speak: (
            TEAM.silence(state, name) if silent(state, name) else speak(state)
        )
    return converse(context, members)


def test_a_vote_that_nobody_answers_leads_back_to_the_opening_once(tmp_path):
    story = scenario(tmp_path, ann=member("bridge"), bob=member())
    record, state = with_silences(story, lambda state, name: name == "bob" and state.subject == "votes")
    assert [move.text for move in record.moves if getattr(move.content, "kind", "") == "setback"] == [
        "Nobody voted. We reopen the task division.",
        "Nobody answered the request for votes. We give up.",
    ]
    assert state.commitment is None


def test_a_performer_that_does_not_concede_is_not_committed(tmp_path):
    story = scenario(tmp_path, ann=member("bridge", performs=[]), porter=member(performs=["carry"], count=3))
    record, state = with_silences(
        story, lambda state, name: name == "porter1" and state.subject == "objections"
    )
    assert any(move.text.startswith("There is no commitment from porter1.") for move in record.moves)
    assert state.motion(state.commitment).candidate.performers == (("porter2",), ("porter3",))


def test_an_objection_lapses_when_the_objector_falls_silent(tmp_path):
    story = scenario(tmp_path, ann=member("bridge", count=2), bob=member("ford", prefers="money"))
    record, state = with_silences(story, lambda state, name: name == "bob" and state.duty == "persuade")
    assert "Means 1 stands, since bob has dropped the matter." in [move.text for move in record.moves]
    assert state.motion(state.decided["means"]).label == "means 1"
