"""Our reading of classical and numeric PDDL beside that of the `pddl` package."""

from fractions import Fraction

import pytest
from pddl.logic.base import And
from pddl.logic.functions import EqualTo
from pddl.parser.domain import DomainParser
from pddl.parser.problem import ProblemParser

from planning import Plan, check, parse_plan, parse_task
from planning.pddl.pddl_package import from_pddl

TASKS = {
    "strips": (
        """(define (domain stack) (:requirements :strips)
          (:predicates (on ?a ?b) (clear ?a) (held ?a))
          (:action lift :parameters (?a ?b) :precondition (and (on ?a ?b) (clear ?a))
            :effect (and (held ?a) (clear ?b) (not (on ?a ?b)))))""",
        "(define (problem two) (:domain stack) (:objects a b) (:init (on a b) (clear a)) (:goal (held a)))",
        "(lift a b)",
    ),
    "adl": (
        """(define (domain house) (:requirements :adl :typing)
          (:types lamp fan - device room) (:constants hall - room)
          (:predicates (in ?d - device ?r - room) (on ?d - (either lamp fan)) (locked ?r - room))
          (:action switch :parameters (?r - room)
            :precondition (and (not (= ?r hall)) (imply (locked ?r) (locked hall))
                               (or (locked ?r) (exists (?l - lamp) (in ?l ?r))))
            :effect (and (locked ?r) (forall (?l - lamp) (when (in ?l ?r) (on ?l))))))""",
        """(define (problem dusk) (:domain house) (:objects l1 l2 - lamp f1 - fan den - room)
          (:init (in l1 den) (in f1 den)) (:goal (and (on l1) (not (on l2)))))""",
        "(switch den)",
    ),
    "numeric": (
        """(define (domain tanks) (:requirements :typing :numeric-fluents) (:types tank)
          (:predicates (used ?t - tank)) (:functions (level ?t - tank) (cost) (rate))
          (:action pour :parameters (?a - tank ?b - tank)
            :precondition (and (>= (level ?a) (* 2 (rate))) (< (+ (level ?b) (level ?b)) 9.5))
            :effect (and (used ?a) (decrease (level ?a) (rate)) (increase (level ?b) (/ (rate) 2))
                         (scale-up (rate) 2) (assign (cost) (- (level ?a) 1)))))""",
        """(define (problem fill) (:domain tanks) (:objects s t - tank)
          (:init (= (level s) 7) (= (level t) 0.1) (= (rate) 0.4) (= (cost) 0))
          (:goal (= (level t) 0.3)) (:metric minimize (cost)))""",
        "(pour s t)",
    ),
}


@pytest.fixture(scope="module", params=TASKS)
def readings(request):
    domain, problem, plan = TASKS[request.param]
    return parse_task(domain, problem), DomainParser()(domain), ProblemParser()(problem), parse_plan(plan)


def signature(terms):
    return [(f"?{term.name}", set(term.type_tags) or {"object"}) for term in terms]


def ours(parameters):
    return [(parameter.name, set(parameter.types)) for parameter in parameters]


def conjuncts(formula):
    return [str(part) for part in (formula.operands if isinstance(formula, And) else [formula])]


def test_both_read_the_same_declarations(readings):
    task, domain, problem, _ = readings
    assert {name: ours(p) for name, p in task.domain.predicates.items()} == {
        p.name: signature(p.terms) for p in domain.predicates
    }
    assert {name: ours(p) for name, p in task.domain.functions.items()} == {
        f.name: signature(f.terms) for f in domain.functions
    }
    assert {
        kind: (parent or "object",) for kind, parent in domain.types.items()
    }.items() <= task.domain.types.items()
    assert task.objects == {o.name: (o.type_tag or "object",) for o in [*domain.constants, *problem.objects]}


def test_both_read_the_same_actions(readings):
    task, domain, _, _ = readings
    (theirs,), (action,) = domain.actions, task.domain.actions.values()
    assert (action.name, ours(action.parameters)) == (theirs.name, signature(theirs.parameters))
    assert [str(timed.condition) for timed in action.conditions] == conjuncts(theirs.precondition)
    for effect, text in zip(action.effects, conjuncts(theirs.effect), strict=True):
        assert text.rstrip(")").endswith(str(effect.change).rstrip(")"))
        assert (bool(effect.variables), bool(effect.guards)) == ("(forall" in text, "(when" in text)


def test_both_read_the_same_state_and_goal(readings):
    task, _, problem, _ = readings
    values = {
        str(f.operands[0]): Fraction(str(f.operands[1])) for f in problem.init if isinstance(f, EqualTo)
    }
    assert {str(fluent): value for fluent, value in task.problem.values.items()} == values
    assert set(map(str, task.problem.facts)) == {str(f) for f in problem.init if not isinstance(f, EqualTo)}
    assert (str(task.problem.goal), str(task.problem.metric)) == (str(problem.goal), str(problem.metric))


def test_their_objects_give_the_same_task(readings):
    task, domain, problem, plan = readings
    converted = from_pddl(domain, problem)
    assert converted == task
    assert check(converted, plan).valid


def test_their_derived_predicates_are_read():
    domain = DomainParser()(
        "(define (domain d) (:requirements :derived-predicates) (:predicates (p) (q)) (:derived (p) (q)))"
    )
    task = from_pddl(domain, ProblemParser()("(define (problem p) (:domain d) (:init (q)) (:goal (p)))"))
    assert check(task, Plan()).valid
    assert not check(task.with_problem(facts=frozenset()), Plan()).valid
