"""The sections of a domain or a problem, and what they declare: types, objects, predicates and functions.

Declarations may also stand in the `:private` lists of MA-PDDL. Other dialects of PDDL are refused by name.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property

from planning.errors import suggestion
from planning.model.domain import Domain
from planning.model.expression import Parameter
from planning.pddl.expressions import NO_CONCURRENCY, name, parameters, typed_list
from planning.pddl.syntax import Form, parse
from planning.words import listed

MAX_TYPES = 2000

Typed = dict[str, tuple[str, ...]]
"""Names with their types."""

_SECTIONS = {
    "domain": ":requirements :types :constants :predicates :functions :constraints :derived :action :durative-action",
    "problem": ":domain :requirements :objects :init :goal :constraints :metric :length",
}
_FMAP = "FMAP's dialect of PDDL ({}) is not supported. MA-PDDL is, with :agent and :private."
_REFUSALS = {
    ":axiom": "the axioms of PDDL 1.2 ({}) are not supported. Write each as (:derived ...).",
    ":process": "PDDL+ processes ({}) are not supported.",
    ":event": "PDDL+ events ({}) are not supported.",
    ":job": "vscode-pddl's job scheduling ({}) is not supported. Give the plain PDDL that vscode-pddl compiles it to.",
    ":concurrency-constraint": "the section {} cannot be read. " + NO_CONCURRENCY,
    **dict.fromkeys((":multi-functions", ":shared-data", ":global-goal"), _FMAP),
}


class Definition:
    """The sections of a `(define ...)`, in whatever order they were written."""

    def __init__(self, kind: str, text: str, file_name: str) -> None:
        file, shape = parse(text, file_name), f"(define ({kind} NAME) ...)"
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
        for section in self.all(*_REFUSALS):
            raise section.error(_REFUSALS[section.head].format(section.head))
        for section in self.sections:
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

    @cached_property
    def words(self) -> Mapping[str, set[str]]:
        """The words in each kind of section."""
        found: dict[str, set[str]] = defaultdict(set)
        for section in self.sections:
            found[section.head].update(section.words())
        return found

    @cached_property
    def actions(self) -> list[Form]:
        return self.all(":action", ":durative-action")

    @cached_property
    def is_unfactored(self) -> bool:
        """Whether this is a domain in unfactored MA-PDDL, whose actions name their agents."""
        is_declared = any(":unfactored-privacy" in section for section in self.all(":requirements"))
        return is_declared or any(":agent" in action for action in self.actions)


def vocabulary_of(schema: Definition, instance: Definition) -> Domain:
    """The domain's types, constants, predicates and functions, without its rules, actions and constraints."""
    _part_stuck_hyphens(schema, instance)
    types = _merged(
        pair for section in schema.all(":types") for pair in typed_list(section, 1, "a type", None)
    )
    types |= {parent: ("object",) for parents in types.values() for parent in parents if parent not in types}
    types.pop("object", None)
    if len(types) > MAX_TYPES:
        raise schema.all(":types")[0].error(f"the domain is over the limit of {MAX_TYPES:,} types.")
    constants = _merged(pair for _, own in object_lists(schema, schema, types) for pair in own)
    predicates, functions = (_signatures(schema, instance, kind, types) for kind in ("predicate", "function"))
    return Domain(schema.name, types, constants, predicates, functions)


def objects_of(schema: Definition, instance: Definition, domain: Domain) -> Typed:
    """The constants and the objects. An object of an undeclared type is left out, if nothing else names it."""
    lists, types = list(object_lists(instance, schema)), domain.types
    objects = _merged([*domain.constants.items(), *(pair for _, own in lists for pair in own)])
    unknown = {kind for own in objects.values() for kind in own if kind != "object" and kind not in types}
    if not unknown:
        return objects
    for kind in sorted(unknown):
        form = next(form for form, pairs in lists if any(kind in kinds for _, kinds in pairs))
        own = [word for word, kinds in objects.items() if kind in kinds]
        cause, place = f"the domain declares no type {kind}", form.index(kind) if kind in form else None
        if _is_named(own, ":objects", schema, instance):
            raise form.error(f"{cause}.{suggestion(kind, types)}", place)
        form.warn(f"{cause}, so its objects are left out: {listed(own)}.{suggestion(kind, types)}", place)
    return {word: own for word, own in objects.items() if unknown.isdisjoint(own)}


def object_lists(
    definition: Definition, schema: Definition, types: Collection[str] | None = None
) -> Iterator[tuple[Form, list[tuple[str, tuple[str, ...]]]]]:
    """Each section of constants or objects, cut at each `:private` list: the list, and its objects with their types."""
    for section in definition.all(":constants", ":objects"):
        start = 1
        for index, item in enumerate(section):
            if isinstance(item, Form) and item.head == ":private":
                yield section, list(typed_list(section, start, "an object", types, index))
                # In unfactored MA-PDDL, the list begins with its owner.
                has_owner = schema.is_unfactored and len(item) > 1 and name(item, 1, "an agent")
                yield item, list(typed_list(item, 2 if has_owner else 1, "an object", types))
                start = index + 1
        yield section, list(typed_list(section, start, "an object", types))


def declarations(schema: Definition, kind: str) -> Iterator[tuple[Form, Form]]:
    """The declaration of every `predicate` or every `function`, and its section or its `:private` list."""

    def inside(outer: Form, start: int) -> Iterator[tuple[Form, Form]]:
        for index, item in enumerate(outer[start:], start):
            if kind == "function" and item in ("-", "number", "-number"):
                continue
            if kind == "function" and outer[index - 1] == "-":
                raise outer.error("object fluents are not supported: a function is a number.", index)
            form = outer.form(index, f"a {kind}")
            if form.head == ":private":
                yield from inside(form, first_declaration(form))
            else:
                yield form, outer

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


def _part_stuck_hyphens(schema: Definition, instance: Definition) -> None:
    """Read `reach- object` as `reach - object` among types, constants and objects.

    A name may end in a hyphen, as the blood group `o-` does. So both files must show that the word is no such name.
    The hyphen moves to the type after it. The lists keep their lengths, so errors keep their places.
    """
    types = {"object"}
    for section in schema.all(":types"):
        types.update(word.strip("-") for word in section.words())
    suspects: list[tuple[Form, int]] = []
    for definition in (schema, instance):
        for section in definition.all(":types", ":constants", ":objects"):
            suspects += _stuck_hyphens(section, types)
    if not suspects:
        return
    # A word that also stands anywhere else is a real name.
    elsewhere = Counter([*schema.form.words(), *instance.form.words()])
    elsewhere.subtract(str(form[index]) for form, index in suspects)
    for form, index in suspects:
        if not elsewhere[word := str(form[index])]:
            form[index : index + 2] = word.removesuffix("-"), f"-{form[index + 1]}"


def _stuck_hyphens(form: Form, types: Collection[str]) -> Iterator[tuple[Form, int]]:
    """The place of each word that ends in a hyphen, and is followed by a type that ends its group."""
    for index, item in enumerate(form):
        if isinstance(item, Form):
            if item.head == ":private":
                yield from _stuck_hyphens(item, types)
        elif item.endswith("-") and not item.startswith("-") and form[index - 1] != "-":
            kind, after = [*map(str, form[index + 1 : index + 3]), "", ""][:2]
            if kind and kind in types and not after.startswith("-"):
                yield form, index
