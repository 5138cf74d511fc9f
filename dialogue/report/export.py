"""A record in the formats of other tools: its argument graph, its proposals as an AATS, or its agreed plan."""

import json
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from textwrap import wrap
from typing import Any
from zoneinfo import ZoneInfo

from dialogue.questions.aats import Transition, transitions
from dialogue.referee.game import game_of, known_agent, outcome_of
from dialogue.referee.graph import ArgumentGraph
from dialogue.referee.record import Record
from dialogue.referee.transcript import transcript
from dialogue.report import timetables
from dialogue.report.render import safe_text
from dialogue.results.result import Result
from dialogue.support.clock import SECONDS, Clock, Unit
from planning.errors import UsageError
from planning.model.numbers import decimal

_FILLS = {"in": "#d9f2e3", "out": "#f1f1f1", "undecided": "#fdf0cf"}

SIGNATURE = "|".join(
    [
        r'\{\s+("AIF": \{\s+)?"nodes": \[.*"type": "L",\s+"move": 1,',
        r"(arg\(m\d+\)\.\n)+(att\(m\d+,m\d+\)\.\n)*\Z",
        r"p af \d+\n(\d+ \d+\n)*\Z",
        r'digraph dialogue \{\n  rankdir=RL;\n  node \[shape=box, style="rounded,filled"',
        r'digraph aats \{\n  node \[shape=box, style="rounded", fontname="sans"\];\n  edge ',
        timetables.CSV_SIGNATURE,
        timetables.ICS_SIGNATURE,
    ]
)
"""How an earlier export, in any format, is told from a file of the user's."""


def export(
    record: Record | Result,
    format: str,
    *,
    agent: str | None = None,
    start: datetime | None = None,
    unit: Unit | None = None,
    replaces: str | None = None,
) -> str:
    """The arguments as `aif`, `xaif`, `apx`, `i23`, `dot` or `aats`, or the agreed plan as `csv` or `ics`.

    For the plan, `agent` keeps the steps that this agent takes part in, and `start` and `unit` overrule the record's
    clock. A start in a `ZoneInfo` follows summer time. A `Result` that was read for one party has its private steps.
    A calendar overrules the one whose text it `replaces`. Raises `Refusal` for a record that breaks its protocol.

    >>> from dialogue import argue, copy_example, read_scenario
    >>> record = argue(read_scenario(copy_example("study", "."))).record
    >>> export(record, "apx").splitlines()[0], export(record, "csv").splitlines()[0]
    ('arg(m3).', 'step,action,by,start,end,duration,id')
    """
    result, record = (record, record.record) if isinstance(record, Result) else (None, record)
    if format not in (*FORMATS, "csv", "ics"):
        raise UsageError(f"There is no format {format}. There are {', '.join(FORMATS)}, csv, ics.")
    if format in FORMATS:
        if agent or start or unit:
            raise UsageError("An agent, a start and a unit are for the formats csv and ics.")
        return FORMATS[format](record)
    outcome, context = outcome_of(record), record.context
    if outcome.plan is None:
        raise UsageError(f"This dialogue agreed on no plan, so there is none to export as {format}.")
    reader = known_agent(context.agents, agent) if agent else None
    clock = _clock(context.clock, start, unit)
    timetable = result.timetable if result else outcome.agreed_steps
    if format == "csv":
        return timetables.csv_text(timetable, clock, reader)
    return timetables.ics_text(timetable, clock, context.agents, reader, replaces)


def _clock(own: Clock | None, start: datetime | None, unit: Unit | None) -> Clock | None:
    if unit is not None and unit not in SECONDS:
        raise UsageError(f"The unit is one of {', '.join(SECONDS)}, not {unit}.")
    if own:
        zone = None if start and isinstance(start.tzinfo, ZoneInfo) else own.zone
        try:
            return Clock(start or own.start, unit or own.unit, zone)
        except ValueError as error:
            raise UsageError(str(error)) from None
    if (start is None) != (unit is None):
        raise UsageError("This record has no clock, so give both --start and --unit.")
    return Clock(start, unit) if start and unit else None


def argument_graph(record: Record) -> ArgumentGraph:
    return game_of(record.context.protocol).graph(outcome_of(record))


def _apx(record: Record) -> str:
    """The argument of move N is `mN`."""
    graph = argument_graph(record)
    arguments = (f"arg(m{number}).\n" for number in sorted(graph.arguments))
    return "".join([*arguments, *(f"att(m{a},m{b}).\n" for a, b in sorted(graph.attacks))])


def _i23(record: Record) -> str:
    """Arguments are numbered in the order of their moves. There are no comments, which some readers misread."""
    graph = argument_graph(record)
    index = {number: place for place, number in enumerate(sorted(graph.arguments), 1)}
    return "".join([f"p af {len(index)}\n", *(f"{index[a]} {index[b]}\n" for a, b in sorted(graph.attacks))])


