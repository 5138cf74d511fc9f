"""The page and the argument graph of a negotiation, an inquiry or a persuasion."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from dialogue.argumentation.formulas import Formula, negation, parse_formula
from dialogue.display.chart import chart_of, number
from dialogue.display.report import (
    Cell,
    Focus,
    Report,
    Row,
    Section,
    Table,
    framework,
    story,
    tally,
    unfinished,
)
from dialogue.games.negotiation.agents import conclusion
from dialogue.games.negotiation.deals.protocol import Bargain, Bid
from dialogue.games.negotiation.performatives import Exchange, Grounds, premises
from dialogue.questions.stated_model import schedules
from dialogue.referee.graph import ArgumentGraph
from dialogue.referee.move import Move
from dialogue.referee.record import Record
from planning.words import counted, listed


@story.register
def negotiation_story(state: Exchange, record: Record) -> Report:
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
    tables = [
        Table("Resources", ["Agent", "Held at first", "Holds now"], holdings),
        Table(
            "Stores", ["Agent", "Has stated", "Open requests", "Open questions", "Open challenges"], stores
        ),
    ]
    lead = "What each agent has said, and what it has been asked and not answered."
    return Report(
        headline=unfinished(state) or headline,
        agreed=None if state.floor else agreed,
        findings=list(_gains(state)),
        figures=tally(argument=sum(isinstance(m.content, Grounds) for m in record.moves), move=state.moves),
        sections=[Section("Commitments", lead, [table for table in tables if table.rows])],
    )


def _gains(state: Exchange) -> Iterator[str]:
    for agent in state.context.agents:
        if gained := set(map(str, state.holds[agent])).difference(state.setting.holds.get(agent, ())):
            yield f"{agent} got {listed(sorted(gained))}."


@story.register
def deal_story(state: Bargain, record: Record) -> Report:
    told, focus = negotiation_story(state, record), dict[int, Focus]()
    for move in record.moves:
        if isinstance(move.content, Bid):
            scheme = move.content.scheme
            asked = tuple(n for n, step in enumerate(scheme.steps, 1) if step.by != move.speaker)
            bid = Focus(replace(scheme.plan, name=f"The plan of move {move.id}"), asked)
            focus[move.id] = bid._replace(charted=asked) if scheme is state.agreed else bid
        elif focus and move.locution in ("accept", "refuse"):
            focus[move.id] = focus[max(focus)]
    if (deal := state.agreed) is None:
        return replace(
            told, headline=unfinished(state) or "No deal", agreed=told.agreed and False, focus=focus
        )
    performers = [step.by for step in sorted(deal.steps, key=lambda step: step.start)]
    chart = chart_of("The agreed plan", deal.plan, schedules(deal.plan, deal), performers)
    headline = f"A deal, which ends at {number(deal.plan.makespan)}"
    taker = record.moves[-1].speaker
    findings = [f"It was put by {state.other(taker)}, and accepted by {taker}."]
    return replace(told, headline=headline, agreed=True, findings=findings, chart=chart, focus=focus)


@framework.register
def negotiation_framework(state: Exchange, record: Record) -> ArgumentGraph:
    """A challenge, refusal or retraction attacks the statement or offer that it names, and an argument meets a
    challenge. A conclusion attacks whatever has stated its opposite.
    """
    graph = ArgumentGraph()
    said: dict[Formula, Move] = {}
    challenged: dict[Formula, Move] = {}
    for move in (move for move in record.moves if hasattr(move.content, "formula")):
        content, formula = move.content, parse_formula(move.content.formula)
        if move.locution in ("challenge", "refuse", "retract"):
            if target := said.get(formula):
                graph.attack(move, target)
                challenged.update({formula: move} if move.locution == "challenge" else {})
        elif move.locution in ("assert", "argue", "request", "promise"):
            support = premises(content) if isinstance(content, Grounds) else {}
            graph.add(move, premises=list(map(str, support)))
            if isinstance(content, Grounds) and formula in challenged:
                graph.attack(move, challenged.pop(formula))
            if move.locution in ("assert", "argue") and negation(formula) in said:
                graph.attack(move, said[negation(formula)])
            price = getattr(content, "in_return", None)
            said.update(dict.fromkeys([*support, parse_formula(price) if price else formula, formula], move))
    return graph


def _formulas(formulas: Iterable[object]) -> list[Cell]:
    return [Cell(text, "code") for text in sorted(map(str, formulas))] or [Cell("", note="none")]
