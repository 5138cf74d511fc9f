"""Reading domains and problems."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import chain
from typing import Any

from planning.errors import suggestion
from planning.files import PathLike, read_text
from planning.garbage_collection import collector_paused
from planning.model.domain import IS_VIOLATED, Action, Domain, Moment, Preference, counted_in, violations
from planning.model.expression import TRUE, Arithmetic, Atom, Condition, Fluent, TimeTerm, degree, terms_in
from planning.model.problem import Metric, Problem, TimedLiteral, TimedValue
from planning.model.task import Task
from planning.pddl.actions import read_action, read_goal
from planning.pddl.constraints import UNNAMED, is_preference, read_constraints
from planning.pddl.declarations import Definition, objects_of, vocabulary_of
from planning.pddl.derived import with_rules
from planning.pddl.expressions import Scope, name
from planning.pddl.syntax import Form


def read_task(domain: PathLike, problem: PathLike) -> Task:
    """The task in a domain file and a problem file. Raises `InputError` at the first fault.

    >>> from pathlib import Path
    >>> _ = Path("domain.pddl").write_text("(define (domain lamp) (:predicates (lit)))")
    >>> _ = Path("problem.pddl").write_text("(define (problem dark) (:domain lamp) (:goal (lit)))")
    >>> print(read_task("domain.pddl", "problem.pddl").problem.goal)
    (lit)
    """
    return parse_task(read_text(domain), read_text(problem), str(domain), str(problem))


@collector_paused()
def parse_task(domain: str, problem: str, domain_file: str = "domain", problem_file: str = "problem") -> Task:
    """The task in the texts of a domain and a problem. The two file names are used only in messages.

    >>> task = parse_task("(define (domain d) (:predicates (lit)))", "(define (problem p) (:goal (lit)))")
    >>> print(task.problem.goal)
    (lit)
    """
    return task_of(Definition("domain", domain, domain_file), Definition("problem", problem, problem_file))


def task_of(schema: Definition, instance: Definition) -> Task:
    """The task that a domain's definition and a problem's give."""
    vocabulary = vocabulary_of(schema, instance)
    for section in instance.all(":domain"):
        if (wanted := section.word(1, "the domain's name")) != schema.name:
            section.warn(f"the problem names the domain {wanted}, but is read with {schema.name}.")
    objects = objects_of(schema, instance, vocabulary)
    actions = {name(form, 1, "the action's name") for form in schema.actions}
    scope = Scope(vocabulary, objects, actions=actions)
    scope = replace(scope, domain=with_rules(schema.all(":derived"), scope))
    domain = _domain(schema, scope)
    # Some domains name objects that only their problems declare. These objects count as constants.
    constant = vocabulary.constants.keys() | terms_in(*domain.expressions())
    domain = replace(domain, constants={own: types for own, types in objects.items() if own in constant})
    task = Task(domain, _problem(instance, scope, domain))
    lists = chain(schema.form.lists(), instance.form.lists())
    if task.preferences and any(len(form) == 2 and is_preference(form) for form in lists):
        return task.with_problem(metric=_weighing_unnamed(task.problem.metric))
    return task


def _domain(schema: Definition, scope: Scope) -> Domain:
    """The scope's domain with its actions, constraints and preferences."""
    actions: dict[str, Action] = {}
    constraints, preferences = read_constraints(schema.all(":constraints"), scope)
    for section in schema.actions:
        action, own = read_action(section, scope)
        if action.name not in actions:  # An exact repeat of an action is allowed, and counts once.
            preferences += own
        if actions.setdefault(action.name, action) != action:
            raise section.error(f"the action {action.name} is defined twice, in different ways.")
    domain = replace(scope.domain, actions=actions, constraints=constraints, preferences=tuple(preferences))
    for section in schema.actions if domain.continuous else ():
        if cause := _nonlinearity(actions[section.word(1, "a name")], domain.continuous):
            raise section.error(f"non-linear continuous change is not supported: {cause}.")
    return domain


