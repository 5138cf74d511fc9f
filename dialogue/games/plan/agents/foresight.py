"""What the other agents have shown that they value, and which changes they are therefore sure to turn down."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise

from dialogue.games.plan.protocol.content import Offer
from dialogue.games.plan.protocol.selection import as_good, ranks
from dialogue.games.plan.protocol.state import PlanState
from planning.model.norm import Value
from planning.simulation.run import Run
from planning.simulation.valuation import STATUS_COSTS, score


def was_turned_down(state: PlanState, agent: str) -> bool:
    """Whether a partner has ranked one of the agent's changes below the plan that it was made from."""
    changes = (
        (e, state.entry(e.mends))
        for e in state.accepted
        if e.proponent == agent and e.mends and e.mends in state.live
    )
    rankings = state.rankings.values()
    return any(not as_good(ranks(new, rankings), ranks(old, rankings)) for new, old in changes)


def sure_refusal(
    state: PlanState, agent: str, standing: Run, values: Mapping[str, Value]
) -> Callable[[Run], bool]:
    """A test of whether a run is worse than the standing one on every value that may be some partner's first.

    `values` are those that the agent can judge. It takes the partner's model to give the same measures as its own.
    """
    firsts = [
        _possible_first_values(state, other) for other in state.others(agent) if other in state.rankings
    ]

    def is_worse(run: Run, name: str) -> bool:
        return name in values and score(run, [values[name]])[0] > score(standing, [values[name]])[0]

    return lambda run: any(names and all(is_worse(run, name) for name in names) for names in firsts)


def _possible_first_values(state: PlanState, agent: str) -> list[str]:
    """The values on which no plan does better than one that the agent has ranked above it."""
    entries = ([state.entry(number) for number in tier] for tier in state.rankings[agent])
    tiers = [offers for tier in entries if (offers := [e.offers[agent] for e in tier if agent in e.offers])]
    names = sorted({name for tier in tiers for offer in tier for name in offer.values})
    return [
        name for name in names if _never_improves([[_key(offer, name) for offer in tier] for tier in tiers])
    ]


def _key(offer: Offer, name: str) -> Fraction | int:
    """The first part of the plan's score on this value."""
    measure = offer.measures.get(name)
    return measure.cost if measure and measure.relative else STATUS_COSTS[offer.values.get(name, "=")]


def _never_improves(tiers: Sequence[Sequence[Fraction | int]]) -> bool:
    return all(len(set(tier)) == 1 for tier in tiers) and all(a[0] <= b[0] for a, b in pairwise(tiers))
