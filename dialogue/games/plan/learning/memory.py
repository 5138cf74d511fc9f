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
from dialogue.frames.frame import Frame, FrameCase
from dialogue.frames.framing import Learner
from dialogue.frames.repository import Repository
from dialogue.frames.values import Estimate, Values
from dialogue.games.plan.learning.partner import FRAMES, SPAN, Partners, newcomer
from dialogue.games.plan.protocol.content import Offer
from dialogue.support.wire import Data, from_json, to_json
from planning.errors import InputError, Place, UsageError
from planning.files import PathLike, read_text, write_text

FORMAT = 1

_Count = Annotated[int, Field(ge=0, lt=10**15)]
_ARITIES = {"X": 1, "Y": 2, "V": 1}


_SECONDS_TO_WAIT = 30


class Lesson(NamedTuple):
    """What one agent learned from one dialogue. A reward goes with the state and the option that earned it."""

    agent: str
    rewards: Sequence[tuple[str, str, float]]
    openings: Mapping[str, Offer]
    settlements: Sequence[Settlement]


@dataclass
class _Origin:
    """The file that a memory was read from, its text at that time, and the lessons since."""

    path: Path
    text: str | None
    lessons: list[Lesson] = field(default_factory=list)


@dataclass
class Memory:
    """Each agent's learner, by the agent's name. An agent reads and changes only its own."""

    learners: dict[str, Learner] = field(default_factory=dict)
    _origin: _Origin | None = field(default=None, repr=False, compare=False)

    def of(self, agent: str) -> Learner:
        return self.learners.setdefault(agent, newcomer())


def add_lesson(memory: Memory, lesson: Lesson) -> None:
    learner = memory.of(lesson.agent)
    for state, option, reward in lesson.rewards:
        learner.values.update(state, option, [reward])
    learner.repository = Partners(learner.repository).after(lesson.agent, lesson.openings, lesson.settlements)
    if memory._origin:
        memory._origin.lessons.append(lesson)


@dataclass(frozen=True)
class _Case(Data):
    when: tuple[str, ...]
    substitution: Mapping[str, tuple[str | None, ...]]
    count: Annotated[_Count, Field(gt=0)]


@dataclass(frozen=True)
class _Frame(Data):
    counters: tuple[_Count, ...]
    cases: tuple[_Case, ...]


@dataclass(frozen=True)
class _Estimate(Data):
    value: Annotated[float, Field(allow_inf_nan=False)]
    visits: _Count


@dataclass(frozen=True)
class _Learner(Data):
    frames: Mapping[str, _Frame]
    options: Mapping[str, Mapping[str, _Estimate]]


@dataclass(frozen=True)
class _File(Data):
    format: int
    agents: Mapping[str, _Learner]


def read_memory(path: PathLike) -> Memory:
    """The memory in a file, or an empty one if there is no such file yet."""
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
    if data["format"] != FORMAT:
        raise InputError(
            place, f"this release reads memories of format {FORMAT}, not {data['format']!r:.40}."
        )
    try:
        return {name: _restored(stored) for name, stored in from_json(_File, data).agents.items()}
    except UsageError as error:
        raise InputError(place, str(error)) from None


def write_memory(path: PathLike, memory: Memory) -> None:
    """Write the memory, in place of nothing but another memory.

    If it was read from this file, and another run has written the file since, then what it has learned is added to
    what is there now. So runs that share a file lose nothing.
    """
    file, origin = Path(os.path.realpath(path)), memory._origin
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_name(f".{file.name}.lock"), timeout=_SECONDS_TO_WAIT):
            current = Memory(_learners(path, text := _text(path)))
            if origin and origin.path == file and text != origin.text:
                for lesson in origin.lessons:
                    add_lesson(current, lesson)
                memory.learners = current.learners
            agents = {name: _stored(learner) for name, learner in sorted(memory.learners.items())}
            write_text(path, text := json.dumps(to_json(_File(FORMAT, agents)), indent=1) + "\n")
    except Timeout:
        raise InputError(Place(str(path)), "cannot write this file: another run keeps it locked.") from None
    except OSError as error:
        raise InputError(
            Place(str(path)), f"cannot write this file: {str(error.strerror).lower()}."
        ) from None
    if origin is None or origin.path == file:
        memory._origin = _Origin(file, text)


def _stored(learner: Learner) -> _Learner:
    def cases(frame: Frame) -> tuple[_Case, ...]:
        return tuple(
            _Case(tuple(sorted(facts)), cast(Any, case.substitution), case.count)
            for facts, filed in frame.cases.items()
            for case in filed
        )

    return _Learner(
        {frame.name: _Frame(frame.counters, cases(frame)) for frame in learner.repository.frames},
        {
            state: {option: _Estimate(e.value, e.visits) for option, e in row.items()}
            for state, row in learner.values.estimates.items()
        },
    )


def _restored(stored: _Learner) -> Learner:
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
    estimates = {
        state: {option: Estimate(e.value, e.visits) for option, e in row.items()}
        for state, row in stored.options.items()
    }
    return Learner(Repository(tuple(frames), SPAN), Values(estimates))
