"""Changing a proposed plan: the change that an agent wants, the moves that put it, and how the others weigh it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from dialogue.beliefs.claims import StatedNorm
from dialogue.games.plan import wording
from dialogue.games.plan.agents import evaluating
from dialogue.games.plan.agents.disputes import workable
from dialogue.games.plan.agents.hearing import Doubt
from dialogue.games.plan.agents.strategies import was_turned_down
from dialogue.games.plan.agents.view import AgentView
from dialogue.games.plan.protocol.content import Amendment
from dialogue.games.plan.protocol.state import Mending, Tabled, timing_key
from dialogue.questions.scheme import as_plan, as_steps, call_of
from dialogue.referee.move import Move
from planning.improvement.pruning import is_no_worse
from planning.model.norm import Forbid, Norm
from planning.model.plan import Plan
from planning.simulation.run import Run
from planning.simulation.valuation import Score
from planning.words import listed

MAX_ATTEMPTS = 3
"""The most changes that an agent puts forward to one plan."""
MAX_MENDED = 4
"""An agent tries to mend this many of the plans that were defeated last."""


@dataclass(frozen=True)
class PlanChange:
    """A run that an agent wants in place of the proposal `basis`, and the questions to which it is the witness."""

    basis: Tabled
    run: Run
    doubts: tuple[Doubt, ...] = ()

    @cached_property
    def dropped(self) -> tuple[str, ...]:
        return _lacking(self.basis.plan, self.run.plan)

    @cached_property
    def added(self) -> tuple[str, ...]:
        return _lacking(self.run.plan, self.basis.plan)

    def is_among(self, mendings: Sequence[Mending]) -> bool:
        """Whether one of these drops and adds the same actions, in whichever plan."""
        own = Counter(self.dropped), Counter(self.added)
        return any((Counter(each.dropped), Counter(each.added)) == own for each in mendings)


def _lacking(plan: Plan, other: Plan) -> tuple[str, ...]:
    """The actions of the plan that the other lacks."""
    own, theirs = (Counter(str(step.action) for step in each.steps) for each in (plan, other))
    return tuple((own - theirs).elements())


def improvement(view: AgentView) -> PlanChange | None:
    """The change to the standing plan that the agent wants next, or None if it passes.

    It passes if another agent has just proposed a plan that it likes better than the standing one. It still proposes
    the first change that is objected to, so that the trade-off is on the table.
    """
    state, entry, standing = view.state, view.entry, view.run(view.entry.plan)
    fresh = (view.run(other.plan) for other in state.live_entries if len(other.offers) == 1)
    if not standing.valid or any(r.valid and _rank(view, r) < _rank(view, standing) for r in fresh):
        return None
    refused = [m for m in state.refused if m.agent == view.name and m.proposal == entry.number]
    proposed = sum(other.mends == entry.number and other.proponent == view.name for other in state.table)
    trade_offs = [] if was_turned_down(state, view.name) else refused
    if proposed + len(refused) - len(trade_offs) >= MAX_ATTEMPTS:
        return None
    for change in _changes(view, entry):
        if change.is_among(trade_offs) or not change.is_among(state.refused):
            return change
    return None


def _rank(view: AgentView, run: Run) -> tuple[object, ...]:
    return view.score(run), len(run.plan.steps)


def _changes(view: AgentView, entry: Tabled) -> Iterator[PlanChange]:
    """The changes that the strategy's questions about a proposal lead to, in the order in which the agent puts them."""
    hearing = view.hearing(entry)
    asked = {doubt.witness: doubt for doubt in view.strategy(hearing) if doubt.witness}
    if not asked:
        return
    best_first = tuple(witness for witness in hearing.witnesses.all if witness in asked)
    # First the harmless edits together. Then, until the agent has been turned down, all together. Last, each alone.
    groups = [tuple(witness for witness in best_first if witness.harmless)]
    if entry.live and not was_turned_down(view.state, view.name):
        groups.append(best_first)
    for group in filter(None, (*groups, *((witness,) for witness in best_first))):
        used, run = hearing.witnesses.combined(group)
        if _is_new(view, run.plan):
            yield PlanChange(entry, run, tuple(asked[witness] for witness in used))


