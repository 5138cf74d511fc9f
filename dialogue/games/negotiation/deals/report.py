"""What the report shows of a negotiation over steps."""

from dataclasses import replace

from dialogue.argumentation.formulas import atom, conjuncts, parse_formula
from dialogue.display.chart import chart_of
from dialogue.display.parties import parties_sections, work_brief
from dialogue.display.report import Focus, Report, unfinished
from dialogue.games.negotiation.deals.outcome import Deal
from dialogue.games.negotiation.deals.protocol import Bid, Reason
from dialogue.games.negotiation.report import exchange_brief, negotiation_report
from dialogue.questions.scheme import Proposal
from dialogue.questions.stated_model import schedules
from dialogue.referee.record import Record
from dialogue.support.clock import moment


def deal_report(outcome: Deal) -> Report:
    state, record = outcome.state, outcome.record
    report, focus = negotiation_report(state, record), dict[int, Focus]()
    for move in record.moves:
        if isinstance(move.content, Bid):
            scheme = move.content.scheme
            asked = tuple(n for n, step in enumerate(scheme.steps, 1) if step.by != move.speaker)
            bid = Focus(replace(scheme.plan, name=f"The plan of move {move.id}"), asked)
            focus[move.id] = bid._replace(charted=asked) if scheme is state.agreed else bid
        elif focus and move.locution in ("accept", "refuse"):
            focus[move.id] = focus[max(focus)]
    if (deal := state.agreed) is None:
        headline = unfinished(state.floor) or "No deal"
        return replace(report, headline=headline, agreed=None if state.floor else False, focus=focus)
    performers = [[step.by] if step.by else [] for step in sorted(deal.steps, key=lambda step: step.start)]
    chart = chart_of("The agreed plan", deal.plan, schedules(deal.plan, deal), performers)
    acceptor = record.moves[-1].speaker
    return replace(
        report,
        headline=f"A deal, which ends at {moment(deal.plan.makespan)}",
        agreed=True,
        findings=[f"It was put by {state.other(acceptor)}, and accepted by {acceptor}."],
        briefs=[
            exchange_brief(_favours(record, deal)),
            work_brief(chart, state.context.agents),
            *report.briefs,
        ],
        chart=chart,
        sections=[*parties_sections(chart), *report.sections],
        focus=focus,
    )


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
