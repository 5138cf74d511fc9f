"""Reading plans as planners print them, even in the middle of a log.

A log is cut into sections at its headers, the lines that announce a plan. The last section that has a step is the
plan. A broken step in an earlier section is not an error.
"""

import logging
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

from planning.errors import InputError, Place
from planning.files import PathLike, read_text
from planning.garbage_collection import collector_paused
from planning.model.plan import Call, Plan, Step
from planning.pddl.syntax import number, shortened

MAX_STEPS = 250_000

_EXAMPLE = "0.5: (drive van mill) [45]"
_TIME = r"[-+]?+[\d.]{1,60}+(?:e[-+]?\d{1,2})?+"
_NAME = r"\w[\w.-]*+"
_START = rf"\s*+(?:(?:step\s++)?(?P<start>{_TIME})\s*+:\s*+)?"
_DURATION = rf"\[\s*+(?:d\s*+:\s*+)?(?P<duration>{_TIME})\s*+(?:;\s*+c\s*+:[^\]]*+)?\]"
_STEP = re.compile(rf"{_START}\(\s*+(?P<call>{_NAME}[^()]*+)\)\s*+(?:{_DURATION}\s*+\)?\s*+)?")
_COLUMNS = re.compile(
    rf"\s*+(?P<start>{_TIME})\s++\(\s*+(?P<call>{_NAME}[^()]*+)\)\s++(?P<duration>{_TIME})\s*+"
)
"""A step in three plain columns, as PlanSys2 printed it."""
_COLOUR = re.compile(r"\x1b\[[\d;]*+[mK]")
_COMMENT = re.compile(r";(?!\s*+c\s*+:\s*+[-\d.]++\s*+\])")  # LPG has a semicolon inside its brackets.

_HEADER = re.compile(
    r"""\s*+(?:
        (?:[^;]*+;++\s*+)?(?:(?:solution|plan)\ found[.:]?\s*+$|plan\ found\ with\ )       # POPF, OPTIC
      | ;\ version\ lpg | plan\ computed:                                                  # LPG
      | (?:found\ new|rescheduled|found)\ plan:                                            # TFD, ENHSP
      | plan:\s*+$                                                                         # PlanSys2
      | (?P<ff>ff:\ found\ legal\ plan)
      | (?P<downward>(?:\[t=[^\]]*+\]\ )?solution\ found!)
      | (?P<up>(?:timetriggered|sequential)plan:)
      | [^;]{0,200}the\ empty\ plan\ solves\ it
    )""",
    re.VERBOSE,
)
_DIALECTS = {  # The planners whose steps are not in PDDL syntax, by the group name of their header.
    "ff": re.compile(rf"\s*+(?:step\s++)?\d++:\s++(?P<call>{_NAME}(?:\s++{_NAME})*+)\s*+"),
    "downward": re.compile(rf"(?P<call>{_NAME}(?: {_NAME})*+) ++\(\d++\)\s*+"),
    "up": re.compile(rf"(?=\s){_START}(?P<call>{_NAME}(?:\([^()]*+\))?)\s*+(?:{_DURATION}\s*+)?"),
}
_HAS_A_TIME = re.compile(r"\s*+(?:step\s++)?[-+]?[\d.,/]++(?:e[-+]?\d++)?\s*+(?::(?!\d)|\()")
_PART_OF_A_STEP = re.compile(rf"(?:^|\))\s*+{_DURATION}|^\s*+[\d.]++\s*+$")


def read_plan(path: PathLike) -> Plan:
    """The plan in a file, named after the file's stem. If a log has several plans, the last one is read.

    >>> _ = Path("by-van.plan").write_text("0: (drive van mill) [45]")
    >>> plan = read_plan("by-van.plan")
    >>> plan.name, str(plan.step(1))
    ('by-van', '0: (drive van mill) [45]')
    """
    plan = parse_plan(read_text(path), str(path))
    return Plan(plan.steps, Path(path).stem, plan.sequential)


