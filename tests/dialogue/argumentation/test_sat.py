"""The SAT solver, against truth tables and against OR-Tools."""

import random
from itertools import combinations, product

import pytest

from dialogue.argumentation.sat import inconsistent_groups


def solve(groups):
    return inconsistent_groups(groups, spend=lambda steps: None)


def random_clause(rng, variables, length):
    return [rng.choice((1, -1)) * variable for variable in rng.sample(range(1, variables + 1), length)]


def holds_in_a_table(clauses, variables):
    worlds = product(*((variable, -variable) for variable in range(1, variables + 1)))
    return any(all(set(clause) & set(world) for clause in clauses) for world in worlds)


def holds_for_cp_sat(clauses, variables):
    cp_model = pytest.importorskip("ortools.sat.python.cp_model")
    model, solver, literals = cp_model.CpModel(), cp_model.CpSolver(), {}
    solver.parameters.num_workers = 1
    for variable in range(1, variables + 1):
        literals[variable] = model.new_bool_var("")
        literals[-variable] = ~literals[variable]
    for clause in clauses:
        model.add_bool_or([literals[literal] for literal in clause])
    return solver.solve(model) == cp_model.OPTIMAL


@pytest.mark.parametrize(
    ("variables", "count", "lengths", "holds", "tries"),
    [(6, 14, (1, 2, 2, 2, 3, 3, 3), holds_in_a_table, 500), (90, 384, (3,), holds_for_cp_sat, 20)],
)
def test_the_verdict_is_right_and_the_named_groups_are_inconsistent(variables, count, lengths, holds, tries):
    """The larger formulas have the hardest ratio of clauses to variables, so the search restarts."""
    rng, verdicts = random.Random(0), set()
    for _ in range(tries):
        clauses = [random_clause(rng, variables, rng.choice(lengths)) for _ in range(count)]
        core = solve({number: [clause] for number, clause in enumerate(clauses)})
        verdicts.add(core is None)
        if core is None:
            assert holds(clauses, variables)
        else:
            assert not holds([clauses[number] for number in core], variables)
    assert verdicts == {True, False}


def test_empty_clauses_and_groups_and_clauses_that_always_hold():
    assert solve({}) is None
    assert solve({1: [], 2: [(1, -1)], 3: [(1,)]}) is None
    assert solve({1: [(1,)], 2: [()]}) == {2}


def test_seven_pigeons_need_every_clause_to_be_kept_out_of_six_holes():
    places = [[6 * pigeon + hole + 1 for hole in range(6)] for pigeon in range(7)]
    alone = [(-one[hole], -other[hole]) for one, other in combinations(places, 2) for hole in range(6)]
    groups = {number: [clause] for number, clause in enumerate([*places, *alone])}
    assert solve(groups) == set(groups)
