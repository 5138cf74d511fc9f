"""Reading domains and problems."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction

from planning.errors import suggestion
from planning.files import PathLike, read_text
from planning.garbage_collection import collector_paused
from planning.model.domain import IS_VIOLATED, Action, Domain, Moment, Preference, counted_in, violations
from planning.model.expression import (
    TRUE,
    Arithmetic,
    Atom,
    Clock,
    Condition,
    Fluent,
    degree,
    terms_in,
)
from planning.model.problem import Metric, Problem, TimedLiteral, TimedValue
from planning.model.task import Task
from planning.pddl.actions import read_action, read_goal
from planning.pddl.constraints import UNNAMED, has_unnamed_preference, read_constraints, time_at
from planning.pddl.declarations import objects_of, vocabulary_of
from planning.pddl.definition import Definition
from planning.pddl.derived import with_rules
from planning.pddl.expressions import Scope, name
from planning.pddl.hyphens import part_stuck_hyphens
from planning.pddl.syntax import Form, parse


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
    schema = Definition(parse(domain, domain_file), "domain")
    return task_of(schema, Definition(parse(problem, problem_file), "problem"))


def task_of(schema: Definition, instance: Definition) -> Task:
    """The task that a domain's definition and a problem's give."""
    part_stuck_hyphens(schema, instance)
    vocabulary = vocabulary_of(schema, instance)
    for section in instance.all(":domain"):
        if (wanted := section.word(1, "the domain's name")) != schema.name:
            section.warn(f"the problem names the domain {wanted}, but is read with {schema.name}.")
    objects = objects_of(schema, instance, vocabulary)
    scope = Scope(
        vocabulary, objects, actions={name(form, 1, "the action's name") for form in schema.actions}
    )
    scope = replace(scope, domain=with_rules(schema.all(":derived"), scope))
    whole = _domain(schema, scope)
    # Some domains name objects that only their problems declare. These objects count as constants.
    constant = vocabulary.constants.keys() | _mentioned(whole)
    task = Task(
        replace(whole, constants={o: types for o, types in objects.items() if o in constant}),
        _problem(instance, scope, {o: types for o, types in objects.items() if o not in constant}, whole),
    )
    if task.preferences and any(map(has_unnamed_preference, (schema.form, instance.form))):
        return task.with_problem(metric=_weighing_unnamed(task.problem.metric))
    return task


def _domain(schema: Definition, scope: Scope) -> Domain:
    """The scope's domain with its actions, constraints and preferences."""
    actions: dict[str, Action] = {}
    constraints, preferences = read_constraints(schema.all(":constraints"), scope)
    for section in schema.actions:
        action, own = read_action(section, scope)
        preferences += () if action.name in actions else own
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
    for timed in (*action.conditions, *(guard for effect in action.effects for guard in effect.guards)):
        if timed.moment is Moment.THROUGHOUT and degree(timed.condition, continuous) > 1:
            return f"{timed.condition} multiplies or divides numbers that change continuously"
    return None


def _mentioned(domain: Domain) -> set[str]:
    """Every object or variable that the domain uses as a term."""
    roots = [expression for action in domain.actions.values() for expression in action.expressions()]
    roots += [condition for constraint in domain.constraints for condition in constraint.conditions]
    roots += [condition for preference in domain.preferences for condition in preference.conditions]
    roots += [rule.body for rule in domain.rules]
    return terms_in(*roots)


def _problem(
    instance: Definition, scope: Scope, objects: Mapping[str, tuple[str, ...]], domain: Domain
) -> Problem:
    state = _InitialState(scope)
    for section in instance.all(":init"):
        state.read(section)
    goal, soft_goals = _goal(instance, scope)
    constraints, others = read_constraints(instance.all(":constraints"), scope)
    preferences = sorted(soft_goals + others, key=lambda preference: not preference.is_goal)
    metric = instance.one(":metric")
    return Problem(
        instance.name,
        objects,
        frozenset(fact for fact, holds in state.facts.items() if holds),
        state.values,
        tuple(sorted(state.timed)),
        goal,
        constraints,
        _metric(metric, scope, (*domain.preferences, *preferences)) if metric else None,
        tuple(sorted(TimedValue(*key, value) for key, value in state.timed_values.items())),
        preferences=tuple(preferences),
    )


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
    counted = {name(count, 1, "the name of a preference"): count for count in _violation_counts(form)}
    for unknown in sorted(counted.keys() - known):
        counted[unknown].warn(f"there is no preference {unknown}, so this is 0.{suggestion(unknown, known)}")
    final = replace(scope, clocks=(Clock.TOTAL_TIME,), preferences=known.union(counted))
    return Metric(direction, final.quantity(form, 2))


def _weighing_unnamed(metric: Metric | None) -> Metric | None:
    """The metric, made worse by 1 for each violation of an unnamed preference, unless it weighs those itself."""
    if metric is None or UNNAMED in counted_in(metric.quantity):
        return metric
    operator = "+" if metric.direction == "minimize" else "-"
    return replace(metric, quantity=Arithmetic(operator, (metric.quantity, violations(UNNAMED))))


def _violation_counts(form: Form) -> Iterator[Form]:
    if form.head == IS_VIOLATED:
        yield form
    for item in form:
        yield from _violation_counts(item) if isinstance(item, Form) else ()


class _InitialState:
    """The facts, values, timed literals and timed values read so far from the `:init` sections."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.facts: dict[Atom, bool] = {}
        self.values: dict[Fluent, Fraction] = {}
        self.timed: set[TimedLiteral] = set()
        self.timed_values: dict[tuple[Fraction, Fluent], Fraction] = {}

    def read(self, section: Form) -> None:
        for form in section.operands("a fact"):
            head = form.head
            if head == "=":
                self._value(form)
            elif head == "at" and len(form) == 3 and isinstance(form[2], Form):
                self._timed(time_at(form, 1), form[2])
            elif head == "and":
                self.read(form)
            else:
                fact, holds = self.scope.literal(form)
                if self.facts.setdefault(fact, holds) != holds:
                    raise form.error(f"{fact} is said to be both true and false.")

    def _timed(self, time: Fraction, form: Form) -> None:
        # Unified Planning writes a timed value with `assign`.
        if form.head not in ("=", "assign") or form.head in self.scope.domain.predicates:
            self.timed.add(TimedLiteral(time, *self.scope.literal(form)))
            return
        fluent, value = self.scope.assignment(form)
        if self.timed_values.setdefault((time, fluent), value) != value:
            raise form.error(f"{fluent} is given two different values for one time.")

    def _value(self, form: Form) -> None:
        fluent, value = self.scope.assignment(form)
        if self.values.setdefault(fluent, value) is not value and self.values[fluent] != value:
            raise form.error(f"{fluent} is given two different values.")
