"""What each agent of a plan dialogue gave up, in words."""

from collections.abc import Iterator

from dialogue.games.plan.protocol.content import Offer
from dialogue.games.plan.protocol.state import Entry, PlanState, timing_key
from planning.model.numbers import approximately
from planning.simulation.valuation import STATUS_COSTS, STATUS_WORDS
from planning.words import listed

GIVEN_UP, NOTHING_GIVEN_UP = "What was given up", "Nothing, as far as anyone said."


def concessions(state: PlanState, agreed: Entry) -> Iterator[tuple[str, str]]:
    """Each agent whose first choice was not agreed, with a clause on what that plan would have given it."""
    for agent in state.context.agents:
        best = next(iter(state.rankings.get(agent, ())), ())
        entries = [entry for entry in map(state.entry, best) if agent in entry.offers.keys() & agreed.offers]
        if entries and agreed.number not in best:
            wanted = min(entries, key=lambda entry: timing_key(entry.plan))
            if losses := listed(_losses(wanted.offers[agent], agreed.offers[agent])):
                yield agent, f"gave up {wanted.label}, where {losses}."


def _losses(wanted: Offer, agreed: Offer) -> Iterator[str]:
    """A clause for each value on which the wanted plan does noticeably better."""
    for name, sign in wanted.values.items():
        theirs, ours = wanted.measures.get(name), agreed.measures.get(name)
        if theirs and ours and theirs.cost < ours.cost:
            if approximately(theirs.amount) != approximately(ours.amount):
                yield f"{name} is {approximately(theirs.amount)} instead of {approximately(ours.amount)}"
        elif (
            not (theirs and theirs.relative)
            and STATUS_COSTS[sign] < STATUS_COSTS[agreed.values.get(name, sign)]
        ):
            yield f"{name} is {STATUS_WORDS[sign]}"
