"""Reading names, typed lists, conditions and quantities, checked against what is declared."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import count

from planning.errors import suggestion
from planning.model.domain import IS_VIOLATED, Domain, violations
from planning.model.expression import (
    And,
    Arithmetic,
    Atom,
    Compare,
    Condition,
    Equals,
    Exists,
    Fluent,
    Forall,
    Imply,
    Not,
    Number,
    Or,
    Parameter,
    Quantity,
    TimeTerm,
    Variable,
)
from planning.pddl.syntax import Form, Node, constant, number, shortened, time_at

COMPARISONS = ("<", "<=", "=", ">=", ">")
CONSTRAINTS = {  # For each operator, its number of time arguments and its number of conditions.
    "at end": (0, 1),
    "always": (0, 1),
    "sometime": (0, 1),
    "at-most-once": (0, 1),
    "within": (1, 1),
    "hold-after": (1, 1),
    "hold-during": (2, 1),
    "sometime-after": (0, 2),
    "sometime-before": (0, 2),
    "always-within": (1, 2),
}
NO_CONCURRENCY = (
    "Concurrency constraints, which say what other steps run at the same time, are not supported."
)
_NAME = re.compile(r"\w[\w\-.]*")
_MISPLACED = {
    "preference": "a preference can stand only under and or forall, in a goal, :constraints or an action's condition.",
    IS_VIOLATED: f"({IS_VIOLATED} NAME) has a value only in a metric or a value.",
}


def name(form: Form, index: int, what: str) -> str:
    """The name that is declared at `index`. Raises an error if the word is not a legal name."""
    word = form.word(index, what)
    if "\ufffd" in word:
        raise form.error(f"{shortened(word)} is not UTF-8 text. Save the file as UTF-8.", index)
    if not _NAME.fullmatch(word.removeprefix("?") if what == "a variable" else word):
        raise form.error(f"expected {what}, found {shortened(word)}.", index)
    return word


def typed_list(
    form: Form, start: int, what: str, known: Collection[str] | None, stop: int | None = None
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The names in a list such as `a b - type c`, with their types. The types must be in `known`, if it is given."""
    untyped: list[str] = []
    index = start
    stop = len(form) if stop is None else stop
    while index < stop:
        item, types = form[index], None
        if item == "-":
            index += 1
            types = _types(form, index)
        elif isinstance(item, str) and item.startswith("-"):  # As in `van -truck`.
            types = (item[1:],)
        elif index + 1 < stop and _is_stuck_before_type(item, form[index + 1]):
            untyped.append(name(form, index, what).removesuffix("-"))
            index += 1
            types = _types(form, index)
        else:
            untyped.append(name(form, index, what))
        if types:
            for kind in types:
                if known is not None and kind != "object" and kind not in known:
                    raise form.error(f"the domain declares no type {kind}.{suggestion(kind, known)}", index)
            yield from ((word, types) for word in untyped)
            untyped = []
        index += 1
    yield from ((word, ("object",)) for word in untyped)


def _is_stuck_before_type(item: Node, following: Node) -> bool:
    """Whether the item ends in the hyphen before a type, as in `?b- barge`, since nothing but a type can follow."""
    if not isinstance(item, str) or not item.endswith("-"):
        return False
    return isinstance(following, Form) or (item.startswith("?") and following[0] not in "?-")


def _types(form: Form, index: int) -> tuple[str, ...]:
    item = form[index] if index < len(form) else None
    if isinstance(item, Form) and item.head == "either" and len(item) > 1:
        return tuple(sorted({name(item, at, "a type") for at in range(1, len(item))}))
    return (name(form, index, "a type"),)


def parameters(
    form: Form, start: int, types: Collection[str] | None, stop: int | None = None
) -> tuple[Parameter, ...]:
    found = tuple(Parameter(*pair) for pair in typed_list(form, start, "a variable", types, stop))
    for parameter in found:
        if not parameter.name.startswith("?"):
            cause = f"expected a variable, found {parameter.name}. Did you mean ?{parameter.name}?"
            at = form.index(parameter.name, start) if parameter.name in form[start:] else None
            raise form.error(cause, at)
    return found


