"""Reading what is declared: types, objects, predicates and functions, also in the `:private` lists of MA-PDDL."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from planning.errors import suggestion
from planning.model.domain import Domain
from planning.model.expression import Parameter
from planning.pddl.definition import Definition
from planning.pddl.expressions import name, parameters, typed_list
from planning.pddl.syntax import Form
from planning.words import listed

MAX_TYPES = 2000

Typed = dict[str, tuple[str, ...]]
"""Names with their types."""


class Declaration(NamedTuple):
    """The `form` that declares a predicate or a function, and the `:private` list that it stands in, if any."""

    form: Form
    private: Form | None = None


class ObjectList(NamedTuple):
    """The items of a `form` from `start` to `stop`. In unfactored MA-PDDL a private list names its `owner`."""

    form: Form
    start: int
    stop: int
    owner: str | None = None

    @property
    def is_private(self) -> bool:
        return self.form.head == ":private"

    def objects(self, types: Collection[str] | None = None) -> Iterator[tuple[str, tuple[str, ...]]]:
        return typed_list(self.form, self.start, "an object", types, self.stop)


def vocabulary_of(schema: Definition, instance: Definition) -> Domain:
    """The domain's types, constants, predicates and functions, without its rules, actions and constraints."""
    types = _merged(
        pair for section in schema.all(":types") for pair in typed_list(section, 1, "a type", None)
    )
    types |= {parent: ("object",) for parents in types.values() for parent in parents if parent not in types}
    types.pop("object", None)
    if len(types) > MAX_TYPES:
        raise schema.all(":types")[0].error(f"the domain is over the limit of {MAX_TYPES:,} types.")
    constants = _merged(pair for own in object_lists(schema, schema) for pair in own.objects(types))
    predicates, functions = (_signatures(schema, instance, kind, types) for kind in ("predicate", "function"))
    return Domain(schema.name, types, constants, predicates, functions)


def objects_of(schema: Definition, instance: Definition, domain: Domain) -> Typed:
    """The constants and the objects. An object of an undeclared type is left out, if nothing else names it."""
    lists, types = list(object_lists(instance, schema)), domain.types
    objects = _merged([*domain.constants.items(), *(pair for own in lists for pair in own.objects())])
    unknown = {kind for own in objects.values() for kind in own if kind != "object" and kind not in types}
    if not unknown:
        return objects
    for kind in sorted(unknown):
        form = next(own.form for own in lists if any(kind in kinds for _, kinds in own.objects()))
        own = [word for word, kinds in objects.items() if kind in kinds]
        cause, place = f"the domain declares no type {kind}", form.index(kind) if kind in form else None
        if _is_named(own, ":objects", schema, instance):
            raise form.error(f"{cause}.{suggestion(kind, types)}", place)
        form.warn(f"{cause}, so its objects are left out: {listed(own)}.{suggestion(kind, types)}", place)
    return {word: own for word, own in objects.items() if unknown.isdisjoint(own)}


def object_lists(definition: Definition, schema: Definition) -> Iterator[ObjectList]:
    """The definition's lists of constants or objects, cut at each `:private` list."""
    for section in definition.all(":constants", ":objects"):
        start = 1
        for index, item in enumerate(section):
            if isinstance(item, Form) and item.head == ":private":
                yield ObjectList(section, start, index)
                owner = name(item, 1, "an agent") if schema.is_unfactored and len(item) > 1 else None
                yield ObjectList(item, 2 if owner else 1, len(item), owner)
                start = index + 1
        yield ObjectList(section, start, len(section))


def declarations(schema: Definition, kind: str) -> Iterator[Declaration]:
    """The declarations of every `predicate`, or of every `function`."""

    def inside(outer: Form, start: int) -> Iterator[Declaration]:
        for index, item in enumerate(outer[start:], start):
            if kind == "function" and item in ("-", "number", "-number"):
                continue
            if kind == "function" and outer[index - 1] == "-":
                raise outer.error("object fluents are not supported: a function is a number.", index)
            form = outer.form(index, f"a {kind}")
            if form.head == ":private":
                yield from inside(form, first_declaration(form))
            else:
                yield Declaration(form, outer if outer.head == ":private" else None)

    for section in schema.all(f":{kind}s"):
        yield from inside(section, 1)


def first_declaration(private: Form) -> int:
    """The index at which a `:private` list's declarations begin. Before it may stand the agent's variable."""
    lists = (index for index, item in enumerate(private) if isinstance(item, Form) and item.head != "either")
    return next(lists, len(private))


def _signatures(
    schema: Definition, instance: Definition, kind: str, types: Collection[str]
) -> dict[str, tuple[Parameter, ...]]:
    """A declaration with an undeclared type is left out, if nothing uses it."""
    found: dict[str, tuple[Parameter, ...]] = {}
    for form, _ in declarations(schema, kind):
        unknown = {t for parameter in parameters(form, 1, None) for t in parameter.types} - {"object", *types}
        if unknown and not _is_named([form.head], f":{kind}s", schema, instance):
            form.warn(
                f"the domain declares no type {listed(sorted(unknown))}, so the unused {form} is left out."
            )
            continue
        own = parameters(form, 1, types)
        first = found.setdefault(name(form, 0, f"the {kind}'s name"), own)
        if [p.types for p in first] != [p.types for p in own]:
            raise form.error(f"the {kind} {form.head} is declared twice, with different parameters.")
    return found


def _is_named(names: Collection[str], declaring: str, *definitions: Definition) -> bool:
    """Whether one of the names stands in a section other than those that declare it."""
    others = (words for each in definitions for head, words in each.words.items() if head != declaring)
    return not all(words.isdisjoint(names) for words in others)


def _merged(pairs: Iterable[tuple[str, tuple[str, ...]]]) -> Typed:
    """A name that is declared twice has the types of both."""
    found: Typed = {}
    for word, own in pairs:
        both = dict.fromkeys(found.get(word, ()) + own)
        found[word] = tuple(kind for kind in both if kind != "object") or ("object",)
    return found
