"""The declarations that a listener needs in order to read a move."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import TypeAlias

from dialogue.beliefs.belief import NAME
from dialogue.support.wire import Data
from planning.errors import UsageError
from planning.model.domain import Action, DerivedRule, Domain
from planning.model.editing import with_constants
from planning.model.expression import (
    Atom,
    Derived,
    Equals,
    Exists,
    Expression,
    Fluent,
    Forall,
    Parameter,
    form,
    terms_in,
    walk,
)
from planning.model.task import Task, per_domain_and_objects
from planning.pddl.fragments import parse_rules
from planning.words import listed

Types: TypeAlias = tuple[str, ...]


@dataclass(frozen=True)
class Terms(Data):
    """Types with their parents, objects with their types, and the types of each predicate's and function's
    parameters. `derived` has the rules of each derived predicate among them, as PDDL."""

    types: Mapping[str, Types] = field(default_factory=dict)
    objects: Mapping[str, Types] = field(default_factory=dict)
    predicates: Mapping[str, tuple[Types, ...]] = field(default_factory=dict)
    functions: Mapping[str, tuple[Types, ...]] = field(default_factory=dict)
    derived: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def well_formed(self) -> bool:
        """Whether every name is a PDDL name, and every type is declared here."""
        signatures = (*self.predicates.values(), *self.functions.values())
        used = [*self.types.values(), *self.objects.values(), *(types for s in signatures for types in s)]
        names = (*self.types, *self.objects, *self.predicates, *self.functions)
        declared = {"object", *self.types}
        if not self.derived.keys() <= self.predicates.keys():
            return False
        return all(map(NAME.fullmatch, names)) and all(types and declared.issuperset(types) for types in used)


def terms_of(
    task: Task, expressions: Iterable[Expression], actions: Iterable[str], objects: Iterable[str]
) -> Terms:
    """The task's declarations of everything that these expressions, named actions and objects mention."""
    domain, names, kinds = task.domain, set(objects), set[str]()
    predicates: dict[str, tuple[Types, ...]] = {}
    functions: dict[str, tuple[Types, ...]] = {}
    # Gather every part that names something: of the expressions, the actions, and the rules of derived facts.
    parts = [part for expression in expressions for part in walk(expression)]
    for action in (domain.actions[name] for name in actions):
        parts += _naming_parts(task, action.name)
        variables = (*action.parameters, *(v for effect in action.effects for v in effect.variables))
        kinds.update(kind for variable in variables for kind in variable.types)
    rules = domain.rules_for(parts)
    for rule in rules:
        parts += Atom(rule.predicate), *walk(rule.body)
        kinds.update(kind for parameter in rule.parameters for kind in parameter.types)
    for part in parts:
        if isinstance(part, Derived):
            names.update(part.fact.args)
        elif isinstance(part, Atom | Fluent):
            names.update(part.args)
            table = predicates if isinstance(part, Atom) else functions
            if part.name not in table:
                table[part.name] = _shape(domain.signature(part) or ())
        elif isinstance(part, Equals):
            names.update((part.left, part.right))
        elif isinstance(part, Forall | Exists):
            kinds.update(kind for variable in part.variables for kind in variable.types)
    # A type is declared with all of its ancestors, so that the listener can tell which objects fit it.
    known = {name: task.objects[name] for name in sorted(names) if name in task.objects}
    kinds.update(kind for types in known.values() for kind in types)
    kinds.update(kind for s in (*predicates.values(), *functions.values()) for types in s for kind in types)
    ancestors = sorted({above for kind in kinds for above in domain.ancestors[kind]} - {"object"})
    types = {kind: domain.types[kind] for kind in ancestors}
    return Terms(types, known, predicates, functions, _rule_texts(rules))


def vocabulary(task: Task) -> Terms:
    """Every declaration of the task."""
    domain = task.domain
    predicates = {name: _shape(parameters) for name, parameters in domain.predicates.items()}
    functions = {name: _shape(parameters) for name, parameters in domain.functions.items()}
    return Terms(domain.types, task.objects, predicates, functions, _rule_texts(domain.rules))


def _rule_texts(rules: Iterable[DerivedRule]) -> dict[str, tuple[str, ...]]:
    return {name: tuple(map(str, own)) for name, own in groupby(rules, key=lambda rule: rule.predicate)}


def unknown(task: Task, terms: Terms) -> Iterator[str]:
    """The terms that the task lacks, each as its kind and name."""
    domain = task.domain
    yield from (f"type {name}" for name in terms.types if name not in domain.types)
    yield from (f"object {name}" for name in terms.objects if name not in task.objects)
    yield from (f"predicate {name}" for name in terms.predicates if name not in domain.predicates)
    yield from (f"function {name}" for name in terms.functions if name not in domain.functions)


