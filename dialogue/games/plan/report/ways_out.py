"""The ways out of a deadlock: the defeated plans that only disputes block."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dialogue.beliefs.wording import claim_clause
from dialogue.display.report import Brief, Line
from dialogue.games.plan.agents.disputes import blocking_ties, broken_norms, workable
from dialogue.games.plan.outcome import Outcome
from dialogue.games.plan.protocol.content import Farewell
from dialogue.games.plan.protocol.state import Entry
from dialogue.games.plan.report.beliefs import BeliefTables
from dialogue.games.plan.report.schedule import final_beliefs, stated_terms
from dialogue.questions.stated_model import stated_model
from dialogue.support.clock import moment
from planning.simulation.simulator import check
from planning.words import listed

WAYS_OUT = "Ways out"


class WayOut(NamedTuple):
    """A defeated plan, and the disputes that would have to go the way of the agent that is its `advocate`."""

    entry: Entry
    advocate: str
    disputes: tuple[str, ...]


def ways_out(outcome: Outcome) -> list[WayOut]:
    """Each least set of disputes that blocks a proposed plan, with the soonest such plan. The easiest comes first."""
    state = outcome.game
    if outcome.agreed or not state.closed or not state.rules.revises:
        return []
    named = [
        WayOut(entry, move.speaker, move.content.disputes)
        for move in outcome.record.moves
        if isinstance(move.content, Farewell) and move.content.disputes
        for entry in state.table
        if entry.number == move.content.proposal
    ]
    unnamed = (entry for entry in state.table if all(entry is not way.entry for way in named))
    derived = (way for entry in unnamed if (way := _derived(outcome, entry)).disputes)
    found: list[WayOut] = []
    for way in (*sorted(named, key=_effort), *sorted(derived, key=_effort)):
        if not any(_needs(outcome, other) <= _needs(outcome, way) for other in found):
            found.append(way)
    return found


def _effort(way: WayOut) -> tuple[object, ...]:
    return len(way.disputes), way.entry.plan.makespan, way.entry.plan.actions


def _derived(outcome: Outcome, entry: Entry) -> WayOut:
    """An agent names only its easiest plan as it leaves. For another, the same test runs on what was said."""
    state, said = outcome.game, (entry.proposal, stated_terms(outcome))
    own = stated_model(*said, final_beliefs(outcome, entry, entry.proponent))
    if not (run := workable(own, entry.plan)):
        return WayOut(entry, entry.proponent, ())
    bound = stated_model(*said, final_beliefs(outcome, entry, entry.proponent), state.norms)
    ties = [tie for tie in state.ties if tie.about in entry.topics]
    disputes = (*blocking_ties(own, ties, entry.plan), *broken_norms(check(bound, run.plan)))
    return WayOut(entry, entry.proponent, disputes)


def _needs(outcome: Outcome, way: WayOut) -> set[str]:
    return set(_conditions(outcome, way))


def _conditions(outcome: Outcome, way: WayOut) -> Iterator[str]:
    """A clause for how each of the disputes must be settled."""
    for about in way.disputes:
        if about not in outcome.game.settled:
            yield f"{about} is lifted"
        elif (belief := outcome.game.settled[about].final(way.advocate)).is_action:
            yield f"{about} works as {way.advocate} defines it"
        else:
            yield claim_clause(belief)


def ways_out_brief(outcome: Outcome, ways: Sequence[WayOut], tables: BeliefTables) -> Brief:
    lines = []
    for way in ways:
        settled = (outcome.game.settled[about] for about in way.disputes if about in outcome.game.settled)
        evidence = [cell for settlement in settled for cell in tables.against(settlement, way.advocate)]
        end, conditions = moment(way.entry.plan.makespan), listed(_conditions(outcome, way))
        lines.append(
            Line(way.entry.label, f"would end at {end}. Its objections are met if {conditions}.", evidence)
        )
    return Brief(WAYS_OUT, lines)
