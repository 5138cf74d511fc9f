"""An agent's turn to propose: which plans it proposes, mends and backs. Also its ranking of the accepted plans."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import groupby

from dialogue.beliefs.claims import StatedNorm
from dialogue.games.plan import wording
from dialogue.games.plan.agents.disputes import needs_denied_fact, rival_models
from dialogue.games.plan.agents.view import View
from dialogue.games.plan.protocol.content import Amendment, Statement, Tabling
from dialogue.games.plan.protocol.selection import unperformed
from dialogue.games.plan.protocol.state import Entry, PlanState, duplicate, timing_key
from dialogue.questions.scheme import call_of, propose
from dialogue.referee.move import Move
from planning.model.norm import Forbid
from planning.model.plan import Call, Plan
from planning.simulation.run import Run
from planning.simulation.valuation import Score, score
from planning.words import listed


@dataclass(frozen=True)
class Choice:
    """An agent's best plans that it has not yet backed.

    `new` are the plans that it must propose. `on_table` are the numbers of those that have been proposed already.
    """

    new: tuple[Run, ...] = ()
    on_table: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.new or self.on_table)


def choose(view: View) -> Choice:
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
    if not choice and state.refining and not state.accepted:
        for _ in plan_store.search_further(view.belief_state, state):
            if choice := _best(view, unproposed(view)):
                break
    return choice


def _best(view: View, own: list[Run]) -> Choice:
    """The plans with the best score, among the agent's `own` and the accepted plans that it has not backed."""
    on_table = {
        e.number: view.score(view.run(e.plan))
        for e in view.state.accepted
        if view.name not in e.backers
        and not (view.state.needs_performers and unperformed(e.plan, e.offers.values()))
    }
    scores = {run: view.score(run) for run in own}
    top = min([*scores.values(), *on_table.values()], default=None)
    new = sorted((run for run in own if scores[run] == top), key=lambda run: timing_key(run.plan))
    return Choice(tuple(new), tuple(number for number, s in on_table.items() if s == top))


def unproposed(view: View) -> list[Run]:
    """The agent's working plans that have not been proposed, or that are worth proposing again.

    Plans that need a fact that another agent denies are left out.
    """
    state = view.state
    entries = (entry for entry in state.table if not _worth_retrying(state, entry))
    tried = {timing_key(plan) for entry in entries for plan in (entry.plan, entry.proposal.plan)}
    best_score: dict[tuple[Call, ...], Score] = {}
    for entry in state.accepted:
        rank = view.score(view.run(entry.plan))
        best_score[entry.plan.actions] = min(rank, best_score.get(entry.plan.actions, rank))
    rivals, disputed = rival_models(view.belief_state.task, state.ties), {tie.about for tie in state.ties}
    return [
        run
        for run in view.library
        if timing_key(run.plan) not in tried
        and (
            view.plan_store.is_given(run)  # Another agent may prefer its order.
            or run.plan.actions not in best_score
            or view.score(run) < best_score[run.plan.actions]
        )
        and not needs_denied_fact(run.plan, rivals, disputed)
        and _may_propose(view, run)
    ]


def _may_propose(view: View, run: Run) -> bool:
    return view.may("propose_plan", lambda: _proposal(view, run, None))


def _worth_retrying(state: PlanState, entry: Entry) -> bool:
    """Whether the plan was defeated, and since then one of its beliefs was revised or its objector has left."""
    if entry.closed_at is None or entry.closed_at == state.epoch:
        return False
    last_revision = max((state.revised_at.get(about, 0) for about in entry.topics), default=0)
    return last_revision > entry.closed_at or entry.closed_by not in state.present


def _next_by_first_value(view: View) -> Choice:
    """The choice under the classic rules: the best untried plan by the first value. A tie goes to the first listed."""
    tried = {timing_key(entry.plan) for entry in view.state.table if entry.proponent == view.name}
    left = [run for run in view.library if timing_key(run.plan) not in tried and _may_propose(view, run)]
    return Choice(tuple(sorted(left, key=lambda run: score(run, view.party.prefers[:1]))[:1]))


def next_proposal(view: View, state: PlanState, choice: Choice) -> Move | None:
    """The next move that proposes one of the chosen plans, or None if no such plan is left.

    If the plan mends a defeated one, the moves that drop and add its actions come first. `view` is from the start
    of the round, and `state` is the state now.
    """
    now = replace(view, state=state)
    mine = {timing_key(e.plan) for e in state.table if e.round == state.round and view.name in e.backers}
    norms = view.belief_state.bound_by(state.norms).task.norms if state.epoch > view.state.epoch else ()
    for run in choice.new:
        objected = _forbidding_norm(norms, run.plan.actions)
        if timing_key(run.plan) not in mine and not objected and _may_propose(now, run):
            basis = _basis(view, run.plan)
            amendment = _amendment(now, basis, run.plan) if basis else None
            return amendment if amendment and now.allows(amendment) else _proposal(now, run, basis)
    return None