def _dot(record: Record) -> str:
    graph = argument_graph(record)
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
        text, label = _dot_label(rows), labels[number]
        lines.append(f'  {argument.name} [label="{text}", class="{label}", fillcolor="{_FILLS[label]}"];')
    return "\n".join([*lines, *(f"  m{a} -> m{b};" for a, b in sorted(graph.attacks)), "}\n"])


def _aats(record: Record) -> str:
    """For Graphviz: each proposal as a path of states. A state shows what has changed since the state before it."""
    lines = [
        "digraph aats {",
        '  node [shape=box, style="rounded", fontname="sans"];',
        '  edge [fontname="sans"];',
    ]
    found = game_of(record.context.protocol).proposals(outcome_of(record))
    for path, (move, proposal) in enumerate(found, 1):
        title = f"Move {move.id}: {proposal.name or 'a plan'}, by {move.speaker}"
        stated = (f"{belief.about}: {belief.claim}" for belief in proposal.circumstances)
        lines.append(f'  p{path}q0 [label="{_dot_label([title, *stated])}"];')
        number = 0
        for number, step in enumerate(transitions(proposal), 1):
            acts = (
                f"{who or 'all'}: {at.name.lower()} {call}"
                for who, own in step.joint_action.items()
                for at, call in own
            )
            state, action = _dot_label(_changes(step)), _dot_label([f"at {decimal(step.time)}", *acts])
            lines += [
                f'  p{path}q{number} [label="{state}"];',
                f'  p{path}q{number - 1} -> p{path}q{number} [label="{action}"];',
            ]
        values = (f"{sign} {name}" for name, sign in proposal.values.items())
        end = _dot_label([*wrap(f"goal {proposal.goal}", 60), *values])
        lines.append(f'  p{path} [shape=note, label="{end}"];')
        lines.append(f"  p{path}q{number} -> p{path} [style=dashed];")
    return "\n".join([*lines, "}\n"])


def _changes(step: Transition) -> Iterator[str]:
    before, after = step.before, step.after
    yield from (f"{fact}: {str(fact in after.facts).lower()}" for fact in sorted(before.facts ^ after.facts))
    yield from (f"{f}: {decimal(v)}" for f, v in sorted(after.values.items()) if v != before.values.get(f))


def _dot_label(rows: Iterable[str]) -> str:
    """Lines of text, each set to the left, in which no character has a special meaning."""
    texts = (" ".join(safe_text(row).split()) for row in rows)
    return "".join(t.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + "\\l" for t in texts)


def _aif(record: Record) -> str:
    return json.dumps(_aif_data(record), indent=1) + "\n"


def _xaif(record: Record) -> str:
    """xAIF has the graph under the key `AIF`, and beside it the text that the graph is about."""
    return json.dumps({"AIF": _aif_data(record), "text": transcript(record)}, indent=1) + "\n"


def _aif_data(record: Record) -> dict[str, Any]:
    """Each move is an L-node, tied to what it says by a YA-node, and to the move before by a TA-node.

    The form is that of AIFdb's JSON. A record keeps no clock, so there are no timestamps.
    """
    graph = argument_graph(record)
    people = {agent: str(n) for n, agent in enumerate(record.context.agents, 1)}
    nodes: list[dict[str, Any]] = []
    edges: list[dict[str, Any]] = []

    def node(kind: str, text: str, *sources: str, to: str | None = None, **more: Any) -> str:
        name = str(len(nodes) + 1)
        nodes.append({"nodeID": name, "text": safe_text(text), "type": kind, **more})
        for source, target in [*((source, name) for source in sources), *([(name, to)] if to else [])]:
            edges.append({"edgeID": str(len(edges) + 1), "fromID": source, "toID": target})
        return name

    said: dict[int, str] = {}
    locutions: list[dict[str, str]] = []
    for move in record.moves:
        argument = graph.arguments.get(move.id)
        text = f"{move.speaker}: {move.text or move.locution}"
        locution = node("L", text, move=move.id, question=move.question)
        if argument or move.text:
            said[move.id] = node("I", argument.text if argument else move.text)
            node("YA", move.locution, locution, to=said[move.id])
        if argument and argument.premises:
            grounds = [node("I", premise) for premise in argument.premises]
            node("RA", "Default Inference", *grounds, to=said[move.id])
        if locutions:
            node("TA", "Default Transition", locutions[(move.reply_to or 0) - 1]["nodeID"], to=locution)
        locutions.append({"nodeID": locution, "personID": people[move.speaker]})
    for attacker, target in sorted(graph.attacks):
        node("CA", "Default Conflict", said[attacker], to=said[target])
    participants = [{"participantID": n, "firstname": agent, "surname": ""} for agent, n in people.items()]
    return {"nodes": nodes, "edges": edges, "locutions": locutions, "participants": participants}


FORMATS: dict[str, Callable[[Record], str]] = {
    "aif": _aif,
    "xaif": _xaif,
    "apx": _apx,
    "i23": _i23,
    "dot": _dot,
    "aats": _aats,
}
