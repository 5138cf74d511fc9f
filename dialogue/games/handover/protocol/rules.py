"""The `handover` rules: each locution, with what it requires."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction

from dialogue.beliefs.belief import NAME, Belief
from dialogue.beliefs.claims import believing
from dialogue.games.handover.protocol import state as effects
from dialogue.games.handover.protocol.anonymous import action_of, condition_in, product_in, variable_in
from dialogue.games.handover.protocol.common_ground import CommonGround
from dialogue.games.handover.protocol.content import (
    FIRST_HANDOVER,
    OF_SHARES,
    Acceptance,
    Answer,
    Conclusion,
    Contribution,
    Entry,
    Handover,
    Inability,
    Nothing,
    Objection,
    Offers,
    Outline,
    Part,
    Pass,
    Positions,
    Proposal,
    Resumption,
    Suggestion,
)
from dialogue.games.handover.protocol.draft import Draft
from dialogue.games.handover.protocol.requirements import Due, Requirements
from dialogue.games.handover.protocol.stakes import Stakes
from dialogue.games.handover.protocol.state import HandoverState
from dialogue.referee import protocol
from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import SILENT, TIME_IS_UP, Locution, Protocol, Rule
from dialogue.scenario.stakes import is_unit
from planning.errors import PlanmootError, UsageError
from planning.model.domain import Moment, Update, target
from planning.model.numbers import TOLERANCE
from planning.model.task import Task, per_task
from planning.model.uncertain import DurationRange
from planning.timing.news import readable
from planning.timing.trace import FINISH

MAX_ARITY = 50
MAX_EFFORT = 8

_Test = Callable[[HandoverState, Move], bool]


def _rule(name: str, text: str) -> Callable[[_Test], Rule[HandoverState]]:
    """Make a rule of a test. A move whose PDDL cannot be read breaks the rule."""

    def make(test: _Test) -> Rule[HandoverState]:
        def holds(state: HandoverState, move: Move) -> bool:
            try:
                return test(state, move)
            except PlanmootError:
                return False

        return Rule(name, text, holds)

    return make


@_rule("vocabulary", "an entry has the same [shared] table as the others, and only names that fit theirs.")
def _fits_vocabulary(state: HandoverState, move: Move) -> bool:
    entry: Entry = move.content
    listed = {*entry.shared.predicates, *entry.shared.functions}
    if not (
        all(map(NAME.fullmatch, [*listed, *entry.shared.types, *entry.objects]))
        and all(types and set(types) <= set(entry.shared.types) for types in entry.objects.values())
        and all(name in listed and 0 <= arity <= MAX_ARITY for name, arity in entry.arities.items())
        and entry.arities.keys() >= {*entry.needs, *entry.needs_false, *entry.changes}
        and (entry.money is None or is_unit(entry.money))
    ):
        return False
    common = state.common.entered(move.speaker, entry)
    is_news = all(readable(text, common.vocabulary) for _, text in entry.observed)
    return _are_shared(common, entry.beliefs) and is_news and common.goals is not None


def _are_shared(common: CommonGround, beliefs: Iterable[Belief]) -> bool:
    beliefs = list(beliefs)
    if not all(b.well_formed and b.claim and not b.is_action for b in beliefs):
        return False
    variables = [str(variable_in(common.vocabulary, belief.about)) for belief in beliefs]
    return variables == [belief.about for belief in beliefs] and bool(believing(common.vocabulary, beliefs))


@_rule("discretion", "a belief is about a shared fact or fluent.")
def _shared_beliefs(state: HandoverState, move: Move) -> bool:
    return _are_shared(state.common, move.content.beliefs)


def _is_handover(state: HandoverState, party: str, handover: Handover) -> bool:
    written = _written(state.common.vocabulary, handover)
    return written is not None and written.issubset(state.common.entries[party].changes)


@per_task
def _written(vocabulary: Task, handover: Handover) -> frozenset[str] | None:
    """The predicates and functions that the handover changes. None if no action could have its form."""
    action = action_of(vocabulary, handover)
    timely = action.durative or not any(map(_is_used, handover.moments[1:]))
    flows = (effect.change for effect in action.effects if effect.moment is Moment.THROUGHOUT)
    timely &= all(isinstance(change, Update) and change.additive for change in flows)
    return frozenset(target(effect.change).name for effect in action.effects) if timely else None


def _is_used(uses: object) -> bool:
    return any(vars(uses).values())


def _are_products(state: HandoverState, texts: Iterable[str]) -> bool:
    return all(str(product_in(state.common.vocabulary, text)) == text for text in texts)


@_rule(
    "discretion",
    "an offer is new, has only shared names, and changes only what its party said that it changes.",
)
def _shared_offers(state: HandoverState, move: Move) -> bool:
    offers, earlier = move.content.offers, state.offers.get(move.speaker, ())
    return (
        set(earlier).isdisjoint(offers)
        and _are_products(state, (offer.product for offer in offers if offer.product))
        and all(_is_handover(state, move.speaker, offer.work) for offer in offers)
        and all(0 <= number < len(earlier) + len(offers) for own in move.content.lists for number in own)
    )


@_rule(
    "discretion", "stakes have a price for each offer or for none, and name only those and shared conditions."
)
def _shared_stakes(state: HandoverState, move: Move) -> bool:
    said: Stakes = move.content
    named = (Requirements(stake.after, dues=(Due(stake.what),)) for stake in said.stakes)
    is_priced = len(said.prices) in (0, len(state.offers.get(move.speaker, ())))
    return is_priced and all(_are_own(state, move.speaker, one) for one in named)


def _is_plan(state: HandoverState, said: Suggestion | Proposal, shares: Mapping[str, Part]) -> bool:
    """Whether each party has one part, which is its own, and one start for each handover."""
    if not all(
        number in state.parts and state.parts[number][0] == party for party, number in said.kept.items()
    ):
        return False
    parts = state.kept_parts(said.kept) | dict(shares)
    return parts.keys() == said.starts.keys() == set(state.parties) and _has_all_starts(parts, said.starts)


def _has_all_starts(parts: Mapping[str, Part], starts: Mapping[str, Sequence[Fraction]]) -> bool:
    return all(name in parts and len(own) == len(parts[name].handovers) for name, own in starts.items())


def _is_part(state: HandoverState, party: str, part: Part) -> bool:
    return _has_points(part) and all(_is_handover(state, party, handover) for handover in part.handovers)


@_rule(
    "suggestion",
    "a suggestion asks some parties, and has for each party a part in shared names, with its starts.",
)
def _is_suggestion(state: HandoverState, move: Move) -> bool:
    said: Suggestion = move.content
    return (
        0 < len(said.asked) == len(set(said.asked) & set(state.parties))
        and 0 <= said.effort <= MAX_EFFORT
        and _is_plan(state, said, said.shares)
        and all(_is_part(state, party, part) for party, part in said.shares.items())
    )


@_rule("discretion", "a requirement names only the speaker's offers and shared conditions.")
def _shared_requirements(state: HandoverState, move: Move) -> bool:
    return _are_own(state, move.speaker, move.content.requires) and _are_products(state, move.content.lacks)


def _are_own(state: HandoverState, party: str, said: Requirements) -> bool:
    offers = range(len(state.offers.get(party, ())))
    is_whole = all(len(one.events) == len(one.positions) for one in said.dead_ends)
    return (
        is_whole
        and all(number in offers for one in said for number in one.offers)
        and _are_dues(state, said.dues)
    )


def _are_dues(state: HandoverState, dues: Iterable[Due]) -> bool:
    return all(condition_in(state.common.vocabulary, due.what) for due in dues if due.what)


@_rule(
    "answer",
    "a part has only shared names. It has the handovers of the share, or else comes with all the starts.",
)
def _is_answer(state: HandoverState, move: Move) -> bool:
    said: Answer = move.content
    if said.part is None:
        return not (said.starts or said.counts_on)
    parts = {**state.draft.parts, move.speaker: said.part}
    assert state.opened
    if state.draft.parts[move.speaker].prices and state.opened.content.manner == "at-a-price":
        fits = not said.starts
    elif state.opened.content.manner in OF_SHARES:
        fits = _has_all_starts(parts, state.draft.starts)
    else:
        fits = said.starts.keys() == parts.keys() and _has_all_starts(parts, said.starts)
    helps = (party in parts and _is_handover(state, party, work) for party, _, work in said.counts_on)
    return fits and _is_part(state, move.speaker, said.part) and all(helps)


@_rule(
    "proposal", "a proposal has a part that each party gave, and keeps its lags, apart from its latest times."
)
def _is_proposal(state: HandoverState, move: Move) -> bool:
    said: Proposal = move.content
    if state.stage is effects.Stage.DECIDING:
        return said == Proposal()
    if not _is_plan(state, said, {}):
        return False
    return all(
        lag.is_latest_time for _, lag, _ in Draft(state.kept_parts(said.kept), said.starts).broken_lags()
    )


@_rule("conclusion", "no plan is impossible that all have accepted, and no bound is later than its end.")
def _is_conclusion(state: HandoverState, move: Move) -> bool:
    said: Conclusion = move.content
    return not state.agreed or not (said.proved or (said.bound or 0) > state.agreed.draft.makespan)


@_rule("discretion", "a part has only shared names, and changes only what its party said that it changes.")
def _shared_part(state: HandoverState, move: Move) -> bool:
    said: Contribution = move.content
    products = [*said.duties, *(product for asked in said.requests.values() for product in asked)]
    return _are_products(state, products) and all(
        _is_handover(state, move.speaker, handover) for handover in said.part.handovers
    )


@_rule(
    "timetable",
    "a contribution names only parties, and has one start for each handover of the parts that stay.",
)
def _has_starts(state: HandoverState, move: Move) -> bool:
    said: Contribution = move.content
    parts = {**state.base(move).parts, move.speaker: said.part}
    return (
        move.speaker in said.starts
        and {*said.requests, *said.duties.values()} <= set(state.parties)
        and _has_all_starts(parts, said.starts)
        and _has_points(said.part)
    )


def _has_points(part: Part) -> bool:
    points = range(FIRST_HANDOVER + len(part.handovers))
    return (
        all(a in points and b in points and a != FINISH for a, b, _ in part.lags)
        and all(0 <= place < len(part.handovers) for place, *_ in part.charges)
        and len(part.prices) in (0, len(part.handovers))
    )


@_rule("running-plan", "a running part has one start for each handover, and only shared names.")
def _is_running_part(state: HandoverState, move: Move) -> bool:
    part = move.content.part
    return _is_part(state, move.speaker, part) and len(move.content.starts) == len(part.handovers)


@_rule("lags", "the starts keep the lags of every party, apart from its latest times.")
def _keeps_lags(state: HandoverState, move: Move) -> bool:
    draft = state.base(move).contributed(move.speaker, move.content, state.parties)
    return all(lag.is_latest_time for _, lag, _ in draft.broken_lags())


@_rule("subject", "a question is about the standing plan.")
def _has_subject(state: HandoverState, move: Move) -> bool:
    return state.standing is not None


@_rule("discretion", "a refusal names only shared facts and fluents.")
def _shared_inability(state: HandoverState, move: Move) -> bool:
    return _are_products(state, (*move.content.asked, *move.content.lacks))


@_rule(
    "latest-times", "a party accepts only a plan that keeps its latest times, and names only its handovers."
)
def _can_accept(state: HandoverState, move: Move) -> bool:
    draft, said = state.draft, move.content
    numbers = [*said.fixed, *said.not_sooner, *(number for number, _ in said.latest)]
    return (
        not any(late.party == move.speaker for late in draft.late)
        and all(0 < number <= len(draft.handovers) for number in numbers)
        and (said.beside is None or len(said.beside) == len(state.ranked))
        and _are_own(state, move.speaker, said.wishes)
        and all(time >= draft.handovers[number - 1].start for number, time in said.latest)
    )


@_rule(
    "cost", "with money, a party that accepts a plan states its cost and its best case. Without, it does not."
)
def _has_cost(state: HandoverState, move: Move) -> bool:
    said: Acceptance = move.content
    if not state.common.money:
        return said.cost is None and said.best_case is None
    return said.cost is not None and said.best_case is not None and said.best_case.handovers >= 0


@_rule("outline", "an outline varies only the speaker's own steps, and the plan keeps its lags.")
def _fits_outline(state: HandoverState, move: Move) -> bool:
    outline: Outline | None = move.content.outline
    if outline is None:
        return True
    draft = state.draft
    steps = [*((one.start, one.handover.duration) for one in draft.handovers), *outline.private]
    times = [Fraction(0), draft.makespan, *(t for at, length in steps for t in (at, at + (length or 0)))]
    parties = [*(one.party for one in draft.handovers), *[move.speaker] * len(outline.private)]
    lengths = {n: steps[n - 1][1] for n, party in enumerate(parties, 1) if party == move.speaker}
    points = range(len(times))
    return (
        all(
            a in points and b in points and times[a] + least <= times[b] + TOLERANCE
            for a, b, least in outline.lags
        )
        and all(
            lengths.get(n) and not DurationRange(low, high, peak).fault
            for n, low, high, peak in outline.uncertain
        )
        and all(lengths.get(n) and low <= (high or low) for n, low, high in outline.flexible)
        and all(n in lengths for n in outline.unchecked)
    )


@_rule(
    "discretion",
    "an objection names a critical question, and only a handover and shared variables of the plan.",
)
def _shared_objection(state: HandoverState, move: Move) -> bool:
    said: Objection = move.content
    is_known = said.handover is None or 0 < said.handover <= len(state.draft.handovers)
    return (
        bool(move.question) and is_known and _are_products(state, said.about) and _are_dues(state, said.dues)
    )


_CONTRIBUTES = (_shared_part, _has_starts, _keeps_lags)

LOCUTIONS: dict[str, Locution[HandoverState]] = {
    "enter": Locution("enters", Entry, (_fits_vocabulary,), effects.after_entry),
    "assert": Locution("states", Positions, (_shared_beliefs,), effects.after_positions),
    "challenge": Locution("challenges", Positions, (_shared_beliefs,), effects.after_positions),
    "concede": Locution("concedes", Positions, (_shared_beliefs,), effects.after_positions),
    "offer": Locution("offers", Offers, (_shared_offers,), effects.after_offers),
    "stake": Locution("stakes", Stakes, (_shared_stakes,), effects.after_stakes),
    "suggest": Locution("suggests", Suggestion, (_is_suggestion,), effects.after_suggestion),
    "answer": Locution("answers", Answer, (_shared_requirements, _is_answer), effects.after_answer),
    "object": Locution("objects", Answer, (_shared_requirements, _is_answer), effects.after_answer),
    "conclude": Locution("concludes", Conclusion, (_is_conclusion,), effects.after_conclusion),
    "resume": Locution("resumes", Resumption, (_is_running_part,), effects.after_resumption),
    "draft": Locution("drafts", Contribution, _CONTRIBUTES, effects.after_contribution),
    "question": Locution("asks", Contribution, (_has_subject, *_CONTRIBUTES), effects.after_contribution),
    "provide": Locution("answers", Contribution, _CONTRIBUTES, effects.after_contribution),
    "refuse": Locution("refuses", Inability, (_shared_inability,), effects.after_refusal),
    "pass": Locution("passes", Pass, (), effects.after_pass),
    "propose": Locution("proposes", Proposal, (_is_proposal,), effects.after_proposal),
    "withdraw": Locution("withdraws", Nothing, (), effects.after_withdrawal),
    "accept": Locution("accepts", Acceptance, (_can_accept, _has_cost, _fits_outline), effects.after_verdict),
    "reject": Locution("rejects", Objection, (_shared_objection,), effects.after_verdict),
    "close": Locution("closes", Nothing, (), effects.after_closing),
    "leave": Locution("leaves", Nothing, (), effects.after_leaving),
}


def _start(context: Context) -> HandoverState:
    agents = context.agents
    if context.starter not in agents or len(set(agents)) != len(agents) or len(agents) < 2:
        raise UsageError("A dialogue needs two or more different agents, one of whom starts.")
    return HandoverState(context=context, floor=(context.starter,))


def _allowed(state: HandoverState, agent: str) -> tuple[str, ...]:
    return (*state.stage.value, "close", "leave") if agent in state.floor else ("leave",)


def _silence(state: HandoverState, agent: str) -> Move:
    """Silence takes nothing back: a plan that all have accepted stays agreed."""
    closes = agent in state.floor and _is_settled(state)
    return Move(state.moves + 1, agent, "close" if closes else "leave", Nothing(), SILENT)


def _closing(state: HandoverState, agent: str) -> Move:
    return Move(state.moves + 1, agent, "close", Nothing(), TIME_IS_UP)


def _is_settled(state: HandoverState) -> bool:
    return state.agreed is not None


def _due(state: HandoverState, agent: str) -> protocol.Due:
    stage, judged = (
        state.stage.name.lower(),
        state.table[-1] if state.stage is effects.Stage.JUDGING else None,
    )
    prompt = judged.move if judged else state.opened
    return protocol.Due(
        stage, state.stage.value[0], judged.number if judged else None, prompt.id if prompt else None, [], []
    )


HANDOVER = Protocol(
    "handover", _start, LOCUTIONS, _allowed, _silence, due=_due, closing=_closing, settled=_is_settled
)
