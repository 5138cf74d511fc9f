"""Reading plans as planners print them, logs and all.

A log is cut into sections at the lines that announce a plan. The last section with a step in it is the plan,
and only there is a broken step an error.
"""

import logging
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

from planning.errors import InputError, Place
from planning.files import PathLike, read_text
from planning.memory import collector_paused
from planning.model.plan import Call, Plan, Step
from planning.pddl.syntax import brief, number

MAX_STEPS = 250_000

_EXAMPLE = "0.5: (drive van mill) [45]"
_TIME = r"[-+]?+[\d.]{1,60}+(?:e[-+]?\d{1,2})?+"
_NAME = r"\w[\w.-]*+"
_START = rf"\s*+(?:(?:step\s++)?(?P<start>{_TIME})\s*+:\s*+)?"
_DURATION = rf"\[\s*+(?:d\s*+:\s*+)?(?P<duration>{_TIME})\s*+(?:;\s*+c\s*+:[^\]]*+)?\]"
_STEP = re.compile(rf"{_START}\(\s*+(?P<call>{_NAME}[^()]*+)\)\s*+(?:{_DURATION}\s*+\)?\s*+)?")
_COLOUR = re.compile(r"\x1b\[[\d;]*+[mK]")
_COMMENT = re.compile(r";(?!\s*+c\s*+:\s*+[-\d.]++\s*+\])")  # LPG has a semicolon inside its brackets.

_HEADER = re.compile(
    r"""\s*+(?:
        (?:[^;]*+;++\s*+)?(?:(?:solution|plan)\ found[.:]?\s*+$|plan\ found\ with\ )       # POPF, OPTIC
      | ;\ version\ lpg | plan\ computed:                                                  # LPG
      | (?:found\ new|rescheduled|found)\ plan:                                            # TFD, ENHSP
      | (?P<ff>ff:\ found\ legal\ plan)
      | (?P<downward>(?:\[t=[^\]]*+\]\ )?solution\ found!)
      | (?P<up>(?:timetriggered|sequential)plan:)
      | [^;]{0,200}the\ empty\ plan\ solves\ it
    )""",
    re.VERBOSE,
)
_DIALECTS = {  # Steps that are not written as PDDL has them, by the header that announces them.
    "ff": re.compile(rf"\s*+(?:step\s++)?\d++:\s++(?P<call>{_NAME}(?:\s++{_NAME})*+)\s*+"),
    "downward": re.compile(rf"(?P<call>{_NAME}(?: {_NAME})*+) ++\(\d++\)\s*+"),
    "up": re.compile(rf"(?=\s){_START}(?P<call>{_NAME}(?:\([^()]*+\))?)\s*+(?:{_DURATION}\s*+)?"),
}
_HAS_A_TIME = re.compile(r"\s*+(?:step\s++)?[-+]?[\d.,/]++(?:e[-+]?\d++)?\s*+(?::(?!\d)|\()")
_PART_OF_A_STEP = re.compile(rf"(?:^|\))\s*+{_DURATION}|^\s*+[\d.]++\s*+$")


def read_plan(path: PathLike) -> Plan:
    """The plan in a file, named by the file's stem. Of several plans in a log, the last counts."""
    plan = parse_plan(read_text(path), str(path))
    return Plan(plan.steps, Path(path).stem, plan.sequential)


@collector_paused()
def parse_plan(text: str, file: str = "plan") -> Plan:
    """The last plan in a text. A line that looks like a step and is not one is an error, never noise.

    >>> print(parse_plan("Plan computed:\\n 0.0003: (DRIVE VAN MILL) [D:45.0; C:1.0]"), end="")
    0.0003: (drive van mill) [45]
    """
    lines = _COLOUR.sub("", text).lower().split("\n")
    headers = [(index, found) for index, line in enumerate(lines) if (found := _header(line))]
    end = len(lines)
    for index, header in [*reversed(headers), (-1, None)]:
        section = _Section(file, header.lastgroup if header else None, in_log=bool(headers))
        section.read(lines[index + 1 : end], index + 2)
        if section.steps:
            return Plan(tuple(section.steps), sequential=section.sequential)
        end = index
    if section.noise and not headers:
        raise InputError(section.noise, f"there is text here, but no plan. A step looks like {_EXAMPLE}")
    return Plan()


