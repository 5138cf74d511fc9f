"""The content of an outcome's page. What all games have is laid out here, around the parts that each game gives."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.joint_model import joint_task
from dialogue.beliefs.settlement import Settlement
from dialogue.beliefs.wording import claim_clause
from dialogue.display.chart import Chart, chart_of
from dialogue.display.parties import parties_sections
from dialogue.display.report import Brief, Cell, Focus, Line, Report, Row, Section, Table
from dialogue.display.risk import PlanRisk, plan_risk, risk_brief, risk_section
from dialogue.referee.outcome import GameOutcome, Revision
from dialogue.referee.summary import warnings
from dialogue.support.names import name_list
from planning.model.uncertain import Uncertain, ranges_in
from planning.simulation.simulator import with_own_durations
from planning.uncertainty.safety import chance_percent
from planning.words import listed

WAYS_OUT, GIVEN_UP = "Ways out", "What was given up"
NOTHING_GIVEN_UP = "Nothing, as far as anyone said."

_BY_LEVEL = "Observed outweighs reported, which outweighs assumed."
_SCOPE = "Slack and latest starts count only what was said. An agent's own model may leave less."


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

    counts = {**counts, "move": len(outcome.record.moves)}
    is_open = bool(outcome.to_speak) and not outcome.agreed
    return Report(
        headline=f"Not finished: {outcome.to_speak[0]} is to speak" if is_open else outcome.headline,
        agreed=None if is_open else outcome.agreed,
        findings=list(findings if is_open else dict.fromkeys(_findings(outcome, findings))),
        figures={noun if count == 1 else f"{noun}s": count for noun, count in counts.items()},
        briefs=cards,
        chart=chart,
        sections=parts,
        focus=focus,
        roots=roots,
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


@dataclass(frozen=True)
class BeliefTables:
    """The parts of a page that show how beliefs were settled. Each position links to the move that stated it."""

    outcome: GameOutcome

    def changed_minds(self) -> Brief:
        """Who gave up which beliefs. Changes that the same agents made on the same evidence share a line."""
        changes: dict[Belief, list[Revision]] = {}
        for revision in self.outcome.revisions:
            changes.setdefault(revision.new, []).append(revision)
        groups: dict[tuple[str, tuple[Cell, ...]], list[Revision]] = {}
        for new, same in changes.items():
            # The links are left out of the key, since they differ for each belief.
            evidence = tuple(cell._replace(move=None, about="") for cell in self._witnesses(new))
            groups.setdefault((name_list(each.agent for each in same), evidence), []).append(same[0])
        lines = []
        for (agents, _), (first, *others) in groups.items():
            text = f"accepted {listed(_accepted(revision.new) for revision in (first, *others))}"
            old_claims = {revision.old.claim for revision in changes[first.new]}
            if not others and not first.new.is_action and len(old_claims) == 1:
                text += f", after believing that {_former(first)}"
            lines.append(Line(agents, f"{text}.", self._witnesses(first.new)))
        return Brief("Who changed their mind", lines, "Nobody.")

    def section(self) -> Section:
        """The revised beliefs, the remaining disputes, the invoked norms and the filled gaps."""
        outcome = self.outcome
        revised: list[Row] = [
            [Cell(agent), Cell(about, "code"), _claim(old, old.level), _claim(new), self._witnesses(new)]
            for agent, about, old, new in outcome.revisions
        ]
        disputed = [
            [Cell(dispute.about, "code"), _claim(belief), self._evidence(agent, belief)]
            for dispute in outcome.disagreements
            for agent, belief in dispute.positions.items()
        ]
        norms = [
            [Cell(by), Cell(n.name), Cell(f"{n.kind} {n.rule}", "code")] for n, by in outcome.norms.items()
        ]
        gaps: list[Row] = []
        for agent, about in outcome.learned:
            new = outcome.settled[about].final(agent)
            gaps.append([Cell(agent), Cell(about, "code"), _claim(new), self._witnesses(new)])
        tables = [
            Table(
                "Changed their minds",
                ["Agent", "About", "Believed", "Now believes", "On the word of"],
                revised,
            ),
            Table("Still in dispute", ["About", "Position", "Held by"], disputed),
            Table("Norms invoked", ["Agent", "Norm", "Rule"], norms),
            Table("Gaps filled", ["Agent", "About", "Learned", "On the word of"], gaps, folded=len(gaps) > 4),
        ]
        if not (tables := [table for table in tables if table.rows]):
            return Section("Beliefs", "No belief was in question.")
        # The classic rules leave every dispute open, whatever the levels are.
        is_unsettled = disputed and not outcome.settlements
        return Section("Beliefs", "Nobody revises a belief." if is_unsettled else _BY_LEVEL, tables)

    def against(self, settlement: Settlement, agent: str) -> list[Cell]:
        """The evidence of those who differ from this agent on the topic."""
        own, positions = settlement.final(agent).claim, settlement.positions.items()
        return [
            self._evidence(other, belief)._replace(text=f"{other} disputes {settlement.about}")
            for other, belief in positions
            if belief.claim not in (None, own)
        ]

    @cached_property
    def _moves(self) -> dict[tuple[str, str, str | None], int]:
        """The move that states each position, by agent, topic and claim: the first in words, or else the first."""
        stated = self.outcome.stated_beliefs()
        found: dict[tuple[str, str, str | None], int] = {}
        for move, belief in sorted(stated, key=lambda pair: pair[1].about not in pair[0].text):
            found.setdefault((move.speaker, belief.about, belief.claim), move.id)
        return found

    def _evidence(self, agent: str, belief: Belief) -> Cell:
        source = f"\N{LEFT DOUBLE QUOTATION MARK}{belief.source}\N{RIGHT DOUBLE QUOTATION MARK}"
        said = self._moves.get((agent, belief.about, belief.claim))
        return Cell(f"{agent}: {belief.level}", "", source if belief.source else "", said, belief.about)

    def _witnesses(self, new: Belief) -> list[Cell]:
        holders = self.outcome.settled[new.about].holders(new)
        return [self._evidence(agent, belief) for agent, belief in holders.items()]


def _claim(belief: Belief, note: str = "") -> Cell:
    if belief.definition:
        return Cell(" ".join(belief.definition.split()), "code", note)
    return Cell(claim_clause(belief, "it"), note=note)


def _accepted(belief: Belief) -> str:
    return f"another definition of {belief.about}" if belief.is_action else f"that {claim_clause(belief)}"


def _former(revision: Revision) -> str:
    is_now_limited = revision.old.claim == "true" and revision.new.is_timed
    return "it always holds" if is_now_limited else claim_clause(revision.old, "it")


def chart_and_risk(outcome: GameOutcome) -> tuple[Chart | None, PlanRisk | None]:
    """The chart and the risk of the agreed plan, in the models that the record states. A page has no others."""
    entry, plan = outcome.entry, outcome.plan
    if entry is None or plan is None:
        return None, None
    found = outcome.stated_schedules
    chart = chart_of("The agreed plan", plan, found, outcome.performed_by, outcome.ids)
    if found:
        chart = replace(chart, lead=f"{chart.lead} {_SCOPE}")
    estimates = (Uncertain(plan.step(number).action, own) for number, own in outcome.estimates.items())
    uncertain = (*entry.uncertain, *estimates)
    if not found or not ranges_in(plan, uncertain):
        return chart, None
    # This is the task of `risk --result`, but from the stated models. They lack any norm that was never invoked.
    models = [
        each.encoding.trace.task.with_problem(uncertain=tuple(entry.uncertain)) for each in found.values()
    ]
    task = joint_task([model.with_problem(uncertain=uncertain) for model in models], plan, entry.news)
    task = task.with_problem(step_ids=outcome.agreed_steps.step_ids)
    risk = plan_risk(task, with_own_durations(task, plan).plan, plan.makespan)
    # An agent whose chance is that of no stated model must know of a danger that it has not told.
    explained = {chance_percent(with_own_durations(model, plan)) for model in models} - {None}
    know_more = [agent for agent in outcome.at_risk if outcome.chances[agent] not in explained]
    return chart, risk and risk._replace(is_from_record=True, know_more=know_more)
