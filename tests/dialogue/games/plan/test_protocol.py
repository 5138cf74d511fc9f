"""The referee of the plan dialogue: what it refuses, and what legal moves do to the public state."""

import json
from dataclasses import replace

import pytest

from dialogue import argue, read_record, read_scenario
from dialogue.beliefs.belief import Belief
from dialogue.games.plan.protocol.content import Amendment, Farewell, Goal, Query, Statement, Tabling, Verdict
from dialogue.games.plan.protocol.rule_sets import FAIR
from dialogue.games.plan.protocol.state import PlanStage
from dialogue.questions.scheme import Proposal, ProposedStep
from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import Refusal, referee
from planning import InputError
from tests.dialogue.games.plan.random_scenarios import scenario
from tests.support import SAMPLES

ROAD = Belief("(road a b)", "true", "assumed")
NO_ROAD = Belief("(road a b)", "false", "observed")
PLAN = Tabling(Proposal((ProposedStep(1, "(drive a b)", 5),), "(at b)", circumstances=(ROAD,)))

OPENED = [("ann", "open_dialogue", Goal("(at b)")), ("bob", "enter_dialogue", Goal("(at b)"))]
PROPOSED = [*OPENED, ("ann", "propose_plan", PLAN)]
TABLED = [*PROPOSED, ("ann", "assert", Statement()), ("bob", "assert", Statement())]
CHALLENGED = [*TABLED, ("bob", "challenge", Query(1, beliefs=(NO_ROAD,)))]
QUESTIONED = [*TABLED, ("bob", "question", Query(1)), ("ann", "assert", Statement(1))]
DEFEATED = [*TABLED, ("bob", "reject_proposal", Verdict(1))]
MENDING = [*DEFEATED, ("ann", "propose_action", Amendment(1, ("(ferry a b)",)))]
AMENDING = [
    ("ann", "open_dialogue", Goal("(at b)")),
    ("bob", "enter_dialogue", Goal("(at b)", amends=True)),
    *TABLED[2:],
    ("bob", "accept_proposal", Verdict(1)),
    ("ann", "assert", Statement()),
    ("bob", "assert", Statement(backs=(1,))),
]
FERRY = (ProposedStep(1, "(ferry a b)", 3),)
DROPPING = [*AMENDING, ("bob", "retract_action", Amendment(1, ("(drive a b)",), schedule=()))]


def play(moves, proposers=("ann", "bob")):
    game = FAIR.start(Context("fair", ("ann", "bob"), "ann", proposers))
    for number, (speaker, locution, content) in enumerate(moves, 1):
        question = "CQPP-04" if isinstance(content, Query) else None
        game = referee(FAIR, game, Move(number, speaker, locution, content, question=question))
    return game


@pytest.mark.parametrize(
    ("rule", "before", "move"),
    [
        ("locution", [], ("ann", "shout", Goal("(at b)"))),
        ("social-context", [], ("eve", "open_dialogue", Goal("(at b)"))),
        ("speaker-order", [], ("bob", "enter_dialogue", Goal("(at b)"))),
        ("combination", [], ("ann", "propose_plan", PLAN)),
        ("content", [], ("ann", "open_dialogue", Farewell())),
        ("syntax", OPENED, ("ann", "assert", Statement(beliefs=(Belief("(road a", "true"),)))),
        ("novelty", PROPOSED, ("ann", "propose_plan", PLAN)),
        ("novelty", DEFEATED, ("ann", "propose_plan", PLAN)),
        ("consistency", PROPOSED, ("ann", "assert", Statement(beliefs=(NO_ROAD,)))),
        ("backing", PROPOSED, ("ann", "assert", Statement(backs=(2,)))),
        ("relevance", TABLED, ("bob", "accept_proposal", Verdict(2))),
        ("subject", TABLED, ("bob", "question", Query(1, steps=(2,)))),
        (
            "rescheduling",
            TABLED,
            ("bob", "question", Query(1, schedule=(ProposedStep(0, "(drive a b)", 5),))),
        ),
        ("no-repetition", QUESTIONED, ("bob", "question", Query(1))),
        ("candour", CHALLENGED, ("ann", "justify", Statement(1))),
        ("concession", CHALLENGED, ("ann", "retract", Statement(1, (replace(ROAD, level="observed"),)))),
        ("mending", PROPOSED, ("ann", "propose_action", Amendment(1, ("(ferry a b)",)))),
        ("mending", AMENDING, ("bob", "retract_action", Amendment(1, ("(swim a b)",)))),
        (
            "mending",
            AMENDING,
            ("bob", "propose_action", Amendment(1, ("(f)",), schedule=(ProposedStep(0, "(f"),))),
        ),
        ("novelty", AMENDING, ("bob", "propose_plan", PLAN)),
        ("relevance", PROPOSED, ("ann", "question", Query(1))),
        ("relevance", AMENDING, ("bob", "question", Query(1, beliefs=(NO_ROAD,)))),
        ("relevance", AMENDING, ("bob", "question", Query(needs=("(road a b)",)))),
        ("relevance", [*DEFEATED, ("ann", "question", Query(1))], ("bob", "retract_proposal", Verdict(1))),
        ("amendment", DROPPING, ("ann", "accept_action", Amendment(1, ("(swim a b)",)))),
        ("amendment", MENDING, ("bob", "accept_action", Amendment(1, ("(swim a b)",)))),
    ],
)
def test_an_illegal_move_is_refused_by_name(rule, before, move):
    play(before)
    with pytest.raises(Refusal, match=f"Refused by the rule {rule}:"):
        play([*before, move])


