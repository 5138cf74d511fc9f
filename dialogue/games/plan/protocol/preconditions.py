"""The preconditions of the plan dialogue's locutions, each a named rule."""

from collections.abc import Sequence

from dialogue.beliefs.belief import Belief
from dialogue.games.plan.protocol.content import Tabling
from dialogue.games.plan.protocol.settling import outweighed_after, unstated
from dialogue.games.plan.protocol.state import Duty, PlanState, query_key, timing_key
from dialogue.questions.scheme import as_plan
from dialogue.referee.move import Move
from dialogue.referee.protocol import rule
from planning.model.plan import Plan

MAX_PROPOSALS = 2000
MAX_RESCHEDULINGS = 50


def stated(move: Move) -> Sequence[Belief]:
    """The beliefs to which a move commits its speaker."""
    content = move.content
    return content.scheme.beliefs if isinstance(content, Tabling) else getattr(content, "beliefs", ())


@rule("syntax", "every name, claim and step must be well-formed PDDL, and every type declared.")
def well_formed(state: PlanState, move: Move) -> bool:
    content = move.content.scheme if isinstance(move.content, Tabling) else move.content
    steps = content.steps if isinstance(move.content, Tabling) else getattr(content, "schedule", ())
    return content.terms.well_formed and all(part.well_formed for part in (*stated(move), *steps))


@rule("ranges", "an uncertain duration is a range above 0, for a well-formed pattern of steps.")
def has_ranges(state: PlanState, move: Move) -> bool:
    return all(each.well_formed for each in move.content.uncertain)


@rule("running-plan", "either no agent gives --now, or all do, with the same result and news of its steps.")
def resumes_with_others(state: PlanState, move: Move) -> bool:
    said = move.content.running
    if said is None:
        return state.resumed is None
    if not said.well_formed:
        return False
    return bool(said.is_of_same_plan(state.resumed.first)) if state.resumed else not state.goals


@rule("consistency", "an agent may not contradict its commitments: it must retract first.")
def consistent(state: PlanState, move: Move) -> bool:
    store, said = state.commitments[move.speaker], dict[str, str | None]()
    claims = ((belief.about, belief.claim) for belief in stated(move))
    return all(store.get(about, claim) == claim == said.setdefault(about, claim) for about, claim in claims)


@rule("rights", "the social context does not let this agent propose.")
def may_propose(state: PlanState, move: Move) -> bool:
    return move.speaker in state.context.proposers


@rule("novelty", "that plan is on the table already, or was defeated and nothing has changed since.")
def novel(state: PlanState, move: Move) -> bool:
    if len(state.table) >= MAX_PROPOSALS:
        return False
    key = timing_key(plan := move.content.scheme.plan)
    if state.turn.duty is Duty.AMEND:  # To give a step another duration is an amendment too.
        return all(plan != entry.proposal.plan for entry in state.timed_as(key))
    for entry in state.timed_as(key):
        is_same = key in (timing_key(entry.plan), timing_key(entry.proposal.plan))
        # Under the classic rules an agent may propose what the other has proposed.
        counts = state.rules.in_rounds or entry.proponent == move.speaker
        # Within one round, to propose a plan that another agent has proposed is to back it.
        is_repeat = entry.round < state.round or move.speaker in entry.backers
        if is_same and counts and is_repeat and entry.closed_at in (None, state.epoch):
            return False
    return True


@rule("relevance", "the move must be about the proposal that is before the speaker, if one is.")
def on_topic(state: PlanState, move: Move) -> bool:
    return bool(move.content.proposal == state.turn.proposal)


@rule(
    "relevance", "a question is about the proposal that is before the speaker, or about one that it may mend."
)
def asks_on_topic(state: PlanState, move: Move) -> bool:
    query = move.content
    if query.proposal is None or not state.proposing:
        return on_topic.holds(state, move)
    only_asks = not (query.beliefs or query.norm or query.fatal or query.needs)
    return only_asks and _may_change(state, query.proposal)


def _may_change(state: PlanState, number: int) -> bool:
    """Whether the proposal is the standing one in a turn to amend, or a defeated one in a turn to propose."""
    if state.turn.duty is Duty.AMEND:
        return number == state.turn.proposal
    return state.rules.refines and 0 < number <= len(state.table) and not state.entry(number).live


