"""Reading domains and problems."""

import logging
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction

from planning.errors import suggestion
from planning.files import PathLike, read_text
from planning.garbage_collection import collector_paused
from planning.model.domain import Action, Constraint, Domain
from planning.model.expression import Atom, Clock, Equals, Fluent, Parameter, conjunction, walk
from planning.model.problem import Metric, Problem, TimedLiteral
from planning.model.task import Task
from planning.pddl.actions import read_action
from planning.pddl.expressions import CONSTRAINTS, NO_PREFERENCES, Scope, name, parameters, typed_list
from planning.pddl.syntax import Form, constant, number, parse

MAX_TYPES = 2000

_SECTIONS = {
    "domain": ":requirements :types :constants :predicates :functions :constraints :action :durative-action",
    "problem": ":domain :requirements :objects :init :goal :constraints :metric :length",
}
_UNSUPPORTED = {
    ":derived": "derived predicates",
    ":axiom": "axioms",
    ":process": "PDDL+ processes",
    ":event": "PDDL+ events",
}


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
    schema = _Definition(parse(domain, domain_file), "domain")
    instance = _Definition(parse(problem, problem_file), "problem")
    vocabulary = _vocabulary(schema)
    for section in instance.all(":domain"):
        if (wanted := section.word(1, "the domain's name")) != schema.name:
            warning = section.error(f"the problem names the domain {wanted}, but is read with {schema.name}.")
            logging.getLogger("planning").warning("%s", warning)
    objects = _declared(schema.all(":constants") + instance.all(":objects"), "an object", vocabulary.types)
    scope = Scope(vocabulary, objects)
    actions = _actions(schema, scope)
    constraints = tuple(c for section in schema.all(":constraints") for c in _constraint_list(section, scope))
    # Some domains name objects that only their problems declare. These objects count as constants.
    constant = vocabulary.constants.keys() | _mentioned(actions, constraints)
    constants = {o: types for o, types in objects.items() if o in constant}
    return Task(
        replace(vocabulary, constants=constants, actions=actions, constraints=constraints),
        _problem(instance, scope, {o: types for o, types in objects.items() if o not in constant}),
    )


class _Definition:
    """The sections of a `(define ...)`, in whatever order they were written."""

    def __init__(self, file: Form, kind: str) -> None:
        shape = f"(define ({kind} NAME) ...)"
        start = int(bool(file) and isinstance(file[0], Form) and file[0].head == "in-package")
        self.form = file.form(start, shape)
        if self.form.head != "define":
            raise self.form.error(f"expected {shape}, found {self.form}.")
        if len(file) > start + 1:
            raise file.error(f"this stands after the end of the {kind}. Is there a ) too many?", start + 1)
        title = self.form.form(1, f"{kind} NAME")
        if title.head != kind:
            swapped = " Give the domain first, then the problem." if title.head in _SECTIONS else ""
            raise title.error(f"expected ({kind} NAME), found {title}.{swapped}")
        self.name = name(title, 1, f"the {kind}'s name")
        self.sections = [self.form.form(index, "a section") for index in range(2, len(self.form))]
        known = _SECTIONS[kind].split()
        for section in self.sections:
            if section.head in _UNSUPPORTED:
                raise section.error(f"{_UNSUPPORTED[section.head]} ({section.head}) are not supported.")
            if section.head not in known:
                hint = suggestion(section.head, known)
                raise section.error(f"{section} is not a section of a {kind}.{hint}")

    def all(self, *heads: str) -> list[Form]:
        return [section for section in self.sections if section.head in heads]

    def one(self, head: str) -> Form | None:
        found = self.all(head)
        if len(found) > 1:
            raise found[1].error(f"{head} is given twice.")
        return found[0] if found else None


def _declared(sections: list[Form], what: str, types: Collection[str] | None) -> dict[str, tuple[str, ...]]:
    """Names with their types. A name that is declared twice has the types of both."""
    found: dict[str, tuple[str, ...]] = {}
    for section in sections:
        for word, own in typed_list(section, 1, what, types):
            both = dict.fromkeys(found.get(word, ()) + own)
            found[word] = tuple(kind for kind in both if kind != "object") or ("object",)
    return found


def _vocabulary(schema: _Definition) -> Domain:
    """The domain's types, constants, predicates and functions, without its actions and constraints."""
    types = _declared(schema.all(":types"), "a type", None)
    types |= {parent: ("object",) for parents in types.values() for parent in parents if parent not in types}
    types.pop("object", None)
    if len(types) > MAX_TYPES:
        raise schema.all(":types")[0].error(f"the domain is over the limit of {MAX_TYPES:,} types.")
    return Domain(
        schema.name,
        types,
        _declared(schema.all(":constants"), "an object", types),
        _signatures(schema.all(":predicates"), "predicate", types),
        _signatures(schema.all(":functions"), "function", types),
    )


