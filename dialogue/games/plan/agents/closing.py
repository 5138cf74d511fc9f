"""Leaving a dialogue. If there is no agreement, the agent says which disputes the parties should check."""

from contextlib import suppress

from dialogue.games.plan.agents.disputes import blocking_ties, broken_norms, workable
from dialogue.games.plan.agents.view import AgentView
from dialogue.games.plan.protocol.content import Farewell
from dialogue.referee.move import Move
from planning.errors import OutOfTime
from planning.model.ground import ground_goals
from planning.model.plan import Plan
from planning.reachability import reachable, unprovided
from planning.words import listed

MAX_NEEDS = 20


def leave(view: AgentView) -> Move:
    """The agent's last move.

    Without agreement, it names the defeated plan that the fewest disputes block, or else what nobody has provided.
    """
    state = view.state
    if state.agreed or not state.rules.revises or view.search.expired:
        return view.say("leave_dialogue", Farewell())
    blockers = {entry.number: _blocking_disputes(view, entry.plan) for entry in state.table}
    blocked = [entry for entry in state.table if blockers[entry.number]]
    if not blocked:
        needs = _needs(view)
        text = f"Nobody provides {listed(needs, 4)}." if needs else ""
        return view.say("leave_dialogue", Farewell(needs=needs), text)
    entry = min(blocked, key=lambda e: (len(blockers[e.number]), e.plan.makespan, e.plan.actions))
    text = f"We could have {entry.label} if we settled {listed(blockers[entry.number])}."
    return view.say("leave_dialogue", Farewell(entry.number, blockers[entry.number]), text)


def _needs(view: AgentView) -> tuple[str, ...]:
    """What the agent lacks for any plan.

    An agent with no planner has not asked for that. So it names only what has been discussed, or else its goals.
    """
    task, needs = view.belief_state.task, list[str]()
    if not view.library:
        with suppress(OutOfTime), view.search.brief_limit():
            lacked = list(map(str, unprovided(task)))
            goals = [str(goal) for goal in ground_goals(task) if not reachable(task).possible(goal)]
            needs = [about for about in lacked if view.party.library or about in view.state.settled] or goals
    return tuple(needs[:MAX_NEEDS])


def _blocking_disputes(view: AgentView, plan: Plan) -> tuple[str, ...]:
    """A minimal set of disputed beliefs and norms that stop the others from accepting the plan.

    The set is empty if the plan does not work in the agent's own model.
    """
    own = view.belief_state.base
    if not (run := workable(own, plan)):
        return ()
    return (*blocking_ties(own, view.state.ties, plan), *broken_norms(view.run(run.plan)))
