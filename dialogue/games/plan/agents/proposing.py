"""An agent's turn at the table: which plans it proposes, mends and backs."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import groupby

from dialogue.beliefs.claims import StatedNorm
from dialogue.games.plan import wording
from dialogue.games.plan.agents.disputes import founders_on_a_tie, rival_models
from dialogue.games.plan.agents.view import View
from dialogue.games.plan.protocol.content import Amendment, Statement, Tabling
from dialogue.games.plan.protocol.selection import unperformed
from dialogue.games.plan.protocol.state import Entry, PlanState, timing_key
from dialogue.questions.scheme import call_of, propose
from dialogue.referee.move import Move
from planning.model.norm import Forbid
from planning.model.plan import Call, Plan
from planning.simulation.run import Run
from planning.simulation.valuation import Score, score
from planning.words import listed


@dataclass(frozen=True)
class Choice:
    """An agent's best plans that it has not yet backed: those it has to propose, and those on the table."""

    new: tuple[Run, ...] = ()
    tabled: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.new or self.tabled)


def choose(view: View) -> Choice:
    """The choice for a round, from the seat as it was when the round began. It plans if there is need."""
    state, plan_store = view.state, view.plan_store
    if plan_store.search.expired:
        return Choice(tabled=tuple(entry.number for entry in state.accepted))
    if view.name not in state.context.proposers:
        return _best(view, [])
    plan_store.top_up(view.belief_state, state.ties)
    if not state.rules.in_rounds:
        return _next_by_first_value(view)
    choice = _best(view, unproposed(view))
    if not choice and state.refining and not state.accepted:
        for _ in plan_store.second_thoughts(view.belief_state, state):
            if choice := _best(view, unproposed(view)):
                break
    return choice


def _best(view: View, own: list[Run]) -> Choice:
    tabled = {
        e.number: view.score(view.run(e.plan))
        for e in view.state.accepted
        if view.name not in e.backers
        and not (view.state.needs_performers and unperformed(e.plan, e.offers.values()))
    }
    scores = [view.score(run) for run in own]
    top = min([*scores, *tabled.values()], default=None)
    new = sorted(
        (run for run, s in zip(own, scores, strict=True) if s == top), key=lambda run: timing_key(run.plan)
    )
    return Choice(tuple(new), tuple(number for number, s in tabled.items() if s == top))


def unproposed(view: View) -> list[Run]:
    """The agent's working plans that have not had their day, and that nobody is known to deny."""
    state = view.state
    spent = {
        timing_key(plan)
        for e in state.table
        if not _worth_retrying(state, e)
        for plan in (e.plan, e.proposal.plan)
    }
    on_table: dict[tuple[Call, ...], Score] = {}
    for entry in state.accepted:
        rank = view.score(view.run(entry.plan))
        on_table[entry.plan.actions] = min(rank, on_table.get(entry.plan.actions, rank))
    rivals, disputed = rival_models(view.belief_state.task, state.ties), {tie.about for tie in state.ties}
    return [
        run
        for run in view.library
        if timing_key(run.plan) not in spent
        and (
            view.plan_store.is_given(run)  # Another agent may prefer its order.
            or run.plan.actions not in on_table
            or view.score(run) < on_table[run.plan.actions]
        )
        and not founders_on_a_tie(run.plan, rivals, disputed)
        and _may_propose(view, run)
    ]


def _may_propose(view: View, run: Run) -> bool:
    return view.may("propose_plan", lambda: _proposal(view, run, None))


def _worth_retrying(state: PlanState, entry: Entry) -> bool:
    """Whether the plan was defeated, but a belief that it rests on has been revised, or its critic has left."""
    if entry.closed_at is None or entry.closed_at == state.epoch:
        return False
    closed_at = entry.closed_at
    return entry.closed_by not in state.present or any(
        state.revised_at.get(a, 0) > closed_at for a in entry.topics
    )


def _next_by_first_value(view: View) -> Choice:
    """Under the classic rules, ties go by the order in which the plans are listed."""
    tried = {timing_key(entry.plan) for entry in view.state.table if entry.proponent == view.name}
    left = [run for run in view.library if timing_key(run.plan) not in tried and _may_propose(view, run)]
    return Choice(tuple(sorted(left, key=lambda run: score(run, view.belief_state.party.prefers[:1]))[:1]))


