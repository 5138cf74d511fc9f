"""The performatives over plans. A step is an atom, and a request or a promise comes with its whole plan."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, cast

from dialogue.argumentation.conflicts import Prover
from dialogue.argumentation.formulas import Formula, atom, conjunction, conjuncts, parse_formula
from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import StatedNorm
from dialogue.beliefs.terms import Terms
from dialogue.games.negotiation.performatives import (
    PERFORMATIVES,
    STEPS_TO_CHECK_AN_ARGUMENT,
    Claim,
    Exchange,
    Grounds,
)
from dialogue.games.plan.protocol.state import timing_key
from dialogue.questions.scheme import Proposal
from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import SILENT, Locution, Protocol, Rule


@dataclass(frozen=True, kw_only=True)
class Bid(Claim):
    """A request or a promise, with the whole plan. The scheme names each step's performer, and states no goal."""

    scheme: Proposal


@dataclass(frozen=True)
class Reason(Grounds):
    """An argument about steps, with what the hearer needs in order to plan with it.

    `scheme` has the goal that is threatened, and the speaker's plan for that goal. If the speaker finds a plan
    impossible, the reason has the speaker's own `beliefs`, or the `norm` that it invokes.
    """

    scheme: Proposal | None = None
    beliefs: tuple[Belief, ...] = ()
    norm: StatedNorm | None = None
    terms: Terms = field(default_factory=Terms)


@dataclass(frozen=True, kw_only=True)
class Bargain(Exchange):
    """The public state of a negotiation over steps.

    `bid` is the request or promise that must be accepted or refused next, and `agreed` the plan that was accepted.
    `tried` has a key for each plan that has been proposed.
    """

    bid: Move | None = None
    agreed: Proposal | None = None
    tried: frozenset[tuple[Any, ...]] = frozenset()

    def is_untried(self, scheme: Proposal) -> bool:
        return _key(scheme) not in self.tried


def _key(scheme: Proposal) -> tuple[Any, ...]:
    return timing_key(scheme.plan), tuple(sorted((step.action, step.by or "") for step in scheme.steps))


def part_of(scheme: Proposal, agent: str) -> Formula:
    """The conjunction of the steps that the plan gives to an agent, or `true` if there are none."""
    return conjunction(atom(step.action) for step in scheme.steps if step.by == agent)


def verdict_on(bid: Move) -> Claim:
    """The content of an acceptance or a refusal of the bid: what the speaker would do, and what it would get."""
    claim: Claim = bid.content
    return Claim(claim.formula) if claim.in_return is None else Claim(claim.in_return, claim.formula)


def _fits_its_plan(state: Bargain, move: Move) -> bool:
    scheme, formula = move.content.scheme, parse_formula(move.content.formula)
    asked = part_of(scheme, state.other(move.speaker))
    if any(step.by not in state.context.agents for step in scheme.steps):
        return False
    if move.locution == "request":
        return move.content.in_return is None and formula == asked
    own = conjuncts(formula) <= conjuncts(part_of(scheme, move.speaker))
    return own and move.content.in_return is not None and parse_formula(move.content.in_return) == asked


def _is_well_formed(state: Bargain, move: Move) -> bool:
    content = move.content
    parts: list[Any] = [content.terms, *content.beliefs] if isinstance(content, Reason) else []
    if scheme := content.scheme:
        parts += [scheme.terms, *scheme.beliefs, *scheme.steps]
    return all(part.well_formed for part in parts)


_SYNTAX = Rule("syntax", "every name, claim and step must be well-formed PDDL.", _is_well_formed)
_BIDDING: tuple[Rule[Bargain], ...] = (
    _SYNTAX,
    Rule("rights", "this agent may not propose.", lambda s, move: move.speaker in s.context.proposers),
    Rule("performers", "a bid asks for just the steps that its plan gives to the other.", _fits_its_plan),
    Rule("novelty", "that plan has been put already.", lambda s, move: s.is_untried(move.content.scheme)),
)
_ANSWERING: Rule[Bargain] = Rule(
    "reaction",
    "only the bid that is open can be accepted or refused.",
    lambda state, move: state.bid is not None and move.content == verdict_on(state.bid),
)


