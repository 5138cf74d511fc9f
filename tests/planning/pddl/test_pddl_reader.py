"""Domains and problems as people write them, and the errors that they get."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planning import InputError, domain_text, files, parse_task, problem_text, read_task
from tests.planning.random_pddl import case
from tests.support import CASES

DOMAIN = """(define (domain post)
  (:requirements :typing :durative-actions :fluents)
  (:types van - vehicle place)
  (:predicates (at ?v - vehicle ?p - place) (open ?p - place))
  (:functions (fuel ?v - vehicle) - number)
  (:durative-action drive
    :parameters (?v - van ?a ?b - place)
    :duration (= ?duration 5)
    :condition (and (at start (at ?v ?a))
                    (over all (open ?b)))
    :effect (and (at start (not (at ?v ?a)))
                 (at end (at ?v ?b))
                 (at end (decrease (fuel ?v) 2)))))
"""
PROBLEM = """(define (problem round) (:domain post)
  (:objects van1 - van depot mill - place)
  (:init (at van1 depot)
         (= (fuel van1) 10)
         (at 2 (open mill)))
  (:goal (at van1 mill))
  (:metric minimize (total-time)))
"""


def changed(old, new):
    assert (DOMAIN + PROBLEM).count(old) == 1
    return parse_task(DOMAIN.replace(old, new), PROBLEM.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(:requirements :typing :durative-actions :fluents)", ""),
        ("(define (domain post)", '(in-package "PDDL") ; (склад\n(DEFINE (Domain POST)'),
        ("(= ?duration 5)", "(and(=?duration +5.0))"),
        ("(?v - van ?a ?b - place)", "(?v -van\t?a?b - place)"),
        (" - number", ""),
        ("van1 - van", "van1 - van van1 - van van1 - object"),
        ("(:init (at van1 depot)", "(:init (at van1 depot) (not (open depot))) (:init (at van1 depot)"),
        ("(fuel van1) 10", "(fuel van1) 1e1"),
        ("(fuel van1) 10", "(fuel van1) (- (/ -20 2))"),
        ("(total-time)", "total-time"),
        ("(:goal (at van1 mill))", "(:goal (and (and) (at van1 mill)))"),
    ],
)
def test_other_spellings_give_the_same_task(old, new):
    assert changed(old, new) == parse_task(DOMAIN, PROBLEM)


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        (
            "(open ?b)",
            "(opn ?b)",
            "domain:10:31: (opn ?b) uses a predicate that the domain does not declare. Did you mean open?",
        ),
        ("(open ?b)", "(open ?c)", "domain:10:37: (open ?c) uses ?c, which is not a variable here"),
        (
            "(open ?b)",
            "(open ?a ?b)",
            "domain:10:31: (open ?a ?b) has the wrong number of arguments: open takes 1",
        ),
        ("(open ?b)", "(open ?v)", "domain:10:37: in (open ?v), ?v is of type van"),
        ("?v - van", "?v - vann", "domain:7:23: the domain declares no type vann. Did you mean van?"),
        ("(at end (at ?v ?b))", "(at ?v ?b)", "domain:12:18: the effect (at ?v ?b) needs a time"),
        (":duration (= ?duration 5)", "", "domain:6:3: the durative action drive has no :duration"),
        (":condition", ":precondition", "domain:9:5: :durative-action has no part :precondition"),
        ("(at start (at ?v ?a))", "(at start (at ?v ?a)", "domain:9:21: this ( is never closed"),
        ("(over all (open ?b)))", "(over all (open ?b))", "domain:9:16: this ( is never closed"),
        ("(open ?p - place))", "(open ?p - place)", "domain:4:3: this ( is never closed"),
        ("2)))))", "2))))", "domain:1:1: this ( is never closed"),
        ("(at van1 depot)", "(at van1 depot", "problem:3:10: this ( is never closed"),
        ("(= ?duration 5)", "(= ?duration 5))", "domain:9:5: there is a ) too many"),
        ("(at van1 depot)", "(at van1 depot))", "problem:4:10: there is a ) too many"),
        ("2)))))", "2))))))", "domain:13:52: this ) closes nothing"),
        (
            "(at van1 depot)",
            "(at van2 depot)",
            "problem:3:14: (at van2 depot) uses van2, which is not a declared object",
        ),
        ("van1) 10)", "van1) 10,5)", "problem:4:25: expected a number"),
        ("van1) 10)", "van1) 1e999999999)", "problem:4:25: expected a number"),
        (
            "van1) 10)",
            "van1) 10) (= (fuel van1) 9)",
            "problem:4:29: (fuel van1) is given two different values",
        ),
        ("(at 2 ", "(at -2 ", "problem:5:14: expected a time of 0 or more"),
        ("(:goal (at van1 mill))", "", "problem:1:1: the problem has no :goal"),
        (
            "(:goal (at van1 mill))",
            "(:goal (always (open mill)))",
            "problem:6:10: always can stand only in :constraints",
        ),
    ],
)
def test_an_error_names_its_place_and_cause(old, new, error):
    with pytest.raises(InputError, match="^" + re.escape(error)):
        changed(old, new)


@pytest.mark.parametrize(
    ("old", "new", "construct"),
    [
        ("(at end (decrease (fuel ?v) 2))", "(decrease (fuel ?v) (* #t 2))", "continuous effects"),
        ("(:durative-action", "(:derived (open ?p - place) (and)) (:durative-action", "derived predicates"),
        ("(:durative-action", "(:process leak) (:durative-action", "processes"),
        ("(over all (open ?b))", "(preference calm (over all (open ?b)))", "preferences"),
        ("(:goal (at van1 mill))", "(:goal (preference there (at van1 mill)))", "preferences"),
        ("(:metric", "(:constraints (preference (sometime (open mill)))) (:metric", "preferences"),
        ("(total-time)", "(is-violated there)", "preferences"),
        ("- number", "- place", "object fluents"),
        ("(at 2 (open mill))", "(at 2 (= (fuel van1) 3))", "timed initial fluents"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(old, new, construct):
    with pytest.raises(InputError, match=f"{construct} .*not supported"):
        changed(old, new)


def test_swapped_files_are_pointed_out():
    with pytest.raises(InputError, match="Give the domain first"):
        parse_task(PROBLEM, DOMAIN)


def test_an_object_declared_with_two_types_has_both():
    assert changed("depot mill - place", "depot mill van1 - place").objects["van1"] == ("van", "place")


def test_nesting_is_limited():
    changed("(at van1 mill)", "(not " * 96 + "(at van1 mill)" + ")" * 96)
    with pytest.raises(InputError, match="deeper than the limit of 100"):
        parse_task("(" * 100_000, PROBLEM)


def test_the_number_of_types_is_limited():
    chain = " ".join(f"t{n} - t{n + 1}" for n in range(2000))
    with pytest.raises(InputError, match="over the limit of 2,000 types"):
        parse_task(f"(define (domain d) (:types {chain}))", PROBLEM)


def test_file_size_is_limited(tmp_path, monkeypatch):
    assert files.MAX_FILE_SIZE >= 50_000_000
    monkeypatch.setattr(files, "MAX_FILE_SIZE", 100)
    (tmp_path / "domain.pddl").write_text(DOMAIN)
    with pytest.raises(InputError, match="over the limit"):
        read_task(tmp_path / "domain.pddl", tmp_path / "domain.pddl")


def assert_round_trip(task):
    assert parse_task(domain_text(task), problem_text(task)) == task


@given(st.integers(0, 10**6))
def test_random_tasks_survive_writing(seed):
    assert_round_trip(parse_task(*case(seed)[:2]))


def test_the_cases_survive_writing():
    folders = [folder for folder in (CASES / "plans").iterdir() if folder.name != "condition-lacks-time-tag"]
    for folder in folders + list((CASES / "timing").iterdir()):
        assert_round_trip(read_task(folder / "domain.pddl", folder / "problem.pddl"))


@pytest.mark.parametrize(
    "effect",
    [
        "(when (at start (open ?b)) (forall (?b - place) (at end (open ?b))))",
        "(forall (?p - place) (forall (?p - place) (at end (when (exists (?p - place) (open ?p)) (open ?p)))))",
    ],
)
def test_hidden_variables_survive_writing(effect):
    assert_round_trip(changed("(at end (at ?v ?b))", effect))