def next_proposal(view: View, state: PlanState, choice: Choice) -> Move | None:
    """The next move toward tabling the choice. `view` is as the round began, and `state` is as it is now."""
    now = replace(view, state=state)
    mine = {timing_key(e.plan) for e in state.table if e.round == state.round and view.name in e.backers}
    for run in choice.new:
        objected = state.epoch > view.state.epoch and _forbidden(
            view.belief_state.bound_by(state.norms).task.norms, run.plan.actions
        )
        if timing_key(run.plan) not in mine and not objected and _may_propose(now, run):
            basis = _basis(view, run.plan)
            amendment = _amendment(now, basis, run.plan) if basis else None
            return amendment if amendment and now.allows(amendment) else _proposal(now, run, basis)
    return None


def _basis(view: View, plan: Plan) -> Entry | None:
    """The defeated proposal of which a newly found plan keeps most steps, if it keeps at least half."""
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
    old, new = (Counter(str(step.action) for step in p.steps) for p in (basis.plan, plan))
    dropped, added, mending = tuple((old - new).elements()), tuple((new - old).elements()), view.state.mending
    if dropped and mending is None:
        return view.say(
            "retract_action",
            Amendment(basis.number, dropped),
            f"{listed(dropped, 4)} from {basis.label}",
        )
    if added and not (mending and mending.added):
        text = f"{listed(added, 4)} {'instead' if dropped else 'to mend ' + basis.label}"
        return view.say("propose_action", Amendment(basis.number, added), text)
    return None


def _proposal(view: View, run: Run, basis: Entry | None) -> Move:
    state, belief_state = view.state, view.belief_state
    offer = view.offer(run, run.plan)
    scheme = propose(
        run, belief_state.position, offer.values, lambda call: _performer(view, call), belief_state.invoked
    )
    key = timing_key(run.plan)
    twin = next(
        (e for e in state.table if e.round == state.round and e.live and timing_key(e.plan) == key), None
    )
    label = scheme.name or f"plan {twin.number if twin else len(state.table) + 1}"
    text = f"{label} as well" if twin else f"{label}: {wording.summary(run.plan, offer.values)}"
    rival = state.rules.in_rounds and any(
        view.score(run) < view.score(view.run(entry.plan)) for entry in state.accepted
    )
    tabling = Tabling(scheme, offer, basis.number if basis else None)
    return view.say("propose_plan", tabling, text, "CQAO-05" if rival else None)


def _performer(view: View, call: Call) -> str | None:
    """The agent itself if it says so, or the one agent from whom the others learned the action."""
    if view.performs(call):
        return view.name
    settlement = view.state.settled.get(call.name)
    owners = [agent for agent, belief in settlement.positions.items() if belief.claim] if settlement else []
    return owners[0] if len(owners) == 1 else None


def stance(view: View, choice: Choice) -> Move:
    """The move that ends the turn. Proposing a plan has backed it already."""
    state, plan_store = view.state, view.plan_store
    backs = tuple(n for n in choice.tabled if state.entry(n).live and view.name not in state.entry(n).backers)
    text = f"I back {listed(state.entry(number).label for number in backs)}." if backs else ""
    late = plan_store.search.expired or (state.idle > 0 and plan_store.cut_short)
    return view.say("assert", Statement(backs=backs, out_of_time=late), text)


def weigh(view: View) -> Move:
    """A proposed action is accepted unless a norm forbids it. The mended plan is then judged as a whole."""
    assert view.state.turn.prompt is not None
    amendment: Amendment = view.state.turn.prompt.content
    for text in amendment.actions:
        if norm := _forbidden(view.belief_state.task.norms, (call_of(text),)):
            reply = Amendment(amendment.proposal, (text,), StatedNorm.of(norm))
            return view.say("reject_action", reply, f"{text} breaks the norm {norm.name} ({norm}).", "CQA-16")
    return view.say(
        "accept_action", amendment, f"to {'those steps' if len(amendment.actions) > 1 else 'that step'}"
    )


def _forbidden(norms: tuple[object, ...], calls: tuple[Call, ...]) -> Forbid | None:
    return next((n for n in norms if isinstance(n, Forbid) and any(map(n.pattern.covers, calls))), None)


def ranking(view: View) -> Move:
    """The accepted plans in tiers. One that no longer works in the agent's model is left out, which defeats it."""
    runs = {entry.number: view.run(entry.plan) for entry in view.state.accepted}
    scores = {number: view.score(run) for number, run in runs.items() if run.valid}
    tiers = tuple(
        tuple(tier) for _, tier in groupby(sorted(scores, key=scores.__getitem__), scores.__getitem__)
    )
    text = ", then ".join(" or ".join(view.state.entry(number).label for number in tier) for tier in tiers)
    return view.say(
        "assert", Statement(ranking=tiers), f"I prefer {text}." if tiers else "None of them works now."
    )
