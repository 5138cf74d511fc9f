"""What the report shows of a negotiation over steps."""

from dataclasses import replace

from dialogue.argumentation.formulas import atom, conjuncts, parse_formula
from dialogue.display.parties import work_brief
from dialogue.display.report import Focus, Report
from dialogue.games.negotiation.deals.outcome import Deal
from dialogue.games.negotiation.deals.protocol import Bid, Reason
from dialogue.games.negotiation.report import argument_count, commitments, exchange_brief, refusals
from dialogue.questions.scheme import Proposal
from dialogue.referee.record import Record
from dialogue.referee.report import chart_and_risk, report_of


def deal_report(outcome: Deal) -> Report:
    state, record, deal = outcome.state, outcome.record, outcome.entry
    chart, _ = chart_and_risk(outcome)
    findings, briefs = [], []
    if deal and chart:
        findings = [f"It was put by {deal.proponent}, and accepted by {state.other(deal.proponent)}."]
        briefs = [exchange_brief(_favours(record, deal.proposal)), work_brief(chart, state.context.agents)]
    return report_of(
        outcome,
        counts=argument_count(record),
        findings=findings,
        briefs=[*briefs, *refusals(record)],
        chart=chart,
        sections=[commitments(state)],
        focus=_focus(outcome),
    )


def _focus(outcome: Deal) -> dict[int, Focus]:
    """A bid is about the steps that it asks of the other agent. So is the answer to it."""
    focus: dict[int, Focus] = {}
    for move in outcome.record.moves:
        if isinstance(move.content, Bid):
            scheme = move.content.scheme
            asked = tuple(n for n, step in enumerate(scheme.steps, 1) if step.by != move.speaker)
            charted = asked if scheme is outcome.state.agreed else ()
            focus[move.id] = Focus(replace(scheme.plan, name=f"The plan of move {move.id}"), asked, charted)
        elif focus and move.locution in ("accept", "refuse"):
            focus[move.id] = focus[max(focus)]
    return focus


def _favours(record: Record, deal: Proposal) -> dict[str, list[str]]:
    """Each agent's steps of the deal, less those that it has said it would do for its own goals."""
    own: set[tuple[str, str]] = set()
    for move in record.moves:
        content = move.content
        if isinstance(content, Bid):
            promised = (
                conjuncts(parse_formula(content.formula)) if move.locution == "promise" else frozenset()
            )
            for step in (step for step in content.scheme.steps if step.by == move.speaker):
                (own.discard if atom(step.action) in promised else own.add)((move.speaker, step.action))
        elif isinstance(content, Reason) and content.scheme:
            own.update((move.speaker, step.action) for step in content.scheme.steps)
    return {
        agent: [step.action for step in deal.steps if step.by == agent and (agent, step.action) not in own]
        for agent in record.context.agents
    }
