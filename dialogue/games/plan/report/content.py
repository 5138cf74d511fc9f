"""The page of a plan dialogue: its headline, its first answers, and the order of its sections."""

from collections.abc import Iterator

from dialogue.display.parties import parties_sections, work_brief
from dialogue.display.report import Brief, Cell, Line, Report, Section, Table, tally, unfinished
from dialogue.display.risk import risk_brief, risk_section
from dialogue.games.plan import wording
from dialogue.games.plan.continuation import PlanContinuation
from dialogue.games.plan.outcome import Outcome
from dialogue.games.plan.protocol.preconditions import stated
from dialogue.games.plan.report.beliefs import BY_LEVEL, BeliefTables, section_of
from dialogue.games.plan.report.focus import focus_by_move
from dialogue.games.plan.report.history import History, history_of
from dialogue.games.plan.report.plans import plans_section
from dialogue.games.plan.report.schedule import agreed_chart, agreed_risk, agreed_schedules, blocked_chart
from dialogue.games.plan.report.ways_out import ways_out, ways_out_brief
from dialogue.games.plan.trade_offs import GIVEN_UP, NOTHING_GIVEN_UP, concessions, origin
from dialogue.support.clock import moment
from dialogue.support.names import name_list
from planning.words import counted, listed


def plan_report(outcome: Outcome) -> Report:
    state, record = outcome.game, outcome.record
    history, tables, ways = history_of(record), belief_tables(outcome), ways_out(outcome)
    found = agreed_schedules(outcome, PlanContinuation(outcome).news_for(record.context.starter))
    agreed = agreed_chart(outcome, found, [[by] if by else [] for by in outcome.performers])
    briefs = [tables.changed_minds(outcome.revisions)]
    if agreed:
        briefs = [work_brief(agreed, list(state.goals)), *briefs, _given_up(outcome)]
        briefs[1:1] = [outcome.rearrangement.brief] if outcome.rearrangement else []
    elif ways:
        briefs.insert(0, ways_out_brief(outcome, ways, tables))
    risk = agreed_risk(outcome, found)
    return Report(
        headline=_headline(outcome),
        agreed=outcome.agreed if state.closed else None,
        findings=list(_findings(outcome, history, bool(ways))),
        briefs=[*briefs, risk_brief(risk)] if risk else briefs,
        figures=tally(plan=len(state.table), question=outcome.questions, move=len(record.moves)),
        chart=blocked_chart(outcome, ways[0].entry) if ways else agreed,
        sections=[
            *(parties_sections(agreed) if agreed else []),
            *([risk_section(risk)] if risk else []),
            *([plans_section(outcome, history)] if state.table else []),
            beliefs_section(outcome, tables),
        ],
        focus=focus_by_move(record.replay(), state.lineage(ways[0].entry if ways else outcome.entry)),
        roots=frozenset(history.first_tabling(entry).id for entry in state.table),
    )


def _headline(outcome: Outcome) -> str:
    if outcome.plan is not None:
        return f"Agreed: {outcome.plan.name}, which ends at {moment(outcome.plan.makespan)}"
    if not outcome.game.closed:
        return unfinished(outcome.game.floor) or ""
    return "No agreement within the time limit" if outcome.out_of_time else "No agreement"


def _findings(outcome: Outcome, history: History, has_ways_out: bool) -> Iterator[str]:
    state = outcome.game
    if outcome.rearrangement:
        yield outcome.rearrangement.headline
    if entry := outcome.entry:
        first, *also = history.proposers(entry)
        events = [f"proposed by {first}" + f" and then by {listed(also)}" * bool(also)]
        if others := [agent for agent in entry.offers if agent not in (first, *also)]:
            events.append(f"accepted by {name_list(others)}")
        yield " ".join(
            [f"It was {', and '.join(events)}.", *origin(state, lambda each: history.proposers(each)[0])]
        )
        yield f"It reaches the goal {entry.proposal.goal}."
        yield from wording.risks(outcome.at_risk, advice="")
        yield from [wording.TIME_WARNING] * outcome.cut_short
        if disputes := [settlement.about for settlement in outcome.disagreements]:
            yield f"All accept it, though they still differ on {listed(disputes)}."
    elif state.closed:
        yield f"{counted(len(state.table), 'plan')} came to nothing." if state.table else "Nobody had a plan."
        yield from outcome.obstacles[has_ways_out:]
    if gone := [a for a in state.context.agents if state.closed and a not in state.goals]:
        yield f"{listed(gone)} left before the end."


def _given_up(outcome: Outcome) -> Brief:
    """The plans that agents would rather have had, the values that the agreed plan demotes, and the norms invoked."""
    demoting: dict[str, list[str]] = {}
    for agent, values in outcome.values.items():
        demoting.setdefault(listed(name for name in values if values[name] == "-"), []).append(agent)
    lines = [Line(agent, text) for agent, text in concessions(outcome.game)]
    lines += [
        Line(name_list(who), f"accepted that it demotes {what}.") for what, who in demoting.items() if what
    ]
    return Brief(GIVEN_UP, [*lines, *norm_lines(outcome)], NOTHING_GIVEN_UP)


def norm_lines(outcome: Outcome) -> Iterator[Line]:
    for norm, agent in outcome.game.norms.items():
        yield Line(agent, f"ruled out what breaks the norm {norm.name}: {norm.kind} {norm.rule}.")


def belief_tables(outcome: Outcome) -> BeliefTables:
    said = ((move, belief) for move in outcome.record.moves for belief in stated(move))
    return BeliefTables.of(outcome.game.settled, said)


def beliefs_section(outcome: Outcome, tables: BeliefTables) -> Section:
    """The tables of revised beliefs, remaining disputes, invoked norms and filled gaps."""
    state = outcome.game
    norms = [[Cell(by), Cell(n.name), Cell(f"{n.kind} {n.rule}", "code")] for n, by in state.norms.items()]
    return section_of(
        [
            tables.revised(outcome.revisions),
            tables.disputed(outcome.disagreements),
            Table("Norms invoked", ["Agent", "Norm", "Rule"], norms),
            tables.learned(outcome.learned),
        ],
        BY_LEVEL if state.rules.revises else "Nobody revises a belief.",
    )
