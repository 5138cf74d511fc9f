"""Reading instantaneous and durative actions, and the goal."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import starmap
from typing import NamedTuple

from planning.errors import suggestion
from planning.model.domain import (
    Action,
    Change,
    Constraint,
    DurationBound,
    Effect,
    Moment,
    Preference,
    Timed,
    Update,
)
from planning.model.expression import (
    Arithmetic,
    Condition,
    Equals,
    Forall,
    Not,
    Number,
    Parameter,
    Quantity,
    TimeTerm,
    conjunction,
    conjuncts,
)
from planning.model.numbers import EPSILON
from planning.pddl.constraints import is_preference, named_preference
from planning.pddl.expressions import COMPARISONS, NO_CONCURRENCY, Scope, name, typed_list
from planning.pddl.syntax import Form, Node

_UPDATES = ("assign", "increase", "decrease", "scale-up", "scale-down")
_KEYS = {
    ":action": (":agent", ":parameters", ":precondition", ":effect"),
    ":durative-action": (":agent", ":parameters", ":duration", ":condition", ":effect"),
}
_MOMENTS = {tuple(moment.value.split()): moment for moment in Moment}
_ONE = Number(Fraction(1))


class _AgentParameter(NamedTuple):
    """The `parameter` that stands for an action's agent, and the `constant` that it must be, if there is one."""

    parameter: Parameter
    constant: str | None = None


def read_action(form: Form, scope: Scope) -> tuple[Action, list[Preference]]:
    """The action, and the preferences among its conditions. The `:agent` of MA-PDDL is the first parameter."""
    action_name = name(form, 1, "the action's name")
    agent, fields = _fields(form, scope)
    declared, scope = scope.binding(fields.get(":parameters", Form()), (agent.parameter,) if agent else ())
    duration, moment = None, None
    if form.head == ":action":
        moment = Moment.START
    elif ":duration" in fields:
        duration = tuple(_bounds(fields[":duration"], scope, Moment.START))
        scope = replace(scope, clocks=(TimeTerm.DURATION,))
    else:
        raise form.error(f"the durative action {action_name} has no :duration.")
    required = fields.get(":condition") or fields.get(":precondition", Form())
    soft: list[Preference] = []
    conditions = tuple(_conditions(required, scope, moment, soft))
    if agent and agent.constant:
        conditions = (Timed(Moment.START, Equals(agent.parameter.name, agent.constant)), *conditions)
    effects = tuple(_effects(fields.get(":effect", Form()), scope, moment))
    # A preference's own variables are those that its scope has after the action's parameters.
    soft = [
        replace(p, action=action_name, parameters=declared, variables=p.variables[len(declared) :])
        for p in soft
    ]
    return Action(action_name, declared, duration, conditions, effects), soft


def _fields(form: Form, scope: Scope) -> tuple[_AgentParameter | None, dict[str, Form]]:
    """An action's `:agent`, if it has one, and the other parts of its definition by their keywords."""
    keys = _KEYS[form.head]
    fields: dict[str, Form] = {}
    agent = None
    index = 2
    while index < len(form):
        key = form.word(index, " or ".join(keys[1:]))
        if key == ":concurrent":
            raise form.error(f"the part {key} cannot be read. {NO_CONCURRENCY}", index)
        if key not in keys:
            raise form.error(f"{form.head} has no part {key}.{suggestion(key, keys)}", index)
        if key in fields or (agent and key == ":agent"):
            raise form.error(f"{key} is given twice.", index)
        following = index + 2
        if key == ":agent":
            following = next((i for i in range(index + 1, len(form)) if _is_keyword(form[i])), len(form))
            agent = _agent(form, index, following, scope)
        else:
            fields[key] = form.form(index + 1, f"the {key[1:]}")
        index = following
    return agent, fields


def _is_keyword(node: Node) -> bool:
    return isinstance(node, str) and node.startswith(":")


