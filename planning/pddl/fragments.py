"""Reading one piece of PDDL from a scenario, an option or a move, and checking it against a task."""

from planning.model.domain import Action
from planning.model.expression import Clock, Condition, Quantity, Variable
from planning.model.plan import Call
from planning.model.task import Task
from planning.pddl.actions import read_action
from planning.pddl.expressions import Scope
from planning.pddl.syntax import Form, parse


def parse_condition(text: str, task: Task, file: str = "condition", *, final: bool = False) -> Condition:
    """A condition. If it is about the `final` state, it may mention `(total-time)`."""
    scope = Scope(task.domain, task.objects, clocks=(Clock.TOTAL_TIME,) if final else ())
    return scope.condition(_parse_one(text, file).form(0, "a condition"))


def parse_quantity(text: str, task: Task, file: str = "quantity") -> Quantity:
    """A quantity in the final state, which may mention `(total-time)`."""
    return Scope(task.domain, task.objects, clocks=(Clock.TOTAL_TIME,)).quantity(_parse_one(text, file), 0)


def parse_variable(text: str, task: Task, file: str = "pattern") -> Variable:
    """A fact or a fluent, in which variables may stand for objects."""
    outer, domain = _parse_one(text, file), task.domain
    form = outer.form(0, "a fact or a fluent")
    scope = Scope(domain, task.objects, pattern=True)
    if form.head in domain.predicates:
        return scope.atom(form)
    scope.arguments(form, "predicate or function", {**domain.predicates, **domain.functions})
    return scope.fluent(outer, 0)


def parse_pattern(text: str, task: Task, file: str = "pattern") -> Call:
    """A call of an action, in which variables may stand for objects. A bare name matches every call."""
    signatures = {name: action.parameters for name, action in task.domain.actions.items()}
    outer = _parse_one(text, file)
    form = outer[0] if isinstance(outer[0], Form) else outer
    if len(form) == 1 and form.head in signatures:
        return Call(form.head, tuple(parameter.name for parameter in signatures[form.head]))
    scope = Scope(task.domain, task.objects, pattern=True)
    return Call(form.head, scope.arguments(form, "action", signatures))


def parse_action(text: str, task: Task, file: str = "action") -> Action:
    """The definition of an action, written as in a domain."""
    form = _parse_one(text, file).form(0, "an action")
    if form.head not in (":action", ":durative-action"):
        raise form.error(f"expected an action, found {form}.")
    return read_action(form, Scope(task.domain, task.objects))


def _parse_one(text: str, file: str) -> Form:
    """Parse text that must hold exactly one expression, and return the outer list around it."""
    outer = parse(text, file)
    if len(outer) != 1:
        raise outer.error(f"expected one expression, found {len(outer)}.", 1 if outer else None)
    return outer
