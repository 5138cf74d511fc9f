"""Comparing definitions of an action, ignoring the order of their parts and the names of their variables."""

from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256

from planning.model.domain import Action, Effect, Moment, Timed
from planning.model.expression import (
    And,
    Arithmetic,
    Atom,
    Binding,
    Compare,
    Condition,
    Derived,
    Equals,
    Exists,
    Forall,
    Or,
    Parameter,
    Quantity,
    bound,
    with_parts,
)
from planning.model.ground import bind_change, bind_quantity

_CONDITIONS = {Moment.START: "CQA-02", Moment.THROUGHOUT: "CQA-04", Moment.END: "CQA-06"}
_EFFECTS = {Moment.START: "CQA-09", Moment.THROUGHOUT: "CQA-11", Moment.END: "CQA-11"}
"""A continuous effect is done when its step ends, so it counts among the end effects."""
_MIRRORED = {">": "<", ">=": "<="}

PARTS = {
    "CQA-02": "start conditions",
    "CQA-04": "invariants",
    "CQA-06": "end conditions",
    "CQA-09": "start effects",
    "CQA-11": "end effects",
    "CQAT-02": "duration",
}
"""The parts of an action, by the id of the question that asks whether the part is as stated."""


def parts(action: Action, like: Action | None = None) -> Mapping[str, list[str]]:
    """The text of each of the `PARTS`, in canonical form. The parameters get the names that they have in `like`."""
    binding = _parameter_names(action, like)
    found: dict[str, list[str]] = {question: [] for question in PARTS}
    for timed in _timed(action.conditions, binding):
        found[_CONDITIONS[timed.moment]].append(str(timed.condition))
    for effect in sorted((_effect(effect, binding) for effect in action.effects), key=str):
        is_plain = not (effect.guards or effect.variables or effect.moment is Moment.THROUGHOUT)
        found[_EFFECTS[effect.moment]].append(str(effect.change if is_plain else effect))
    bounds = {str(replace(each, limit=_quantity(each.limit, binding))) for each in action.duration or ()}
    found["CQAT-02"] = sorted(bounds) if action.durative else ["none"]
    return found


def digest(action: Action) -> str:
    """A short text that is the same for two definitions with the same canonical form."""
    # Records and memories hold these digests, so the canonical form must not change.
    return "definition " + sha256(repr(parts(action)).encode()).hexdigest()[:12]


def strictest(action: Action, other: Action) -> Action:
    """The action with the other definition's conditions as well as its own."""
    own, others = (_timed(each.conditions, _parameter_names(each, action)) for each in (action, other))
    return replace(action, conditions=tuple(dict.fromkeys(own + others)))


def _parameter_names(action: Action, like: Action | None) -> Binding:
    """For each parameter, the name that it has in `like`, or else a numbered name."""
    return {p.name: like.parameters[i].name if like else f"?p{i}" for i, p in enumerate(action.parameters)}


def _inside(variables: tuple[Parameter, ...], binding: Binding) -> tuple[tuple[Parameter, ...], Binding]:
    """The variables of a quantifier with canonical names, and the binding for the quantifier's body."""
    fresh = {variable.name: f"?v{len(binding) + i}" for i, variable in enumerate(variables)}
    inner = {**binding, **fresh, **{name: name for name in fresh.values()}}  # Grows even if a name is reused.
    return tuple(Parameter(fresh[v.name], v.types) for v in variables), inner


def _timed(conditions: tuple[Timed, ...], binding: Binding) -> tuple[Timed, ...]:
    return tuple(sorted({Timed(t.moment, _condition(t.condition, binding)) for t in conditions}, key=str))


def _effect(effect: Effect, binding: Binding) -> Effect:
    variables, inner = _inside(effect.variables, binding)
    return Effect(effect.moment, bind_change(effect.change, inner), _timed(effect.guards, inner), variables)


def _quantity(quantity: Quantity, binding: Binding) -> Quantity:
    if not isinstance(quantity, Arithmetic):
        return bind_quantity(quantity, binding)
    operands = [_quantity(operand, binding) for operand in quantity.operands]
    if quantity.operator in "+*":
        operands.sort(key=str)
    return Arithmetic(quantity.operator, tuple(operands))


def _condition(condition: Condition, binding: Binding) -> Condition:
    match condition:
        case Atom(name, args):
            return Atom(name, bound(args, binding))
        case Derived(fact):
            return fact
        case Equals(left, right):
            return Equals(*sorted(bound((left, right), binding)))
        case Compare(symbol, first, second):
            sides = [_quantity(first, binding), _quantity(second, binding)]
            if symbol in _MIRRORED:
                return Compare(_MIRRORED[symbol], sides[1], sides[0])
            return Compare(symbol, *(sorted(sides, key=str) if symbol == "=" else sides))
        case And(operands) | Or(operands):
            return type(condition)(tuple(sorted({_condition(o, binding) for o in operands}, key=str)))
        case Forall(variables, body) | Exists(variables, body):
            renamed, inner = _inside(variables, binding)
            return type(condition)(renamed, _condition(body, inner))
    return with_parts(condition, lambda part: _condition(part, binding))
