"""What each variable is: a lock, a pool, one of the places of an object, or of no use. The rows are changed to match.

All of this is read from what the steps do, so it does not depend on names or on a style of PDDL.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import inf
from operator import eq

from networkx.utils import UnionFind

from planning.choosing.rows import Row, RowMaker
from planning.choosing.steps import Draft
from planning.choosing.tables import ADD, FIRST_VARIABLE, GUARD, HOLD, NEED, NONE, READ, SET, TINY
from planning.model.expression import Atom, Fluent


class Variables:
    """`initial` has the value of each variable. `sizes` has the number of values of those that are made of facts.

    The value 0 means that none of a variable's facts holds. A `finite` variable only ever gets constant values.
    """

    def __init__(self, maker: RowMaker, actions: Sequence[Draft], goals: Sequence[Draft]) -> None:
        self._actions, self._steps = actions, [*actions, *goals]
        self._facts = {number: v for v, number in maker.numbers.items() if isinstance(v, Atom)}
        self.initial = _initial_values(maker, self.rows())
        self.sizes = dict.fromkeys(self._facts, 2)
        self._drop_unread()
        self._find_locks()
        self._count_by_assigning()
        changed = {row.variable for row in self.rows() if row.kind == ADD or (row.kind == SET and row.terms)}
        self.finite = self.initial.keys() - changed
        self._summarize()
        if self._group(by_name=True) | self._group(by_name=False):
            self._summarize()

    def rows(self) -> list[Row]:
        return list(dict.fromkeys(row for step in self._steps for row in step.rows))

    def _drop_unread(self) -> None:
        """A counter that nothing reads would only tie steps together. Its part in the metric is paid already."""
        rows = self.rows()
        read = {row.variable for row in rows if row.kind in (NEED, GUARD, READ)}
        read.update(variable for row in rows for variable, _ in row.terms)
        if useless := {row for row in rows if row.kind in (SET, ADD) and row.variable not in read}:
            for step in self._actions:
                kept: list[Row] = []
                for row in step.rows:
                    if row not in useless:
                        kept.append(row)
                    while row in useless and kept and kept[-1].kind == GUARD:
                        kept.pop()
                step.rows = kept

    def _find_locks(self) -> None:
        """A lock or a pool is a variable that each writer changes at its start, and changes back at its end.

        Its users need no fixed order. So a step can take a gap between others, and several can share a pool.
        """
        rows = self.rows()
        writes = [row for row in rows if row.kind in (SET, ADD)]
        locks = {row.variable for row in writes if row.first} & {
            row.variable for row in writes if not row.last
        }
        locks -= {row.variable for row in rows if not row.plain}
        holdings: dict[Draft, dict[int, Row]] = defaultdict(dict)
        for step in self._steps:
            uses: dict[int, list[Row]] = defaultdict(list)
            for row in step.rows:
                if row.variable in locks:
                    uses[row.variable].append(row)
            for variable, own in uses.items():
                if holding := self._holding(own):
                    holdings[step][variable] = holding
                else:
                    locks.discard(variable)
            if not locks:
                return
        for step, held in holdings.items():
            others = [row for row in step.rows if row.variable not in locks]
            step.rows = [row for variable, row in held.items() if variable in locks and step.call] + others
        self.initial |= dict.fromkeys(locks, NONE)  # The value is now the head of a list of holdings.

    def _holding(self, rows: list[Row]) -> Row | None:
        """The one row that says the same as a step's rows on a variable, if the step only borrows it or looks at it."""
        variable = rows[0].variable
        free = self.initial[variable]
        tests, writes = [row for row in rows if row.kind == NEED], [row for row in rows if row.kind != NEED]
        if any(not test.low - TINY <= free <= test.high + TINY for test in tests):
            return None
        if not writes:
            first, last = min(test.first for test in tests), max(test.last for test in tests)
            is_fact = variable in self._facts
            room = 0.5 if is_fact else min(min(free - test.low, test.high - free) for test in tests)
            return _hold(variable, 1e-4 if is_fact else TINY / 100, room, first, last)
        if [(row.first, row.last) for row in writes] != [(0, 0), (1, 1)] or writes[0].kind != writes[1].kind:
            return None
        taken, returned = writes[0].low, writes[1].low
        if writes[0].kind == SET:
            return _hold(variable, 1, 0, 0, 1) if tests and returned == free != taken else None
        # A pool may count down what is free, or count up what is used. A later test sees the step's own share too.
        rooms = [(free - t.low if taken < 0 else t.high - free) - abs(taken) * t.last for t in tests]
        return _hold(variable, abs(taken), min(rooms, default=inf), 0, 1) if taken == -returned else None

    def _count_by_assigning(self) -> None:
        """A step that needs a counter at 3 and adds 1 sets it to 4. The counter can then serve as a stage."""
        exact = {row.variable for row in self.rows() if _is_exact(row)} - self._facts.keys()
        for step in self._actions if exact else ():
            known = {row.variable: row.low for row in step.rows if _is_exact(row) and not row.last}
            for place, row in enumerate(step.rows):
                if row.kind == ADD and row.plain and row.variable in known:
                    value = known[row.variable] = known[row.variable] + row.low
                    step.rows[place] = Row(SET, row.variable, value, value, row.first, row.last, plain=True)

    def _summarize(self) -> None:
        rows = self.rows()
        needs = {row for row in rows if _is_exact(row) and row.variable in self.finite}
        sets = {row for row in rows if row.kind == SET and row.variable in self.finite}
        for step in self._steps:
            step.needs = {row.variable: row.low for row in reversed(step.rows) if row in needs}
            step.gives = {row.variable: row.low for row in step.rows if row in sets}
            # To put back what the step has found is no change.
            for variable, _ in step.needs.items() & step.gives.items():
                del step.gives[variable]

    def _group(self, by_name: bool) -> bool:
        """Give one variable to the facts that steps turn into one another, as Fast Downward's translator does.

        There is no proof here that only one of them can hold. If that is wrong, the search only misses some plans.
        """
        single = {number: fact for number, fact in self._facts.items() if self.sizes.get(number) == 2}
        groups: UnionFind[int] = UnionFind()
        for pair in {pair for step in self._actions for pair in _turns(step, single, by_name)}:
            groups.union(*pair)
        members = [sorted(group, key=single.__getitem__) for group in groups.to_sets()]
        leaders = {fact: own[0] for own in members if sum(self.initial[f] for f in own) <= 1 for fact in own}
        # No step may need or give two facts of a group, and nor may the goals together.
        goals = {fact: value for step in self._steps if not step.call for fact, value in step.needs.items()}
        broken: set[int] = set()
        for facts in (
            goals,
            *(own for step in self._actions for own in (step.needs, step.gives) if len(own) > 1),
        ):
            found = [leaders[fact] for fact, value in facts.items() if value and fact in leaders]
            broken.update(leader for leader in found if found.count(leader) > 1)
        members = [own for own in members if own[0] in leaders and own[0] not in broken]
        codes = {fact: (own[0], code) for own in members for code, fact in enumerate(own, 1)}
        for row in self.rows() if members else ():
            if row.variable in codes:
                row.variable, code = codes[row.variable]
                if row.kind != SET and not row.low:
                    row.negated, row.plain = True, False
                if row.kind != SET or row.low:
                    row.low = row.high = code
        for own in members:
            value = sum(code * self.initial[fact] for code, fact in enumerate(own, 1))
            for fact in own:
                del self.sizes[fact]
            self.initial[own[0]], self.sizes[own[0]] = value, len(own) + 1
        return bool(members)


