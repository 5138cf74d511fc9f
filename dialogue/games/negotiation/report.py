"""The page of a negotiation, an inquiry or a persuasion."""

from collections.abc import Iterable, Iterator

from dialogue.display.report import Cell, Report, Row, Section, Table, tally, unfinished
from dialogue.games.negotiation.agents import conclusion
from dialogue.games.negotiation.performatives import Exchange, Grounds
from dialogue.referee.record import Record
from planning.words import counted, listed


def negotiation_report(state: Exchange, record: Record) -> Report:
    setting = state.setting
    if setting.kind == "negotiation":
        agreed = state.trades > 0
        headline = f"A deal, in {counted(state.trades, 'exchange')}" if agreed else "Nothing changed hands"
    else:
        shared = conclusion(state, record.moves) if setting.topic else None
        agreed = shared is not None
        headline = f"Agreed: {shared}" if agreed else f"No agreement on {setting.topic}"
    holdings: list[Row] = [
        [Cell(agent), _formulas(setting.holds.get(agent, ())), _formulas(state.holds[agent])]
        for agent in state.context.agents
        if setting.holds
    ]
    stores: list[Row] = [
        [Cell(agent), *map(_formulas, vars(store).values())] for agent, store in state.stores.items()
    ]
    columns = ["Agent", "Has stated", "Open requests", "Open questions", "Open challenges"]
    resources = Table("Resources", ["Agent", "Held at first", "Holds now"], holdings)
    tables = [resources, Table("Stores", columns, stores)]
    lead = "What each agent has said, and what it has been asked and not answered."
    return Report(
        headline=unfinished(state.floor) or headline,
        agreed=None if state.floor else agreed,
        findings=list(_gains(state)),
        figures=tally(argument=sum(isinstance(m.content, Grounds) for m in record.moves), move=state.moves),
        sections=[Section("Commitments", lead, [table for table in tables if table.rows])],
    )


def _gains(state: Exchange) -> Iterator[str]:
    for agent in state.context.agents:
        if gained := set(map(str, state.holds[agent])).difference(state.setting.holds.get(agent, ())):
            yield f"{agent} got {listed(sorted(gained))}."


def _formulas(formulas: Iterable[object]) -> list[Cell]:
    return [Cell(text, "code") for text in sorted(map(str, formulas))] or [Cell("", note="none")]