def mends(view: AgentView, bar: Score | None) -> list[PlanChange]:
    """New edits that mend a recently defeated plan. If there is a `bar`, the plan must have scored better than that."""
    state, found = view.state, dict[object, PlanChange]()
    defeated = (entry for entry in state.table if not entry.live)
    for entry in sorted(defeated, key=lambda e: (-e.round, timing_key(e.plan)))[:MAX_MENDED]:
        if bar is not None and view.score_of(entry) >= bar:
            continue
        for change in _changes(view, entry):
            if not change.is_among(state.refused):
                found.setdefault(timing_key(change.run.plan), change)
                break
    return list(found.values())


def _is_new(view: AgentView, plan: Plan) -> bool:
    """Whether the plan has not been proposed. Other durations alone count only in a change to the standing plan.

    If a plan was rejected with no question asked, its actions are not tried again at other times.
    """
    state = view.state
    vetoed = (e for e in state.table if not e.live and e.closed_by != e.proponent and not e.asked)
    if any(e.plan.actions == plan.actions and view.run(e.plan).valid for e in vetoed):
        return False
    alike = state.timed_as(timing_key(plan))
    if not state.standing:
        return not alike
    return all(e.live and plan not in (e.proposal.plan, view.run(e.plan).plan) for e in alike)


def next_move(view: AgentView, change: PlanChange) -> Move | None:
    """The next move that leads up to proposing the change: its questions, then what it drops, then what it adds."""
    basis, mending = view.state.entry(change.basis.number), view.state.mending
    if change.is_among(view.state.refused):
        return None
    for doubt in change.doubts:
        hearing = view.hearing(basis)
        if not hearing.was_asked(doubt) and view.allows(move := evaluating.ask(view, hearing, doubt)):
            return move
    schedule = as_steps(change.run.plan)
    if change.dropped and mending is None:
        content = Amendment(basis.number, change.dropped, schedule=None if change.added else schedule)
        move = view.say("retract_action", content, f"{listed(change.dropped, 4)} from {basis.label}")
    elif change.added and not (mending and mending.added):
        text = f"{listed(change.added, 4)} {'instead' if change.dropped else 'for ' + basis.label}"
        move = view.say("propose_action", Amendment(basis.number, change.added, schedule=schedule), text)
    else:
        return None
    return move if view.allows(move) else None


def weigh(view: AgentView) -> Move:
    """Object to a change if a norm forbids one of its actions, or if it makes the standing plan worse.

    A change that fails in this model is let through. It may rest on a belief that its proposal will settle.
    """
    assert view.state.turn.prompt is not None and view.state.mending is not None
    said: Amendment = view.state.turn.prompt.content
    reply, basis = Amendment(said.proposal, said.actions), view.state.entry(said.proposal)
    for text in view.state.mending.added:
        if norm := forbidding_norm(view.belief_state.task.norms, [text]):
            reply = Amendment(said.proposal, (text,), StatedNorm.of(norm))
            return view.say("reject_action", reply, f"{text} breaks the norm {norm.name} ({norm}).", "CQA-16")
    run = None if said.schedule is None else workable(view.belief_state.task, as_plan(said.schedule))
    if run is None:
        return view.say("accept_action", reply, "to hear it as a proposal")
    if not basis.live:
        return view.say("accept_action", reply, "That works for me.")
    old = view.run(basis.plan)
    if view.score(run) > view.score(old):
        harmed = {n: v for n, v in view.party.values.items() if not is_no_worse(run, old, [v])}
        text = f"That is worse for me. {wording.difference(old, run, harmed)}"
        return view.say("reject_action", reply, text.strip())
    verdict = "better" if view.score(run) < view.score(old) else "as good"
    return view.say("accept_action", reply, f"That is {verdict} for me.")


def forbidding_norm(norms: Sequence[Norm], actions: Sequence[str]) -> Forbid | None:
    calls = list(map(call_of, actions))
    return next((n for n in norms if isinstance(n, Forbid) and any(map(n.pattern.covers, calls))), None)
