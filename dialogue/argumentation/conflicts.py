"""Minimal inconsistent sets of formulas, found with a SAT solver.

A minimal consistent support for a claim is a minimal inconsistent set that contains the claim's negation,
with that negation taken out. So one search serves to build arguments and to find what undercuts them.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import count
from math import inf

from dialogue.argumentation.formulas import Formula
from dialogue.argumentation.sat import inconsistent_groups
from planning.errors import OutOfTime

Clause = tuple[int, ...]
Group = frozenset[int]

_STEPS_IN_A_CLAUSE = 10
"""A weight that makes the count of steps follow the time: a few million steps take a second."""
TOO_TANGLED = "The beliefs are too tangled to settle within the time limit."


class Prover:
    """Formulas as clauses, each formula under its own number.

    The prover raises `OutOfTime` once it has done `max_steps` of work. The referee limits work and not time,
    so that a busy machine replays a record as an idle one does.
    """

    def __init__(self, max_steps: float = inf) -> None:
        self._steps_left = max_steps
        self.formulas: dict[int, Formula] = {}
        self._fresh = count(1)
        self._atoms: defaultdict[str, int] = defaultdict(self._fresh.__next__)
        self._numbers: dict[Formula, int] = {}
        self._clauses: dict[int, list[Clause]] = {}
        self._holding: defaultdict[int, list[tuple[int, Clause]]] = defaultdict(list)
        self._known: defaultdict[int, list[Group]] = defaultdict(list)

    def number(self, formula: Formula) -> int:
        if formula not in self._numbers:
            number = self._numbers[formula] = next(self._fresh)
            self.formulas[number] = formula
            definitions: list[Clause] = []
            clauses = self._encode(formula, True, definitions, {})
            self._clauses[number] = [tuple(set(clause)) for clause in clauses + definitions]
            for clause in self._clauses[number]:
                for literal in clause:
                    self._holding[literal].append((number, clause))
        return self._numbers[formula]

    def _encode(
        self, formula: Formula, sign: bool, definitions: list[Clause], names: dict[tuple[int, bool], int]
    ) -> list[Clause]:
        """Clauses that force the formula to have this sign. A part that takes several is given a name."""

        def clause(part: Formula, sign: bool) -> Clause:
            key = id(part), sign
            if key not in names:
                clauses = self._encode(part, sign, definitions, names)
                if len(clauses) == 1:
                    return clauses[0]
                names[key] = next(self._fresh)
                definitions.extend((-names[key], *inner) for inner in clauses)
            return (names[key],)

        head, parts = formula
        if formula.is_atom:
            return [(self._atoms[head] if sign else -self._atoms[head],)]
        if not parts:
            return [] if (head == "true") == sign else [()]
        if head == "not":
            return self._encode(parts[0], not sign, definitions, names)
        if head == "<->":
            return [clause(parts[0], side) + clause(parts[1], side != sign) for side in (True, False)]
        # An implication is a disjunction whose first part is negated. A false disjunction is a conjunction.
        signed = [(part, sign != (head == "->" and index == 0)) for index, part in enumerate(parts)]
        if (head == "and") == sign:
            return [clause(*pair) for pair in signed]
        return [tuple(literal for pair in signed for literal in clause(*pair))]

    def consistent(self, numbers: Collection[int]) -> bool:
        return self._inconsistent_part(numbers) is None

    def _inconsistent_part(self, numbers: Collection[int]) -> set[int] | None:
        """Some of these formulas that cannot hold together, or None if they all can."""
        return inconsistent_groups({number: self._clauses[number] for number in sorted(numbers)}, self._spend)

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise OutOfTime("The beliefs are too tangled to settle within the referee's limit on work.")

    def possibly_conflicting(self, pool: Collection[int]) -> Group:
        """The formulas of the pool that could be in a conflict, because some other formula opposes them."""
        return self._opposed({(number, clause) for number in pool for clause in self._clauses[number]})

    def relevant_to(self, number: int, pool: Group) -> Group:
        """The formulas of the pool that could be in a minimal conflict with this formula.

        In such a conflict every clause is reached from the formula by resolution steps that leave each clause
        by another literal than they entered it, and every literal meets its opposite.
        """
        reached = {(number, clause) for clause in self._clauses[number]}
        wanted = {-literal for _, clause in reached for literal in clause}
        frontier = list(wanted)
        while frontier:
            entry = frontier.pop()
            for owner, clause in self._holding[entry]:
                if owner in pool:
                    reached.add((owner, clause))
                    for literal in clause:
                        if literal != entry and -literal not in wanted:
                            wanted.add(-literal)
                            frontier.append(-literal)
        opposed = self._opposed(reached)
        return opposed - {number} if number in opposed else frozenset()

    def _opposed(self, clauses: set[tuple[int, Clause]]) -> Group:
        """The formulas whose clauses remain after clauses with a pure literal are removed, until none has one."""
        self._spend(_STEPS_IN_A_CLAUSE * len(clauses))
        counts = Counter(literal for _, clause in clauses for literal in clause)
        pure = [literal for literal in counts if -literal not in counts]
        while pure:
            for item in self._holding[pure.pop()]:
                if item in clauses:
                    clauses.remove(item)
                    for literal in item[1]:
                        counts[literal] -= 1
                        if not counts[literal] and counts[-literal]:
                            pure.append(-literal)
        return frozenset(owner for owner, _ in clauses)

    def refutations(self, number: int, pool: Group) -> Iterator[Group]:
        """Each minimal consistent subset of the pool that contradicts this formula, found when asked for.

        Any other such subset lacks a member of the conflict just found. The search branches on the first one
        that it lacks, and `kept` holds those before it.
        """
        given: set[Group] = set()
        branches: list[Iterator[tuple[Group, Group]]] = [iter([(pool - {number}, frozenset())])]
        while branches:
            if (branch := next(branches[-1], None)) is None:
                branches.pop()
                continue
            pool, kept = branch
            # A known conflict fits if only the formula itself is outside the pool. That saves a call of the solver.
            conflict = next((known for known in self._known[number] if len(known - pool) == 1), None)
            if conflict is None or kept:
                pool = self.relevant_to(number, pool)
                if not kept <= pool:
                    continue
            conflict = conflict or self._conflict(number, pool)
            if conflict is not None:
                if number in conflict and conflict not in given:
                    given.add(conflict)
                    yield conflict - {number}
                branches.append(_splits(pool, kept, sorted(conflict - kept - {number})))

    def _conflict(self, number: int, pool: Group) -> Group | None:
        """A minimal inconsistent subset of the pool and the formula. The formula is the last to be removed."""
        if (core := self._inconsistent_part(pool | {number})) is None:
            return None
        core.add(number)
        for member in [*sorted(core - {number}), number]:
            if member in core and (smaller := self._inconsistent_part(core - {member})) is not None:
                core = smaller | ({number} - {member})
        conflict = frozenset(core)
        for member in conflict:
            self._known[member].append(conflict)
        return conflict


def _splits(pool: Group, kept: Group, members: list[int]) -> Iterator[tuple[Group, Group]]:
    for index, member in enumerate(members):
        yield pool - {member}, kept.union(members[:index])
