"""The arguments of a handover dialogue: its graph, and each plan as an instance of the proposal scheme."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import belief_in
from dialogue.beliefs.settlement import Settlement
from dialogue.games.handover import labels
from dialogue.games.handover.outcome import HandoverOutcome
from dialogue.games.handover.timeline import Timeline
from dialogue.questions.scheme import Proposal, propose
from dialogue.referee.graph import ArgumentGraph
from dialogue.referee.move import Move
from dialogue.support.clock import moment


def handover_graph(outcome: HandoverOutcome) -> ArgumentGraph:
    """Objections attack their plans, and the standing plan attacks all the others. Its premises are its handovers."""
    graph, standing = ArgumentGraph(), outcome.game.standing
    for proposed in outcome.game.table:
        handovers = proposed.draft.handovers if proposed is standing else ()
        premises = [
            f"From {moment(h.start)} to {moment(h.end)}, {h.party} {labels.description(h.handover)}."
            for h in handovers
        ]
        graph.add(proposed.move, premises=premises)
    for proposed in outcome.game.table:
        for move in proposed.against or ([standing.move] if standing and standing is not proposed else []):
            graph.attack(move, proposed.move)
    return graph


def handover_proposals(outcome: HandoverOutcome) -> Iterator[tuple[Move, Proposal]]:
    """Each plan as an instance of the proposal scheme. It follows from the record, so no move repeats it."""
    settlements = outcome.game.common.settlements
    for proposed in outcome.game.table:
        timeline = Timeline(outcome.game.common, proposed.draft)
        yield proposed.move, replace(_scheme(timeline, settlements), name=proposed.name)


def _scheme(timeline: Timeline, settlements: Mapping[str, Settlement]) -> Proposal:
    task = timeline.run.task
    parties = {action.name: timeline.party_of(n) for n, action in enumerate(timeline.actions, 1)}

    def position(about: str) -> Belief:
        return settlements[about].final("") if about in settlements else belief_in(task, about)

    return propose(timeline.run, position, {}, lambda call: parties[call.name])
