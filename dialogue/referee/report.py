"""The content of an outcome's page. What all games have is laid out here, around the parts that each game gives."""

from collections.abc import Iterator, Mapping, Sequence

from dialogue.display.chart import Chart
from dialogue.display.parties import parties_sections
from dialogue.display.report import Brief, Focus, Line, Report, Section, tally
from dialogue.display.risk import PlanRisk, risk_brief, risk_section
from dialogue.referee.belief_tables import BeliefTables
from dialogue.referee.outcome import GameOutcome
from dialogue.referee.summary import warnings
from planning.words import listed


def report_of(
    outcome: GameOutcome,
    *,
    counts: Mapping[str, int] = {},
    findings: Sequence[str] = (),
    first_briefs: Sequence[Brief] = (),
    briefs: Sequence[Brief] = (),
    chart: Chart | None = None,
    risk: PlanRisk | None = None,
    sections: Sequence[Section] = (),
    focus: Mapping[int, Focus] = {},
    roots: Sequence[int] = (),
) -> Report:
    """The page of the outcome, with these parts of its game. With none, it is the page of any game.

    `counts` are the figures, by a noun in the singular. `first_briefs` say who does what, or what the ways out are.
    The other arguments are as in `Report`.
    """
    cards, parts = list(first_briefs), list[Section]()
    if outcome.reconvened:
        cards.append(outcome.reconvened.brief)
    if outcome.argues_plans:
        cards.append(BeliefTables(outcome).changed_minds())
    cards += briefs
    if chart and outcome.agreed:
        parts += parties_sections(chart)
    if risk:
        cards.append(risk_brief(risk))
        parts.append(risk_section(risk))
    parts += sections
    if outcome.argues_plans:
        parts.append(BeliefTables(outcome).section())

    is_open = bool(outcome.to_speak) and not outcome.agreed
    return Report(
        headline=f"Not finished: {outcome.to_speak[0]} is to speak" if is_open else outcome.headline,
        agreed=None if is_open else outcome.agreed,
        findings=list(findings if is_open else dict.fromkeys(_findings(outcome, findings))),
        figures=tally(**counts, move=len(outcome.record.moves)),
        briefs=cards,
        chart=chart,
        sections=parts,
        focus=focus,
        roots=frozenset(roots),
    )


def _findings(outcome: GameOutcome, own: Sequence[str]) -> Iterator[str]:
    if not outcome.agreed:
        yield from filter(None, [outcome.reason, *outcome.obstacles, *own])
        return
    if outcome.reconvened:
        yield outcome.reconvened.headline
    yield from own
    yield from warnings(outcome)
    if disputes := [settlement.about for settlement in outcome.disagreements]:
        yield f"All accept it, though they still differ on {listed(disputes)}."


def norm_lines(outcome: GameOutcome) -> Iterator[Line]:
    for norm, agent in outcome.norms.items():
        yield Line(agent, f"ruled out what breaks the norm {norm.name}: {norm.kind} {norm.rule}.")