def _header(line: str) -> re.Match[str] | None:
    found = _HEADER.match(line)
    return None if found and _HAS_A_TIME.match(line) else found  # A step's comment announces nothing.


class _Section:
    """The lines between two headers, and the steps among them."""

    def __init__(self, file: str, dialect: str | None, in_log: bool) -> None:
        self.file, self.dialect, self.in_log = file, _DIALECTS.get(dialect or ""), in_log
        self.steps: list[Step] = []
        self.sequential = True
        self.noise: Place | None = None
        """The first line since the last step that is neither blank nor a comment."""

    def read(self, lines: Sequence[str], first: int) -> None:
        timed = any(map(_HAS_A_TIME.match, lines))
        previous = None
        for line_number, raw in enumerate(lines, first):
            line = _COMMENT.split(raw, 1)[0] if ";" in raw else raw
            if self.dialect and (match := self.dialect.fullmatch(line)):
                self._add(match, line_number)
            elif self._is_a_step(line, timed, follows_one=previous == line_number - 1):
                for match in self._matches(line, line_number):
                    self._add(match, line_number)
                previous = line_number
            elif line.strip():
                self.noise = self.noise or Place(self.file, line_number)

    def _is_a_step(self, line: str, timed: bool, follows_one: bool) -> bool:
        """Whether the line is meant as a step. Beside a timed plan, logs mention facts and actions too."""
        if _HAS_A_TIME.match(line):
            return True
        if line.lstrip().startswith("("):
            chatter = self.in_log and timed and (not follows_one or line.startswith("(g)"))
            if not chatter:
                return True
        return (follows_one or "[" in line) and bool(_PART_OF_A_STEP.search(line))

    def _matches(self, line: str, line_number: int) -> Iterator[re.Match[str]]:
        position = 0
        while position < len(line):
            match = _STEP.match(line, position)
            if match is None:
                place = Place(self.file, line_number, len(line) - len(line[position:].lstrip()) + 1)
                found = brief(line[position:].strip())
                raise InputError(place, f"expected a whole step, as in {_EXAMPLE}, found {found}")
            yield match
            position = match.end()

    def _add(self, match: re.Match[str], line_number: int) -> None:
        start, duration = (self._time(match, part, line_number) for part in ("start", "duration"))
        name, *args = match["call"].replace("(", " ").replace(",", " ").rstrip(")").split()
        if self.dialect is _DIALECTS["ff"] and name == "reach-goal":
            return  # FF's own last step, for a disjunctive goal.
        if self.steps and self.sequential != (start is None):
            raise InputError(
                Place(self.file, line_number), "some steps have a start time and others have none."
            )
        if self.noise and self.steps and start is not None and start < self.steps[-1].start:
            notice = (
                "%s: time runs backwards after this line, so the steps before it count as an earlier plan."
            )
            logging.getLogger("planning").warning(notice, self.noise)
            self.steps = []
        if len(self.steps) == MAX_STEPS:
            raise InputError(
                Place(self.file, line_number), f"the plan is over the limit of {MAX_STEPS:,} steps."
            )
        self.sequential, self.noise = start is None, None
        start = Fraction(len(self.steps) + 1) if start is None else start
        self.steps.append(Step(start, Call(name, tuple(args)), duration))

    def _time(self, match: re.Match[str], part: str, line_number: int) -> Fraction | None:
        word = match.groupdict().get(part)
        time = None if word is None else number(word)
        if word is not None and (time is None or time.numerator < 0):
            place = Place(self.file, line_number, match.start(part) + 1)
            raise InputError(place, f"{word} is not a time of 0 or more.")
        return time
