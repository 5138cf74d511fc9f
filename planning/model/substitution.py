"""Putting other terms in place of the variables of a condition that is not ground."""

from itertools import count

from planning.model.expression import (
    Atom,
    Binding,
    Compare,
    Condition,
    Equals,
    Exists,
    Forall,
    Parameter,
    bound,
    with_parts,
)
from planning.model.ground import bind_quantity


def substituted(condition: Condition, binding: Binding) -> Condition:
    """The condition with the binding's terms in place of its variables.

    A quantifier whose variable is one of those terms gets another variable, so that it does not capture the term.

    >>> near = Exists((Parameter("?y"),), Atom("road", ("?x", "?y")))
    >>> print(substituted(near, {"?x": "?y"}))
    (exists (?y-2 - object) (road ?y ?y-2))
    """
    match condition:
        case Atom(name, args):
            return Atom(name, bound(args, binding))
        case Equals(left, right):
            return Equals(*bound((left, right), binding))
        case Compare(symbol, first, second):
            return Compare(symbol, bind_quantity(first, binding), bind_quantity(second, binding))
        case Forall(variables, body) | Exists(variables, body):
            renamed, inner = apart_from(variables, binding)
            return type(condition)(renamed, substituted(body, inner))
    return with_parts(condition, lambda part: substituted(part, binding))


def apart_from(variables: tuple[Parameter, ...], binding: Binding) -> tuple[tuple[Parameter, ...], Binding]:
    """A quantifier's variables with names that are not among the binding's terms, and the binding for its body."""
    own = {variable.name for variable in variables}
    inner = {old: new for old, new in binding.items() if old not in own}
    for name, _ in variables:
        taken = {*inner.values(), *(own - {name})}
        inner[name] = next(new for n in count(1) if (new := name if n == 1 else f"{name}-{n}") not in taken)
    return tuple(Parameter(inner[name], types) for name, types in variables), inner
