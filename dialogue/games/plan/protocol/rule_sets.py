"""The sets of rules of the plan dialogue, and the protocol that each one makes."""

from functools import partial

from dialogue.games.plan.protocol.content import Farewell
from dialogue.games.plan.protocol.locutions import LOCUTIONS
from dialogue.games.plan.protocol.selection import choice_so_far
from dialogue.games.plan.protocol.settling import outweighed, unstated
from dialogue.games.plan.protocol.state import Duty, PlanState, RuleSet, Turn
from dialogue.games.plan.protocol.turn_order import classic_turns, fair_turns
from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import SILENT, TIME_IS_UP, Due, Protocol
from planning.errors import UsageError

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
