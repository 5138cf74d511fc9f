"""The report: one HTML page that needs no other file and no network."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import MISSING, fields, is_dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from dialogue.argumentation.frameworks import Label
from dialogue.beliefs.belief import Belief
from dialogue.beliefs.terms import Terms
from dialogue.beliefs.wording import claim_clause
from dialogue.display.report import Cell, Report
from dialogue.questions.catalogue import QUESTIONS
from dialogue.questions.scheme import Proposal, ProposedStep
from dialogue.referee.game import game_of, outcome_of
from dialogue.referee.graph import ArgumentGraph, Node
from dialogue.referee.move import Move
from dialogue.referee.outcome import GameOutcome
from dialogue.referee.record import Record
from dialogue.report.chart_drawing import ChartDrawing, widths_of
from dialogue.report.render import PAGE_SIGNATURE, render
from dialogue.support.clock import moment, showing
from planning.files import PathLike
from planning.model.numbers import approximately
from planning.model.plan import Plan
from planning.outputs import write_file
from planning.words import unabridged

_ABRIDGED = re.compile(r"\d+ more\b|\d+ steps, from ")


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
    stated = {number: _contents(move) for number, move in shown.items()}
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
        threads=_threads(graph, report.roots),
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


# The argument graph as threads, in which each argument stands under the one that it answers.


class Box(NamedTuple):
    """An argument with its label, its `depth` in the thread, and the moves that it attacks and is attacked by."""

    argument: Node
    label: Label
    depth: int
    targets: list[int]
    attackers: list[int]
    parent: int | None


def _threads(graph: ArgumentGraph, roots: Collection[int] = ()) -> list[list[Box]]:
    """An argument follows the first earlier one that it attacks or is attacked by. Each of the `roots` begins anew."""
    parents: dict[int, int] = {}
    targets: dict[int, list[int]] = {number: [] for number in graph.arguments}
    attackers: dict[int, list[int]] = {number: [] for number in graph.arguments}
    for attacker, target in graph.attacks:
        targets[attacker].append(target)
        attackers[target].append(attacker)
        early, late = sorted((attacker, target))
        if late not in roots and early != late:
            parents.setdefault(late, early)
    children: dict[int | None, list[int]] = {}
    for number in sorted(graph.arguments, reverse=True):
        children.setdefault(parents.get(number), []).append(number)
    labels, found = graph.labels(), list[list[Box]]()
    # Depth first. The children are in reverse order, so the stack gives the earliest first.
    pending = [(number, 0) for number in children.get(None, ())]
    while pending:
        number, depth = pending.pop()
        attacks = sorted(targets[number]), sorted(attackers[number])
        if depth == 0:
            found.append([])
        found[-1].append(Box(graph.arguments[number], labels[number], depth, *attacks, parents.get(number)))
        pending += [(child, depth + 1) for child in children.get(number, ())]
    return found


# All that a move states, for the moves whose text names only some of it.


class Item(NamedTuple):
    """One thing that a move states. If it is a position on a belief, `about` is the topic.

    A position that the move's text does not tell has an `anchor`, so that a link can lead to it.
    """

    text: str
    about: str = ""
    anchor: str = ""


def _contents(move: Move) -> dict[str, list[Item]]:
    """The move's content under the names of its fields. It is empty if the move's text leaves out nothing.

    A question may state the asker's own positions, and its text then names their topics but not the claims.
    """
    found: dict[str, list[Item]] = {}
    is_whole = not _ABRIDGED.search(move.text)
    for index, (name, item) in enumerate(_items("content", move.content)):
        if item.about and (move.locution == "question" or item.about not in move.text):
            item, is_whole = item._replace(anchor=f"move-{move.id}-{index}"), False
        found.setdefault(name.replace("_", " "), []).append(item)
    return {} if is_whole else found


def _items(name: str, value: Any) -> Iterator[tuple[str, Item]]:
    if isinstance(value, Belief):
        yield (name, Item(_words(value), value.about)) if value.claim else ("no belief on", Item(value.about))
    elif isinstance(value, tuple | list) and not all(isinstance(part, int) for part in value):
        for part in value:
            is_large = isinstance(part, Belief) or isinstance(getattr(part, "scheme", None), Proposal)
            yield from _items(name, part) if is_large else [(name, Item(_words(part)))]
    elif is_dataclass(value):
        for field, part in _stated_fields(value):
            yield from _items(field, part)
    elif isinstance(value, Mapping):
        yield from ((name, Item(f"{key}: {_words(part)}")) for key, part in value.items() if part != ())
    else:
        yield name, Item(_words(value))


def _stated_fields(value: Any) -> Iterator[tuple[str, Any]]:
    """The fields that say something to a reader. The vocabulary and the lags are there for the agents."""
    for field in fields(value):
        part = getattr(value, field.name)
        default = field.default if field.default_factory is MISSING else field.default_factory()
        is_technical = isinstance(part, Terms) or field.name in ("lags", "arities", "shared")
        if part != default and not is_technical:
            yield field.name, part


def _words(value: Any) -> str:
    match value:
        case Belief(definition=str(definition)):
            return " ".join(definition.split())
        case Belief():
            return f"{claim_clause(value)} ({value.level}{f': {value.source}' if value.source else ''})"
        case ProposedStep(start, action, duration, by):
            length = "" if duration is None else f" for {approximately(duration)}"
            return f"{action} at {moment(start)}{length}{f', by {by}' if by else ''}"
        case bool():
            return "yes" if value else "no"
        case Fraction():
            return approximately(value)
        case tuple() | list():
            return ", ".join(map(_words, value))
        case _ if is_dataclass(value):
            return "; ".join(
                f"{name.replace('_', ' ')} {_words(part)}" for name, part in _stated_fields(value)
            )
    return str(value)
