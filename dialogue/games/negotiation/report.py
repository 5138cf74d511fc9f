"""The page of a negotiation, an inquiry or a persuasion."""

from collections.abc import Iterable, Mapping, Sequence

from dialogue.argumentation.formulas import negation, parse_formula
from dialogue.display.report import Brief, Cell, Line, Report, Row, Section, Table
from dialogue.games.negotiation.deadlock import RefusedOffer, refused_offers
from dialogue.games.negotiation.outcome import NegotiationOutcome
from dialogue.games.negotiation.performatives import Exchange, Grounds
from dialogue.referee.move import Move
from dialogue.referee.record import Record
from dialogue.referee.report import report_of
from planning.words import listed


def negotiation_report(outcome: NegotiationOutcome) -> Report:
    state, record = outcome.state, outcome.record
    briefs = refusals(record) if outcome.is_trade else [_positions(state, record)]
    if state.trades:
        first = {agent: set(state.setting.holds.get(agent, ())) for agent in state.context.agents}
        given = {
            agent: sorted(held.difference(map(str, state.holds[agent]))) for agent, held in first.items()
        }
        briefs.insert(0, exchange_brief(given))
    return report_of(outcome, counts=argument_count(record), briefs=briefs, sections=[commitments(state)])


def argument_count(record: Record) -> dict[str, int]:
    return {"argument": sum(isinstance(move.content, Grounds) for move in record.moves)}


def commitments(state: Exchange) -> Section:
    stores: list[Row] = [
        [Cell(agent), *map(_formulas, vars(store).values())] for agent, store in state.stores.items()
    ]
    tables = [
        Table("Stores", ["Agent", "Has stated", "Open requests", "Open questions", "Open challenges"], stores)
    ]
    if first := state.setting.holds:
        holdings: list[Row] = [
            [Cell(agent), _formulas(first.get(agent, ())), _formulas(state.holds[agent])]
            for agent in state.context.agents
        ]
        tables.insert(0, Table("Resources", ["Agent", "Held at first", "Holds now"], holdings))
    return Section(
        "Commitments", "What each agent has said, and what it has been asked and not answered.", tables
    )


def refusals(record: Record) -> list[Brief]:
    lines = [
        Line(each.refusal.speaker, each.clause, [_reason(each)]) for each in refused_offers(record.moves)
    ]
    return [Brief("What was refused", lines)] if lines else []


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
