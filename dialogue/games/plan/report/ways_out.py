"""The ways out of a deadlock: the defeated plans that only disputes block."""

from collections.abc import Iterator, Sequence

from dialogue.beliefs.wording import claim_clause
from dialogue.display.report import Brief, Line
from dialogue.games.plan.agents.disputes import blocking_ties, broken_norms, workable
from dialogue.games.plan.outcome import PlanOutcome, WayOut
from dialogue.games.plan.protocol.state import Entry
from dialogue.questions.stated_model import stated_model
from dialogue.referee.belief_tables import BeliefTables
from dialogue.support.clock import moment
from planning.simulation.simulator import check
from planning.words import listed

WAYS_OUT = "Ways out"


def ways_out(outcome: PlanOutcome) -> list[WayOut]:
    """Each least set of disputes that blocks a proposed plan, with the soonest such plan. The easiest comes first."""
    state = outcome.game
    if outcome.agreed or not state.closed or not state.rules.revises:
        return []
    # An agent names only its easiest plan as it leaves. For the other plans, the same test runs on what was said.
    named = [way for way in outcome.named_ways_out if way.disputes]
    unnamed = [entry for entry in state.table if all(entry is not way.entry for way in named)]
    derived = [WayOut(entry, entry.proponent, _disputes(outcome, entry)) for entry in unnamed]
    found: list[WayOut] = []
    for way in (*named, *sorted(derived, key=WayOut.difficulty)):
        conditions = set(_conditions(outcome, way))
        if conditions and not any(conditions.issuperset(_conditions(outcome, other)) for other in found):
            found.append(way)
    return found


def _disputes(outcome: PlanOutcome, entry: Entry) -> tuple[str, ...]:
    """The ties and the norms that block the plan. There are none if it fails even as its proponent sees things."""
    said = entry.proposal, outcome.stated_terms, outcome.final_beliefs(entry.proponent, entry.topics)
    own = stated_model(*said)
    if not (run := workable(own, entry.plan)):
        return ()
    ties = [tie for tie in outcome.game.ties if tie.about in entry.topics]
    under_norms = check(stated_model(*said, outcome.norms), run.plan)
    return (*blocking_ties(own, ties, entry.plan), *broken_norms(under_norms))


def _conditions(outcome: PlanOutcome, way: WayOut) -> Iterator[str]:
    """A clause for how each of the disputes must be settled."""
    for about in way.disputes:
        if about not in outcome.settled:
            yield f"{about} is lifted"
        elif (belief := outcome.settled[about].final(way.advocate)).is_action:
            yield f"{about} works as {way.advocate} defines it"
        else:
            yield claim_clause(belief)


def ways_out_brief(outcome: PlanOutcome, ways: Sequence[WayOut]) -> Brief:
    tables, lines = BeliefTables(outcome), []
    for way in ways:
        settled = (outcome.settled[about] for about in way.disputes if about in outcome.settled)
        evidence = [cell for settlement in settled for cell in tables.against(settlement, way.advocate)]
        end, conditions = moment(way.entry.plan.makespan), listed(_conditions(outcome, way))
        text = f"would end at {end}. Its objections are met if {conditions}."
        lines.append(Line(way.entry.label, text, evidence))
    return Brief(WAYS_OUT, lines)