def test_only_an_agent_that_asked_for_them_gets_turns_to_amend():
    assert (play(AMENDING).turn.agent, play(AMENDING).standing) == ("bob", 1)
    assert play([*OPENED, *AMENDING[2:]]).agreed == 1
    assert play([*AMENDING, ("bob", "assert", Statement(1))]).agreed == 1


@pytest.mark.parametrize(("anns", "agreed"), [(((2,), (1,)), 2), (((1, 2),), 2), (((1,), (2,)), 1)])
def test_an_amendment_replaces_the_standing_plan_only_if_it_is_worse_for_none(anns, agreed):
    moves = [
        *AMENDING,
        ("bob", "propose_plan", Tabling(Proposal(FERRY, "(at b)"), mends=1)),
        ("ann", "accept_proposal", Verdict(2)),
        ("ann", "assert", Statement(ranking=anns)),
        ("bob", "assert", Statement(ranking=((2,), (1,)))),
        ("bob", "assert", Statement(agreed)),
    ]
    assert play(moves).agreed == agreed


def test_a_change_is_forgotten_when_its_agent_leaves():
    context = Context("fair", ("ann", "bob", "cyd"), "ann", ("ann", "bob", "cyd"))
    change = Amendment(1, ("(drive a b)",))
    moves = [
        *(*OPENED, ("cyd", "enter_dialogue", Goal("(at b)")), *TABLED[2:], ("cyd", "assert", Statement())),
        *(DEFEATED[-1], ("ann", "retract_action", change), ("ann", "leave_dialogue", Farewell())),
        ("bob", "retract_action", change),
    ]
    state = FAIR.start(context)
    for number, move in enumerate(moves, 1):
        state = referee(FAIR, state, Move(number, *move))
    assert state.mending.agent == "bob"


def test_only_those_with_the_right_may_propose():
    with pytest.raises(Refusal, match="rights"):
        play(PROPOSED, proposers=("bob",))


def test_a_tabled_proposal_is_put_to_the_other_agent():
    game = play(TABLED)
    assert game.stage is PlanStage.EVALUATION
    assert (game.entry(game.focus).proponent, game.floor) == ("ann", ("bob",))


def test_a_concession_replaces_the_commitment_and_reopens_the_plan():
    assert play(CHALLENGED).commitments["ann"][ROAD.about] == "true"
    game = play([*CHALLENGED, ("ann", "retract", Statement(1, (ROAD,)))])
    assert game.commitments["ann"][ROAD.about] == "false"
    assert not game.entry(1).offers


def test_an_agent_that_leaves_drops_its_commitments_and_proposals():
    game = play([*TABLED, ("ann", "leave_dialogue", Farewell())])
    assert "ann" not in game.commitments
    assert not game.entry(1).live
    assert game.stage is PlanStage.CLOSING


def test_nothing_follows_the_last_farewell():
    over = [*OPENED, *((agent, "leave_dialogue", Farewell()) for agent in ("ann", "bob"))]
    with pytest.raises(Refusal, match="termination"):
        play([*over, ("ann", "assert", Statement())])


@pytest.mark.parametrize("seed", range(5))
def test_a_record_survives_json(tmp_path, seed):
    outcome = argue(scenario(seed))
    (tmp_path / "record.json").write_text(json.dumps(outcome.record.as_json()))
    record = read_record(tmp_path / "record.json")
    assert record == outcome.record
    assert record.final_state().agreed == outcome.game.agreed


def test_a_record_of_format_1_opens():
    game = read_record(SAMPLES / "record-1.json").final_state()
    assert game.entry(game.agreed).plan.step(1).action.args[0] == "day-train"


def test_a_scenario_of_format_1_opens():
    shipper = read_scenario(SAMPLES / "scenario-1/scenario.toml").party("shipper")
    assert [value.name for value in shipper.prefers] == ["money", "time"]
    assert [norm.name for norm in shipper.task.norms] == ["opening-hours"]


def test_a_record_with_a_move_taken_out_is_refused(tmp_path):
    data = json.loads((SAMPLES / "record-1.json").read_text())
    del data["moves"][3]
    (tmp_path / "record.json").write_text(json.dumps(data))
    with pytest.raises(InputError, match="move 4: Refused by the rule sequence"):
        read_record(tmp_path / "record.json")
