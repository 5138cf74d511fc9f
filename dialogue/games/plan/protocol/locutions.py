"""The plan dialogue as a table: each locution with its content, preconditions and effect."""

from collections.abc import Callable
from dataclasses import replace

from dialogue.games.plan.protocol import effects
from dialogue.games.plan.protocol import preconditions as pre
from dialogue.games.plan.protocol.content import Amendment, Farewell, Goal, Query, Statement, Tabling, Verdict
from dialogue.games.plan.protocol.state import PlanState
from dialogue.games.plan.protocol.turn_order import advance, close_early
from dialogue.referee.move import Move
from dialogue.referee.protocol import Locution, Rule


def _locution(
    verb: str, content: type, effect: Callable[[PlanState, Move], PlanState], *rules: Rule[PlanState]
) -> Locution[PlanState]:
    """A locution that clears the last move's settlements, applies its effect, and finds the next speaker."""

    def then_advance(state: PlanState, move: Move) -> PlanState:
        return advance(effect(replace(state, just_settled=()) if state.just_settled else state, move))

    return Locution(verb, content, rules, then_advance)


_ENTERING = (pre.well_formed, pre.has_ranges, pre.resumes_with_others)
_STATING = (pre.well_formed, pre.consistent)
_ASKING = (pre.asks_on_topic, *_STATING, pre.has_subject, pre.not_asked_before, pre.only_later)
_ANSWERING = (pre.on_topic, *_STATING, pre.takes_position, pre.only_later, pre.names_live_proposals)
_PROPOSING = (pre.may_propose, *_STATING, pre.novel, pre.offer_fits)
_RETRACTING = (pre.about_a_proposal, pre.well_formed)
_MENDING = (pre.may_propose, pre.changes_a_plan)

LOCUTIONS = {
    "open_dialogue": _locution("opens", Goal, effects.enter, *_ENTERING),
    "enter_dialogue": _locution("enters", Goal, effects.enter, *_ENTERING),
    "propose_plan": _locution("proposes", Tabling, effects.propose_plan, *_PROPOSING),
    "question": _locution("asks", Query, effects.ask, *_ASKING),
    "challenge": _locution("challenges", Query, effects.ask, *_ASKING),
    "assert": _locution("says", Statement, effects.assertion, *_ANSWERING),
    "justify": _locution("justifies", Statement, effects.assertion, *_ANSWERING),
    "retract": _locution("concedes", Statement, effects.retract, pre.on_topic, *_STATING, pre.was_outweighed),
    "accept_proposal": _locution("accepts", Verdict, effects.accept_proposal, pre.on_topic, pre.offer_fits),
    "reject_proposal": _locution("rejects", Verdict, effects.close_proposal, pre.on_topic, pre.well_formed),
    "retract_proposal": _locution("retracts", Verdict, effects.close_proposal, *_RETRACTING),
    "propose_action": _locution("suggests", Amendment, effects.propose_action, *_MENDING),
    "retract_action": _locution("drops", Amendment, effects.retract_action, *_MENDING),
    "accept_action": _locution("agrees", Amendment, effects.accept_action, pre.replies_to_amendment),
    "reject_action": _locution("objects", Amendment, effects.reject_action, pre.replies_to_amendment),
    "close_dialogue": _locution("closes", Farewell, close_early),
    "leave_dialogue": _locution("leaves", Farewell, effects.leave),
}
