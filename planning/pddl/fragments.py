"""Reading one piece of PDDL from a scenario, an option or a move, and checking it against a task."""

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from planning.model.domain import Action, Domain
from planning.model.expression import Condition, Fluent, Not, Quantity, TimeTerm, Variable, form
from planning.model.numbers import literal
from planning.model.plan import Call
from planning.model.task import Task, preference_values
from planning.pddl.actions import read_action
from planning.pddl.derived import with_rules
from planning.pddl.expressions import Scope
from planning.pddl.syntax import Form, parse


class Observed(NamedTuple):
    """The truth of a fact or the value of a fluent. A timed literal or a timed value also has a `time`."""

    variable: Variable
    value: bool | Fraction
    time: Fraction | None = None

    def __str__(self) -> str:
        if isinstance(self.variable, Fluent):
            text = form("=", self.variable, literal(Fraction(self.value)))
        else:
            text = str(self.variable if self.value else Not(self.variable))
        return text if self.time is None else form("at", literal(self.time), text)


def parse_condition(text: str, task: Task, file: str = "condition", *, final: bool = False) -> Condition:
    """A condition. If it is about the `final` state, it may mention `(total-time)` and `is-violated`."""
    scope = _final_scope(task) if final else Scope(task.domain, task.objects)
    return scope.condition(_parse_one(text, file).form(0, "a condition"))


def parse_quantity(text: str, task: Task, file: str = "quantity") -> Quantity:
    """A quantity in the final state, which may mention `(total-time)` and `is-violated`."""
    return _final_scope(task).quantity(_parse_one(text, file), 0)


def _final_scope(task: Task) -> Scope:
    return Scope(
        task.domain, task.objects, clocks=(TimeTerm.TOTAL_TIME,), preferences=preference_values(task)
    )


def parse_variable(text: str, task: Task, file: str = "pattern") -> Variable:
    """A basic fact or a fluent, in which variables may stand for objects."""
    outer, domain = _parse_one(text, file), task.domain
    item = outer.form(0, "a fact or a fluent")
    scope = Scope(domain, task.objects, pattern=True)
    if item.head in domain.predicates:
        return scope.literal(item)[0]
    scope.arguments(item, "predicate or function", {**domain.predicates, **domain.functions})
    return scope.fluent(outer, 0)


def parse_pattern(text: str, task: Task, file: str = "pattern") -> Call:
    """A call of an action, in which variables may stand for objects. A bare name matches every call."""
    signatures = {name: action.parameters for name, action in task.domain.actions.items()}
    outer = _parse_one(text, file)
    item = outer[0] if isinstance(outer[0], Form) else outer
    if len(item) == 1 and item.head in signatures:
        return Call(item.head, tuple(parameter.name for parameter in signatures[item.head]))
    scope = Scope(task.domain, task.objects, pattern=True)
    return Call(item.head, scope.arguments(item, "action", signatures))


def parse_observed(text: str, task: Task, file: str = "observe") -> Observed:
    """A fact, a negated fact or a value, perhaps with a time, written as in a problem's `:init`."""
    item = _parse_one(text, file).form(0, "a fact, a value or a timed literal")
    return Observed(*Scope(task.domain, task.objects).statement(item))


def parse_action(text: str, task: Task, file: str = "action") -> Action:
    """The definition of an action, written as in a domain."""
    item = _parse_one(text, file).form(0, "an action")
    if item.head not in (":action", ":durative-action"):
        raise item.error(f"expected an action, found {item}.")
    return read_action(item, Scope(task.domain, task.objects))[0]


def parse_rules(texts: Iterable[str], task: Task, file: str = "rule") -> Domain:
    """The task's domain with these rules of derived predicates added. Each is written as in a domain."""
    sections = [_parse_one(text, file).form(0, "a rule") for text in texts]
    for section in sections:
        if section.head != ":derived":
            raise section.error(f"expected the rule of a derived predicate, found {section}.")
    return with_rules(sections, Scope(task.domain, task.objects))


def _parse_one(text: str, file: str) -> Form:
    """Parse text that must hold exactly one expression, and return the outer list around it."""
    outer = parse(text, file)
    if len(outer) != 1:
        raise outer.error(f"expected one expression, found {len(outer)}.", 1 if outer else None)
    return outer
