"""Matching the atoms of an action schema against a growing set of facts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from operator import itemgetter

from planning.model.expression import Atom, Parameter
from planning.model.task import Task

Row = tuple[str, ...]
_Picker = Callable[[Row], Row]
_Index = dict[Row, list[Row]]


def _picker(positions: Sequence[int]) -> _Picker:
    """A function that returns the items of a row at these positions, always as a tuple."""
    if len(positions) > 1:
        return itemgetter(*positions)
    return itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))


class Facts:
    """The arguments of each predicate's facts, indexed on demand by the positions that a join knows."""

    def __init__(self, facts: Iterable[Atom] = ()) -> None:
        self._rows: dict[str, list[Row]] = {}
        self._indexes: dict[str, dict[tuple[int, ...], tuple[_Picker, _Index]]] = {}
        for fact in facts:
            self.add(fact)

    def add(self, fact: Atom) -> None:
        self._rows.setdefault(fact.name, []).append(fact.args)
        for key, index in self._indexes.get(fact.name, {}).values():
            index.setdefault(key(fact.args), []).append(fact.args)

    def index(self, name: str, known: tuple[int, ...]) -> _Index:
        """The predicate's rows by their values at the known positions. It grows as facts are added."""
        indexes = self._indexes.setdefault(name, {})
        if known not in indexes:
            key, index = indexes[known] = _picker(known), {}
            for row in self._rows.get(name, ()):
                index.setdefault(key(row), []).append(row)
        return indexes[known][1]


class Join:
    """Finds the arguments that make all the atoms facts, given a fact that matches `trigger`.

    A partial match is a row with one object for each term that is bound so far. The constants come first.
    """

    def __init__(
        self, task: Task, facts: Facts, parameters: Sequence[Parameter], atoms: Iterable[Atom], trigger: Atom
    ) -> None:
        self._allowed = {p.name: frozenset(task.objects_of(p.types)) for p in parameters}
        pending = list(atoms)
        terms = (term for atom in (trigger, *pending) for term in atom.args)
        self._constants = tuple(dict.fromkeys(term for term in terms if term not in self._allowed))
        self._terms = list(self._constants)
        self._first = self._stage(trigger, ())
        self._stages = []
        # The order of the atoms is chosen once, so that each lookup knows as many of its terms as it can.
        while pending:
            atom = min(pending, key=self._join_cost)
            pending.remove(atom)
            known = tuple(i for i, term in enumerate(atom.args) if term in self._terms)
            key = _picker([self._terms.index(atom.args[i]) for i in known])
            self._stages.append((facts.index(atom.name, known), key, self._stage(atom, known)))
        # A parameter that no atom binds ranges over all the objects of its type.
        free = [p for p in parameters if p.name not in self._terms]
        self._free = [task.objects_of(p.types) for p in free]
        self._terms += [p.name for p in free]
        self._arguments = _picker([self._terms.index(p.name) for p in parameters])

    def __call__(self, args: Row) -> Iterator[Row]:
        rows = self._first(self._constants, [args])
        for index, key, extend in self._stages:
            rows = [longer for row in rows if (found := index.get(key(row))) for longer in extend(row, found)]
        return (self._arguments(row + rest) for row in rows for rest in product(*self._free))

    def _join_cost(self, atom: Atom) -> tuple[bool, bool, int]:
        """A key that sorts atoms with no unbound term first, and atoms with no bound term last."""
        unknown = set(atom.args).difference(self._terms)
        return bool(unknown), unknown == set(atom.args), len(unknown)

    def _stage(self, atom: Atom, known: tuple[int, ...]) -> Callable[[Row, list[Row]], list[Row]]:
        """A function that extends a row by each fact of the atom. The index has matched the known positions."""
        unbound, typed, repeated = [], [], []
        for position, term in enumerate(atom.args):
            if position in known:
                continue
            if term in self._terms:
                repeated.append((position, self._terms.index(term)))
            else:
                self._terms.append(term)
                unbound.append(position)
                typed.append((position, self._allowed[term]))
        new = _picker(unbound)

        def extend(row: Row, found: list[Row]) -> list[Row]:
            for position, allowed in typed:
                found = [args for args in found if args[position] in allowed]
            for position, slot in repeated:
                found = [args for args in found if args[position] == (row + new(args))[slot]]
            return [row + new(args) for args in found]

        return extend
