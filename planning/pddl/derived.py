"""Reading the rules of derived predicates, and checking that they have one meaning."""

from collections.abc import Sequence
from dataclasses import replace

from planning.model.domain import DerivedRule, Domain
from planning.model.expression import signed
from planning.pddl.expressions import Scope, name, parameters
from planning.pddl.syntax import Form

MAX_LAYERS = 40
"""The longest chain of derived predicates in which each is defined by the next, not counting recursion."""


def with_rules(sections: Sequence[Form], scope: Scope) -> Domain:
    """The scope's domain with the rules of these `:derived` sections. A rule's head declares its predicate."""
    if not sections:
        return scope.domain
    # All the heads come first, since a body may use the predicate of a later rule.
    predicates = dict(scope.domain.predicates)
    for section in sections:
        section.expect(3, "(:derived (PREDICATE VARIABLES) CONDITION)")
        head = section.form(1, "a predicate")
        predicates.setdefault(name(head, 0, "the predicate's name"), parameters(head, 1, scope.domain.types))
    scope = replace(scope, domain=replace(scope.domain, predicates=predicates))
    rules = [_rule(section, scope) for section in sections]
    derived = dict(scope.domain.derived)
    for rule in rules:
        derived[rule.predicate] = (*derived.get(rule.predicate, ()), rule)
    domain = replace(scope.domain, derived=derived)
    layers = _layers(domain)
    for section, rule in zip(sections, rules, strict=True):
        if layers[rule.predicate] > MAX_LAYERS:
            raise section.error(f"derived predicates are nested deeper than the limit of {MAX_LAYERS}.")
        for atom, truth in signed(rule.body):
            if not truth and domain.is_derived(atom) and rule.predicate in domain.beneath[atom.name]:
                cause = f"{rule.predicate} depends on its own negation, through (not {atom})"
                raise section.error(f"the derived predicates are not stratified: {cause}.")
    return domain


def _rule(section: Form, scope: Scope) -> DerivedRule:
    """A variable with no type has the type that the predicate declares."""
    form = section.form(1, "a predicate")
    written, declared = parameters(form, 1, None), scope.domain.predicates[form.head]
    if len(declared) != len(written):
        raise form.error(f"{form} has the wrong number of arguments: {form.head} takes {len(declared)}.")
    pairs = zip(written, declared, strict=True)
    own = tuple(p._replace(types=wanted.types) if p.types == ("object",) else p for p, wanted in pairs)
    if len(dict(own)) < len(own):
        raise form.error(f"{form} declares a variable twice.")
    body = replace(scope, variables=dict(own)).condition(section.form(2, "a condition"))
    return DerivedRule(form.head, own, body)


def _layers(domain: Domain) -> dict[str, int]:
    """For each derived predicate, the length of the longest chain that starts with it."""
    layers: dict[str, int] = {}
    # A predicate depends on more than any predicate below it does, so in this order the lower ones come first.
    for predicate, below in sorted(domain.beneath.items(), key=lambda pair: len(pair[1] | {pair[0]})):
        lower = (layers[other] for other in below if predicate not in domain.beneath[other])
        layers[predicate] = 1 + max(lower, default=0)
    return layers