@dataclass(frozen=True)
class Scope:
    """The names that an expression may use, with the methods that read expressions.

    If `pattern` is true, variables need no declaration and may stand for any object. `preferences` are the names that
    `is-violated` may count, or None where it has no value. The names of the `actions` serve only to explain an error.
    """

    domain: Domain
    objects: Mapping[str, tuple[str, ...]]
    variables: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    clocks: tuple[TimeTerm, ...] = ()
    pattern: bool = False
    preferences: Collection[str] | None = None
    actions: Collection[str] = ()
    _checked: set[tuple[str, tuple[str, ...]]] = field(default_factory=set, init=False)
    """The pairs of a term and a parameter's types that have passed the type check."""

    def binding(self, form: Form, first: tuple[Parameter, ...] = ()) -> tuple[tuple[Parameter, ...], Scope]:
        """The `first` variables and those that a list declares, and the scope in which they are declared."""
        declared = first + parameters(form, 0, self.domain.types)
        inner = dict(declared)
        if len(inner) < len(declared):
            raise form.error(f"{form} declares a variable twice.")
        return declared, replace(self, variables={**self.variables, **inner})

    def quantifier(self, form: Form) -> tuple[tuple[Parameter, ...], Scope]:
        """The variables of a `forall` or an `exists`, and the scope of its body."""
        form.expect(3, f"({form.head} (VARIABLES) BODY)")
        return self.binding(form.form(1, "variables"))

    def outer_quantifier(self, form: Form) -> tuple[tuple[Parameter, ...], Scope]:
        """Like `quantifier`, for a `forall` that the model moves outwards, past guards and other quantifiers.

        A variable that hides an outer variable gets a new name, so that the move does not change what any name means.
        """
        for hiding, _ in self.quantifier(form)[0]:
            if hiding in self.variables:
                names = (f"{hiding}-{n}" for n in count(2))
                form.rename(hiding, next(n for n in names if n not in self.variables and not form.has(n)))
        return self.quantifier(form)

    def condition(self, form: Form) -> Condition:
        form.split_operator()
        head = form.head
        if not form or head in ("and", "or"):
            operands = tuple(map(self.condition, form.operands("a condition")))
            return Or(operands) if head == "or" else And(operands)
        if head == "not":
            form.expect(2, "(not CONDITION)")
            return Not(self.condition(form.form(1, "a condition")))
        if head == "imply":
            form.expect(3, "(imply CONDITION CONDITION)")
            return Imply(*map(self.condition, form.operands("a condition")))
        if head in ("forall", "exists"):
            declared, inner = self.quantifier(form)
            body = inner.condition(form.form(2, "a condition"))
            return Forall(declared, body) if head == "forall" else Exists(declared, body)
        if head in COMPARISONS:
            form.expect(3, f"({head} LEFT RIGHT)")
            if head == "=" and self._is_term(form, 1) and self._is_term(form, 2):
                return Equals(self.term(form, 1), self.term(form, 2))
            return Compare(head, self.quantity(form, 1), self.quantity(form, 2))
        return self.atom(form)

    def atom(self, form: Form) -> Atom:
        return Atom(form.head, self.arguments(form, "predicate", self.domain.predicates))

    def literal(self, form: Form) -> tuple[Atom, bool]:
        """The basic fact in `FACT` or `(not FACT)`, and False if it is negated."""
        holds = form.head != "not"
        if not holds:
            form.expect(2, "(not FACT)")
            form = form.form(1, "a fact")
        fact = self.atom(form)
        if fact.name in self.domain.derived:
            raise form.error(f"{fact} is derived, so only its rules decide it. Name the facts beneath it.")
        return fact, holds

    def statement(self, form: Form) -> tuple[Variable, bool | Fraction, Fraction | None]:
        """What one item of `:init` says: a variable and its value. The time is None unless the item has one."""
        time, head = None, form.head
        if head == "at" and len(form) == 3 and isinstance(form[2], Form):
            time, form = time_at(form, 1), form[2]
            # Unified Planning writes a timed value with `assign`.
            head = "=" if form.head == "assign" and "assign" not in self.domain.predicates else form.head
        if head != "=":
            fact, holds = self.literal(form)
            return fact, holds, time
        form.expect(3, "(= FLUENT NUMBER)")
        return self.fluent(form, 1), constant(form, 2), time

    def fluent(self, parent: Form, index: int) -> Fluent:
        """The fluent at `index`. One without arguments may be written without parentheses."""
        item = parent[index]
        if isinstance(item, Form):
            return Fluent(item.head, self.arguments(item, "function", self.domain.functions))
        if self.domain.functions.get(item) != ():
            hint = suggestion(item, self.domain.functions)
            raise parent.error(f"expected a number or a fluent, found {shortened(item)}.{hint}", index)
        return Fluent(item)

    def quantity(self, parent: Form, index: int) -> Quantity:
        item = parent[index]
        if (value := number(item)) is not None:
            return Number(value)
        if item == "#t":
            cause = "#t can stand only in a continuous effect, as in (increase FLUENT (* #t RATE))."
            raise parent.error(cause, index)
        if isinstance(item, Form):
            item.split_operator()
            if item.head == IS_VIOLATED and self.preferences is not None:
                return self._violations(item, self.preferences)
        if item == "?duration":
            return self._clock(
                parent, index, TimeTerm.DURATION, "in a durative action's conditions and effects"
            )
        if item in ("total-time", ["total-time"]):
            return self._clock(parent, index, TimeTerm.TOTAL_TIME, "in a metric or a value")
        if isinstance(item, Form) and item.head in ("+", "-", "*", "/"):
            if len(item) < (2 if item.head == "-" else 3):
                raise item.error(f"{item} needs two operands.")
            return Arithmetic(item.head, tuple(self.quantity(item, i) for i in range(1, len(item))))
        return self.fluent(parent, index)

    def _violations(self, form: Form, known: Collection[str]) -> Fluent:
        form.expect(2, f"({IS_VIOLATED} NAME)")
        if (preference := name(form, 1, "the name of a preference")) not in known:
            raise form.error(f"there is no preference {preference}.{suggestion(preference, known)}", 1)
        return violations(preference)

    def _clock(self, parent: Form, index: int, clock: TimeTerm, where: str) -> TimeTerm:
        if clock not in self.clocks:
            raise parent.error(f"{clock} has a value only {where}.", index)
        return clock

    def arguments(self, form: Form, kind: str, table: Mapping[str, tuple[Parameter, ...]]) -> tuple[str, ...]:
        """The arguments of a predicate, function or action, checked against its declaration."""
        signature = table.get(form.head)
        if signature is None:
            raise form.error(self._undeclared(form, kind, table))
        if len(form) - 1 != len(signature):
            raise form.error(f"{form} has the wrong number of arguments: {form.head} takes {len(signature)}.")
        args = []
        for index, parameter in enumerate(signature, 1):
            term = form[index]
            # A large problem repeats each pair of an object and a type many times, so a pair is checked only once.
            if not isinstance(term, str) or (term, parameter.types) not in self._checked:
                term = self._typed_term(form, index, parameter)
            args.append(term)
        return tuple(args)

    def _undeclared(self, form: Form, kind: str, known: Collection[str]) -> str:
        """Why the list's first word is not known. It may be good PDDL that stands in the wrong place."""
        if form.head in _MISPLACED:
            return _MISPLACED[form.head]
        if form.head in CONSTRAINTS:
            return f"{form.head} can stand only in :constraints, and not inside another operator."
        if form[:2] in (["at", "start"], ["at", "end"], ["over", "all"]):
            return f"{form} has a time tag where none can stand."
        if kind == "predicate" and form.head in self.actions:
            return f"{form.head} is an action, and not a predicate. {NO_CONCURRENCY}"
        article = "an" if kind == "action" else "a"
        return f"{form} uses {article} {kind} that the domain does not declare.{suggestion(form.head, known)}"

    def _typed_term(self, form: Form, index: int, parameter: Parameter) -> str:
        """The term at `index`, checked against the parameter's type. A variable passes if some object could fit."""
        term = self.term(form, index)
        own = self.objects.get(term) or self.variables.get(term, ("object",))
        fits = self.domain.admits(parameter.types, own)
        if not fits and term.startswith("?"):
            subtypes = (kind for kind in self.domain.ancestors if self.domain.admits(own, (kind,)))
            fits = self.domain.admits(parameter.types, tuple(subtypes))
        if not fits:
            cause = f"in {form}, {term} is of type {' or '.join(own)}, but {parameter} is needed."
            raise form.error(cause, index)
        self._checked.add((term, parameter.types))
        return term

    def _is_term(self, form: Form, index: int) -> bool:
        item = form[index]
        if isinstance(item, Form) or item in ("?duration", "total-time"):
            return False
        return item in self.objects or (number(item) is None and item not in self.domain.functions)

    def term(self, form: Form, index: int) -> str:
        term = form.word(index, "an object or a variable")
        if not term.startswith("?"):
            if term not in self.objects:
                hint = suggestion(term, [*self.objects, *self.variables])
                cause = f"{form} uses {shortened(term)}, which is not a declared object.{hint}"
                raise form.error(cause, index)
        elif term not in self.variables and not self.pattern:
            hint = suggestion(term, self.variables)
            raise form.error(f"{form} uses {shortened(term)}, which is not a variable here.{hint}", index)
        return term
