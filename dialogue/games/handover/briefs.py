"""The first answers on the page of a handover dialogue, and the plot of what was given up."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from dialogue.display.parties import WORK
from dialogue.display.plots import Axis, Point, Scatter
from dialogue.display.report import Brief, Cell, Line
from dialogue.display.risk import AT_RISK
from dialogue.games.handover import wording
from dialogue.games.handover.outcome import HandoverOutcome
from dialogue.games.handover.protocol.draft import is_noticeably_less
from dialogue.games.handover.protocol.state import Proposed
from dialogue.games.plan.report.ways_out import WAYS_OUT
from dialogue.games.plan.trade_offs import GIVEN_UP, NOTHING_GIVEN_UP
from dialogue.support.clock import moment
from planning.words import listed

_PRIVATE_RISK = (
    "Each party has judged only its own uncertain durations, and its own page has the plot. "
    "This page gives the joint chance if every party sets share_risk."
)


class _Loss(NamedTuple):
    """The `party` would have been done sooner in the `other` plan. The agreed one helps the `winner` most."""

    party: str
    other: Proposed
    winner: str


class _Obstacle(NamedTuple):
    """What must give for an objection to be met, and by how much if it is a time."""

    what: str
    amount: Fraction | None = None

    def __str__(self) -> str:
        return self.what if self.amount is None else f"{self.what} by {wording.delay(self.amount)}"


def first_briefs(outcome: HandoverOutcome) -> list[Brief]:
    """Who does what, or without agreement the ways out."""
    if agreed := outcome.game.agreed:
        return [_work(agreed)]
    return [Brief(WAYS_OUT, ways)] if (ways := list(_ways_out(outcome))) else []


def later_briefs(outcome: HandoverOutcome, has_risk: bool) -> list[Brief]:
    """What was given up. If the page `has_risk` in numbers, it need not say who is at risk."""
    if (agreed := outcome.game.agreed) is None:
        return []
    given_up = Brief(GIVEN_UP, list(_given_up(outcome, agreed)), NOTHING_GIVEN_UP)
    return [given_up, _risks(outcome.at_risk, agreed)] if outcome.at_risk and not has_risk else [given_up]


def _work(agreed: Proposed) -> Brief:
    lines = []
    for party, end in agreed.draft.ends.items():
        own = (placed.handover for placed in agreed.draft.handovers if placed.party == party)
        given = listed(dict.fromkeys(product for handover in own for product in wording.gives(handover)))
        lines.append(Line(party, f"is done by {moment(end)}" + (f", and gives {given}." if given else ".")))
    return Brief(WORK, lines)


def _losses(outcome: HandoverOutcome, agreed: Proposed) -> Iterator[_Loss]:
    """Each party whose work would end sooner in another plan that all accept, with the soonest such plan."""
    accepted, ends = [p for p in outcome.game.table if not p.objections], agreed.draft.ends
    for party, end in ends.items():
        other = min(accepted, key=lambda proposed: proposed.draft.ends[party])
        if is_noticeably_less(other.draft.ends[party], end):
            gains = {name: time - ends[name] for name, time in other.draft.ends.items() if name != party}
            yield _Loss(party, other, max(gains, key=gains.__getitem__))


def _given_up(outcome: HandoverOutcome, agreed: Proposed) -> Iterator[Line]:
    """Values are private. So this has the times, and the later plans that a party called better than the agreed one."""
    for party, other, winner in _losses(outcome, agreed):
        own, theirs = (
            " instead of ".join(dict.fromkeys(moment(plan.draft.ends[name]) for plan in (other, agreed)))
            for name in (party, winner)
        )
        text = f"would have been done by {own} under {other.name}, and {winner} by {theirs}."
        yield Line(party, text, [Cell(other.name, move=other.move.id)])
    for later in (proposed for proposed in outcome.game.table[agreed.number :] if not proposed.objections):
        worse = listed(move.speaker for move in later.against)
        for party, verdict in later.verdicts.items():
            if verdict.content.preference == "better" and worse:
                evidence = [Cell(f"{party} on {later.name}", move=verdict.id)]
                yield Line(party, f"preferred {later.name}, which was worse for {worse}.", evidence)


def trade_off_plots(outcome: HandoverOutcome) -> Iterator[Scatter]:
    """For each party that could have been done sooner: its end against that of the party that gained, in each plan."""
    agreed = outcome.game.agreed
    for party, _, winner in _losses(outcome, agreed) if agreed else ():
        points = [
            Point(p.name, p.draft.ends[winner], p.draft.ends[party], "agreed" if p is agreed else "rival")
            for p in outcome.game.table
            if not p.objections
        ]
        across, up = (Axis(f"when {name} is done", is_time=True) for name in (winner, party))
        yield Scatter(across, up, points)


def _ways_out(outcome: HandoverOutcome) -> Iterator[Line]:
    """For each different set of obstacles, the plan that comes nearest, and what would have to give."""
    nearest: dict[frozenset[str], Proposed] = {}
    for proposed in outcome.game.table if not outcome.game.left and not outcome.game.floor else ():
        obstacles = frozenset(what for what, _ in _obstacles(proposed))
        if obstacles not in nearest or proposed.draft.is_sooner_than(nearest[obstacles].draft):
            nearest[obstacles] = proposed
    for obstacles, proposed in sorted(nearest.items(), key=lambda pair: len(pair[0])):
        if not any(other < obstacles for other in nearest):
            conditions = listed(_obstacles(proposed))
            evidence = [Cell(f"{move.speaker} objects", move=move.id) for move in proposed.objections]
            text = f"would end at {moment(proposed.draft.makespan)}. Its objections are met if {conditions}."
            yield Line(proposed.name, text, evidence)


def _obstacles(proposed: Proposed) -> Iterator[_Obstacle]:
    draft = proposed.draft
    for move in proposed.objections:
        late = [one for one in draft.late if one.party == move.speaker]
        for amount, party, n in late:
            work = f"handover that {wording.label(draft.handovers[n - 1].handover)}" if n else "own work"
            yield _Obstacle(f"{party} can put back the limit on its {work}", amount)
        if not late:
            about = listed(move.content.about)
            yield _Obstacle(
                f"{move.speaker} {f'is satisfied on {about}' if about else 'lifts a private limit'}"
            )


def _risks(parties: Sequence[str], agreed: Proposed) -> Brief:
    verdicts = map(agreed.verdicts.__getitem__, parties)
    lines = [
        Line(move.speaker, "is at risk.", [Cell("its verdict", note=move.text, move=move.id)])
        for move in verdicts
    ]
    return Brief(AT_RISK, [*lines, Line("", _PRIVATE_RISK)])