@collector_paused()
def parse_plan(text: str, file: str = "plan") -> Plan:
    """The last plan in a text. A line that looks like a step but cannot be read is an error, and is never skipped.

    >>> print(parse_plan("Plan computed:\\n 0.0003: (DRIVE VAN MILL) [D:45.0; C:1.0]"), end="")
    0.0003: (drive van mill) [45]
    """
    lines = _COLOUR.sub("", text).lower().split("\n")
    headers = [(index, found) for index, line in enumerate(lines) if (found := _header(line))]
    end = len(lines)
    # The sections are tried from the last to the first. The text before the first header is a section too.
    for index, header in [*reversed(headers), (-1, None)]:
        section = _LogSection(file, header.lastgroup if header else None, in_log=bool(headers))
        section.read(lines[index + 1 : end], index + 2)
        if section.steps:
            return Plan(tuple(section.steps), sequential=section.sequential)
        end = index
    if section.other_text and not headers:
        raise InputError(section.other_text, f"there is text here, but no plan. A step looks like {_EXAMPLE}")
    return Plan()


def _header(line: str) -> re.Match[str] | None:
    found = _HEADER.match(line)
    return None if found and _HAS_A_TIME.match(line) else found  # A step's comment is not a header.


class _LogSection:
    """The lines between two headers, and the steps among them."""

    def __init__(self, file: str, dialect: str | None, in_log: bool) -> None:
        self.file, self.dialect, self.in_log = file, _DIALECTS.get(dialect or ""), in_log
        self.steps: list[Step] = []
        self.sequential = True
        self.other_text: Place | None = None
        """The first line since the last step that is neither blank nor a comment."""

    def read(self, lines: Sequence[str], first: int) -> None:
        timed = any(map(_HAS_A_TIME.match, lines))
        previous = None
        for line_number, raw in enumerate(lines, first):
            line = _COMMENT.split(raw, 1)[0] if ";" in raw else raw
            layout = self.dialect or (None if ":" in line else _COLUMNS)
            if layout and (match := layout.fullmatch(line)):
                self._add(match, line_number)
            elif self._is_a_step(line, timed, after_step=previous == line_number - 1):
                for match in self._matches(line, line_number):
                    self._add(match, line_number)
                previous = line_number
            elif line.strip():
                self.other_text = self.other_text or Place(self.file, line_number)

    def _is_a_step(self, line: str, timed: bool, after_step: bool) -> bool:
        """Whether the line is meant as a step. Around a timed plan, a log may also list facts or actions."""
        if _HAS_A_TIME.match(line):
            return True
        if line.lstrip().startswith("("):
            is_log_text = self.in_log and timed and (not after_step or line.startswith("(g)"))
            if not is_log_text:
                return True
        return (after_step or "[" in line) and bool(_PART_OF_A_STEP.search(line))

    def _matches(self, line: str, line_number: int) -> Iterator[re.Match[str]]:
        position = 0
        while position < len(line):
            match = _STEP.match(line, position)
            if match is None:
                column = len(line) - len(line[position:].lstrip()) + 1
                found = shortened(line[position:].strip())
                cause = f"expected a whole step, as in {_EXAMPLE}, found {found}"
                raise self._error(line_number, cause, column)
            yield match
            position = match.end()

    def _add(self, match: re.Match[str], line_number: int) -> None:
        start, duration = (self._time(match, part, line_number) for part in ("start", "duration"))
        name, *args = match["call"].replace("(", " ").replace(",", " ").rstrip(")").split()
        if self.dialect is _DIALECTS["ff"] and name == "reach-goal":
            return  # FF's own last step, for a disjunctive goal.
        if self.steps and self.sequential != (start is None):
            raise self._error(line_number, "some steps have a start time and others have none.")
        if self.other_text and self.steps and start is not None and start < self.steps[-1].start:
            notice = "time runs backwards after this line, so the steps before it count as an earlier plan."
            logging.getLogger("planning").warning("%s: %s", self.other_text, notice)
            self.steps = []
        if len(self.steps) == MAX_STEPS:
            raise self._error(line_number, f"the plan is over the limit of {MAX_STEPS:,} steps.")
        self.sequential, self.other_text = start is None, None
        start = Fraction(len(self.steps) + 1) if start is None else start
        self.steps.append(Step(start, Call(name, tuple(args)), duration))

    def _time(self, match: re.Match[str], part: str, line_number: int) -> Fraction | None:
        word = match.groupdict().get(part)
        time = None if word is None else number(word)
        if word is not None and (time is None or time.numerator < 0):
            raise self._error(line_number, f"{word} is not a time of 0 or more.", match.start(part) + 1)
        return time

    def _error(self, line_number: int, cause: str, column: int = 1) -> InputError:
        return InputError(Place(self.file, line_number, column), cause)
