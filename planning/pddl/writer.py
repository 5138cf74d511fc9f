"""Writing a task as PDDL that reads back as an equal task. Norms are not part of PDDL, and are left out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from planning.model.domain import Action, Constraint, Effect, Preference
from planning.model.expression import (
    Compare,
    Equals,
    Exists,
    Fluent,
    Forall,
    Imply,
    Not,
    Number,
    Or,
    Parameter,
    conjuncts,
    form,
    walk,
)
from planning.model.numbers import literal
from planning.model.preferences import as_conditions
from planning.model.problem import Metric
from planning.model.task import Task

_REQUIREMENTS = {
    Not: ":negative-preconditions",
    Or: ":disjunctive-preconditions",
    Imply: ":disjunctive-preconditions",
    Equals: ":equality",
    Exists: ":existential-preconditions",
    Forall: ":universal-preconditions",
}


def domain_text(task: Task) -> str:
    """The task's domain as PDDL. Its `:requirements` cover both the domain and the problem.

    >>> from planning import parse_task
    >>> task = parse_task("(define (domain d) (:predicates (lit)))", "(define (problem p) (:goal (lit)))")
    >>> print(domain_text(task), end="")
    (define (domain d)
      (:requirements :strips :typing)
      (:predicates
        (lit)))
    """
    domain = task.domain
    return _definition(
        form("domain", domain.name),
        form(":requirements", *dict.fromkeys(_requirements(task))),
        _block(":types", _typed(domain.types)),
        _block(":constants", _typed(domain.constants)),
        _block(":predicates", _signatures(domain.predicates)),
        _block(":functions", _signatures(domain.functions)),
        _constraints(domain.constraints, (p for p in domain.preferences if not p.action)),
        *map(str, domain.rules),
        *(action_text(action, domain.preferences) for action in domain.actions.values()),
    )


def problem_text(task: Task) -> str:
    """The task's problem as PDDL.

    >>> from planning import parse_task
    >>> task = parse_task("(define (domain d) (:predicates (lit)))", "(define (problem p) (:goal (lit)))")
    >>> print(problem_text(task), end="")
    (define (problem p)
      (:domain d)
      (:init)
      (:goal (lit)))
    """
    problem = task.problem
    values = (form("=", fluent, literal(value)) for fluent, value in sorted(problem.values.items()))
    soft_goals = [_preference(p, p.constraints[0].conditions) for p in problem.preferences if p.is_goal]
    return _definition(
        form("problem", problem.name),
        form(":domain", task.domain.name),
        _block(":objects", _typed(problem.objects)),
        _block(":init", [*sorted(problem.facts), *values, *problem.timed_changes]) or "(:init)",
        form(":goal", _conjunction([*conjuncts(problem.goal), *soft_goals]) if soft_goals else problem.goal),
        _constraints(problem.constraints, (p for p in problem.preferences if not p.is_goal)),
        form(":metric", problem.metric) if problem.metric else "",
    )


def action_text(action: Action, preferences: Iterable[Preference] = ()) -> str:
    """The action's definition as PDDL, with those of the preferences that belong to it."""
    fields = {":parameters": form(*action.parameters)}
    soft = [_step_preference(p, action) for p in preferences if p.action == action.name]
    if action.duration is None:
        fields[":precondition"] = _conjunction([*(timed.condition for timed in action.conditions), *soft])
        fields[":effect"] = _conjunction(map(_untimed, action.effects))
    else:
        bounds = action.duration
        fields[":duration"] = str(bounds[0]) if len(bounds) == 1 else form("and", *bounds)
        fields[":condition"] = _conjunction([*action.conditions, *soft])
        fields[":effect"] = _conjunction(action.effects)
    head = f"{':durative-action' if action.durative else ':action'} {action.name}"
    return _block(head, (f"{key} {text}" for key, text in fields.items()))


def _preference(preference: Preference, wanted: Sequence[object]) -> str:
    text = form("preference", preference.name, wanted[0] if len(wanted) == 1 else form("and", *wanted))
    return form("forall", form(*preference.variables), text) if preference.variables else text


def _step_preference(preference: Preference, action: Action) -> str:
    variables, timed = as_conditions(preference, action)
    wanted = [t if action.durative else t.condition for t in timed]
    return _preference(replace(preference, variables=variables), wanted)


def _untimed(effect: Effect) -> str:
    """The effect of an instantaneous action, which has no time tags."""
    text = str(effect.change)
    if effect.guards:
        text = form("when", form("and", *(guard.condition for guard in effect.guards)), text)
    return form("forall", form(*effect.variables), text) if effect.variables else text


def _requirements(task: Task) -> Iterator[str]:
    domain, problem = task.domain, task.problem
    actions = domain.actions.values()
    effects = [effect for action in actions for effect in action.effects]
    constraints = [*domain.constraints, *problem.constraints]
    conditions = [problem.goal, *(timed.condition for action in actions for timed in action.tests)]
    conditions += [condition for constraint in constraints for condition in constraint.conditions]
    conditions += [condition for preference in task.preferences for condition in preference.conditions]
    conditions += [rule.body for rule in domain.rules]
    used = {type(part) for part in walk(*conditions)}
    yield from (":strips", ":typing")
    yield from (flag for kind, flag in _REQUIREMENTS.items() if kind in used)
    optional = {
        ":conditional-effects": any(effect.guards or effect.variables for effect in effects),
        ":action-costs" if _has_only_action_costs(task, used) else ":fluents": domain.functions,
        ":durative-actions": any(action.durative for action in actions),
        ":duration-inequalities": any(a.durative and not a.has_exact_duration for a in actions),
        ":continuous-effects": domain.continuous,
        ":derived-predicates": domain.derived,
        ":timed-initial-literals": problem.timed_changes,
        ":constraints": constraints or any(not (p.action or p.is_goal) for p in task.preferences),
        ":preferences": task.preferences,
    }
    yield from (flag for flag, needed in optional.items() if needed)


def _has_only_action_costs(task: Task, used: set[type]) -> bool:
    """Whether numbers are only added to `(total-cost)`. Classical planners accept that, but refuse `:fluents`."""
    actions, cost = task.domain.actions.values(), Fluent("total-cost")
    updates = [update for action in actions for update in action.updates]
    return (
        cost.name in task.domain.functions
        and Compare not in used
        and task.problem.metric in (None, Metric("minimize", cost))
        and not task.problem.timed_values
        and not any(action.durative for action in actions)
        and all(u.operator == "increase" and u.fluent == cost for u in updates)
        and all(isinstance(u.amount, Number | Fluent) and u.amount != cost for u in updates)
    )


def _typed(names: Mapping[str, tuple[str, ...]]) -> Iterator[str]:
    return (f"{name} - {kind}" for name, types in names.items() for kind in types)


def _signatures(table: Mapping[str, tuple[Parameter, ...]]) -> Iterator[str]:
    return (form(name, *signature) for name, signature in table.items())


def _constraints(constraints: Iterable[Constraint], preferences: Iterable[Preference]) -> str:
    rules = [*constraints, *(_preference(preference, preference.constraints) for preference in preferences)]
    return form(":constraints", _conjunction(rules)) if rules else ""


def _conjunction(items: Iterable[object]) -> str:
    return "(and" + "".join(f"\n      {item}" for item in items) + ")"


def _block(head: str, items: Iterable[object]) -> str:
    body = "".join(f"\n    {item}" for item in items)
    return f"({head}{body})" if body else ""


def _definition(title: str, *sections: str) -> str:
    return f"(define {title}" + "".join(f"\n  {section}" for section in sections if section) + ")\n"
