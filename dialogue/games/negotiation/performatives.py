"""The nine performatives at the commitment level: what anyone can check, and what each does to the stores.

The reasoning level is private, and is in `attitudes`. A tenth locution, `pass`, only gives up the floor.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

from dialogue.argumentation.arguments import is_support, merged
from dialogue.argumentation.formulas import Formula, conjuncts, negation, parse_formula
from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import Locution, Protocol, Rule, State
from dialogue.scenario.negotiation import Kind
from dialogue.support.wire import Data, from_json
from planning.errors import UsageError

STEPS_TO_CHECK_AN_ARGUMENT = 300_000_000


class _Content(Data):
    schema_prefix = "negotiation"


@dataclass(frozen=True)
class Setting(_Content):
    """What both agents know beforehand: the kind of dialogue, its topic, and who holds what can be traded."""

    kind: Kind
    topic: str | None = None
    holds: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Claim(_Content):
    """A formula. In an exchange it is what the speaker would give, and `in_return` what it would get."""

    formula: str
    in_return: str | None = None


@dataclass(frozen=True)
class Grounds(_Content):
    """An argument: each premise with its stratum, and the conclusion."""

    support: Mapping[str, int]
    formula: str


@dataclass(frozen=True)
class Nothing(_Content):
    pass


@dataclass(frozen=True)
class Store:
    """One agent's commitments: what it has stated or promised, and what it has been asked and not answered."""

    statements: frozenset[Formula] = frozenset()
    requests: frozenset[Formula] = frozenset()
    questions: frozenset[Formula] = frozenset()
    challenges: frozenset[Formula] = frozenset()

    def as_json(self) -> dict[str, list[str]]:
        return {part: sorted(map(str, formulas)) for part, formulas in vars(self).items()}


@dataclass(frozen=True, kw_only=True)
class Exchange(State):
    """`offers` has each agent's open promise, with what it wants in return. `argued` has every premise put
    forward, with its stratum. `said` holds what may not be said again.
    """

    setting: Setting
    stores: Mapping[str, Store]
    holds: Mapping[str, frozenset[Formula]]
    offers: Mapping[str, tuple[Formula, Formula] | None]
    argued: Mapping[Formula, int] = field(default_factory=dict)
    said: frozenset[tuple[object, ...]] = frozenset()
    trades: int = 0
    passed: bool = False

    def other(self, agent: str) -> str:
        return self.context.agents[self.context.agents[0] == agent]

    def changing(self, agent: str, **parts: frozenset[Formula]) -> Self:
        return replace(self, stores={**self.stores, agent: replace(self.stores[agent], **parts)})

    def is_new(self, speaker: str, locution: str, content: Claim | Grounds) -> bool:
        return _key(speaker, locution, content) not in self.said


def _key(speaker: str, locution: str, content: Claim | Grounds) -> tuple[object, ...]:
    if isinstance(content, Grounds):
        return speaker, locution, parse_formula(content.formula), frozenset(premises(content).items())
    return speaker, locution, parse_formula(content.formula), _in_return(content)


def premises(grounds: Grounds) -> dict[Formula, int]:
    return {parse_formula(text): stratum for text, stratum in grounds.support.items()}


def _in_return(claim: Claim) -> Formula | None:
    return None if claim.in_return is None else parse_formula(claim.in_return)


def _start(context: Context) -> Exchange:
    agents, setting = context.agents, from_json(Setting, context.options)
    if len(agents) != 2 or len(set(agents)) != 2 or context.starter not in agents:
        raise UsageError("A negotiation is between two agents, one of whom starts.")
    return Exchange(
        context=context,
        floor=(context.starter,),
        setting=setting,
        stores=dict.fromkeys(agents, Store()),
        holds={agent: frozenset(map(parse_formula, setting.holds.get(agent, ()))) for agent in agents},
        offers=dict.fromkeys(agents),
    )


# Each effect and each rule takes the state, the speaker, the formula and the whole content.
_Effect: TypeAlias = Callable[[Exchange, str, Formula, Any], Exchange]


def _addressing(part: str) -> _Effect:
    def effect(state: Exchange, speaker: str, formula: Formula, _: Claim) -> Exchange:
        hearer = state.other(speaker)
        return state.changing(hearer, **{part: getattr(state.stores[hearer], part) | {formula}})

    return effect


def _assert(state: Exchange, speaker: str, formula: Formula, _: Claim) -> Exchange:
    store = state.stores[speaker]
    answered = {formula, negation(formula)}
    return state.changing(
        speaker, statements=store.statements | {formula}, questions=store.questions - answered
    )


def _promise(state: Exchange, speaker: str, formula: Formula, claim: Claim) -> Exchange:
    offers = {**state.offers, speaker: (formula, parse_formula(claim.in_return or "true"))}
    return replace(state, offers=offers).changing(
        speaker, statements=state.stores[speaker].statements | {formula}
    )


def _accept(state: Exchange, speaker: str, formula: Formula, claim: Claim) -> Exchange:
    other, price = state.other(speaker), _in_return(claim)
    if price is not None or formula in state.stores[speaker].requests:
        given, got = conjuncts(formula), conjuncts(price) if price else frozenset()
        holds = {speaker: state.holds[speaker] - given | got, other: state.holds[other] - got | given}
        state = replace(state, holds=holds, trades=state.trades + 1, offers=dict.fromkeys(state.offers))
        state = state.changing(speaker, requests=state.stores[speaker].requests - {formula})
        state = state.changing(other, requests=frozenset(state.stores[other].requests - {price}))
    return _assert(state, speaker, formula, claim)


