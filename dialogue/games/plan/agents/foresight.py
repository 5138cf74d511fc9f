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
    changes = [(e, state.entry(e.mends)) for e in state.accepted if e.mends and e.mends in state.live]
    rankings = state.rankings.values()
    own = ((new, old) for new, old in changes if new.proponent == agent)
    return any(not as_good(ranks(new, rankings), ranks(old, rankings)) for new, old in own)


def sure_refusal(
    state: PlanState, agent: str, standing: Run, values: Mapping[str, Value]
) -> Callable[[Run], bool]:
    """A test of whether a run is worse than the standing one on every value that may be some partner's first.

    `values` are those that the agent can judge. It takes the partner's model to give the same measures as its own.
    """
    partners = (other for other in state.others(agent) if other in state.rankings)
    firsts = [_possible_first_values(state, partner) for partner in partners]

    def is_worse(run: Run, name: str) -> bool:
        return name in values and score(run, [values[name]])[0] > score(standing, [values[name]])[0]

    return lambda run: any(names and all(is_worse(run, name) for name in names) for names in firsts)


def _possible_first_values(state: PlanState, agent: str) -> list[str]:
    """The values that may be the agent's first, for all that its ranking shows."""
    entries = ([state.entry(number) for number in tier] for tier in state.rankings[agent])
    tiers = [offers for tier in entries if (offers := [e.offers[agent] for e in tier if agent in e.offers])]
    names = sorted({name for tier in tiers for offer in tier for name in offer.values})
    return [name for name in names if _may_be_first(name, tiers)]


def _key(offer: Offer, name: str) -> Fraction | int:
    """The first part of the plan's score on this value."""
    measure = offer.measures.get(name)
    return measure.cost if measure and measure.relative else STATUS_COSTS[offer.values.get(name, "=")]


def _may_be_first(name: str, tiers: Sequence[Sequence[Offer]]) -> bool:
    """Whether the plans of each tier are equal on this value, and no tier is better than the one above it."""
    keys = [{_key(offer, name) for offer in tier} for tier in tiers]
    return all(len(tier) == 1 for tier in keys) and all(min(a) <= min(b) for a, b in pairwise(keys))
