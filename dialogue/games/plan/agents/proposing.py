"""An agent's turn to propose: which plans it proposes, mends and backs. Also its ranking of the accepted plans."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import groupby

from dialogue.games.plan import wording
from dialogue.games.plan.agents import amending
from dialogue.games.plan.agents.amending import PlanChange, forbidding_norm
from dialogue.games.plan.agents.disputes import needs_denied_fact, rival_models
from dialogue.games.plan.agents.view import AgentView
from dialogue.games.plan.protocol.content import Statement, Tabling
from dialogue.games.plan.protocol.selection import unperformed
from dialogue.games.plan.protocol.state import PlanState, Tabled, duplicate, timing_key
from dialogue.questions.scheme import propose
from dialogue.referee.move import Move
from planning.model.plan import Call
from planning.simulation.run import Run
from planning.simulation.valuation import score
from planning.uncertainty.safety import danger
from planning.words import listed

_TIERS_NAMED = 8


@dataclass(frozen=True)
class Choice:
    """An agent's best plans that it has not yet backed.

    `new` are the plans that it must propose. `on_table` are the numbers of those that have been proposed already.
    Some of the new plans may be those of the `mends`.
    """

    new: tuple[Run, ...] = ()
    on_table: tuple[int, ...] = ()
    mends: tuple[PlanChange, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.new or self.on_table)


def choose(view: AgentView) -> Choice:
    """The plans to propose or back in a round. `view` is from the start of the round. This may search for plans."""
    state, plan_store = view.state, view.plan_store
    if view.search.expired:
        return Choice(on_table=tuple(entry.number for entry in state.accepted))
    if view.name not in state.context.proposers:
        return _best(view, [])
    plan_store.search_plans(view.belief_state, state.ties)
    if not state.rules.in_rounds:
        return _next_by_first_value(view)
    choice = _best(view, unproposed(view))
    if not view.party.library or not (choice or state.accepted):  # A planner finds more than edits do.
        choice = _with_mends(view, choice)
    # Wider searches are slow, so they wait until nothing at all has been accepted or can be proposed.
    if not choice and state.refining and not state.accepted:
        for _ in plan_store.search_further(view.belief_state, state):
            if choice := _best(view, unproposed(view)):
                break
    return choice


def _with_mends(view: AgentView, choice: Choice) -> Choice:
    """The choice, or in its place the best mends of defeated plans, if they are better."""
    chosen = [*choice.new, *(view.run(view.state.entry(number).plan) for number in choice.on_table)]
    bar = min(map(view.score, chosen), default=None)
    found = (mend for mend in amending.mends(view, bar) if _may_propose(view, mend.run))
    mends = tuple(mend for mend in found if bar is None or view.score(mend.run) < bar)
    return replace(_best(view, [mend.run for mend in mends]), mends=mends) if mends else choice


def _best(view: AgentView, own: list[Run]) -> Choice:
    """The plans with the best score, among the agent's `own` and the accepted plans that it has not backed."""
    on_table = {
        e.number: view.score_of(e)
        for e in view.state.accepted
        if view.name not in e.backers
        and not (view.state.needs_performers and unperformed(e.plan, e.offers.values()))
    }
    scores = {run: view.score(run) for run in own}
    top = min([*scores.values(), *on_table.values()], default=None)
    new = sorted((run for run in own if scores[run] == top), key=lambda run: timing_key(run.plan))
    return Choice(tuple(new), tuple(number for number, s in on_table.items() if s == top))


def unproposed(view: AgentView) -> list[Run]:
    """The agent's working plans that have not been proposed, or that are worth proposing again.

    Plans that need a fact that another agent denies are left out.
    """
    state = view.state
    entries = (entry for entry in state.table if not _worth_retrying(state, entry))
    tried = {timing_key(plan) for entry in entries for plan in (entry.plan, entry.proposal.plan)}
    rivals, disputed = rival_models(view.belief_state.task, state.ties), {tie.about for tie in state.ties}
    # For each set of actions, the score of the best accepted plan that has them.
    best_last = sorted(state.accepted, key=view.score_of, reverse=True)
    to_beat = {entry.plan.actions: view.score_of(entry) for entry in best_last}
    found = []
    for run in view.library:
        if timing_key(run.plan) in tried:
            continue
        # A given plan need not beat the same steps in another order, since another agent may prefer its order.
        bar = None if run in view.plan_store.given else to_beat.get(run.plan.actions)
        if (bar is None or view.score(run) < bar) and not needs_denied_fact(run.plan, rivals, disputed):
            found.append(run)
    return [run for run in found if _may_propose(view, run)]


def _may_propose(view: AgentView, run: Run) -> bool:
    return view.may("propose_plan", lambda: proposal(view, run, None))


def _worth_retrying(state: PlanState, entry: Tabled) -> bool:
    """Whether the plan was defeated, and since then one of its beliefs was revised or its objector has left."""
    if entry.closed_at is None or entry.closed_at == state.epoch:
        return False
    last_revision = max((state.revised_at.get(about, 0) for about in entry.topics), default=0)
    return last_revision > entry.closed_at or entry.closed_by not in state.present


