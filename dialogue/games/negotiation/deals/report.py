"""What the report shows of a negotiation over steps."""

from dataclasses import replace

from dialogue.display.chart import chart_of
from dialogue.display.report import Focus, Report, unfinished
from dialogue.games.negotiation.deals.outcome import Deal
from dialogue.games.negotiation.deals.protocol import Bid
from dialogue.games.negotiation.report import negotiation_report
from dialogue.questions.stated_model import schedules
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
    performers = [step.by for step in sorted(deal.steps, key=lambda step: step.start)]
    chart = chart_of("The agreed plan", deal.plan, schedules(deal.plan, deal), performers)
    headline = f"A deal, which ends at {moment(deal.plan.makespan)}"
    acceptor = record.moves[-1].speaker
    findings = [f"It was put by {state.other(acceptor)}, and accepted by {acceptor}."]
    return replace(report, headline=headline, agreed=True, findings=findings, chart=chart, focus=focus)
