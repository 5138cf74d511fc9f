"""The nine performatives at the commitment level: what anyone can check, and what each does to the stores.

The reasoning level is private, and is in `attitudes`. A tenth locution, `pass`, only gives up the floor.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, TypeAlias

from dialogue.argumentation.arguments import is_support, merged
from dialogue.argumentation.formulas import Formula, conjuncts, negation, parse_formula
from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import Locution, Protocol, Rule, State, rule
from dialogue.scenario.negotiation import Kind
from dialogue.support.wire import Data, from_json
from planning.errors import UsageError

STEPS_TO_CHECK_AN_ARGUMENT = 300_000_000


class _NegotiationContent(Data):
    schema_prefix = "negotiation"


@dataclass(frozen=True)
class Setting(_NegotiationContent):
    """What both agents know beforehand: the kind of dialogue, its topic, and who holds what can be traded."""

    kind: Kind
    topic: str | None = None
    holds: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Claim(_NegotiationContent):
    """A formula. In an exchange it is what the speaker would give, and `in_return` what it would get."""

    formula: str
    in_return: str | None = None


@dataclass(frozen=True)
class Grounds(_NegotiationContent):
    """An argument: each premise with its stratum, and the conclusion."""

    support: Mapping[str, int]
    formula: str


@dataclass(frozen=True)
class Nothing(_NegotiationContent):
    pass


Part: TypeAlias = Literal["statements", "requests", "questions", "challenges"]


@dataclass(frozen=True)
class CommitmentStore:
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
    stores: Mapping[str, CommitmentStore]
    holds: Mapping[str, frozenset[Formula]]
    offers: Mapping[str, tuple[Formula, Formula] | None]
    argued: Mapping[Formula, int] = field(default_factory=dict)
    said: frozenset[tuple[object, ...]] = frozenset()
    trades: int = 0
    passed: bool = False

    def other(self, agent: str) -> str:
        first, second = self.context.agents
        return second if agent == first else first

    def adding(self, agent: str, part: Part, *formulas: Formula) -> Self:
        """The state with these formulas added to one part of the agent's store."""
        return self._with_part(agent, part, getattr(self.stores[agent], part).union(formulas))

    def removing(self, agent: str, part: Part, *formulas: Formula | None) -> Self:
        return self._with_part(agent, part, getattr(self.stores[agent], part).difference(formulas))

    def _with_part(self, agent: str, part: str, formulas: frozenset[Formula]) -> Self:
        return replace(self, stores={**self.stores, agent: replace(self.stores[agent], **{part: formulas})})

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


def price(claim: Claim) -> frozenset[Formula]:
    """The resources that the speaker would get in return."""
    return conjuncts(parse_formula(claim.in_return)) if claim.in_return else frozenset()


def _start(context: Context) -> Exchange:
    agents, setting = context.agents, from_json(Setting, context.options)
    if len(agents) != 2 or len(set(agents)) != 2 or context.starter not in agents:
        raise UsageError("A negotiation is between two agents, one of whom starts.")
    return Exchange(
        context=context,
        floor=(context.starter,),
        setting=setting,
        stores=dict.fromkeys(agents, CommitmentStore()),
        holds={agent: frozenset(map(parse_formula, setting.holds.get(agent, ()))) for agent in agents},
        offers=dict.fromkeys(agents),
    )


# Each effect and each rule takes the state, the speaker, the formula and the whole content.
_Effect: TypeAlias = Callable[[Exchange, str, Formula, Any], Exchange]


def _addressing(part: Part) -> _Effect:
    """The effect of a move that the hearer has to answer."""
    return lambda state, speaker, formula, _: state.adding(state.other(speaker), part, formula)


def _assert(state: Exchange, speaker: str, formula: Formula, _: Claim) -> Exchange:
    state = state.removing(speaker, "questions", formula, negation(formula))
    return state.adding(speaker, "statements", formula)


def _promise(state: Exchange, speaker: str, formula: Formula, claim: Claim) -> Exchange:
    offers = {**state.offers, speaker: (formula, parse_formula(claim.in_return or "true"))}
    return replace(state, offers=offers).adding(speaker, "statements", formula)


def _accept(state: Exchange, speaker: str, formula: Formula, claim: Claim) -> Exchange:
    """To accept a promise or a request is to trade. To accept anything else is only to state it too."""
    other, in_return = state.other(speaker), _in_return(claim)
    if in_return is not None or formula in state.stores[speaker].requests:
        given, got = conjuncts(formula), price(claim)
        holds = {speaker: state.holds[speaker] - given | got, other: state.holds[other] - got | given}
        state = replace(state, holds=holds, trades=state.trades + 1, offers=dict.fromkeys(state.offers))
        state = state.removing(speaker, "requests", formula).removing(other, "requests", in_return)
    return _assert(state, speaker, formula, claim)


def _refuse(state: Exchange, speaker: str, formula: Formula, claim: Claim) -> Exchange:
    if claim.in_return is not None:
        return replace(state, offers={**state.offers, state.other(speaker): None})
    return state.removing(speaker, "requests", formula)