def _agent(form: Form, index: int, stop: int, scope: Scope) -> _AgentParameter:
    """The agent between these places: a variable, a constant or a type. The last two get a variable of their own."""
    inner, types = form[index + 1] if stop == index + 2 else "", scope.domain.types
    if isinstance(inner, Form):
        listed = list(typed_list(inner, 0, "a variable", types))
    else:
        listed = list(typed_list(form, index + 1, "a variable", types, stop))
    if len(listed) != 1:
        raise form.error("expected one variable, constant or type, as in :agent ?truck - truck.", index)
    word, own_types = listed[0]
    if word.startswith("?"):
        return _AgentParameter(Parameter(word, own_types))
    variable = "?agent"
    while form.has(variable):
        variable += "2"
    if word in scope.objects and scope.domain.admits(own_types, scope.objects[word]):
        return _AgentParameter(Parameter(variable, scope.objects[word]), word)
    if (word in types or word == "object") and own_types == ("object",):
        return _AgentParameter(Parameter(variable, (word,)))
    hint = suggestion(word, [*scope.objects, *types]) if word not in scope.objects else ""
    wanted = "or a type" if own_types == ("object",) else f"of type {' or '.join(own_types)}"
    hint = hint or f" Did you mean ?{word}?"
    raise form.error(f"the agent {word} is not a constant {wanted}.{hint}", index + 1)


def _moment(form: Form) -> Moment | None:
    """The form's time tag, such as `at start`, or None. A predicate named `at` is not mistaken for a tag."""
    if len(form) == 3 and isinstance(form[1], str) and isinstance(form[2], Form):
        return _MOMENTS.get((form.head, form[1]))
    return None


def _bounds(form: Form, scope: Scope, moment: Moment) -> Iterator[DurationBound]:
    form.split_operator()
    if not form or form.head == "and":
        for operand in form.operands("a duration constraint"):
            yield from _bounds(operand, scope, moment)
    elif (tag := _moment(form)) and tag is not Moment.THROUGHOUT:
        yield from _bounds(form.form(2, "a duration constraint"), scope, tag)
    elif form.head not in COMPARISONS or len(form) != 3 or form[1] != "?duration":
        raise form.error(f"expected (= ?duration VALUE), or the same with <= or >=, found {form}.")
    elif form.head in ("<", ">"):  # Unified Planning writes strict bounds.
        inside = Arithmetic("-" if form.head == "<" else "+", (scope.quantity(form, 2), Number(EPSILON)))
        yield DurationBound(f"{form.head}=", inside, moment)
    else:
        yield DurationBound(form.head, scope.quantity(form, 2), moment)


def _conditions(
    form: Form, scope: Scope, moment: Moment | None, soft: list[Preference] | None = None
) -> Iterator[Timed]:
    """The conjuncts of a condition, each with its moment. If `moment` is None they need time tags.

    Where preferences are allowed, they are added to `soft`. Each gets all the variables that are in its scope.
    """
    if not form or form.head == "and":
        for operand in form.operands("a condition"):
            yield from _conditions(operand, scope, moment, soft)
    elif tag := _moment(form):
        if moment is not None:
            raise form.error(f"{form} has a time tag where none can stand.")
        yield from _conditions(form.form(2, "a condition"), scope, tag, soft)
    elif soft is not None and is_preference(form):
        preference, body = named_preference(form)
        wanted = (Constraint(t.moment.value, (), (t.condition,)) for t in _conditions(body, scope, moment))
        soft.append(Preference(preference, tuple(wanted), tuple(starmap(Parameter, scope.variables.items()))))
    elif form.head == "forall" and (moment is None or form.has("preference")):
        # The time tags or the preferences are inside the quantifier, so each conjunct gets a copy of it.
        declared, inner = scope.outer_quantifier(form) if form.has("preference") else scope.quantifier(form)
        for timed in _conditions(form.form(2, "a condition"), inner, moment, soft):
            yield Timed(timed.moment, Forall(declared, timed.condition))
    elif moment is not None:
        yield from (Timed(moment, part) for part in conjuncts(scope.condition(form)))
    else:
        raise form.error(f"the condition {form} needs a time: at start, over all or at end.")


