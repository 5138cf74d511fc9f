"""The two sets of rules of the plan dialogue. They differ in who speaks next when nobody owes a reply."""

from dataclasses import replace
from functools import partial

from dialogue.games.plan.protocol.content import Farewell
from dialogue.games.plan.protocol.locutions import LOCUTIONS
from dialogue.games.plan.protocol.selection import all_ranked, choice_so_far, fair_choice, fallbacks
from dialogue.games.plan.protocol.settling import continue_inquiry, outweighed, stating, unstated
from dialogue.games.plan.protocol.state import Duty, PlanState, RuleSet, Tabled, Turn, timing_key
from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import SILENT, TIME_IS_UP, Due, Protocol
from planning.errors import UsageError

MAX_ROUNDS = 1000
MAX_AMENDINGS = 50
MAX_IDLE_ROUNDS = 1
"""After this many refining rounds without progress there is one last round. Its searches may use all the time left."""


def fair_turns(state: PlanState) -> PlanState:
    """The next turns under the fair rules.

    In each round all agents propose their plans. Then the plans are evaluated, and requests for help are answered.
    Once a plan is chosen, agents take turns to better it. Only the proposing goes in speaking order, and no model
    changes during it. The rest goes in order of content and of name, so the outcome cannot depend on who starts.
    """
    if state.inquiry:
        return continue_inquiry(state)

    # Finish with the plan in focus before another is evaluated.
    if waiting := [entry for entry in state.live_entries if not state.accepts(entry)]:
        first = min(waiting, key=lambda entry: (entry.number != state.focus, timing_key(entry.plan)))
        return _next_evaluation(state, first)
    state = replace(state, focus=None)

    if state.requests:
        request, *rest = sorted(state.requests, key=lambda move: move.speaker)
        state = stating(replace(state, requests=tuple(rest)), request.speaker, request.content.beliefs)
        return state.calling_on(state.others(request.speaker), Duty.HELP, request)

    # Some model has changed in this round. Agents may now prefer other plans, so all backing starts afresh.
    if state.epoch > state.round_epoch:
        for number in state.live:
            state = state.with_entry(number, backers=frozenset())
        return _next_round(replace(state, progress=True))
    if not fallbacks(state):
        return _next_round(state)

    # Some plan has everyone's backing. Rankings are needed only if there is a choice.
    if len(state.accepted) == 1:
        return _next_amending(state, state.accepted[0])
    if not all_ranked(state):
        return state.calling_on(state.present, Duty.RANK)
    return _next_amending(state, fair_choice(state))


def _next_amending(state: PlanState, chosen: Tabled) -> PlanState:
    """Give each amender a turn to better the chosen plan. Agree on it if their last turns brought no proposal."""
    amenders = sorted(state.amenders.intersection(state.present, state.context.proposers))
    if not amenders or (state.standing and not state.progress) or state.amendings == MAX_AMENDINGS:
        return state.ending(chosen)
    state = replace(state, standing=chosen.number, progress=False, amendings=state.amendings + 1)
    return state.then(*(Turn(agent, Duty.AMEND, chosen.number) for agent in amenders))


def _next_evaluation(state: PlanState, entry: Tabled) -> PlanState:
    """Give a turn to the next agent that has not accepted the entry, starting with its proponent."""
    agent = next(a for a in (entry.proponent, *state.others(entry.proponent)) if a not in entry.offers)
    duty = Duty.RECONSIDER if agent == entry.proponent else Duty.EVALUATE
    return replace(state, focus=entry.number).then(Turn(agent, duty, entry.number))


def _next_round(state: PlanState) -> PlanState:
    """Start a round of proposing, or close the dialogue if more rounds cannot help."""
    stalled = state.round > 0 and not state.progress
    if state.round == MAX_ROUNDS or (stalled and state.idle == MAX_IDLE_ROUNDS):
        return state.ending(None)
    return replace(
        state.calling_on(state.present, Duty.TABLE),
        round=state.round + 1,
        round_epoch=state.epoch,
        rankings={},
        standing=None,
        progress=False,
        refining=stalled or (state.refining and not state.accepted),
        idle=state.idle + state.refining if stalled else 0,
    )


def classic_turns(state: PlanState) -> PlanState:
    """The next turns under the classic rules.

    The starter proposes until a plan is accepted or it has no plan left. Then the other agent proposes, once.
    """
    starter, other = state.present
    if waiting := [entry for entry in state.live_entries if not state.accepts(entry)]:
        return _next_evaluation(state, waiting[0])
    state = replace(state, focus=None)
    if state.alternative_asked:
        return state.ending(choice_so_far(state))
    # Round 0 is the opening. After it, no progress means that the starter had no plan left.
    if state.round and (state.accepted or not state.progress):
        state = replace(state, alternative_asked=True, round=state.round + 1)
        return state.then(Turn(other, Duty.ASK_ALTERNATIVE), Turn(other, Duty.TABLE))
    return replace(state, round=state.round + 1, progress=False).then(Turn(starter, Duty.TABLE))


FAIR_RULES = RuleSet("fair", fair_turns, revises=True, refines=True, in_rounds=True)
CLASSIC_RULES = RuleSet("classic", classic_turns, revises=False, refines=False, in_rounds=False)


def _start(rules: RuleSet, context: Context) -> PlanState:
    agents = context.agents
    if context.starter not in agents or len(set(agents)) != len(agents) or len(agents) < 2:
        raise UsageError("A dialogue needs two or more different agents, one of whom starts.")
    if not rules.in_rounds and len(agents) > 2:
        raise UsageError(f"The {rules.name} rules are for two agents, not {len(agents)}.")
    first = agents.index(context.starter)
    rest = agents[first + 1 :] + agents[:first]
    agenda = (Turn(context.starter, Duty.OPEN), *(Turn(agent, Duty.ENTER) for agent in rest))
    return PlanState(context=context, floor=(context.starter,), rules=rules, agenda=agenda)


def _allowed(state: PlanState, agent: str) -> tuple[str, ...]:
    if agent in state.floor:
        return state.turn.duty.locutions
    return ("leave_dialogue",) if agent in state.present else ()


def _silence(state: PlanState, agent: str) -> Move:
    """The move that is made for an agent that does not speak in time. It does not take back an acceptance by all."""
    closes = agent in state.floor and _is_settled(state)
    return Move(state.moves + 1, agent, "close_dialogue" if closes else "leave_dialogue", Farewell(), SILENT)


def _closing(state: PlanState, agent: str) -> Move:
    return Move(state.moves + 1, agent, "close_dialogue", Farewell(), TIME_IS_UP)


def _is_settled(state: PlanState) -> bool:
    return not state.closed and choice_so_far(state) is not None


def _due(state: PlanState, agent: str) -> Due:
    _, duty, proposal, prompt = state.turn
    lost = [settlement.about for settlement in outweighed(state, agent)] if agent in state.present else []
    reply_to = prompt.id if prompt else None
    return Due(state.stage.value, duty.name.lower(), proposal, reply_to, unstated(state, agent), lost)


FAIR, CLASSIC = (
    Protocol(
        rules.name,
        partial(_start, rules),
        LOCUTIONS,
        _allowed,
        _silence,
        due=_due,
        closing=_closing,
        settled=_is_settled,
        quick=True,
    )
    for rules in (FAIR_RULES, CLASSIC_RULES)
)