@rule("relevance", "an agent can retract only its own proposal, and only when that is before it.")
def about_a_proposal(state: PlanState, move: Move) -> bool:
    entry = state.entry(state.turn.proposal) if state.turn.proposal else None
    return bool(entry and entry.live and entry.proponent == move.speaker) and on_topic.holds(state, move)


@rule("offer", "an offer names steps of the plan, and gives a duration for every step or for none.")
def offer_fits(state: PlanState, move: Move) -> bool:
    content, offer = move.content, move.content.offer
    plan = content.scheme if isinstance(content, Tabling) else state.entry(content.proposal).plan
    count, named = len(plan.steps), (*offer.lacks, *(offer.performs or ()))
    return len(offer.durations) in (0, count) and all(0 < step <= count for step in named)


@rule("subject", "a question has an id, and is about steps that the plan has.")
def has_subject(state: PlanState, move: Move) -> bool:
    number = move.content.proposal
    count = len(state.entry(number).plan.steps) if number else 0
    return move.question is not None and all(0 < step <= count for step in move.content.steps)


@rule("no-repetition", "the agent has asked this already, or has already asked for help in this round.")
def not_asked_before(state: PlanState, move: Move) -> bool:
    if move.content.proposal is None:
        has_asked = any(request.speaker == move.speaker for request in state.requests)
        return (state.rules.refines and not has_asked) or state.turn.duty is Duty.ASK_ALTERNATIVE
    key = (move.speaker, *query_key(move.question, move.content))
    return bool(move.content.schedule) or key not in state.entry(move.content.proposal).asked


@rule(
    "rescheduling",
    "a new schedule has the same steps, none earlier and some changed, and there is an end to them.",
)
def only_later(state: PlanState, move: Move) -> bool:
    schedule, turn = move.content.schedule, state.turn
    if not schedule:
        return turn.duty is not Duty.RECONSIDER
    if not state.rules.refines or turn.proposal is None or turn.duty not in (Duty.EVALUATE, Duty.RECONSIDER):
        return False
    entry = state.entry(turn.proposal)
    return entry.reschedulings < MAX_RESCHEDULINGS and is_postponement(as_plan(schedule), entry.plan)


def is_postponement(new: Plan, old: Plan) -> bool:
    """Whether `new` has the same actions as `old`, differs from it, and starts no step earlier."""
    pairs = zip(timing_key(new), timing_key(old), strict=False)
    return new.actions == old.actions and new != old and all(later >= earlier for later, earlier in pairs)


@rule("candour", "the agent must take a position on each belief that is being settled.")
def takes_position(state: PlanState, move: Move) -> bool:
    return {belief.about for belief in stated(move)}.issuperset(unstated(state, move.speaker))


@rule("concession", "an agent retracts exactly those of its claims that a firmer position outweighs.")
def was_outweighed(state: PlanState, move: Move) -> bool:
    topics = {belief.about for belief in stated(move)}
    return bool(topics) and topics == {s.about for s in outweighed_after(state, move.speaker, stated(move))}


@rule("backing", "an agent backs and ranks only live proposals, and ranks each once.")
def names_live_proposals(state: PlanState, move: Move) -> bool:
    ranked = [number for tier in move.content.ranking for number in tier]
    named = (*move.content.backs, *ranked)
    return len(set(ranked)) == len(ranked) and set(named).issubset(state.live)


@rule(
    "mending",
    "a defeated or the standing plan is changed by dropping some of its actions and then adding others.",
)
def changes_a_plan(state: PlanState, move: Move) -> bool:
    number, actions, mending = move.content.proposal, move.content.actions, state.mending
    well_formed = all(step.well_formed for step in move.content.schedule or ())
    if not (actions and well_formed and _may_change(state, number)):
        return False
    if move.locution == "propose_action":
        return mending is None or (mending.proposal == number and not mending.added)
    return mending is None and set(actions) <= set(map(str, state.entry(number).plan.actions))


@rule("amendment", "the reply must be about actions that were just proposed or dropped.")
def replies_to_amendment(state: PlanState, move: Move) -> bool:
    mending, reply = state.mending, move.content
    if mending is None or reply.proposal != mending.proposal:
        return False
    return set(reply.actions) <= set(mending.added or mending.dropped)
