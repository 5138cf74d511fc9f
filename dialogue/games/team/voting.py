"""Counting votes. A rule gives each candidate a score, and the highest score wins."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from itertools import permutations, product
from typing import NamedTuple, TypeAlias

from dialogue.scenario.team_config import VOTING_RULES
from planning.errors import UsageError

Tiers: TypeAlias = tuple[tuple[int, ...], ...]
"""A ranking: groups of equally good candidates, the best group first."""


class Ballot(NamedTuple):
    """A ranking of every candidate, in tiers of equals from best to worst, with the total weight of its voters."""

    tiers: Tiers
    weight: Fraction


VotingRule: TypeAlias = Callable[[Sequence[int], Sequence[Ballot]], Mapping[int, Fraction | float]]


def voting_rule(name: str) -> Callable[[VotingRule], VotingRule]:
    """Register a voting rule, which a scenario's `[team]` table can then name as its `rule`.

    The decorated function takes the candidates' numbers and the ballots, and returns each candidate's score. The
    highest score wins. A ballot has `tiers` of equally ranked candidates, best first, and a `weight`.

    >>> from dialogue.support.registry import Registry
    >>> with Registry.restoring():  # As `plugged_in` does, to forget the rule afterwards.
    ...     @voting_rule("veto")
    ...     def veto(candidates, ballots):
    ...         return {c: -sum(b.weight for b in ballots if c in b.tiers[-1]) for c in candidates}
    ...
    ...     VOTING_RULES["veto"]([1, 2], [Ballot(((2,), (1,)), 3), Ballot(((1,), (2,)), 2)])
    {1: -3, 2: -2}
    >>> "veto" in VOTING_RULES
    False
    """
    return lambda function: VOTING_RULES.add(name, function)


def ranks_above(tiers: Tiers, one: int, other: int | None) -> bool:
    """Whether the ranking puts one candidate above the other. Those that it leaves out share its last place."""
    for tier in tiers:
        if one in tier or other in tier:
            return other not in tier
    return False


def scores_of(rule: str, candidates: Sequence[int], ballots: Sequence[Ballot]) -> dict[int, Fraction]:
    """The scores that the named rule gives, as exact numbers. A candidate that the rule leaves out scores 0."""
    given = VOTING_RULES[rule](candidates, ballots)
    try:
        return {candidate: Fraction(given.get(candidate, 0)) for candidate in candidates}
    except (AttributeError, OverflowError, TypeError, ValueError):
        raise UsageError(
            f"The voting rule {rule} must return a finite score for each candidate, not {given!r:.80}."
        ) from None


@voting_rule("plurality")
def plurality(candidates: Sequence[int], ballots: Sequence[Ballot]) -> dict[int, Fraction]:
    """A ballot's weight goes to its first choice, and is split among equal first choices.

    >>> plurality([1, 2], [Ballot(((2,), (1,)), Fraction(3)), Ballot(((1, 2),), Fraction(2))])
    {1: Fraction(1, 1), 2: Fraction(4, 1)}
    """
    scores = dict.fromkeys(candidates, Fraction(0))
    for tiers, weight in ballots:
        for candidate in tiers[0]:
            scores[candidate] += weight / len(tiers[0])
    return scores


@voting_rule("borda")
def borda(candidates: Sequence[int], ballots: Sequence[Ballot]) -> dict[int, Fraction]:
    """A point for each candidate ranked lower, and half a point for each other one ranked equal."""
    scores = dict.fromkeys(candidates, Fraction(0))
    for tiers, weight in ballots:
        lower = len(candidates)
        for tier in tiers:
            lower -= len(tier)
            for candidate in tier:
                scores[candidate] += weight * (lower + Fraction(len(tier) - 1, 2))
    return scores


@voting_rule("condorcet")
def schulze(candidates: Sequence[int], ballots: Sequence[Ballot]) -> dict[int, int]:
    """Schulze's method, by winning votes. A score is the number of rivals that have no stronger path to it."""
    support = dict.fromkeys(permutations(candidates, 2), Fraction(0))
    for tiers, weight in ballots:
        for place, tier in enumerate(tiers):
            for pair in product(tier, (lower for below in tiers[place + 1 :] for lower in below)):
                support[pair] += weight
    # A path is as strong as its weakest win. Floyd and Warshall's loop finds the strongest, with `via` outermost.
    path = {(a, b): votes if votes > support[b, a] else Fraction(0) for (a, b), votes in support.items()}
    for via, a, b in permutations(candidates, 3):
        path[a, b] = max(path[a, b], min(path[a, via], path[via, b]))
    return {a: sum(path[a, b] >= path[b, a] for b in candidates if b != a) for a in candidates}