def _nonlinearity(action: Action, continuous: Collection[str]) -> str | None:
    """Why the action's rates or invariants are not linear in time, if they are not."""
    for flow in action.flows:
        if degree(flow.amount, continuous):
            return f"the rate of {flow.fluent}, {flow.amount}, changes continuously itself"
    for timed in action.tests:
        if timed.moment is Moment.THROUGHOUT and degree(timed.condition, continuous) > 1:
            return f"{timed.condition} multiplies or divides numbers that change continuously"
    return None


def _problem(instance: Definition, scope: Scope, domain: Domain) -> Problem:
    """The problem, with those of the scope's objects that are not constants of the domain."""
    initial = _initial_state(instance, scope)
    goal, soft_goals = _goal(instance, scope)
    constraints, others = read_constraints(instance.all(":constraints"), scope)
    preferences = sorted(soft_goals + others, key=lambda preference: not preference.is_goal)
    metric = instance.one(":metric")
    return replace(
        initial,
        objects={own: types for own, types in scope.objects.items() if own not in domain.constants},
        goal=goal,
        constraints=constraints,
        metric=_metric(metric, scope, (*domain.preferences, *preferences)) if metric else None,
        preferences=tuple(preferences),
    )


def _initial_state(instance: Definition, scope: Scope) -> Problem:
    """A problem with only what the `:init` sections say."""
    facts: dict[Atom, bool] = {}
    values: dict[Fluent, Fraction] = {}
    timed: set[TimedLiteral] = set()
    timed_values: dict[tuple[Fraction, Fluent], Fraction] = {}
    # A fact has a truth value and a fluent has a number. A test or a cast here would slow a large problem down.
    value: Any
    for form in _statements(instance.all(":init")):
        variable, value, time = scope.statement(form)
        if isinstance(variable, Atom):
            if time is not None:
                timed.add(TimedLiteral(time, variable, value))
            elif facts.setdefault(variable, value) != value:
                raise form.error(f"{variable} is said to be both true and false.")
        elif time is not None:
            if timed_values.setdefault((time, variable), value) != value:
                raise form.form(2, "a value").error(f"{variable} is given two different values for one time.")
        # To compare fractions is slow, and nearly every value is new.
        elif values.setdefault(variable, value) is not value and values[variable] != value:
            raise form.error(f"{variable} is given two different values.")
    true = frozenset(fact for fact, holds in facts.items() if holds)
    changes = tuple(sorted(TimedValue(*key, value) for key, value in timed_values.items()))
    return Problem(instance.name, {}, true, values, tuple(sorted(timed)), timed_values=changes)


def _statements(sections: Iterable[Form]) -> Iterator[Form]:
    for section in sections:
        for form in section.operands("a fact"):
            if form.head == "and":
                yield from _statements([form])
            else:
                yield form


def _goal(instance: Definition, scope: Scope) -> tuple[Condition, list[Preference]]:
    if (goal := instance.one(":goal")) is None:
        instance.form.warn("the problem has no :goal, so every state meets it.")
        return TRUE, []
    goal.expect(2, "(:goal CONDITION), with (and ...) around several")
    return read_goal(goal.form(1, "a condition"), scope)


def _metric(form: Form, scope: Scope, preferences: Iterable[Preference]) -> Metric:
    form.expect(3, "(:metric minimize QUANTITY)")
    direction = form.word(1, "minimize or maximize")
    if direction not in ("minimize", "maximize"):
        raise form.error(f"expected minimize or maximize, found {direction}.", 1)
    known = {preference.name for preference in preferences}
    counted = {name(c, 1, "the name of a preference"): c for c in form.lists() if c.head == IS_VIOLATED}
    for unknown in sorted(counted.keys() - known):
        counted[unknown].warn(f"there is no preference {unknown}, so this is 0.{suggestion(unknown, known)}")
    final = replace(scope, clocks=(TimeTerm.TOTAL_TIME,), preferences=known.union(counted))
    return Metric(direction, final.quantity(form, 2))


def _weighing_unnamed(metric: Metric | None) -> Metric | None:
    """The metric, made worse by 1 for each violation of an unnamed preference, unless it weighs those itself."""
    if metric is None or UNNAMED in counted_in(metric.quantity):
        return metric
    operator = "+" if metric.direction == "minimize" else "-"
    return replace(metric, quantity=Arithmetic(operator, (metric.quantity, violations(UNNAMED))))
