"""An agent's turn at the table: which plans it proposes, mends and backs."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import groupby

from dialogue.agents import speech
from dialogue.agents.disputes import founders_on_a_tie, rival_models
from dialogue.agents.seat import Seat
from dialogue.beliefs.claims import StatedNorm
from dialogue.protocol.content import Amendment, Statement, Tabling
from dialogue.protocol.game import Entry, Game, timing_key
from dialogue.protocol.referee import Move
from dialogue.protocol.selection import unperformed
from dialogue.scheme import call_of, propose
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


def choose(seat: Seat) -> Choice:
    """The choice for a round, from the seat as it was when the round began. It plans if there is need."""
    game, repertoire = seat.game, seat.repertoire
    if repertoire.search.expired:
        return Choice(tabled=tuple(entry.number for entry in game.accepted))
    if seat.name not in game.context.proposers:
        return _best(seat, [])
    repertoire.top_up(seat.mind, game)
    if not game.fair:
        return _next_by_first_value(seat)
    choice = _best(seat, unproposed(seat))
    if not choice and game.refining and not game.accepted:
        for _ in repertoire.second_thoughts(seat.mind, game):
            if choice := _best(seat, unproposed(seat)):
                break
    return choice


def _best(seat: Seat, own: list[Run]) -> Choice:
    tabled = {
        e.number: seat.score(seat.run(e.plan))
        for e in seat.game.accepted
        if seat.name not in e.backers
        and not (seat.game.needs_performers and unperformed(e.plan, e.offers.values()))
    }
    scores = [seat.score(run) for run in own]
    top = min([*scores, *tabled.values()], default=None)
    new = sorted(
        (run for run, s in zip(own, scores, strict=True) if s == top), key=lambda run: timing_key(run.plan)
    )
    return Choice(tuple(new), tuple(number for number, s in tabled.items() if s == top))


def unproposed(seat: Seat) -> list[Run]:
    """The agent's working plans that have not had their day, and that nobody is known to deny."""
    game = seat.game
    spent = {
        timing_key(plan)
        for e in game.table
        if not _worth_retrying(game, e)
        for plan in (e.plan, e.proposal.plan)
    }
    on_table: dict[tuple[Call, ...], Score] = {}
    for entry in game.accepted:
        rank = seat.score(seat.run(entry.plan))
        on_table[entry.plan.actions] = min(rank, on_table.get(entry.plan.actions, rank))
    rivals, disputed = rival_models(seat.mind.task, game.ties), {tie.about for tie in game.ties}
    return [
        run
        for run in seat.library
        if timing_key(run.plan) not in spent
        and (
            seat.repertoire.is_given(run)  # Another agent may prefer its order.
            or run.plan.actions not in on_table
            or seat.score(run) < on_table[run.plan.actions]
        )
        and not founders_on_a_tie(run.plan, rivals, disputed)
        and _may_propose(seat, run)
    ]


def _may_propose(seat: Seat, run: Run) -> bool:
    return seat.may("propose_plan", lambda: _proposal(seat, run, None))


def _worth_retrying(game: Game, entry: Entry) -> bool:
    """Whether the plan was defeated, but a belief that it rests on has been revised, or its critic has left."""
    if entry.closed_at is None or entry.closed_at == game.epoch:
        return False
    closed_at = entry.closed_at
    return entry.closed_by not in game.present or any(
        game.revised_at.get(a, 0) > closed_at for a in entry.topics
    )


def _next_by_first_value(seat: Seat) -> Choice:
    """Under the classic rules, ties go by the order in which the plans are listed."""
    tried = {timing_key(entry.plan) for entry in seat.game.table if entry.proponent == seat.name}
    left = [run for run in seat.library if timing_key(run.plan) not in tried and _may_propose(seat, run)]
    return Choice(tuple(sorted(left, key=lambda run: score(run, seat.mind.party.prefers[:1]))[:1]))


def next_proposal(seat: Seat, game: Game, choice: Choice) -> Move | None:
    """The next move toward tabling the choice. `seat` is as the round began, and `game` is as it is now."""
    now = replace(seat, game=game)
    mine = {timing_key(e.plan) for e in game.table if e.round == game.round and seat.name in e.backers}
    for run in choice.new:
        objected = game.epoch > seat.game.epoch and _forbidden(
            seat.mind.bound_by(game.norms).task.norms, run.plan.actions
        )
        if timing_key(run.plan) not in mine and not objected and _may_propose(now, run):
            basis = _basis(seat, run.plan)
            amendment = _amendment(now, basis, run.plan) if basis else None
            return amendment if amendment and now.allows(amendment) else _proposal(now, run, basis)
    return None


