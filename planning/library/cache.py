"""Libraries kept by content. An entry that cannot be read, or does not hold up, is a miss."""

import json
import os
from contextlib import suppress
from fractions import Fraction
from hashlib import sha256
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from planning.errors import InputError
from planning.files import read_text, write_text
from planning.library.library import Library
from planning.model.plan import Call, Plan, Step
from planning.model.task import Task
from planning.pddl.writer import domain_text, problem_text
from planning.simulation.simulator import check

FORMAT = 1
"""Part of every key. Raise it when the entries change, or the search comes to give better libraries."""


def entry_for(task: Task, *request: object) -> Path:
    """Where the library for this task and request is kept. The request's parts have a stable `repr`."""
    folder = Path(os.environ.get("PLANMOOT_CACHE") or user_cache_path("planmoot"))
    content = repr((FORMAT, domain_text(task), problem_text(task), sorted(map(repr, task.norms)), request))
    return folder.expanduser() / "libraries" / f"{_digest(content)}.json"


def recall(entry: Path, task: Task, time_limit: float) -> Library | None:
    """The stored library, unless it was cut short by a time limit well under this one."""
    try:
        stored = json.loads(read_text(entry))
        body = stored["library"]
        if (stored["format"], stored["digest"]) != (FORMAT, _digest(json.dumps(body))):
            return None
        plans = tuple(Plan(tuple(map(_step, steps))) for steps in body["plans"])
        if body["cut_at"] is not None and time_limit > 1.1 * body["cut_at"]:
            return None
    except (InputError, ValueError, KeyError, TypeError, RecursionError):
        return None
    valid = all(check(task, plan).valid for plan in plans)
    return Library(plans, tuple(body["engines"]), body["stopped"]) if valid else None


def remember(entry: Path, library: Library, cut_at: float | None) -> None:
    """Store the library with its exact times. A cache that cannot be written is no error."""
    plans = [
        [
            [str(start), call.name, call.args, None if duration is None else str(duration)]
            for start, call, duration in plan.steps
        ]
        for plan in library
    ]
    body = {"plans": plans, "engines": library.engines, "stopped": library.stopped, "cut_at": cut_at}
    with suppress(InputError):
        write_text(
            entry, json.dumps({"format": FORMAT, "digest": _digest(json.dumps(body)), "library": body})
        )


def _step(stored: list[Any]) -> Step:
    start, name, args, duration = stored
    return Step(Fraction(start), Call(name, tuple(args)), None if duration is None else Fraction(duration))


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()
