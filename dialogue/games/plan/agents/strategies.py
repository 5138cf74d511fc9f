"""Question strategies: which doubts a respondent asks about, and in what order.

A strategy only chooses the questions. The verdict is computed from the model whatever was asked, so no strategy can
make an agent accept a plan that fails. But an agent amends a plan only with the witnesses of the questions chosen.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache, partial
from hashlib import blake2b
from heapq import merge
from itertools import pairwise
from typing import TypeAlias

from dialogue.beliefs.belief import LEVELS
from dialogue.games.plan.agents.hearing import ALTERNATIVES, Doubt, Hearing
from dialogue.games.plan.protocol.content import Offer
from dialogue.games.plan.protocol.selection import as_good, ranks
from dialogue.games.plan.protocol.state import PlanState
from dialogue.questions.catalogue import QUESTIONS
from dialogue.questions.question import SHAPES
from dialogue.support.registry import Registry
from planning.model.norm import TIME
from planning.simulation.run import Run
from planning.simulation.valuation import STATUS_COSTS, score

Strategy: TypeAlias = Callable[[Hearing], Iterable[Doubt]]
"""The agent asks about the first doubt that is still unasked, and calls the strategy again after each answer."""

STRATEGIES: Registry[Strategy] = Registry("strategy")
DEFAULT = "decisive"
LEARNED = "learned"
"""This strategy questions as `decisive` does. With a memory, the agent also raises likely disputes early."""


def strategy(name: str) -> Callable[[Strategy], Strategy]:
    """A decorator that registers a function as the strategy of this name.

    >>> from dialogue import argue, copy_example, read_scenario
    >>> from dialogue.support.registry import Registry
    >>> with Registry.restoring():  # As `plugged_in` does, to forget the strategy afterwards.
    ...     @strategy("fatal-only")
    ...     def fatal_only(hearing):
    ...         return [doubt for doubt in hearing.doubts if doubt.fatal]
    ...
    ...     argue(read_scenario(copy_example("study", ".")), strategy="fatal-only").agreed
    True
    """
    return lambda function: STRATEGIES.add(name, function)


def by_category(*ranked: str) -> Strategy:
    """A strategy that asks the raised questions in order of category.

    The `ranked` categories come first, in order. Then come the categories that are not named, and last the
    questions about alternatives.

    >>> from dialogue import argue, copy_example, read_scenario
    >>> from dialogue.support.registry import Registry
    >>> with Registry.restoring():  # As `plugged_in` does, to forget the strategy afterwards.
    ...     _ = strategy("timing-first")(by_category("plan-timing", "action-timing"))
    ...     argue(read_scenario(copy_example("study", ".")), strategy="timing-first").plan.name
    'plan 5'
    """

    def rank(doubt: Doubt) -> int:
        category = doubt.question.category
        if category in ALTERNATIVES:
            return len(ranked) + 1 + ALTERNATIVES.index(category)
        return ranked.index(category) if category in ranked else len(ranked)

    return lambda hearing: sorted(hearing.raised, key=rank)


STRATEGIES.add(
    "s1",
    by_category(
        *("plan-suitability", "action-suitability", "state-suitability"),
        *("plan-validity", "action-validity", "state-validity"),
        *("action-possibility", "action-timing", "plan-possibility", "plan-timing"),
    ),
)
STRATEGIES.add(
    "s2",
    by_category(
        *("action-validity", "plan-validity", "plan-suitability", "action-suitability", "norm-suitability"),
        *("plan-possibility", "plan-timing", "action-possibility", "action-timing", "state-validity"),
    ),
)


@strategy("shuffled")
def shuffled(hearing: Hearing) -> Sequence[Doubt]:
    """The raised questions in random order."""
    return sorted(hearing.raised, key=partial(_random_key, hearing.order_seed))


@strategy("random")
def unfiltered(hearing: Hearing) -> Iterator[Doubt]:
    """Every question that applies to the plan, raised or not, in random order."""
    seed, raised = hearing.order_seed, shuffled(hearing)
    if hearing.amending:
        return iter(raised)
    name = hearing.mind.party.name
    asked = {(question, steps) for asker, question, steps, *_ in hearing.entry.asked if asker == name}
    covered = asked.union((doubt.question.id, doubt.subject.steps) for doubt in raised)
    unraised = (doubt for key, doubt in _applicable(hearing.run, seed) if key not in covered)
    return merge(raised, unraised, key=partial(_random_key, seed))


@strategy(LEARNED)
@strategy("decisive")
def decisive(hearing: Hearing) -> Sequence[Doubt]:
    """Only the questions that can change something: one fatal question, or else one for each unsettled belief.

    Beliefs that cause a fault come first. Among those, the beliefs that the asker holds more firmly than the
    proponent come first. Once a plan has been questioned, a failure that follows from the answers is not asked
    about. Last comes a risk from uncertain durations. Once a plan has had its verdict, they are the questions whose
    witnesses better or mend it.
    """
    if hearing.amending:
        return _worth_putting(hearing)

    def priority(doubt: Doubt) -> tuple[bool, bool]:
        if doubt.difference is None:
            return True, True
        own, stated = doubt.difference.own, doubt.difference.stated
        wins = own.claim is not None and LEVELS.index(own.level) > LEVELS.index(stated.level)
        return not hearing.explains_a_fault(doubt.difference), not wins

    if fatal := [doubt for doubt in hearing.doubts if doubt.fatal]:
        return [] if hearing.entry.asked else [min(fatal, key=priority)]
    unsettled = [doubt for doubt in hearing.doubts if doubt.difference and hearing.game.rules.revises]
    return [*sorted(unsettled, key=priority), *(doubt for doubt in hearing.doubts if doubt.risk)]


def _worth_putting(hearing: Hearing) -> Sequence[Doubt]:
    """The amendments, less those that a partner is sure to turn down. One of these may be put, as a trade-off.

    A partner is sure to turn down a plan that is worse on every value that may be its first. The agent takes the
    partner's model to give the same measures as its own.
    """
    party, state = hearing.mind.party, hearing.game
    if not hearing.entry.live or not was_turned_down(state, party.name):
        return hearing.amendments
    values = {TIME.name: TIME, **party.values}
    partners = (other for other in state.others(party.name) if other in state.rankings)
    firsts = [set(_possible_first_values(state, partner)) for partner in partners]

    def is_worse(run: Run, name: str) -> bool:
        return name in values and score(run, [values[name]])[0] > score(hearing.run, [values[name]])[0]

    def is_refused(run: Run) -> bool:
        return any(names and all(is_worse(run, name) for name in names) for names in firsts)

    return [doubt for doubt in hearing.amendments if doubt.witness and not is_refused(doubt.witness.run)]


def was_turned_down(state: PlanState, agent: str) -> bool:
    """Whether a partner has ranked one of the agent's changes below the plan that it was made from."""
    changes = [(e, state.entry(e.mends)) for e in state.accepted if e.mends and e.mends in state.live]
    rankings = state.rankings.values()
    own = ((new, old) for new, old in changes if new.proponent == agent)
    return any(not as_good(ranks(new, rankings), ranks(old, rankings)) for new, old in own)