def _basis(seat: Seat, plan: Plan) -> Entry | None:
    """The defeated proposal of which a newly found plan keeps most steps, if it keeps at least half."""
    if not seat.game.fair or plan.actions not in seat.repertoire.found:
        return None
    kept = {
        entry.number: (Counter(entry.plan.actions) & Counter(plan.actions)).total()
        for entry in seat.game.table
        if not entry.live and entry.proponent == seat.name and entry.plan.actions != plan.actions
    }
    number = max(kept, key=lambda n: (kept[n], n), default=None)
    return seat.game.entry(number) if number and 2 * kept[number] >= len(plan.steps) else None


def _amendment(seat: Seat, basis: Entry, plan: Plan) -> Move | None:
    old, new = (Counter(str(step.action) for step in p.steps) for p in (basis.plan, plan))
    dropped, added, mending = tuple((old - new).elements()), tuple((new - old).elements()), seat.game.mending
    if dropped and mending is None:
        return seat.say(
            "retract_action",
            Amendment(basis.number, dropped),
            f"{listed(dropped, 4)} from {basis.label}",
        )
    if added and not (mending and mending.added):
        text = f"{listed(added, 4)} {'instead' if dropped else 'to mend ' + basis.label}"
        return seat.say("propose_action", Amendment(basis.number, added), text)
    return None


def _proposal(seat: Seat, run: Run, basis: Entry | None) -> Move:
    game, mind = seat.game, seat.mind
    offer = seat.offer(run, run.plan)
    scheme = propose(run, mind.position, offer.values, lambda call: _performer(seat, call), mind.invoked)
    key = timing_key(run.plan)
    twin = next(
        (e for e in game.table if e.round == game.round and e.live and timing_key(e.plan) == key), None
    )
    label = scheme.name or f"plan {twin.number if twin else len(game.table) + 1}"
    text = f"{label} as well" if twin else f"{label}: {speech.summary(run.plan, offer.values)}"
    rival = game.fair and any(seat.score(run) < seat.score(seat.run(entry.plan)) for entry in game.accepted)
    tabling = Tabling(scheme, offer, basis.number if basis else None)
    return seat.say("propose_plan", tabling, text, "CQAO-05" if rival else None)


def _performer(seat: Seat, call: Call) -> str | None:
    """The agent itself if it says so, or the one agent from whom the others learned the action."""
    if seat.performs(call):
        return seat.name
    settlement = seat.game.settled.get(call.name)
    owners = [agent for agent, belief in settlement.positions.items() if belief.claim] if settlement else []
    return owners[0] if len(owners) == 1 else None


def stance(seat: Seat, choice: Choice) -> Move:
    """The move that ends the turn. Proposing a plan has backed it already."""
    game, repertoire = seat.game, seat.repertoire
    backs = tuple(n for n in choice.tabled if game.entry(n).live and seat.name not in game.entry(n).backers)
    text = f"I back {listed(game.entry(number).label for number in backs)}." if backs else ""
    late = repertoire.search.expired or (game.idle > 0 and repertoire.cut_short)
    return seat.say("assert", Statement(backs=backs, out_of_time=late), text)


def weigh(seat: Seat) -> Move:
    """A proposed action is accepted unless a norm forbids it. The mended plan is then judged as a whole."""
    assert seat.game.turn.prompt is not None
    amendment: Amendment = seat.game.turn.prompt.content
    for text in amendment.actions:
        if norm := _forbidden(seat.mind.task.norms, (call_of(text),)):
            reply = Amendment(amendment.proposal, (text,), StatedNorm.of(norm))
            return seat.say("reject_action", reply, f"{text} breaks the norm {norm.name} ({norm}).", "CQA-16")
    return seat.say(
        "accept_action", amendment, f"to {'those steps' if len(amendment.actions) > 1 else 'that step'}"
    )


def _forbidden(norms: tuple[object, ...], calls: tuple[Call, ...]) -> Forbid | None:
    return next((n for n in norms if isinstance(n, Forbid) and any(map(n.pattern.covers, calls))), None)


def ranking(seat: Seat) -> Move:
    """The accepted plans in tiers. One that no longer works in the agent's model is left out, which defeats it."""
    runs = {entry.number: seat.run(entry.plan) for entry in seat.game.accepted}
    scores = {number: seat.score(run) for number, run in runs.items() if run.valid}
    tiers = tuple(
        tuple(tier) for _, tier in groupby(sorted(scores, key=scores.__getitem__), scores.__getitem__)
    )
    text = ", then ".join(" or ".join(seat.game.entry(number).label for number in tier) for tier in tiers)
    return seat.say(
        "assert", Statement(ranking=tiers), f"I prefer {text}." if tiers else "None of them works now."
    )