def read_goal(form: Form, scope: Scope) -> tuple[Condition, list[Preference]]:
    """The hard part of a goal, and its preferences. A goal is read like the end condition of an action."""
    soft: list[Preference] = []
    hard = conjunction(timed.condition for timed in _conditions(form, scope, Moment.END, soft))
    return hard, [
        replace(p, constraints=(Constraint("at end", (), (conjunction(p.conditions),)),)) for p in soft
    ]


def _effects(form: Form, scope: Scope, moment: Moment | None) -> Iterator[Effect]:
    if not form or form.head == "and":
        for operand in form.operands("an effect"):
            yield from _effects(operand, scope, moment)
    elif tag := _moment(form):
        if tag is Moment.THROUGHOUT and not _mentions_time(form):
            raise form.error("an effect happens at start or at end, not over all.")
        if moment is not None:
            raise form.error(f"{form} has a time tag where none can stand.")
        yield from _effects(form.form(2, "an effect"), scope, tag)
    elif form.head == "forall":
        declared, inner = scope.outer_quantifier(form)
        for effect in _effects(form.form(2, "an effect"), inner, moment):
            yield replace(effect, variables=declared + effect.variables)
    elif form.head == "when":
        form.expect(3, "(when CONDITION EFFECT)")
        guards = tuple(_conditions(form.form(1, "a condition"), scope, moment))
        for effect in _effects(form.form(2, "an effect"), scope, moment):
            if effect.moment is not Moment.END and any(guard.moment is not Moment.START for guard in guards):
                kind = "an effect at start" if effect.moment is Moment.START else "a continuous effect"
                raise form.error(f"{kind} cannot depend on a condition that is tested later.")
            yield replace(effect, guards=guards + effect.guards)
    elif moment is Moment.THROUGHOUT or _mentions_time(form):
        if moment not in (None, Moment.THROUGHOUT):
            raise form.error(
                "a continuous effect (#t) belongs in a durative action, with no at start or at end."
            )
        yield Effect(Moment.THROUGHOUT, _continuous(form, scope))
    else:
        change = _change(form, scope)
        if moment is None:
            raise form.error(f"the effect {form} needs a time: at start or at end.")
        yield Effect(moment, change)


def _change(form: Form, scope: Scope) -> Change:
    if form.head in _UPDATES and form.head not in scope.domain.predicates:
        form.expect(3, f"({form.head} FLUENT AMOUNT)")
        return Update(form.head, scope.fluent(form, 1), scope.quantity(form, 2))
    fact, holds = scope.literal(form)
    return fact if holds else Not(fact)


def _mentions_time(node: Node) -> bool:
    """Whether `#t` is in the expression, perhaps joined to an operator."""
    return node.endswith("#t") if isinstance(node, str) else any(map(_mentions_time, node))


def _continuous(form: Form, scope: Scope) -> Update:
    """A continuous effect, with its rate as the amount."""
    if form.head not in ("increase", "decrease") or len(form) != 3:
        raise form.error(f"expected (increase FLUENT (* #t RATE)), or the same with decrease, found {form}.")
    return Update(form.head, scope.fluent(form, 1), _rate(form, 2, scope))


def _rate(parent: Form, index: int, scope: Scope) -> Quantity:
    """What `#t` is multiplied by. It may stand anywhere in a product, or in the first operand of a quotient."""
    item = parent[index]
    if item == "#t":
        return _ONE
    if isinstance(item, Form):
        item.split_operator()
        timed = [i for i in range(1, len(item)) if _mentions_time(item[i])]
        if len(timed) == 1 and (item.head == "*" or (item.head == "/" and timed == [1])) and len(item) > 2:
            operands = [
                _rate(item, i, scope) if i in timed else scope.quantity(item, i) for i in range(1, len(item))
            ]
            if item.head == "*" and item[timed[0]] == "#t":
                del operands[timed[0] - 1]
            return operands[0] if len(operands) == 1 else Arithmetic(item.head, tuple(operands))
    cause = f"non-linear continuous change is not supported: expected (* #t RATE), found {item}."
    raise parent.error(cause, index)
