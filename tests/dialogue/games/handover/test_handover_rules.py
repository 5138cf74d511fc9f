"""The referee refuses a move that says too much, or that does not fit the draft."""

from dataclasses import replace
from fractions import Fraction

import pytest

from dialogue import read_record
from dialogue.beliefs.belief import Belief
from dialogue.games.handover.protocol.content import Acceptance, Nothing, Objection, Uses
from dialogue.referee.game import outcome_of
from dialogue.referee.move import Move
from dialogue.referee.protocol import Refusal, referee
from dialogue.referee.record import Record
from dialogue.scenario.sharing import Shared
from tests.support import SAMPLES

RECORD = read_record(SAMPLES / "handover-record-1.json")


def nth(locution, number=0):
    return [move for move in RECORD.moves if move.locution == locution][number]


def state_before(move):
    return Record(RECORD.context, RECORD.moves[: move.id - 1]).final_state()


def broken_rule(move, **changes):
    with pytest.raises(Refusal) as refusal:
        referee(RECORD.protocol, state_before(move), replace(move, content=replace(move.content, **changes)))
    return refusal.value.rule


@pytest.mark.parametrize(
    "changes",
    [
        {"shared": Shared(predicates=("cleaned",))},
        {"objects": {"gang-red": ("gang",)}},
        {"arities": {"steps-on": 2}, "needs": (), "changes": ()},
        {"goals": ("(tug-idle)",)},
        {"beliefs": (Belief("(wage-bill)", "0"),)},
        {"beliefs": (Belief("(uplift ac1)", "true"),)},
        {"beliefs": (Belief("push-back", "abc", definition="(:action push-back)"),)},
    ],
)
def test_an_entry_has_only_shared_names(changes):
    assert broken_rule(nth("enter", 1), **changes) == "vocabulary"


@pytest.mark.parametrize(
    "uses",
    [
        Uses(needs=("(tug-idle)",)),
        Uses(needs=("(cleaned ?a)",)),
        Uses(reads=("(uplift gang-red)",)),
        Uses(changes=("(fuelled ac1)",)),
        Uses(changes=("(or (cleaned ac1) (cleaned ac2))",)),
        Uses(changes=("(increase (cleaned ac1) 1)",)),
    ],
)
def test_a_handover_has_only_shared_names_and_its_partys_changes(uses):
    move = nth("provide")
    first, *rest = move.content.part.handovers
    assert move.speaker == "handler"
    assert (
        broken_rule(move, part=replace(move.content.part, handovers=(replace(first, at_end=uses), *rest)))
        == "discretion"
    )


def test_nobody_moves_a_handover_against_its_partys_lags():
    move = nth("provide", 1)
    early = tuple(Fraction(0) for _ in move.content.starts["handler"])
    assert broken_rule(move, starts={**move.content.starts, "handler": early}) == "lags"


def test_a_contribution_fits_the_draft():
    move = nth("provide", 1)
    assert broken_rule(move, starts={**move.content.starts, "handler": ()}) == "timetable"
    assert broken_rule(move, requests={"caterer": ()}) == "timetable"
    assert broken_rule(move, part=replace(move.content.part, lags=((0, 99, Fraction(1)),))) == "timetable"
    assert broken_rule(nth("accept"), fixed=(99,)) == "latest-times"


def after_last_verdict(locution, content):
    move = nth("accept", -1)
    changed = replace(move, locution=locution, content=content, question="CQPP-03")
    return referee(RECORD.protocol, state_before(move), changed)


def test_a_plan_that_one_party_likes_less_or_rejects_does_not_stand():
    last = after_last_verdict("accept", Acceptance("same")).standing.number
    assert after_last_verdict("accept", Acceptance("worse")).standing.number < last
    assert after_last_verdict("reject", Objection()).standing.number < last


def test_there_is_no_agreement_once_a_party_leaves():
    moves = RECORD.moves[:-1]
    outcome = outcome_of(Record(RECORD.context, (*moves, Move(len(moves) + 1, "fuel", "leave", Nothing()))))
    assert (outcome.agreed, outcome.obstacles) == (False, ["fuel left."])