def _next_by_first_value(view: AgentView) -> Choice:
    """The choice under the classic rules: the best untried plan by the first value. A tie goes to the first listed."""
    tried = {timing_key(entry.plan) for entry in view.state.table if entry.proponent == view.name}
    left = [run for run in view.library if timing_key(run.plan) not in tried and _may_propose(view, run)]
    return Choice(tuple(sorted(left, key=lambda run: score(run, view.party.prefers[:1]))[:1]))


def next_proposal(view: AgentView, state: PlanState, choice: Choice) -> Move | None:
    """The next move that proposes one of the chosen plans, or None if no such plan is left.

    If the plan mends a defeated one, the moves that put that change come first. `view` is from the start of the
    round, and `state` is the state now.
    """
    now = replace(view, state=state)
    mine = {timing_key(e.plan) for e in state.table if e.round == state.round and view.name in e.backers}
    # An objection earlier in this round may have invoked a norm that forbids a step of the change.
    norms = view.belief_state.bound_by(state.norms).task.norms if state.epoch > view.state.epoch else ()
    for run in choice.new:
        change = next((mend for mend in choice.mends if mend.run is run), None) or _replanning(view, run)
        objected = change and forbidding_norm(norms, change.added)
        if timing_key(run.plan) not in mine and not objected and _may_propose(now, run):
            move = amending.next_move(now, change) if change and not duplicate(state, run.plan) else None
            return move or proposal(now, run, change.basis if change else None)
    return None


def amend(view: AgentView) -> Move:
    """The next move of a turn to better the standing plan."""
    change = amending.improvement(view)
    if change is None or not _may_propose(view, change.run):
        return view.say("assert", Statement(view.entry.number, cut_short=view.search.cut_short))
    return amending.next_move(view, change) or proposal(view, change.run, change.basis)


def _replanning(view: AgentView, run: Run) -> PlanChange | None:
    """A newly found plan as a change to one of the agent's defeated proposals, or None.

    That is the proposal that shares most steps with the plan. It must have at least half of the plan's steps.
    """
    plan = run.plan
    if not view.state.rules.refines or plan.actions not in view.plan_store.found:
        return None
    kept = {
        entry.number: (Counter(entry.plan.actions) & Counter(plan.actions)).total()
        for entry in view.state.table
        if not entry.live and entry.proponent == view.name and entry.plan.actions != plan.actions
    }
    number = max(kept, key=lambda n: (kept[n], n), default=None)
    return (
        PlanChange(view.state.entry(number), run) if number and 2 * kept[number] >= len(plan.steps) else None
    )


def proposal(view: AgentView, run: Run, basis: Tabled | None) -> Move:
    """The move that proposes the run's plan.

    It raises CQAO-05 if the plan is better than an accepted one, or else CQPPT-09 if uncertain durations can break it.
    """
    state, own, offer = view.state, view.belief_state, view.offer(run, run.plan)
    scheme = propose(run, own.position, offer.values, lambda call: _performer(view, call), own.invoked)
    same = duplicate(state, run.plan)
    label = scheme.name or f"plan {same.number if same else len(state.table) + 1}"
    text = f"{label} as well" if same else f"{label}: {wording.summary(run.plan, offer.values)}"
    is_better = state.rules.in_rounds and any(view.score(run) < view.score_of(e) for e in state.accepted)
    content = Tabling(scheme, offer, basis.number if basis else None)
    if (risk := danger(run)) and not same:
        text += f". {wording.danger(risk)}"
    return view.say("propose_plan", content, text, "CQAO-05" if is_better else "CQPPT-09" if risk else None)


def _performer(view: AgentView, call: Call) -> str | None:
    """The agent itself if it performs the call, or else the only agent that knew the action, if there is one."""
    if view.performs(call):
        return view.name
    settlement = view.state.settled.get(call.name)
    stated = settlement.positions if settlement else {}
    owners = [agent for agent, belief in stated.items() if belief.claim and not belief.heard_from]
    return owners[0] if len(owners) == 1 else None


def back_plans(view: AgentView, choice: Choice) -> Move:
    """The move that ends the turn and backs the chosen plans on the table. Proposing a plan has backed it already."""
    unbacked = [e for e in map(view.state.entry, choice.on_table) if e.live and view.name not in e.backers]
    text = f"I back {listed(entry.label for entry in unbacked)}." if unbacked else ""
    late = view.search.expired or (view.state.idle > 0 and view.plan_store.cut_short)
    backs = tuple(entry.number for entry in unbacked)
    return view.say("assert", Statement(backs=backs, out_of_time=late, cut_short=view.search.cut_short), text)


def ranking(view: AgentView) -> Move:
    """The move that ranks the accepted plans in tiers.

    A plan that no longer works in the agent's model is left out, and that defeats it.
    """
    runs = {entry.number: view.run(entry.plan) for entry in view.state.accepted}
    scores = {number: view.score(run) for number, run in runs.items() if run.valid}
    best_first = sorted(scores, key=scores.__getitem__)
    tiers = tuple(tuple(tier) for _, tier in groupby(best_first, scores.__getitem__))
    order = [" or ".join(view.state.entry(number).label for number in tier) for tier in tiers]
    if len(order) > _TIERS_NAMED:
        order[_TIERS_NAMED:] = ["the rest"]
    text = f"I prefer {', then '.join(order)}." if tiers else "None of them works now."
    return view.say("assert", Statement(ranking=tiers), text)
