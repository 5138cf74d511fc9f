"""The report: one HTML page that needs no other file and no network."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dialogue.display.report import Cell, Report
from dialogue.questions.catalogue import QUESTIONS
from dialogue.referee.game import game_of, outcome_of
from dialogue.referee.outcome import GameOutcome
from dialogue.referee.record import Record
from dialogue.report.chart_drawing import ChartDrawing, widths_of
from dialogue.report.graph_drawing import threads
from dialogue.report.move_contents import contents
from dialogue.report.render import PAGE_SIGNATURE, render
from dialogue.support.clock import moment, showing
from planning.files import PathLike
from planning.model.plan import Plan
from planning.outputs import write_file
from planning.words import unabridged


def report_html(record: Record) -> str:
    """The record as an HTML page. The page shows only what the agents said in the dialogue."""
    outcome = outcome_of(record)
    with page_wording(record):
        return page_html(outcome, game_of(record.context.protocol).report(outcome))


@contextmanager
def page_wording(record: Record) -> Iterator[None]:
    """In the block, text has its times on the record's clock, and its lists whole."""
    with showing(record.context.clock), unabridged():
        yield


def page_html(outcome: GameOutcome, report: Report) -> str:
    """The page with this content, followed by the outcome's arguments and moves."""
    record = outcome.record
    graph = game_of(record.context.protocol).graph(outcome)
    # A move with no text is shown only if an argument or a link to evidence leads to it.
    cited = {*graph.arguments, *(cell.move for cell in _cells(report) if cell.about)}
    shown = {move.id: move for move in record.moves if move.text or move.id in cited}
    stated = {number: contents(move) for number, move in shown.items()}
    positions = ((n, item) for n, lists in stated.items() for items in lists.values() for item in items)
    tables = (
        (f"section-{n}-{place}", table)
        for n, section in enumerate(report.sections, 1)
        for place, table in enumerate(section.tables, 1)
    )
    drawings = ChartDrawing.of([report.chart] if report.chart else [])
    return render(
        "report.html",
        report=report,
        context=record.context,
        drawings=drawings,
        widths=widths_of(drawings),
        threads=threads(graph, report.roots),
        shown=shown,
        contents=stated,
        anchors={(number, item.about): item.anchor for number, item in positions if item.anchor},
        parties={table.title: anchor for anchor, table in tables if table.is_party},
        verbs={word: locution.verb for word, locution in record.protocol.locutions.items()},
        hues={agent: index % 6 for index, agent in enumerate(record.context.agents)},
        questions={name: question.text for name, question in QUESTIONS.items()},
        data=_script_data(report),
    )


def _cells(report: Report) -> Iterator[Cell]:
    yield from (cell for brief in report.briefs for line in brief.lines for cell in line.evidence)
    for row in (row for section in report.sections for table in section.tables for row in table.rows):
        for column in row:
            yield from [column] if isinstance(column, Cell) else column


def write_report(record: Record, path: PathLike) -> None:
    """Write the record as one HTML page. Raises `Refusal` if the record breaks its protocol.

    >>> from pathlib import Path
    >>> from dialogue import argue, copy_example, read_scenario
    >>> outcome = argue(read_scenario(copy_example("study", ".")))
    >>> write_report(outcome.record, "report.html")
    >>> "<h1>Agreed: plan 5" in Path("report.html").read_text(encoding="utf-8")
    True
    """
    write_file(path, report_html(record), PAGE_SIGNATURE)


def _script_data(report: Report) -> dict[str, Any]:
    """The data for the page's script: each plan once, and for each move its plan's index and the steps to highlight."""
    plans: list[dict[str, Any]] = []
    indices: dict[tuple[str | None, Plan], int] = {}
    focus = {}
    for move, (plan, steps, charted) in report.focus.items():
        index = indices.setdefault((plan.name, plan), len(plans))
        if index == len(plans):
            span = plan.makespan or 1
            rows = [
                [str(s.action), moment(s.start), *(round(float(100 * t / span), 1) for t in (s.start, s.end))]
                for s in plan.steps
            ]
            plans.append({"title": f"{plan.name}, which ends at {moment(plan.makespan)}", "steps": rows})
        focus[move] = {"plan": index, "steps": steps, "charted": charted}
    return {"plans": plans, "focus": focus}