def _argue(state: Exchange, speaker: str, formula: Formula, grounds: Grounds) -> Exchange:
    """A new premise offered unasked may change the other's mind, so the speaker may ask or promise again."""
    store, support = state.stores[speaker], premises(grounds)
    argued = merged(state.argued, support)
    said = state.said
    if argued != state.argued and formula not in store.challenges:
        said = frozenset(key for key in said if key[:2] not in ((speaker, "request"), (speaker, "promise")))
    state = replace(state, argued=argued, said=said)
    return state.adding(speaker, "statements", *support).removing(speaker, "challenges", formula)


def _retract(state: Exchange, speaker: str, formula: Formula, _: Claim) -> Exchange:
    if (offer := state.offers[speaker]) and offer[0] == formula:
        state = replace(state, offers={**state.offers, speaker: None})
    return state.removing(speaker, "statements", formula).removing(speaker, "challenges", formula)


def _rule(name: str, text: str) -> Callable[[Callable[[Exchange, str, Formula, Any], bool]], Rule[Exchange]]:
    """Like `rule`, for a test that takes the move in parts."""
    return lambda test: Rule(
        name, text, lambda s, m: test(s, m.speaker, parse_formula(m.content.formula), m.content)
    )


@_rule("reaction", "only the other's statement, request or promise is accepted or refused.")
def _is_put(state: Exchange, speaker: str, formula: Formula, claim: Claim) -> bool:
    other = state.other(speaker)
    if claim.in_return is not None:
        return state.offers[other] == (_in_return(claim), formula)
    return formula in state.stores[speaker].requests or formula in state.stores[other].statements


@_rule("challenge", "only a statement in the other's store can be challenged.")
def _is_theirs(state: Exchange, speaker: str, formula: Formula, _: Claim) -> bool:
    return formula in state.stores[state.other(speaker)].statements


@_rule("retraction", "an agent retracts only a statement in its own store.")
def _is_own(state: Exchange, speaker: str, formula: Formula, _: Claim) -> bool:
    return formula in state.stores[speaker].statements


@_rule("resources", "a request is for resources that the other holds.")
def _is_held(state: Exchange, speaker: str, formula: Formula, _: Claim) -> bool:
    return conjuncts(formula) <= state.holds[state.other(speaker)]


@_rule("resources", "an agent gives only what it holds.")
def _can_deliver(state: Exchange, speaker: str, formula: Formula, claim: Claim) -> bool:
    is_trade = claim.in_return is not None or formula in state.stores[speaker].requests
    return not is_trade or conjuncts(formula) <= state.holds[speaker]


@_rule("resources", "a promise is of what the speaker holds, for what the other holds.")
def _can_swap(state: Exchange, speaker: str, formula: Formula, claim: Claim) -> bool:
    return conjuncts(formula) <= state.holds[speaker] and price(claim) <= state.holds[state.other(speaker)]


@_rule("support", "a support is consistent, entails its conclusion and is minimal.")
def _is_argument(state: Exchange, speaker: str, formula: Formula, grounds: Grounds) -> bool:
    support = premises(grounds)
    return min(support.values(), default=1) > 0 and is_support(support, formula, STEPS_TO_CHECK_AN_ARGUMENT)


@rule("no-repetition", "an agent does not say the same thing twice.")
def _is_new(state: Exchange, move: Move) -> bool:
    return state.is_new(move.speaker, move.locution, move.content)


def _performative(
    verb: str, effect: _Effect, *rules: Rule[Exchange], content: type = Claim
) -> Locution[Exchange]:
    """The locution that has this effect on the stores, and then settles who speaks next.

    The speaker keeps the floor after it closes a matter, or after an argument that leads up to an offer.
    """

    def apply(state: Exchange, move: Move) -> Exchange:
        formula = parse_formula(move.content.formula)
        closes = effect in (_accept, _refuse, _retract)
        unasked = effect is _argue and formula not in state.stores[move.speaker].challenges
        keeps_floor = closes or (unasked and state.setting.kind == "negotiation")
        floor = move.speaker if keeps_floor else state.other(move.speaker)
        after = effect(state, move.speaker, formula, move.content)
        said = after.said | {_key(move.speaker, move.locution, move.content)}
        return replace(after, floor=(floor,), said=said, passed=False)

    return Locution(verb, content, rules, apply)


def _pass(state: Exchange, move: Move) -> Exchange:
    return replace(state, floor=() if state.passed else (state.other(move.speaker),), passed=True)


_LOCUTIONS = {
    "question": _performative("asks", _addressing("questions"), _is_new),
    "challenge": _performative("challenges", _addressing("challenges"), _is_theirs, _is_new),
    "assert": _performative("asserts", _assert, _is_new),
    "request": _performative("requests", _addressing("requests"), _is_held, _is_new),
    "promise": _performative("promises", _promise, _can_swap, _is_new),
    "accept": _performative("accepts", _accept, _is_put, _can_deliver),
    "refuse": _performative("refuses", _refuse, _is_put),
    "argue": _performative("argues", _argue, _is_argument, content=Grounds),
    "retract": _performative("retracts", _retract, _is_own),
    "pass": Locution("passes", Nothing, (), _pass),
}

PERFORMATIVES = Protocol(
    "performatives",
    _start,
    _LOCUTIONS,
    allowed=lambda state, agent: tuple(_LOCUTIONS) if agent in state.floor else (),
    silence=lambda state, agent: Move(state.moves + 1, agent, "pass", Nothing()),
)
