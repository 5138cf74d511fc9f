"""The report: one page that needs no other file and no network."""

from typing import Any

from dialogue.display.chart import number
from dialogue.display.report import Report
from dialogue.questions.catalogue import QUESTIONS
from dialogue.referee.game import game_of, outcome_of
from dialogue.referee.record import Record
from dialogue.report.chart_drawing import Drawing
from dialogue.report.graph_drawing import Forest
from dialogue.report.render import PAGE_SIGNATURE, render
from planning.files import PathLike
from planning.model.plan import Plan
from planning.outputs import write_file


def report(record: Record) -> str:
    """The record as HTML. It shows only what was said."""
    game, outcome = game_of(record.context.protocol), outcome_of(record)
    story = game.report(outcome)
    forest = Forest(game.graph(outcome), story.roots)
    shown = {move.id: move for move in record.moves if move.text or move.id in forest.boxes}
    return render(
        "report.html",
        story=story,
        context=record.context,
        drawings=Drawing.of([story.chart] if story.chart else []),
        forest=forest,
        shown=shown,
        verbs={word: locution.verb for word, locution in record.protocol.locutions.items()},
        hues={agent: index % 6 for index, agent in enumerate(record.context.agents)},
        questions={name: question.text for name, question in QUESTIONS.items()},
        data=_script_data(story),
    )


def write_report(record: Record, path: PathLike) -> None:
    """Write the record as one HTML page. Raises `Refusal` if the record breaks its protocol."""
    write_file(path, report(record), PAGE_SIGNATURE)


def _script_data(story: Report) -> dict[str, Any]:
    """Each plan once, and for each move the index of its plan and the steps to highlight."""
    plans: list[dict[str, Any]] = []
    indices: dict[tuple[str | None, Plan], int] = {}
    focus = {}
    for move, (plan, steps, charted) in story.focus.items():
        index = indices.setdefault((plan.name, plan), len(plans))
        if index == len(plans):
            span = plan.makespan or 1
            rows = [
                [str(s.action), number(s.start), *(round(float(100 * t / span), 1) for t in (s.start, s.end))]
                for s in plan.steps
            ]
            plans.append({"title": f"{plan.name}, which ends at {number(plan.makespan)}", "steps": rows})
        focus[move] = {"plan": index, "steps": steps, "charted": charted}
    return {"plans": plans, "focus": focus}
