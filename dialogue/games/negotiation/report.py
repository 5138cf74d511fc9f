"""The page of a negotiation, an inquiry or a persuasion."""

from collections.abc import Iterable, Mapping, Sequence

from dialogue.argumentation.formulas import negation, parse_formula
from dialogue.display.report import Brief, Cell, Line, Report, Row, Section, Table, tally, unfinished
from dialogue.games.negotiation.deadlock import RefusedOffer, causes, refused_offers
from dialogue.games.negotiation.debater import conclusion
from dialogue.games.negotiation.performatives import Exchange, Grounds
from dialogue.referee.move import Move
from dialogue.referee.record import Record
from planning.words import counted, listed


def negotiation_report(state: Exchange, record: Record) -> Report:
    setting = state.setting
    if setting.kind == "negotiation":
        agreed = state.trades > 0
        headline = f"A deal, in {counted(state.trades, 'exchange')}" if agreed else "Nothing changed hands"
        headline = "No deal" if not agreed and refused_offers(record.moves) else headline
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
    is_deadlock = setting.kind == "negotiation" and not agreed and not state.floor
    lead = "What each agent has said, and what it has been asked and not answered."
    return Report(
        headline=unfinished(state.floor) or headline,
        agreed=None if state.floor else agreed,
        findings=list(causes(record.moves)) if is_deadlock else [],
        briefs=_briefs(state, record) if setting.kind == "negotiation" else [_positions(state, record)],
        figures=tally(argument=sum(isinstance(m.content, Grounds) for m in record.moves), move=state.moves),
        sections=[Section("Commitments", lead, [table for table in tables if table.rows])],
    )


def _briefs(state: Exchange, record: Record) -> list[Brief]:
    first = {agent: set(state.setting.holds.get(agent, ())) for agent in state.context.agents}
    given = {agent: sorted(held.difference(map(str, state.holds[agent]))) for agent, held in first.items()}
    lines = [
        Line(each.refusal.speaker, each.clause, [_reason(each)]) for each in refused_offers(record.moves)
    ]
    refusals = [Brief("What was refused", lines)] * bool(lines)
    return [exchange_brief(given), *refusals] if state.trades else refusals


def _reason(refused: RefusedOffer) -> Cell:
    if not refused.reasons:
        return Cell("no reason given", move=refused.refusal.id)
    return Cell("its reason", note=refused.reasons[-1].text, move=refused.reasons[-1].id)


def exchange_brief(given: Mapping[str, Sequence[str]]) -> Brief:
    """`given` has what each of the two agents gives the other."""
    words = [(agent, listed(things) or "nothing") for agent, things in given.items()]
    pairs = zip(words, reversed(words), strict=True)
    lines = [Line(agent, f"gives {gives}, and gets {gets}.") for (agent, gives), (_, gets) in pairs]
    return Brief("What each side gives and gets", lines)


def _positions(state: Exchange, record: Record) -> Brief:
    """What each agent last said of the topic, and the last argument that the other had given by then."""
    verbs = {
        "assert": "holds",
        "accept": "accepted",
        "refuse": "is not persuaded",
        "retract": "no longer holds",
    }
    topic = parse_formula(state.setting.topic or "true")
    lines: dict[str, Line] = {}
    arguments: dict[str, Move] = {}
    for move in record.moves:
        if move.locution == "argue":
            arguments[move.speaker] = move
        elif move.locution in verbs and parse_formula(move.content.formula) in (topic, negation(topic)):
            source = move.speaker if move.locution in ("assert", "refuse") else state.other(move.speaker)
            heard = [arguments[source]] if source in arguments else []
            evidence = [Cell(f"{source}'s argument", note=m.text, move=m.id) for m in heard]
            lines[move.speaker] = Line(
                move.speaker, f"{verbs[move.locution]} that {move.content.formula}.", evidence
            )
    return Brief("Where each one stands", list(lines.values()), "Nobody took a position.")


def _formulas(formulas: Iterable[object]) -> list[Cell]:
    return [Cell(text, "code") for text in sorted(map(str, formulas))] or [Cell("", note="none")]