def _signatures(sections: list[Form], kind: str, types: Collection[str]) -> dict[str, tuple[Parameter, ...]]:
    found: dict[str, tuple[Parameter, ...]] = {}
    for section in sections:
        for index, item in enumerate(section[1:], 1):
            if kind == "function" and item in ("-", "number", "-number"):
                continue
            if kind == "function" and section[index - 1] == "-":
                raise section.error("object fluents are not supported: a function is a number.", index)
            form = section.form(index, f"a {kind}")
            own = parameters(form, 1, types)
            first = found.setdefault(name(form, 0, f"the {kind}'s name"), own)
            if [p.types for p in first] != [p.types for p in own]:
                raise form.error(f"the {kind} {form.head} is declared twice, with different parameters.")
    return found


def _actions(schema: _Definition, scope: Scope) -> dict[str, Action]:
    actions: dict[str, Action] = {}
    for section in schema.all(":action", ":durative-action"):
        action = read_action(section, scope)
        if actions.setdefault(action.name, action) != action:
            raise section.error(f"the action {action.name} is defined twice, in different ways.")
    return actions


def _mentioned(actions: Mapping[str, Action], constraints: tuple[Constraint, ...]) -> Iterator[str]:
    """Every object or variable that the actions and constraints use as a term."""
    roots = [expression for action in actions.values() for expression in action.expressions()]
    roots += [condition for constraint in constraints for condition in constraint.conditions]
    for root in roots:
        for part in walk(root):
            if isinstance(part, Atom | Fluent):
                yield from part.args
            elif isinstance(part, Equals):
                yield from (part.left, part.right)


def _constraint_list(form: Form, scope: Scope) -> Iterator[Constraint]:
    for operand in form.operands("a constraint"):
        yield from _constraints(operand, scope)


def _constraints(form: Form, scope: Scope) -> Iterator[Constraint]:
    operator = "at end" if form[:2] == ["at", "end"] else form.head
    if not form or operator == "and":
        yield from _constraint_list(form, scope)
    elif operator == "forall":
        declared, inner = scope.outer_quantifier(form)
        for constraint in _constraints(form.form(2, "a constraint"), inner):
            yield replace(constraint, variables=declared + constraint.variables)
    elif operator in CONSTRAINTS:
        times, conditions = CONSTRAINTS[operator]
        first = len(operator.split())
        form.expect(first + times + conditions, f"({operator}{' TIME' * times}{' CONDITION' * conditions})")
        yield Constraint(
            operator,
            tuple(_time(form, first + i) for i in range(times)),
            tuple(scope.condition(form.form(i, "a condition")) for i in range(first + times, len(form))),
        )
    elif operator == "preference":
        raise form.error(NO_PREFERENCES)
    else:
        raise form.error(f"{form} is not a PDDL3 constraint.{suggestion(operator, CONSTRAINTS)}")


def _time(form: Form, index: int) -> Fraction:
    time = number(form[index])
    if time is None or time < 0:
        raise form.error(f"expected a time of 0 or more in {form}.", index)
    return time


def _problem(instance: _Definition, scope: Scope, objects: Mapping[str, tuple[str, ...]]) -> Problem:
    goal, metric = instance.one(":goal"), instance.one(":metric")
    if goal is None:
        raise instance.form.error("the problem has no :goal.")
    goal.expect(2, "(:goal CONDITION), with (and ...) around several")
    state = _InitialState(scope)
    for section in instance.all(":init"):
        state.read(section)
    return Problem(
        instance.name,
        objects,
        frozenset(fact for fact, holds in state.facts.items() if holds),
        state.values,
        tuple(sorted(state.timed)),
        conjunction([scope.condition(goal.form(1, "a condition"))]),
        tuple(c for section in instance.all(":constraints") for c in _constraint_list(section, scope)),
        _metric(metric, scope) if metric else None,
    )


def _metric(form: Form, scope: Scope) -> Metric:
    form.expect(3, "(:metric minimize QUANTITY)")
    direction = form.word(1, "minimize or maximize")
    if direction not in ("minimize", "maximize"):
        raise form.error(f"expected minimize or maximize, found {direction}.", 1)
    return Metric(direction, replace(scope, clocks=(Clock.TOTAL_TIME,)).quantity(form, 2))


class _InitialState:
    """The facts, values and timed literals read so far from the `:init` sections."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.facts: dict[Atom, bool] = {}
        self.values: dict[Fluent, Fraction] = {}
        self.timed: set[TimedLiteral] = set()

    def read(self, section: Form) -> None:
        for form in section.operands("a fact"):
            head = form.head
            if head == "=":
                self._value(form)
            elif head == "at" and len(form) == 3 and isinstance(form[2], Form):
                if form[2].head == "=":
                    raise form.error("timed initial fluents are not supported: a timed literal sets a fact.")
                self.timed.add(TimedLiteral(_time(form, 1), *self.scope.literal(form[2])))
            elif head == "and":
                self.read(form)
            else:
                fact, holds = self.scope.literal(form)
                if self.facts.setdefault(fact, holds) != holds:
                    raise form.error(f"{fact} is said to be both true and false.")

    def _value(self, form: Form) -> None:
        form.expect(3, "(= FLUENT NUMBER)")
        fluent, value = self.scope.fluent(form, 1), constant(form, 2)
        if self.values.setdefault(fluent, value) is not value and self.values[fluent] != value:
            raise form.error(f"{fluent} is given two different values.")
