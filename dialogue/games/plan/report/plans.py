"""The section of a report that sets the proposals side by side, as a table and as plots."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from dialogue.display.plots import Axis, Point, PointKind, Scatter
from dialogue.display.report import Cell, Row, Section, Table
from dialogue.games.plan.outcome import PlanOutcome
from dialogue.games.plan.protocol.comparing import (
    best_measures,
    costs,
    measures,
    statuses_beside,
    unbeaten,
)
from dialogue.games.plan.protocol.content import Offer
from dialogue.games.plan.protocol.selection import as_good, ranks
from dialogue.games.plan.protocol.state import Entry, PlanState
from dialogue.games.plan.report.history import PlanHistory
from dialogue.support.clock import moment
from planning.model.numbers import approximately, rounded
from planning.simulation.valuation import STATUS_COSTS, STATUS_WORDS
from planning.words import counted, listed

_TONES = {"+": "good", "=": "quiet", "-": "bad"}
_SIGNS = {"+": "+", "=": "=", "-": "\N{MINUS SIGN}"}
_LEAD = "How each plan bears on the values in each agent's own model: + promotes, = neutral, \N{MINUS SIGN} demotes."


def plans_section(outcome: PlanOutcome, history: PlanHistory) -> Section:
    state, agents = outcome.game, outcome.record.context.agents
    best = {agent: best_measures(state.live_entries, agent) for agent in agents}

    rows: list[Row] = []
    for entry in sorted(state.table, key=lambda entry: entry is not outcome.chosen):
        first, proposers = history.first_tabling(entry), listed(history.proposers(entry))
        # The agreed plan ends as the headline says: each step has the longest duration that any agent gives it.
        end = (outcome.plan if outcome.plan and entry is outcome.chosen else entry.plan).makespan
        row: list[Cell | list[Cell]] = [Cell(entry.label, note=f"by {proposers}", move=first.id)]
        row.append(Cell(moment(end), note=counted(len(entry.plan.steps), "step")))
        for agent in agents:
            offer = history.offers.get((entry.number, agent))
            row.append(_opinion(entry, offer, best[agent], state.rankings.get(agent, ())))
        rows.append([*row, _fate(state, entry, history)])
    table = Table("", ["Plan", "Ends at", *agents, "Fate"], rows)
    return Section("Plans and values", _LEAD, [table], list(_trade_off_plots(outcome)))


def _opinion(
    entry: Entry, offer: Offer | None, best: Mapping[str, Fraction], ranking: Sequence[Sequence[int]]
) -> list[Cell]:
    """The cells for one agent and one plan: the status and the measure of each value, and the plan's rank."""
    if offer is None:
        return [Cell("", note="did not accept")]
    amounts = {name: f" {approximately(m.amount)}" for name, m in offer.measures.items() if name != "time"}
    statuses = statuses_beside(offer, len(entry.plan.steps), best).items()
    chips = [Cell(f"{_SIGNS[sign]} {name}{amounts.get(name, '')}", _TONES[sign]) for name, sign in statuses]
    places = (rank for rank, tier in enumerate(ranking, 1) if entry.number in tier)
    return [*chips, *(Cell("", note=f"choice {rank}") for rank in places)]


def _trade_off_plots(outcome: PlanOutcome) -> Iterator[Scatter]:
    """The plans that all accept, by the values on which they differ. One value, time if it can be, is on every plot."""
    entries = outcome.accepted
    # A value with a measure is plotted by its amount, and any other by the cost of its status.
    stated = [{**costs(entry), **{n: m.amount for n, m in measures(entry).items()}} for entry in entries]
    common = set.intersection(*map(set, stated)) if stated else ()
    differing = [name for name in common if len({rounded(each[name]) for each in stated}) > 1]
    best = {entry.number for entry in unbeaten(entries)}

    def axis(name: str) -> Axis:
        if (measure := measures(entries[0]).get(name)) is None:
            return Axis(name, names={cost: STATUS_WORDS[sign] for sign, cost in STATUS_COSTS.items()})
        return Axis(name, f"{'more' if measure.maximize else 'less'} is better")

    x, *others = sorted(differing, key=lambda name: (name != "time", name)) or [""]
    for y in others:
        points = []
        for entry, amounts in zip(entries, stated, strict=True):
            kind: PointKind = (
                "agreed" if entry is outcome.chosen else "rival" if entry.number in best else "beaten"
            )
            points.append(Point(entry.label, amounts[x], amounts[y], kind))
        yield Scatter(axis(x), axis(y), points)


def _fate(state: PlanState, entry: Entry, history: PlanHistory) -> Cell:
    """The cell that says what became of a proposal.

    If the move that defeated it gives no reason, the cell shows the last question about the plan.
    """
    closing, doubt = history.defeats.get(entry.number), history.doubts.get(entry.number)
    if entry.number == state.agreed:
        return Cell("agreed", "good")
    if closing is None:
        return Cell("not chosen" if state.closed else "on the table", "quiet", _why_not_chosen(state, entry))
    verb = {"reject_proposal": "rejected", "retract_proposal": "retracted"}.get(closing.locution, "dropped")
    reason = closing.text.removeprefix(entry.label).lstrip(": ")
    if doubt and not reason:
        return Cell(f"{verb} by {closing.speaker}", "bad", f"{doubt.speaker}: {doubt.text}", doubt.id)
    return Cell(f"{verb} by {closing.speaker}", "bad", reason, closing.id)


def _why_not_chosen(state: PlanState, entry: Entry) -> str:
    """A sentence that says which of the fair rules of selection put the agreed plan before this one."""
    if not state.agreed or not state.rankings:
        return ""
    chosen, rankings = state.entry(state.agreed), state.rankings.values()
    own, worst = ranks(entry, rankings), max(ranks(chosen, rankings))
    for other in (chosen, *(e for e in state.table if e.live)):
        if (theirs := ranks(other, rankings)) != own and as_good(theirs, own):
            return f"{other.label} is better for some, and worse for none."
    is_amendment = any(version.number == entry.mends for version in state.lineage(chosen))
    if is_amendment and not as_good(own, ranks(chosen, rankings)):
        return f"It is worse for some than {chosen.label}, and a change must be worse for none."
    if max(own) > worst:
        return f"{chosen.label} is better for whoever likes it least."
    if max(own) == worst and len(entry.plan.steps) > len(chosen.plan.steps):
        return f"It ties with {chosen.label}, which has fewer steps."
    if not entry.backers.issuperset(state.rankings):
        return f"{listed(sorted(state.rankings.keys() - entry.backers))} did not back it."
    return f"It ties with {chosen.label}, which comes first by its actions and times."
