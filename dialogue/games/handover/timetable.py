"""The agreed handovers with their ids and windows. All parties derive the same timetable from the record."""

from dataclasses import replace

from dialogue.games.handover import wording
from dialogue.games.handover.protocol.state import HandoverState
from dialogue.games.handover.timeline import Timeline
from dialogue.referee.move import Context
from dialogue.referee.timetable import Assignment, Timetable


def handover_timetable(context: Context, state: HandoverState, timeline: Timeline | None) -> Timetable:
    """The timetable of the agreed `timeline`. It is empty if there is no agreement."""
    if state.agreed is None or timeline is None:
        return Timetable()
    latest_starts = timeline.latest_starts((number, time) for _, number, time in state.agreed.latest_times)
    # A party can say only of its own handovers which they are.
    ids = {
        number: step_id
        for party, said in state.agreed.acceptances.items()
        for number, step_id in said.ids
        if 1 <= number <= len(latest_starts) and timeline.party_of(number) == party
    }
    new = [
        replace(one, id=ids.get(number, ""), latest_start=latest_starts[number - 1])
        for number, one in enumerate(_assignments(timeline), 1)
    ]
    if state.common.now is None:
        return Timetable.first(new, "H")
    running = _assignments(Timeline(state.common, state.running))
    return Timetable.recalled(running, context.earlier, "H").then(new, "H", state.common.now, context)


def _assignments(timeline: Timeline) -> list[Assignment]:
    pairs = zip(timeline.plan.steps, timeline.draft.handovers, strict=True)
    return [Assignment(step, wording.label(placed.handover), placed.party) for step, placed in pairs]