def _turns(step: Draft, single: Mapping[int, Atom], by_name: bool) -> Iterator[tuple[int, int]]:
    """Each fact that the step deletes, with the fact that takes its place."""
    added = [fact for fact, value in step.gives.items() if value and fact in single]
    deleted = [fact for fact, value in step.gives.items() if not value and fact in single]
    if not by_name:
        if len(step.gives) == 2 and len(added) == len(deleted) == 1 and step.needs.get(deleted[0]):
            yield deleted[0], added[0]
        return
    for old in deleted:
        name, args = single[old]
        if alike := [new for new in added if single[new].name == name]:
            yield (
                old,
                max(alike, key=lambda new: sum(map(eq, single[new].args, args))) if alike[1:] else alike[0],
            )


def _is_exact(row: Row) -> bool:
    return row.kind == NEED and row.plain and row.low == row.high


def _hold(variable: int, amount: float, room: float, first: int, last: int) -> Row:
    return Row(HOLD, variable, amount, room, first, last, plain=True)


def _initial_values(maker: RowMaker, rows: Sequence[Row]) -> dict[int, float]:
    """If both steps and the clock change a fact, its windows say when it can be used. So it starts as steps need it."""
    problem, timelines = maker.task.problem, maker.task.timelines
    wanted = {row.variable for row in rows if row.kind == NEED and row.low}
    values = dict.fromkeys(range(FIRST_VARIABLE), 0.0)
    for variable, number in maker.numbers.items():
        if isinstance(variable, Atom):
            states = [variable in problem.facts, *(timed.value for timed in timelines.get(variable, ()))]
            values[number] = float(any(states) if number in wanted else all(states))
        else:
            values[number] = float(problem.values.get(variable, 0)) if isinstance(variable, Fluent) else 0
    return values