def _refuse(state: Exchange, speaker: str, formula: Formula, claim: Claim) -> Exchange:
    if claim.in_return is not None:
        return replace(state, offers={**state.offers, state.other(speaker): None})
    return state.changing(speaker, requests=state.stores[speaker].requests - {formula})


def _argue(state: Exchange, speaker: str, formula: Formula, grounds: Grounds) -> Exchange:
    """A new premise offered unasked may change the other's mind, so the speaker may ask or promise again."""
    store, support = state.stores[speaker], premises(grounds)
    argued = merged(state.argued, support)
    said = state.said
    if argued != state.argued and formula not in store.challenges:
        said = frozenset(key for key in said if key[:2] not in ((speaker, "request"), (speaker, "promise")))
    state = replace(state, argued=argued, said=said)
    return state.changing(
        speaker, statements=store.statements.union(support), challenges=store.challenges - {formula}
    )


def _retract(state: Exchange, speaker: str, formula: Formula, _: Claim) -> Exchange:
    store, offer = state.stores[speaker], state.offers[speaker]
    if offer and offer[0] == formula:
        state = replace(state, offers={**state.offers, speaker: None})
    return state.changing(
        speaker, statements=store.statements - {formula}, challenges=store.challenges - {formula}
    )


def _rule(name: str, text: str, test: Callable[[Exchange, str, Formula, Any], bool]) -> Rule[Exchange]:
    return Rule(
        name, text, lambda s, move: test(s, move.speaker, parse_formula(move.content.formula), move.content)
    )


def _is_put(state: Exchange, speaker: str, formula: Formula, claim: Claim) -> bool:
    other = state.other(speaker)
    if claim.in_return is not None:
        return state.offers[other] == (_in_return(claim), formula)
    return formula in state.stores[speaker].requests or formula in state.stores[other].statements


def _can_deliver(state: Exchange, speaker: str, formula: Formula, claim: Claim) -> bool:
    is_trade = claim.in_return is not None or formula in state.stores[speaker].requests
    return not is_trade or conjuncts(formula) <= state.holds[speaker]


def _can_swap(state: Exchange, speaker: str, formula: Formula, claim: Claim) -> bool:
    price = _in_return(claim)
    wanted = conjuncts(price) if price else frozenset()
    return conjuncts(formula) <= state.holds[speaker] and wanted <= state.holds[state.other(speaker)]


def _is_argument(state: Exchange, speaker: str, formula: Formula, grounds: Grounds) -> bool:
    support = premises(grounds)
    return min(support.values(), default=1) > 0 and is_support(support, formula, STEPS_TO_CHECK_AN_ARGUMENT)


_NEW = Rule[Exchange](
    "no-repetition",
    "an agent does not say the same thing twice.",
    lambda state, move: state.is_new(move.speaker, move.locution, move.content),
)
_PUT = _rule("reaction", "only the other's statement, request or promise is accepted or refused.", _is_put)
_THEIRS = _rule(
    "challenge",
    "only a statement in the other's store can be challenged.",
    lambda state, speaker, formula, _: formula in state.stores[state.other(speaker)].statements,
)
_OWN = _rule(
    "retraction",
    "an agent retracts only a statement in its own store.",
    lambda state, speaker, formula, _: formula in state.stores[speaker].statements,
)
_HELD = _rule(
    "resources",
    "a request is for resources that the other holds.",
    lambda state, speaker, formula, _: conjuncts(formula) <= state.holds[state.other(speaker)],
)
_DELIVERABLE = _rule("resources", "an agent gives only what it holds.", _can_deliver)
_SWAPPABLE = _rule(
    "resources", "a promise is of what the speaker holds, for what the other holds.", _can_swap
)
_SUPPORT = _rule("support", "a support is consistent, entails its conclusion and is minimal.", _is_argument)


def _performative(
    verb: str, effect: _Effect, *rules: Rule[Exchange], content: type = Claim
) -> Locution[Exchange]:
    """The speaker goes on after closing a matter, or after an argument that leads up to an offer."""

    def apply(state: Exchange, move: Move) -> Exchange:
        formula = parse_formula(move.content.formula)
        unasked = effect is _argue and formula not in state.stores[move.speaker].challenges
        keeps_floor = effect in (_accept, _refuse, _retract) or (
            unasked and state.setting.kind == "negotiation"
        )
        after = effect(state, move.speaker, formula, move.content)
        return replace(
            after,
            floor=(move.speaker if keeps_floor else state.other(move.speaker),),
            said=after.said | {_key(move.speaker, move.locution, move.content)},
            passed=False,
        )

    return Locution(verb, content, rules, apply)


def _pass(state: Exchange, move: Move) -> Exchange:
    return replace(state, floor=() if state.passed else (state.other(move.speaker),), passed=True)


_LOCUTIONS = {
    "question": _performative("asks", _addressing("questions"), _NEW),
    "challenge": _performative("challenges", _addressing("challenges"), _THEIRS, _NEW),
    "assert": _performative("asserts", _assert, _NEW),
    "request": _performative("requests", _addressing("requests"), _HELD, _NEW),
    "promise": _performative("promises", _promise, _SWAPPABLE, _NEW),
    "accept": _performative("accepts", _accept, _PUT, _DELIVERABLE),
    "refuse": _performative("refuses", _refuse, _PUT),
    "argue": _performative("argues", _argue, _SUPPORT, content=Grounds),
    "retract": _performative("retracts", _retract, _OWN),
    "pass": Locution("passes", Nothing, (), _pass),
}

PERFORMATIVES = Protocol(
    "performatives",
    _start,
    _LOCUTIONS,
    allowed=lambda state, agent: tuple(_LOCUTIONS) if agent in state.floor else (),
    silence=lambda state, agent: Move(state.moves + 1, agent, "pass", Nothing()),
)