def _bid(state: Bargain, move: Move) -> Bargain:
    return replace(state, bid=move, tried=state.tried | {_key(move.content.scheme)})


def _accept(state: Bargain, move: Move) -> Bargain:
    """Commit each agent to its steps, and end the dialogue."""
    assert state.bid is not None
    scheme = state.bid.content.scheme
    agreed = {atom(step.action) for step in scheme.steps}
    for agent, store in state.stores.items():
        own = {atom(step.action) for step in scheme.steps if step.by == agent}
        withdrawn = store.statements - _consistent_with(agreed, store.statements)
        state = state.removing(agent, "statements", *withdrawn).adding(agent, "statements", *own)
        state = state.removing(agent, "requests", *store.requests)
    return replace(state, bid=None, agreed=scheme, offers=dict.fromkeys(state.offers), floor=())


def _consistent_with(steps: set[Formula], statements: frozenset[Formula]) -> frozenset[Formula]:
    """The statements that can stand beside the agreed steps. To accept a step withdraws the objection to it.

    An objection says that a step takes away what a goal needs. The goal and the effect of the step are kept, and the
    claim that the goal needs that thing is not.
    """

    def firmest_first(statement: Formula) -> tuple[bool, bool, Formula]:
        return not statement.is_atom, steps.isdisjoint(statement.parts), statement

    prover = Prover(STEPS_TO_CHECK_AN_ARGUMENT)
    given, kept = [prover.number(step) for step in steps], list[Formula]()
    for statement in sorted(statements, key=firmest_first):
        if prover.consistent([*given, *map(prover.number, (*kept, statement))]):
            kept.append(statement)
    return frozenset(kept)


def _over_plans(
    word: str,
    content: type = Claim,
    *rules: Rule[Bargain],
    then: Callable[[Bargain, Move], Bargain] = lambda state, _: state,
) -> Locution[Bargain]:
    """Adapt a performative to plans. It keeps its effect on the stores, and `then` is its effect on the plans.

    The given rules replace the rules on resources. The rule against repetition is dropped, because a step may be
    refused again as part of another plan.
    """
    plain = cast("Locution[Bargain]", PERFORMATIVES.locutions[word])
    kept = tuple(rule for rule in plain.requires if rule.name not in ("resources", "no-repetition"))
    return Locution(plain.verb, content, (*kept, *rules), lambda s, move: then(plain.effect(s, move), move))


_LOCUTIONS: dict[str, Locution[Bargain]] = {
    **{word: _over_plans(word, plain.content) for word, plain in PERFORMATIVES.locutions.items()},
    "request": _over_plans("request", Bid, *_BIDDING, then=_bid),
    "promise": _over_plans("promise", Bid, *_BIDDING, then=_bid),
    "accept": Locution("accepts", Claim, (_ANSWERING,), _accept),
    "refuse": _over_plans("refuse", Claim, _ANSWERING, then=lambda state, _: replace(state, bid=None)),
    "argue": _over_plans("argue", Reason, _SYNTAX),
}


def _start(context: Context) -> Bargain:
    return Bargain(**vars(PERFORMATIVES.start(replace(context, options={"kind": "negotiation"}))))


def _allowed(state: Bargain, agent: str) -> tuple[str, ...]:
    return () if agent not in state.floor else ("accept", "refuse") if state.bid else tuple(_LOCUTIONS)


def _silence(state: Bargain, agent: str) -> Move:
    if state.bid:
        return Move(state.moves + 1, agent, "refuse", verdict_on(state.bid), SILENT)
    return PERFORMATIVES.silence(state, agent)


DEALS = Protocol("deals", _start, _LOCUTIONS, _allowed, _silence)
