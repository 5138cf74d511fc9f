"""What agents have learned of their partners, and the JSON file that keeps it between dialogues."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple, cast

from filelock import FileLock, Timeout
from pydantic import Field

from dialogue.beliefs.settlement import Settlement
from dialogue.frames.frame import FrameCase
from dialogue.frames.framing import Learner
from dialogue.frames.q_learning import Count, Estimate, QTable
from dialogue.frames.repository import Repository
from dialogue.games.plan.learning.partner import FRAMES, SPAN, Partners, new_learner
from dialogue.support.wire import Data, from_json, to_json
from planning.errors import InputError, Place, UsageError
from planning.files import PathLike, read_text, write_text

FORMAT = 1

_ARITIES = {"X": 1, "Y": 2, "V": 1}
"""The length of the term that each variable of the frames stands for."""

_SECONDS_TO_WAIT = 30


class Lesson(NamedTuple):
    """What one agent learned from one dialogue: everyone's positions on the beliefs that were discussed."""

    agent: str
    settlements: Sequence[Settlement]


@dataclass
class _Origin:
    """The file that a memory was read from, its text at that time, and the lessons added since then."""

    path: Path
    text: str | None
    lessons: list[Lesson] = field(default_factory=list)


@dataclass
class Memory:
    """Each agent's learner, by the agent's name. An agent reads and changes only its own."""

    learners: dict[str, Learner] = field(default_factory=dict)
    _origin: _Origin | None = field(default=None, repr=False, compare=False)

    def of(self, agent: str) -> Learner:
        """The agent's learner. A new one is added if the agent has none."""
        return self.learners.setdefault(agent, new_learner())


def add_lesson(memory: Memory, lesson: Lesson) -> None:
    """Update the agent's learner. The lesson is also kept, so that `write_memory` can add it to a newer file."""
    learner = memory.of(lesson.agent)
    learner.repository = Partners(learner.repository).after(lesson.agent, lesson.settlements)
    if memory._origin:
        memory._origin.lessons.append(lesson)


@dataclass(frozen=True)
class _Case(Data):
    when: tuple[str, ...]
    substitution: Mapping[str, tuple[str | None, ...]]
    count: Annotated[Count, Field(gt=0)]


@dataclass(frozen=True)
class _Frame(Data):
    counters: tuple[Count, ...]
    cases: tuple[_Case, ...]


@dataclass(frozen=True)
class _Learner(Data):
    frames: Mapping[str, _Frame]
    options: Mapping[str, Mapping[str, Estimate]]


@dataclass(frozen=True)
class _File(Data):
    format: int
    agents: Mapping[str, _Learner]


def read_memory(path: PathLike) -> Memory:
    """The memory in a file, or an empty one if there is no such file yet.

    >>> from dialogue import argue, copy_example, read_scenario
    >>> memory = read_memory("memory.json")
    >>> memory.learners
    {}
    >>> outcome = argue(read_scenario(copy_example("study", ".")), strategy="learned", memory=memory)
    >>> sorted(memory.learners)
    ['john', 'paul']
    """
    text = _text(path)
    return Memory(_learners(path, text), _Origin(Path(os.path.realpath(path)), text))


def _text(path: PathLike) -> str | None:
    return read_text(path) if os.path.lexists(path) else None


def _learners(path: PathLike, text: str | None) -> dict[str, Learner]:
    place = Place(str(path))
    if not text:
        return {}
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        place = Place(str(path), getattr(error, "lineno", 1), getattr(error, "colno", 1))
        raise InputError(place, f"this is not JSON: {getattr(error, 'msg', error)}.") from None
    if not isinstance(data, dict) or not {"format", "agents"} <= data.keys():
        raise InputError(place, "this is not a memory, as --memory writes it.")
    if (version := data["format"]) != FORMAT:
        raise InputError(place, f"this release reads memories of format {FORMAT}, not {version!r:.40}.")
    try:
        return {name: _restored(stored) for name, stored in from_json(_File, data).agents.items()}
    except UsageError as error:
        raise InputError(place, str(error)) from None


def write_memory(path: PathLike, memory: Memory) -> None:
    """Write the memory to a file. An existing file is replaced only if it is a memory.

    If the memory was read from this file and another run has written the file since, the new lessons are added to
    what the file holds now. So runs that share a file lose nothing.

    >>> from dialogue import argue, copy_example, read_scenario
    >>> memory = Memory()
    >>> outcome = argue(read_scenario(copy_example("study", ".")), strategy="learned", memory=memory)
    >>> write_memory("memory.json", memory)
    >>> read_memory("memory.json") == memory
    True
    """
    file, place, origin = Path(os.path.realpath(path)), Place(str(path)), memory._origin
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_name(f".{file.name}.lock"), timeout=_SECONDS_TO_WAIT):
            current = Memory(_learners(path, text := _text(path)))
            if origin and origin.path == file and text != origin.text:
                for lesson in origin.lessons:
                    add_lesson(current, lesson)
                memory.learners = current.learners
            agents = {name: _stored(learner) for name, learner in sorted(memory.learners.items())}
            write_text(
                path, text := json.dumps(to_json(_File(FORMAT, agents)), indent=1) + "\n", private=True
            )
    except Timeout:
        raise InputError(place, "cannot write this file: another run keeps it locked.") from None
    except OSError as error:
        raise InputError(place, f"cannot write this file: {str(error.strerror).lower()}.") from None
    if origin is None or origin.path == file:
        memory._origin = _Origin(file, text)


def _stored(learner: Learner) -> _Learner:
    """The learner in the form of the file."""
    frames = {}
    for frame in learner.repository.frames:
        cases = tuple(
            _Case(tuple(sorted(facts)), cast(Any, case.substitution), case.count)
            for facts, group in frame.cases.items()
            for case in group
        )
        frames[frame.name] = _Frame(frame.counters, cases)
    return _Learner(frames, learner.values.estimates)


def _restored(stored: _Learner) -> Learner:
    """The learner that a file describes. Raises `UsageError` if it does not fit the frames."""
    if stored.frames.keys() != {frame.name for frame in FRAMES}:
        raise UsageError(f"an agent's frames are {' and '.join(frame.name for frame in FRAMES)}.")
    frames = []
    for frame in FRAMES:
        kept, cases = stored.frames[frame.name], dict[frozenset[str], tuple[FrameCase, ...]]()
        shape = {pattern.variable: _ARITIES[pattern.variable] for pattern in frame.trajectory}
        for case in kept.cases:
            if {variable: len(term) for variable, term in case.substitution.items()} != shape:
                raise UsageError(f"a case under {', '.join(case.when)} does not fit the frame {frame.name}.")
            facts = frozenset(case.when)
            cases[facts] = (*cases.get(facts, ()), FrameCase(case.substitution, case.count))
        frames.append(replace(frame, counters=kept.counters, cases=cases))
    estimates = {state: dict(row) for state, row in stored.options.items()}
    return Learner(Repository(tuple(frames), SPAN), QTable(estimates))