def _basis(view: View, plan: Plan) -> Entry | None:
    """The agent's defeated proposal that a newly found plan mends, or None.

    That is the proposal that shares most steps with the plan. It must have at least half of the plan's steps.
    """
    if not view.state.rules.refines or plan.actions not in view.plan_store.found:
        return None
    kept = {
        entry.number: (Counter(entry.plan.actions) & Counter(plan.actions)).total()
        for entry in view.state.table
        if not entry.live and entry.proponent == view.name and entry.plan.actions != plan.actions
    }
    number = max(kept, key=lambda n: (kept[n], n), default=None)
    return view.state.entry(number) if number and 2 * kept[number] >= len(plan.steps) else None


def _amendment(view: View, basis: Entry, plan: Plan) -> Move | None:
    """The next move that turns the `basis` into the plan: first dropping actions, then adding others."""
    old, new = (Counter(str(step.action) for step in p.steps) for p in (basis.plan, plan))
    dropped, added, mending = tuple((old - new).elements()), tuple((new - old).elements()), view.state.mending
    if dropped and mending is None:
        text = f"{listed(dropped, 4)} from {basis.label}"
        return view.say("retract_action", Amendment(basis.number, dropped), text)
    if added and not (mending and mending.added):
        text = f"{listed(added, 4)} {'instead' if dropped else 'to mend ' + basis.label}"
        return view.say("propose_action", Amendment(basis.number, added), text)
    return None


def _proposal(view: View, run: Run, basis: Entry | None) -> Move:
    """The move that proposes the run's plan. It raises CQAO-05 if the plan is better than an accepted one."""
    state, own, offer = view.state, view.belief_state, view.offer(run, run.plan)
    scheme = propose(run, own.position, offer.values, lambda call: _performer(view, call), own.invoked)
    same = duplicate(state, run.plan)
    label = scheme.name or f"plan {same.number if same else len(state.table) + 1}"
    text = f"{label} as well" if same else f"{label}: {wording.summary(run.plan, offer.values)}"
    rivals = (view.score(view.run(entry.plan)) for entry in state.accepted)
    is_better = state.rules.in_rounds and any(view.score(run) < rival for rival in rivals)
    content = Tabling(scheme, offer, basis.number if basis else None)
    return view.say("propose_plan", content, text, "CQAO-05" if is_better else None)


def _performer(view: View, call: Call) -> str | None:
    """The agent itself if it performs the call, or else the only agent that knew the action, if there is one."""
    if view.performs(call):
        return view.name
    settlement = view.state.settled.get(call.name)
    owners = [agent for agent, belief in settlement.positions.items() if belief.claim] if settlement else []
    return owners[0] if len(owners) == 1 else None


def back_plans(view: View, choice: Choice) -> Move:
    """The move that ends the turn and backs the chosen plans on the table. Proposing a plan has backed it already."""
    unbacked = [e for e in map(view.state.entry, choice.on_table) if e.live and view.name not in e.backers]
    text = f"I back {listed(entry.label for entry in unbacked)}." if unbacked else ""
    late = view.search.expired or (view.state.idle > 0 and view.plan_store.cut_short)
    backs = tuple(entry.number for entry in unbacked)
    return view.say("assert", Statement(backs=backs, out_of_time=late, cut_short=view.search.cut_short), text)


def answer_amendment(view: View) -> Move:
    """Accept the proposed actions unless a norm forbids one. The mended plan is evaluated as a whole later."""
    assert view.state.turn.prompt is not None
    amendment: Amendment = view.state.turn.prompt.content
    for text in amendment.actions:
        if norm := _forbidding_norm(view.belief_state.task.norms, (call_of(text),)):
            reply = Amendment(amendment.proposal, (text,), StatedNorm.of(norm))
            return view.say("reject_action", reply, f"{text} breaks the norm {norm.name} ({norm}).", "CQA-16")
    text = "to those steps" if len(amendment.actions) > 1 else "to that step"
    return view.say("accept_action", amendment, text)


def _forbidding_norm(norms: tuple[object, ...], calls: tuple[Call, ...]) -> Forbid | None:
    return next((n for n in norms if isinstance(n, Forbid) and any(map(n.pattern.covers, calls))), None)


def ranking(view: View) -> Move:
    """The move that ranks the accepted plans in tiers.

    A plan that no longer works in the agent's model is left out, and that defeats it.
    """
    runs = {entry.number: view.run(entry.plan) for entry in view.state.accepted}
    scores = {number: view.score(run) for number, run in runs.items() if run.valid}
    best_first = sorted(scores, key=scores.__getitem__)
    tiers = tuple(tuple(tier) for _, tier in groupby(best_first, scores.__getitem__))
    order = ", then ".join(" or ".join(view.state.entry(number).label for number in tier) for tier in tiers)
    text = f"I prefer {order}." if tiers else "None of them works now."
    return view.say("assert", Statement(ranking=tiers), text)
