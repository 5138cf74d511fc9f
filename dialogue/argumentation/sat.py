"""A small SAT solver with clause learning, which names the groups of clauses that cannot hold together.

It is our own because the referee limits work, and every machine must count the same work for a record. A variable
is a number above 0, and a literal is a variable or its negative.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from heapq import heapify, heappop, heappush
from typing import NamedTuple

_FIRST_RESTART, _RESTART_GROWTH = 100, 1.2
"""The number of conflicts before the first restart, and how that number grows."""
_ACTIVITY_GROWTH = 1.05
"""Each conflict counts this much more than the one before, so that the search stays near its latest conflicts."""
_STEPS_IN_A_CLAUSE, _STEPS_IN_A_CONFLICT = 3, 100
"""Weights that make the count of steps follow the time. To look at a clause again is one step."""


class _Clause(NamedTuple):
    """The first two `literals` are watched. `groups` has a bit for each group that the clause follows from."""

    literals: list[int]
    groups: int


def inconsistent_groups(
    groups: Mapping[int, Iterable[Sequence[int]]], spend: Callable[[int], None]
) -> set[int] | None:
    """Some groups whose clauses cannot all hold, or None if all the clauses can. The set need not be minimal.

    No clause may repeat a literal. `spend` is told of the steps of work as they are done, and may raise an error.

    >>> inconsistent_groups({1: [(7,)], 2: [(8, 9)], 3: [(-7,)]}, spend=lambda steps: None)
    {1, 3}
    """
    given = []
    for place, clauses in enumerate(groups.values()):
        for literals in clauses:
            given.append(_Clause(list(literals), 1 << place))
    search = _Solver(spend)
    conflicts = _FIRST_RESTART
    while not search.run(given, conflicts):
        conflicts = int(conflicts * _RESTART_GROWTH)
    if search.refuted_by is None:
        return None
    return {name for place, name in enumerate(groups) if search.refuted_by >> place & 1}


class _Solver:
    """Conflict-driven clause learning with two watched literals, as in MiniSat."""

    def __init__(self, spend: Callable[[int], None]) -> None:
        self.refuted_by: int | None = None
        """The bits of the groups that are inconsistent, once that is proved."""
        self._spend = spend
        # A restart keeps these: what was learned, and which variables and values to try first.
        self._learned: list[_Clause] = []
        self._activity: defaultdict[int, float] = defaultdict(float)
        self._bump = 1.0
        self._last_value: dict[int, int] = {}

    def run(self, given: Sequence[_Clause], conflicts: int) -> bool:
        """Search from the start. Return whether there is an answer before this many conflicts."""
        # Long clauses seldom help and slow down every step, so the longer half is forgotten.
        self._learned.sort(key=lambda clause: len(clause.literals))
        del self._learned[len(self._learned) // 2 :]
        conflict = self._start([*given, *self._learned])
        while True:
            conflict = conflict or self._propagate()
            if conflict is None:
                if not self._decide():
                    return True
            elif not self._decisions:
                self.refuted_by = self._groups_behind(conflict)
                return True
            elif conflicts == 0:
                return False
            else:
                self._learn(conflict)
                conflict, conflicts = None, conflicts - 1

    def _start(self, clauses: Sequence[_Clause]) -> _Clause | None:
        """Forget all values, and take in the clauses. Return a clause that is false at once, if there is one."""
        self._spend(_STEPS_IN_A_CLAUSE * len(clauses))
        self._level: dict[int, int] = {}
        """For each true literal, how many decisions had been made when it became true."""
        self._reason: dict[int, _Clause] = {}
        self._forced_by: dict[int, int] = {}
        """For each literal that is true before any decision, the bits of the groups that force it."""
        self._trail: list[int] = []
        self._propagated = 0
        self._decisions: list[int] = []
        """The place of each decision in the trail."""
        self._watching: defaultdict[int, list[_Clause]] = defaultdict(list)
        self._variables: set[int] = set()
        self._queue: list[tuple[float, int]] = []
        for clause in clauses:
            literals = clause.literals
            if len(literals) > 1:
                self._watch(clause)
                self._variables.update(map(abs, literals))
            elif not literals or -literals[0] in self._level:
                return clause
            elif literals[0] not in self._level:
                self._make_true(literals[0], clause)
        self._fill_queue()
        return None

    def _watch(self, clause: _Clause) -> None:
        self._watching[clause.literals[0]].append(clause)
        self._watching[clause.literals[1]].append(clause)

    def _make_true(self, literal: int, reason: _Clause | None) -> None:
        self._level[literal] = len(self._decisions)
        self._trail.append(literal)
        if reason is not None:
            self._reason[literal] = reason
            if not self._decisions:
                self._forced_by[literal] = self._groups_behind(reason)

    def _groups_behind(self, clause: _Clause) -> int:
        """The groups of the clause, and those that make some of its literals false before any decision."""
        groups = clause.groups
        for literal in clause.literals:
            groups |= self._forced_by.get(-literal, 0)
        return groups

    def _propagate(self) -> _Clause | None:
        """Make true each literal that is the last hope of its clause. Return a clause that is false, if one is."""
        true, watching, steps = self._level, self._watching, 0
        conflict = None
        while conflict is None and self._propagated < len(self._trail):
            false = -self._trail[self._propagated]
            self._propagated += 1
            clauses, watching[false] = watching[false], []
            steps += 1 + len(clauses)
            for clause in clauses:
                literals = clause.literals
                if literals[0] == false:
                    literals[0], literals[1] = literals[1], false
                if conflict is None and literals[0] not in true:
                    # Watch another literal that is not false. If there is none, all rests on the first.
                    for place in range(2, len(literals)):
                        if -literals[place] not in true:
                            literals[1], literals[place] = literals[place], false
                            break
                    else:
                        if -literals[0] in true:
                            conflict = clause
                        else:
                            self._make_true(literals[0], clause)
                watching[literals[1]].append(clause)
        self._spend(steps)
        return conflict

    def _decide(self) -> bool:
        """Give a value to the most active variable that has none. Return False if they all have one."""
        while self._queue:
            _, variable = heappop(self._queue)
            if variable not in self._level and -variable not in self._level:
                self._decisions.append(len(self._trail))
                self._make_true(self._last_value.get(variable, -variable), None)
                return True
        return False

    def _learn(self, conflict: _Clause) -> None:
        """Learn a clause with only one literal of the latest level, and go back to where it forces that literal."""
        self._spend(_STEPS_IN_A_CONFLICT)
        latest, seen, earlier = len(self._decisions), set[int](), list[int]()
        clause, groups, unresolved = conflict, 0, 0
        trail = reversed(self._trail)
        while True:
            groups |= self._groups_behind(clause)
            for literal in clause.literals:
                if abs(literal) not in seen and self._level[-literal]:
                    seen.add(abs(literal))
                    self._activity[abs(literal)] += self._bump
                    if self._level[-literal] == latest:
                        unresolved += 1
                    else:
                        earlier.append(literal)
            last = next(literal for literal in trail if abs(literal) in seen)
            unresolved -= 1
            if not unresolved:
                break
            clause = self._reason[last]
        earlier.sort(key=lambda literal: -self._level[-literal])
        learned = _Clause([-last, *earlier], groups)
        self._learned.append(learned)
        self._go_back(self._level[-earlier[0]] if earlier else 0)
        if earlier:
            self._watch(learned)
        self._make_true(-last, learned)
        self._age_activities()

    def _go_back(self, level: int) -> None:
        """Undo all but this many decisions, with what followed from them."""
        self._propagated = self._decisions[level]
        for literal in self._trail[self._propagated :]:
            del self._level[literal]
            self._last_value[abs(literal)] = literal
            heappush(self._queue, (-self._activity[abs(literal)], abs(literal)))
        del self._trail[self._propagated :], self._decisions[level:]

    def _age_activities(self) -> None:
        self._bump *= _ACTIVITY_GROWTH
        if self._bump > 1e20:  # Scale all down long before a float would overflow.
            for variable in self._activity:
                self._activity[variable] /= self._bump
            self._bump = 1.0
            self._fill_queue()

    def _fill_queue(self) -> None:
        self._queue = [(-self._activity[variable], variable) for variable in self._variables]
        heapify(self._queue)
