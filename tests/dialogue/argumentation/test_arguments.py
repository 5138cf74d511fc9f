"""Arguments from a stratified base, against the definitions worked out by brute force."""

from itertools import combinations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogue.argumentation.arguments import STATUSES, Argument, BeliefBase, is_support
from dialogue.argumentation.conflicts import Prover
from dialogue.argumentation.formulas import Formula, negation, parse_formula
from planning.errors import InputError, OutOfTime
from planning.limits import TimeLimit
from tests.support import grounded_extension

ATOMS = "pqrs"
WORLDS = [dict(zip(ATOMS, signs, strict=True)) for signs in product((True, False), repeat=len(ATOMS))]
EVERY_WORLD = frozenset(range(len(WORLDS)))

atoms = st.sampled_from([Formula(atom) for atom in ATOMS])
literals = atoms | atoms.map(negation)
rules = st.tuples(literals, literals).map(lambda pair: Formula("->", pair))
anything = st.recursive(
    literals | st.sampled_from([Formula("true"), Formula("false")]),
    lambda parts: (
        st.builds(Formula, st.sampled_from(["and", "or", "->", "<->"]), st.tuples(parts, parts))
        | st.builds(Formula, st.just("not"), st.tuples(parts))
    ),
    max_leaves=5,
)
formulas = st.sampled_from([literals, literals, rules, rules, anything]).flatmap(lambda kind: kind)
bases = st.dictionaries(formulas, st.integers(1, 3), min_size=4, max_size=8)


def models(formula):
    head, parts = formula.head, [models(part) for part in formula.parts]
    if formula.is_atom:
        return frozenset(n for n in EVERY_WORLD if WORLDS[n][head])
    return {
        "true": lambda: EVERY_WORLD,
        "false": frozenset,
        "not": lambda: EVERY_WORLD - parts[0],
        "and": lambda: EVERY_WORLD.intersection(*parts),
        "or": lambda: frozenset().union(*parts),
        "->": lambda: (EVERY_WORLD - parts[0]) | parts[1],
        "<->": lambda: EVERY_WORLD - (parts[0] ^ parts[1]),
    }[head]()


def framework(strata, claims):
    """Every argument for the claims and against the beliefs, with the strong undercuts, from truth tables."""
    worlds = {formula: models(formula) for formula in [*strata, *claims, *map(negation, strata)]}
    arguments = []
    for claim in {*claims, *map(negation, strata)}:
        found = []
        for subset in (frozenset(c) for size in range(len(strata) + 1) for c in combinations(strata, size)):
            shared = EVERY_WORLD.intersection(*map(worlds.get, subset))
            if shared and shared <= worlds[claim] and not any(smaller < subset for smaller in found):
                found.append(subset)
        arguments += [Argument(s, claim, max(map(strata.get, s), default=0)) for s in found]
    defeats = {
        (a, b)
        for a, b in product(arguments, repeat=2)
        if a.level <= b.level and any(worlds[a.conclusion] == EVERY_WORLD - worlds[h] for h in b.support)
    }
    return arguments, defeats


def statuses(arguments, defeats):
    acceptable, rejected = None, set()
    while acceptable != (defended := set(arguments) - {b for a, b in defeats if a not in rejected}):
        acceptable, rejected = defended, {b for a, b in defeats if a in defended}
    return {
        a: "acceptable" if a in acceptable else "rejected" if a in rejected else "undecided"
        for a in arguments
    }


@settings(max_examples=300)
@given(bases, st.lists(formulas, min_size=1, max_size=3))
def test_arguments_and_their_statuses_are_those_of_the_definitions(strata, claims):
    expected = statuses(*framework(strata, claims))
    base = BeliefBase(strata)
    for claim in [*claims, *map(negation, strata)]:
        own = [argument for argument in expected if argument.conclusion == claim]
        best = min(((STATUSES.index(expected[a]), a.level) for a in own), default=(3, None))
        assert (base.status(claim), base.best(claim) and base.best(claim).level) == (
            STATUSES[best[0]],
            best[1],
        )
        assert sorted(map(str, base.arguments(claim))) == sorted(map(str, own))
        assert [base.status(argument) for argument in own] == [expected[argument] for argument in own]


def strongly_undercuts(attacker, target):
    """Whether the attacker concludes the negation of a premise, and the target is not firmer."""
    prover = Prover()
    agreements = (prover.number(Formula("<->", (attacker.conclusion, premise))) for premise in target.support)
    return attacker.level <= target.level and any(not prover.consistent([each]) for each in agreements)


@settings(max_examples=60)
@given(bases, formulas)
def test_the_acceptable_arguments_are_the_grounded_extension_of_an_outside_library(strata, claim):
    base = BeliefBase(strata)
    arguments = [a for c in {claim, *map(negation, strata)} for a in base.arguments(c)]
    attacks = [[str(a), str(b)] for a, b in product(arguments, repeat=2) if strongly_undercuts(a, b)]
    grounded = grounded_extension(map(str, arguments), attacks)
    assert grounded == {str(a) for a in arguments if base.status(a) == "acceptable"}


def test_a_firmer_argument_reinstates_one_that_was_undercut():
    attacked = [["witness", "witness -> not alibi"], ["alibi", "alibi -> innocent"]]
    assert BeliefBase.of(*attacked).status("innocent") == "rejected"
    assert BeliefBase.of(["liar", "liar -> not witness"], *attacked).status("innocent") == "acceptable"
    assert BeliefBase.of(["p", "not p"]).status("p") == "undecided"


def test_a_support_is_consistent_sufficient_and_minimal():
    def supports(*texts):
        return is_support(map(parse_formula, texts), Formula("q"))

    assert supports("p", "p -> q")
    assert not any([supports("p"), supports("p", "not p"), supports("p", "p -> q", "r")])


@given(anything)
def test_a_formula_is_read_back_from_its_text(formula):
    assert parse_formula(str(formula)) == formula


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("a->b->c", "a -> (b -> c)"),
        ("a|b&~c", "a or (b and (not c))"),
        ("Has(Ann, nail)", "(has ann nail)"),
        ("\N{NOT SIGN}a \N{RIGHTWARDS ARROW} wet-road", "(not a) -> wet-road"),
    ],
)
def test_other_spellings(text, same):
    assert parse_formula(text) == parse_formula(same)


@pytest.mark.parametrize(
    ("text", "column"),
    [("", 1), ("p q", 3), ("(p and q", 9), ("p and $", 7), ("(and p q)", 2), ("(" * 999, 52)],
)
def test_a_malformed_formula_has_its_column(text, column):
    with pytest.raises(InputError) as error:
        parse_formula(text)
    assert error.value.place.column == column


def test_a_single_hard_search_stops_at_the_time_limit():
    holes, pigeons = range(13), range(14)
    placed = [" or ".join(f"in({p}, {h})" for h in holes) for p in pigeons]
    alone = [f"not in({p}, {h}) or not in({q}, {h})" for h in holes for p, q in combinations(pigeons, 2)]
    with pytest.raises(OutOfTime), TimeLimit(0.3):
        BeliefBase.of(placed + alone).status("in(0, 0)")
