"""Tasks from the objects of the `pddl` package, which covers classical and numeric PDDL."""

from __future__ import annotations

from typing import TYPE_CHECKING

from planning.model.task import Task
from planning.pddl.reader import parse_task

if TYPE_CHECKING:
    from pddl.core import Domain, Problem


def from_pddl(domain: Domain, problem: Problem) -> Task:
    """The task in a `pddl.core.Domain` and a `pddl.core.Problem`.

    Both are written as text and read back, so they are checked and refused just as files are. The position in an
    error is a position in `str(domain)` or `str(problem)`.

    >>> from pddl.core import Domain, Problem
    >>> from pddl.logic import Predicate
    >>> lamp = Domain("lamp", predicates=[Predicate("lit")])
    >>> print(from_pddl(lamp, Problem("dark", lamp, goal=Predicate("lit"))).problem.goal)
    (lit)
    """
    return parse_task(str(domain), str(problem), "str(domain)", "str(problem)")
