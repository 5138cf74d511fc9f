"""Domains and problems as people write them, and the errors that they get."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planning import InputError, check, domain_text, files, parse_plan, parse_task, problem_text, read_task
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
DRAIN = "(at end (decrease (fuel ?v) 2))"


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
        ("van - vehicle place", "van- vehicle place"),
        ("van - vehicle place", "van- vehicle place- object"),
        ("(?v - van ?a ?b - place)", "(?v- van ?a ?b- (either place))"),
        ("(open ?p - place)", "(open ?p- place)"),
        ("(fuel ?v - vehicle) - number", "(fuel ?v- vehicle)- number"),
        ("van1 - van depot mill - place", "van1- van depot mill- place"),
        ("van1 - van depot", "van1- (either van) depot"),
        ("van1 - van depot", "(:private van1- van) depot"),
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
        ("2)))))", "2)))))) oops", "domain:13:52: this ) closes nothing"),
        (
            "depot mill - place",
            "depot - place mill - plase",
            "problem:2:45: the domain declares no type plase. Did",
        ),
        ("(open ?p - place)", "(open ?p - site)", "domain:4:56: the domain declares no type site"),
        (
            "(fuel ?v) 2))",
            "(fuel ?v) (* #t 2)))",
            "domain:13:26: a continuous effect (#t) belongs in a durative",
        ),
        (
            "(over all (open ?b))",
            "(over all (> #t 1))",
            "domain:10:34: #t can stand only in a continuous effect",
        ),
        (
            "(open ?b)",
            "(not (preference calm (open ?b)))",
            "domain:10:36: a preference can stand only under and or",
        ),
        (
            "(open ?b)",
            "(> (is-violated calm) 0)",
            "domain:10:34: (is-violated NAME) has a value only in a metric",
        ),
        (
            "(at 2 (open mill))",
            "(at 2 (= (fuel van1) 3)) (at 2 (= (fuel van1) 4))",
            "problem:5:41: (fuel van1) is given two",
        ),
        (
            "(:durative-action",
            "(:derived (open ?p) (and)) (:durative-action",
            "problem:5:16: (open mill) is derived",
        ),
        (
            "(:durative-action",
            "(:derived (at ?v ?p) (and)) (:durative-action",
            "domain:11:33: (at ?v ?a) is derived",
        ),
        (
            "(:durative-action",
            "(:derived (open) (and)) (:durative-action",
            "domain:6:13: (open) has the wrong number",
        ),
        (
            "(:durative-action",
            "(:derived (a) (not (b))) (:derived (b) (imply (open depot) (a))) (:durative-action",
            "domain:6:3: the derived predicates are not stratified: a depends on its own negation, through (not (b))",
        ),
        (":parameters", ":agent ?a ?b :parameters", "domain:7:5: expected one variable, constant or type"),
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
        (DRAIN, "(decrease (fuel ?v) (* #t (fuel ?v)))", "non-linear continuous change"),
        (DRAIN, "(decrease (fuel ?v) (* #t #t))", "non-linear continuous change"),
        (DRAIN, "(decrease (fuel ?v) (/ 1 #t))", "non-linear continuous change"),
        ("(:durative-action", "(:process leak) (:durative-action", "processes"),
        ("(:durative-action", "(:event burst) (:durative-action", "events"),
        ("(:durative-action", "(:job paint :parameters ()) (:durative-action", "vscode-pddl's job"),
        (
            "(:durative-action",
            "(:multi-functions (link ?p - place) - place) (:durative-action",
            "FMAP's dialect",
        ),
        ("(:goal", "(:shared-data (open ?p - place)) (:global-goal", "FMAP's dialect"),
        ("- number", "- place", "object fluents"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(old, new, construct):
    with pytest.raises(InputError, match=f"{construct} .*not supported"):
        changed(old, new)


@pytest.mark.parametrize(
    ("old", "new", "warning"),
    [
        ("2)))))", "2))))))", "domain:13:52: this ) closes nothing, and is left out."),
        (
            "(total-time)))",
            "(total-time)))\n)) ; done",
            "problem:8:1: this ) closes nothing, and is left out.",
        ),
        (
            "mill - place",
            "mill - place top - shelf",
            "problem:2:49: the domain declares no type shelf, so its objects",
        ),
        (
            "(open ?p - place)",
            "(open ?p - place) (time ?n - int)",
            "domain:4:63: the domain declares no type int, so",
        ),
        ("(= ?duration 5)", "(=?duration 5)", None),
        (
            "(:durative-action drive\n    :parameters (?v - van",
            "(:durative-action drive :agent ?v - van :parameters (",
            None,
        ),
        ("(open ?p - place)", "(:private ?v - (either van place) (open ?p - place))", None),
        ("van1 - van depot", "(:private van1 - van) depot", None),
    ],
)
def test_a_slip_with_one_meaning_reads_as_the_clean_file(old, new, warning, caplog):
    assert changed(old, new) == parse_task(DOMAIN, PROBLEM)
    assert [message[: len(warning)] for message in caplog.messages] == [warning] * bool(warning)


@pytest.mark.parametrize("joined", ["(*2 3)", "(/2 3)", "(+2 3)", "(-2 3)", "(*.5 (fuel ?v))", "(*-2 3)"])
def test_an_operator_may_be_joined_to_a_number(joined, caplog):
    spaced = f"{joined[:2]} {joined[2:]}"
    assert changed("?duration 5", f"?duration {joined}") == changed("?duration 5", f"?duration {spaced}")
    assert bool(caplog.messages) == joined.startswith("(-")
    assert changed("(open ?b)", "(>=2 (fuel ?v))") == changed("(open ?b)", "(>= 2 (fuel ?v))")


def test_no_goal_and_an_unknown_preference_are_read_with_a_warning(caplog):
    assert changed("(:goal (at van1 mill))", "") == changed("(at van1 mill)", "(and)")
    changed("(total-time)", "(is-violated calm)")
    assert [message.split(": ")[1] for message in caplog.messages] == [
        "the problem has no :goal, so every state meets it.",
        "there is no preference calm, so this is 0.",
    ]


@pytest.mark.parametrize("rate", ["(* #t 2)", "(* 2 #t)", "(*#t 2)", "(*2 #t)"])
def test_time_may_stand_anywhere_in_a_rate(rate):
    for effect in (f"(decrease (fuel ?v) {rate})", f"(over all (decrease (fuel ?v) {rate}))"):
        assert (
            str(changed(DRAIN, effect).domain.actions["drive"].effects[-1]) == "(decrease (fuel ?v) (* #t 2))"
        )


@pytest.mark.parametrize("number", ["1e99", "1.5e-99"])
def test_a_number_with_a_large_exponent_is_written_so_that_it_reads_back(number):
    task = changed("van1) 10)", f"van1) {number})")
    assert parse_task(domain_text(task), problem_text(task)) == task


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


@pytest.mark.parametrize(
    ("objects", "init", "expected"),
    [
        ("a- b- - group", "", {"a-": ("group",), "b-": ("group",)}),
        ("o- group", "(rare o-)", {"o-": ("object",), "group": ("object",)}),
        ("o- group - group", "", {"o-": ("group",), "group": ("group",)}),
        ("o- ab", "", {"o-": ("object",), "ab": ("object",)}),
        ("o- group", "(rare o)", {"o": ("group",)}),
    ],
)
def test_a_name_may_end_in_a_hyphen(objects, init, expected):
    domain = "(define (domain blood) (:types group) (:predicates (rare ?x) (suits ?a- ?b- - group)))"
    task = parse_task(domain, f"(define (problem p) (:objects {objects}) (:init {init}) (:goal (and)))")
    assert task.objects == expected
    assert [parameter.name for parameter in task.domain.predicates["suits"]] == ["?a-", "?b-"]


YARD = """(define (domain yard) (:types truck crane) (:constants t1 - truck) (:predicates (done))
  (:action go :agent AGENT :parameters (?agent - crane) :effect (done)))"""
TODAY = "(define (problem today) (:objects t2 - truck c - crane) (:goal (done)))"


@pytest.mark.parametrize(
    ("agent", "able"),
    [("t1", ["t1"]), ("t1 - truck", ["t1"]), ("truck", ["t1", "t2"]), ("?t- truck", ["t1", "t2"])],
)
def test_the_agent_may_be_a_constant_or_a_type(agent, able):
    task = parse_task(YARD.replace("AGENT", agent), TODAY)
    assert [name for name in task.objects if check(task, parse_plan(f"(go {name} c)")).valid] == able
    assert parse_task(domain_text(task), problem_text(task)) == task


@pytest.mark.parametrize(
    ("agent", "error"),
    [("truk", "truk is not a constant or a type. Did you mean truck"), ("t1 - crane", "of type crane")],
)
def test_an_agent_that_is_neither_is_refused(agent, error):
    with pytest.raises(InputError, match=f"domain:2:22: .*{error}"):
        parse_task(YARD.replace("AGENT", agent), TODAY)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(open ?b)", "(not (exists (?w - van) (drive ?w ?b ?a)))"),
        ("(at end (at ?v ?b))", "(when (at start (drive ?v ?b ?a)) (at end (at ?v ?b)))"),
        ("(:goal (at van1 mill))", "(:goal (and)) (:constraints (always (not (drive van1 mill depot))))"),
        (":duration (=", ":concurrent (not (drive ?v ?b ?a)) :duration (="),
        ("(:durative-action", "(:concurrency-constraint one :bounds (1 1)) (:durative-action"),
    ],
)
def test_a_concurrency_constraint_is_refused_by_name(old, new):
    with pytest.raises(InputError, match=r"^\w+:\d+:\d+: .*Concurrency constraints"):
        changed(old, new)


def test_a_time_with_no_decimal_form_is_written_and_read_back():
    task = changed("(at 2 ", "(at (/ 1 3) ")
    assert task.problem.timed[0].time * 3 == 1
    assert parse_task(domain_text(task), problem_text(task)) == task
