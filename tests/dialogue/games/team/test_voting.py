"""The voting rules, against profiles from the textbooks and against votelib."""

from collections import Counter, defaultdict
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from votelib.component.rankscore import Borda
from votelib.convert import RankedToCondorcetVotes, RankedToFirstPreference, RankedToPositionalVotes
from votelib.evaluate.condorcet import CondorcetWinner, Schulze

from dialogue.games.team.voting import Ballot, scores_of

TENNESSEE = {"MNCK": 42, "NCKM": 26, "CKNM": 15, "KCNM": 17}
"""Where to put the capital: Memphis, Nashville, Chattanooga or Knoxville."""
SCHULZE = {"ACBED": 5, "ADECB": 5, "BEDAC": 8, "CABED": 3, "CAEBD": 7, "CBADE": 2, "DCEBA": 7, "EBADC": 8}
"""The usual example of Schulze's method, which has no Condorcet winner."""

profiles = st.sampled_from(["AB", "ABC", "ABCD", "ABCDE"]).flatmap(
    lambda names: st.dictionaries(
        st.permutations(names).map("".join), st.integers(1, 9), min_size=1, max_size=7
    )
)


def scores(rule, profile):
    """A profile maps each ranking, a letter for each candidate, to its weight."""
    ballots = [Ballot(tuple((ord(c),) for c in order), Fraction(weight)) for order, weight in profile.items()]
    candidates = sorted(map(ord, next(iter(profile))))
    return {chr(number): score for number, score in scores_of(rule, candidates, ballots).items()}


def winners(rule, profile):
    found = scores(rule, profile)
    return {name for name, score in found.items() if score == max(found.values())}


def test_the_capital_of_tennessee_depends_on_the_rule():
    assert scores("plurality", TENNESSEE) == {"M": 42, "N": 26, "C": 15, "K": 17}
    assert scores("borda", TENNESSEE) == {"M": 126, "N": 194, "C": 173, "K": 107}
    assert scores("condorcet", TENNESSEE) == {"N": 3, "C": 2, "K": 1, "M": 0}


def test_borda_can_pass_over_the_condorcet_winner():
    profile = {"ABC": 3, "BCA": 2}
    assert (winners("borda", profile), winners("condorcet", profile)) == ({"B"}, {"A"})


def test_strongest_paths_break_a_cycle():
    assert scores("condorcet", SCHULZE) == {"E": 4, "A": 3, "C": 2, "B": 1, "D": 0}


@pytest.mark.parametrize("rule", ["plurality", "borda", "condorcet"])
def test_condorcets_paradox_is_a_tie(rule):
    assert winners(rule, {"ABC": 1, "BCA": 1, "CAB": 1}) == set("ABC")


@pytest.mark.parametrize(("rule", "expected"), [("plurality", (3, 3, 0)), ("borda", (9, 9, 0))])
def test_equals_share_their_points(rule, expected):
    assert tuple(scores_of(rule, [1, 2, 3], [Ballot(((1, 2), (3,)), Fraction(6))]).values()) == expected


@given(profiles)
def test_votelib_gives_the_same_points(profile):
    votes = {tuple(order): weight for order, weight in profile.items()}
    assert +Counter(scores("plurality", profile)) == RankedToFirstPreference().convert(votes)
    assert scores("borda", profile) == RankedToPositionalVotes(Borda(base=0)).convert(votes)


@given(profiles)
def test_votelib_gives_the_same_condorcet_and_schulze_winners(profile):
    pairs = RankedToCondorcetVotes().convert({tuple(order): weight for order, weight in profile.items()})
    ours = winners("condorcet", profile)
    if beats_all := CondorcetWinner().evaluate(pairs):
        assert ours == set(beats_all)
    paths = defaultdict(int, Schulze.widest_paths(pairs))
    names = next(iter(profile))
    assert ours == {a for a in names if all(paths[a, b] >= paths[b, a] for b in names)}