def extended(task: Task, terms: Terms) -> Task:
    """The task with these declarations added. If the task has them all, the result is the same object.

    A derived predicate that is new comes with its rules, and one that the task has keeps the task's own rules. Raises
    `UsageError` if one name is declared in two ways that cannot both be right.
    """
    old = task.domain
    for name in terms.predicates.keys() & old.predicates.keys() if old.derived or terms.derived else ():
        if (name in old.derived) != (name in terms.derived):
            raise UsageError(f"The predicate {name} is derived in one model and basic in another.")
    types = {name: _both(old.types.get(name, ()), parents) for name, parents in terms.types.items()}
    predicates = _new_signatures("predicate", old.predicates, terms.predicates)
    functions = _new_signatures("function", old.functions, terms.functions)
    domain = old
    if predicates or functions or any(parents != old.types.get(name) for name, parents in types.items()):
        domain = replace(
            old,
            types={**old.types, **types},
            predicates={**old.predicates, **predicates},
            functions={**old.functions, **functions},
        )
    objects = {
        name: narrowest
        for name, theirs in terms.objects.items()
        if (own := task.objects.get(name)) != theirs
        and (narrowest := _narrowest(domain, name, own, theirs)) != own
    }
    if domain is old and not objects:  # Results are cached for each task, so an equal copy would lose them.
        return task
    # A constant whose type has become narrower stays a constant.
    constants = {name: objects.pop(name, own) for name, own in domain.constants.items()}
    problem = replace(task.problem, objects={**task.problem.objects, **objects})
    task = Task(replace(domain, constants=constants), problem, task.norms)
    return _with_rules(task, {name: texts for name, texts in terms.derived.items() if name in predicates})


def _with_rules(task: Task, new: Mapping[str, tuple[str, ...]]) -> Task:
    if not new:
        return task
    domain = parse_rules((text for texts in new.values() for text in texts), task, "a move")
    if domain.derived != {**task.domain.derived, **{name: domain.derived.get(name) for name in new}}:
        raise UsageError(f"The rules given for {listed(new)} are those of other predicates.")
    bodies = (rule.body for name in new for rule in domain.derived[name])
    return with_constants(replace(task, domain=domain), terms_in(*bodies))


def require_same_signature(own: Action | None, other: Action) -> None:
    if own and _shape(own.parameters) != _shape(other.parameters):
        raise _conflict(f"action {own.name}", _shape(own.parameters), _shape(other.parameters))


@per_domain_and_objects
def _naming_parts(task: Task, action: str) -> Sequence[Expression]:
    """The parts of an action that declare or name something. Proposals cite the same actions many times."""
    naming = Atom | Fluent | Equals | Forall | Exists
    parts = (part for whole in task.domain.actions[action].expressions() for part in walk(whole))
    return list(dict.fromkeys(part for part in parts if isinstance(part, naming)))


def _shape(parameters: tuple[Parameter, ...]) -> tuple[Types, ...]:
    """The types of each parameter, without the names."""
    return tuple(tuple(sorted(parameter.types)) for parameter in parameters)


def _both(first: Types, second: Types) -> Types:
    return tuple(kind for kind in dict.fromkeys(first + second) if kind != "object") or ("object",)


def _narrowest(domain: Domain, name: str, own: Types | None, theirs: Types) -> Types:
    """The more specific of two declarations of an object's types. Raises `UsageError` if they conflict."""
    if own is None or all(domain.admits((kind,), theirs) for kind in own):
        return theirs
    if all(domain.admits((kind,), own) for kind in theirs):
        return own
    raise _conflict(f"object {name}", (own,), (theirs,))


def _new_signatures(
    kind: str, own: Mapping[str, tuple[Parameter, ...]], theirs: Mapping[str, tuple[Types, ...]]
) -> dict[str, tuple[Parameter, ...]]:
    for name, shape in theirs.items():
        if name in own and _shape(own[name]) != shape:
            raise _conflict(f"{kind} {name}", _shape(own[name]), shape)
    return {
        name: tuple(Parameter(f"?x{i}", types) for i, types in enumerate(shape, 1))
        for name, shape in theirs.items()
        if name not in own
    }


def _conflict(what: str, own: tuple[Types, ...], theirs: tuple[Types, ...]) -> UsageError:
    first, second = (form(*("|".join(types) for types in shape)) for shape in (own, theirs))
    return UsageError(f"The {what} is declared as {first} in one model and as {second} in another.")
