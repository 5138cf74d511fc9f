"""A record's argument graph in the formats of other argumentation tools."""

import json
from collections.abc import Callable
from textwrap import wrap
from typing import Any

from dialogue.referee.game import game_of, outcome_of
from dialogue.referee.graph import ArgumentGraph
from dialogue.referee.record import Record
from dialogue.referee.transcript import transcript
from dialogue.report.render import fit
from planning.errors import UsageError

_FILLS = {"in": "#d9f2e3", "out": "#f1f1f1", "undecided": "#fdf0cf"}

SIGNATURE = "|".join(
    [
        r'\{\s+("AIF": \{\s+)?"nodes": \[.*"type": "L",\s+"move": 1,',
        r"(arg\(m\d+\)\.\n)+(att\(m\d+,m\d+\)\.\n)*\Z",
        r"p af \d+\n(\d+ \d+\n)*\Z",
        r'digraph dialogue \{\n  rankdir=RL;\n  node \[shape=box, style="rounded,filled"',
    ]
)
"""How an earlier export, in any format, is told from a file of the user's."""


def export(record: Record, format: str) -> str:
    """The record as `aif`, `xaif`, `apx`, `i23` or `dot`. Raises `Refusal` if it breaks its protocol."""
    if format not in FORMATS:
        raise UsageError(f"There is no format {format}. There are {', '.join(FORMATS)}.")
    return FORMATS[format](argument_graph(record), record)


def argument_graph(record: Record) -> ArgumentGraph:
    return game_of(record.context.protocol).graph(outcome_of(record))


def _apx(graph: ArgumentGraph, record: Record) -> str:
    """The argument of move N is `mN`."""
    arguments = (f"arg(m{number}).\n" for number in sorted(graph.arguments))
    return "".join([*arguments, *(f"att(m{a},m{b}).\n" for a, b in sorted(graph.attacks))])


def _i23(graph: ArgumentGraph, record: Record) -> str:
    """Arguments are numbered in the order of their moves. There are no comments, which some readers misread."""
    index = {number: place for place, number in enumerate(sorted(graph.arguments), 1)}
    return "".join([f"p af {len(index)}\n", *(f"{index[a]} {index[b]}\n" for a, b in sorted(graph.attacks))])


def _dot(graph: ArgumentGraph, record: Record) -> str:
    labels = graph.labels()
    lines = [
        "digraph dialogue {",
        "  rankdir=RL;",
        '  node [shape=box, style="rounded,filled", fontname="sans"];',
    ]
    for number, argument in sorted(graph.arguments.items()):
        move = argument.move
        heading = " ".join(filter(None, (str(number), move.speaker, move.locution, move.question)))
        rows = [heading, *wrap(argument.text, 44, max_lines=8)]
        text = "".join(f"{_dot_text(row)}\\l" for row in rows)
        label = labels[number]
        lines.append(f'  {argument.name} [label="{text}", class="{label}", fillcolor="{_FILLS[label]}"];')
    return "\n".join([*lines, *(f"  m{a} -> m{b};" for a, b in sorted(graph.attacks)), "}\n"])


def _dot_text(text: str) -> str:
    return " ".join(fit(text).split()).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


class _Aif:
    """An AIF graph as AIFdb's JSON has it. A record keeps no clock, so there are no timestamps."""

    def __init__(self) -> None:
        self.nodes: list[dict[str, Any]] = []
        self.edges: list[dict[str, Any]] = []

    def node(self, kind: str, text: str, *sources: str, to: str | None = None, **more: Any) -> str:
        name = str(len(self.nodes) + 1)
        self.nodes.append({"nodeID": name, "text": fit(text), "type": kind, **more})
        for source, target in [*((source, name) for source in sources), *([(name, to)] if to else [])]:
            self.edges.append({"edgeID": str(len(self.edges) + 1), "fromID": source, "toID": target})
        return name


def _aif(graph: ArgumentGraph, record: Record) -> str:
    return json.dumps(_aif_data(graph, record), indent=1) + "\n"


def _xaif(graph: ArgumentGraph, record: Record) -> str:
    """xAIF has the graph under the key `AIF`, and beside it the text that the graph is about."""
    return json.dumps({"AIF": _aif_data(graph, record), "text": transcript(record)}, indent=1) + "\n"


def _aif_data(graph: ArgumentGraph, record: Record) -> dict[str, Any]:
    """Each move is an L-node, tied to what it says by a YA-node, and to the move before by a TA-node."""
    aif, people = _Aif(), {agent: str(n) for n, agent in enumerate(record.context.agents, 1)}
    said: dict[int, str] = {}
    locutions: list[dict[str, str]] = []
    for move in record.moves:
        argument = graph.arguments.get(move.id)
        text = f"{move.speaker}: {move.text or move.locution}"
        locution = aif.node("L", text, move=move.id, question=move.question)
        if argument or move.text:
            said[move.id] = aif.node("I", argument.text if argument else move.text)
            aif.node("YA", move.locution, locution, to=said[move.id])
        if argument and argument.premises:
            grounds = [aif.node("I", premise) for premise in argument.premises]
            aif.node("RA", "Default Inference", *grounds, to=said[move.id])
        if locutions:
            aif.node("TA", "Default Transition", locutions[(move.reply_to or 0) - 1]["nodeID"], to=locution)
        locutions.append({"nodeID": locution, "personID": people[move.speaker]})
    for attacker, target in sorted(graph.attacks):
        aif.node("CA", "Default Conflict", said[attacker], to=said[target])
    participants = [{"participantID": n, "firstname": agent, "surname": ""} for agent, n in people.items()]
    return {"nodes": aif.nodes, "edges": aif.edges, "locutions": locutions, "participants": participants}


FORMATS: dict[str, Callable[[ArgumentGraph, Record], str]] = {
    "aif": _aif,
    "xaif": _xaif,
    "apx": _apx,
    "i23": _i23,
    "dot": _dot,
}