def _possible_first_values(state: PlanState, agent: str) -> Iterator[str]:
    """The values that may be the agent's first, for all that its ranking shows."""
    entries = ([state.entry(number) for number in tier] for tier in state.rankings[agent])
    tiers = [offers for tier in entries if (offers := [e.offers[agent] for e in tier if agent in e.offers])]
    for name in {name for tier in tiers for offer in tier for name in offer.values}:
        # On the first value the plans of each tier are equal, and no tier is better than the one above it.
        costs = [{_cost(offer, name) for offer in tier} for tier in tiers]
        if all(len(tier) == 1 for tier in costs) and all(min(a) <= min(b) for a, b in pairwise(costs)):
            yield name


def _cost(offer: Offer, name: str) -> Fraction | int:
    """The first part of the plan's score on this value."""
    measure = offer.measures.get(name)
    return measure.cost if measure and measure.relative else STATUS_COSTS[offer.values.get(name, "=")]


def _random_key(seed: str, doubt: Doubt) -> bytes:
    """A sort key that puts doubts in a random order, which depends only on the seed."""
    return blake2b(f"{seed} {doubt.key}".encode()).digest()


@lru_cache(maxsize=4)
def _applicable(run: Run, seed: str) -> list[tuple[tuple[object, ...], Doubt]]:
    """Each question on the plan, on each step, or on each two neighbours, with its key, in random order."""
    numbers = range(1, len(run.plan.steps) + 1)
    by_count: list[list[tuple[int, ...]]] = [[()], list(zip(numbers)), list(pairwise(numbers))]
    asked = ((q, steps) for q in QUESTIONS.values() for steps in by_count[SHAPES[q.takes].steps])
    doubts = (Doubt(question, question.about(run.plan, steps)) for question, steps in asked)
    return [(doubt.key, doubt) for doubt in sorted(doubts, key=partial(_random_key, seed))]
