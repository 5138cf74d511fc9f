"""Reading PDDL3 constraints, and the preferences among them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from planning.errors import suggestion
from planning.model.domain import Constraint, Preference
from planning.pddl.expressions import CONSTRAINTS, Scope, name
from planning.pddl.syntax import Form, time_at

UNNAMED = "unnamed"
"""The name of a preference that is written without one."""


def read_constraints(
    sections: Iterable[Form], scope: Scope
) -> tuple[tuple[Constraint, ...], list[Preference]]:
    """The hard constraints of these `:constraints` sections, and their preferences."""
    found = [rule for section in sections for rule in _all_of(section, scope)]
    hard = tuple(rule for rule in found if isinstance(rule, Constraint))
    return hard, [rule for rule in found if isinstance(rule, Preference)]


def is_preference(form: Form) -> bool:
    """Whether the list is a preference. A predicate of that name has no list among its arguments."""
    return form.head == "preference" and isinstance(form[-1], Form)


def named_preference(form: Form) -> tuple[str, Form]:
    """The name of a preference, and what it prefers."""
    if len(form) == 2:
        return UNNAMED, form.form(1, "a condition")
    form.expect(3, "(preference NAME CONDITION)")
    return name(form, 1, "the name of the preference"), form.form(2, "a condition")


def _all_of(form: Form, scope: Scope) -> Iterator[Constraint | Preference]:
    for operand in form.operands("a constraint"):
        yield from _constraints(operand, scope)


def _constraints(form: Form, scope: Scope) -> Iterator[Constraint | Preference]:
    operator = "at end" if form[:2] == ["at", "end"] else form.head
    if not form or operator == "and":
        yield from _all_of(form, scope)
    elif operator == "forall":
        declared, inner = scope.outer_quantifier(form)
        for rule in _constraints(form.form(2, "a constraint"), inner):
            yield replace(rule, variables=declared + rule.variables)
    elif operator in CONSTRAINTS:
        times, conditions = CONSTRAINTS[operator]
        first = len(operator.split())
        form.expect(first + times + conditions, f"({operator}{' TIME' * times}{' CONDITION' * conditions})")
        yield Constraint(
            operator,
            tuple(time_at(form, first + i) for i in range(times)),
            tuple(scope.condition(form.form(i, "a condition")) for i in range(first + times, len(form))),
        )
    elif is_preference(form):
        preference, body = named_preference(form)
        rules = list(_constraints(body, scope))
        if any(isinstance(rule, Preference) for rule in rules):
            raise body.error("a preference cannot stand inside another.")
        yield Preference(preference, tuple(rule for rule in rules if isinstance(rule, Constraint)))
    else:
        raise form.error(f"{form} is not a PDDL3 constraint.{suggestion(operator, CONSTRAINTS)}")
