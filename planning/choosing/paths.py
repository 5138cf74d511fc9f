"""The steps that the search need not choose, because they follow from the steps that it does choose.

A *move* only takes one variable to another value: a drive, a turn, or a change of tools. Shortest paths give the moves
before each step. A *family* is a set of steps that do the same job from different places, such as "drive there and
deliver". The search chooses the family, and the present place chooses the member.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from scipy.sparse.csgraph import csgraph_from_dense, dijkstra

from planning.choosing.steps import Draft
from planning.choosing.tables import HOLD, NEED, NONE, SET, Array
from planning.choosing.variables import Variables

_MOST_ENTRIES = 10_000_000
"""The size of all the tables of shortest paths together. The moves of further variables are chosen like other steps."""

_Edges: TypeAlias = dict[tuple[int, int], list[int]]
"""The moves from one value to another, cheapest first."""


class Paths:
    """Steps are given by their numbers. A *column* has an entry in `lookup` and in `distances` for each present value.

    `columns` has the column that leads to each value of a variable. `families` has each member's variable and column.
    """

    def __init__(self, steps: Sequence[Draft], prices: Sequence[float], variables: Variables) -> None:
        self._steps, self._prices, self._sizes = steps, prices, variables.sizes
        self._lookup: list[Array] = [np.zeros(0)]
        self._distances: list[Array] = [np.zeros(0)]
        self._entries = 0
        self.columns: dict[tuple[int, float], int] = {}
        self.siblings: dict[int, int] = {}
        self.families: dict[int, tuple[int, int]] = {}
        self.moves: dict[int, int] = {}
        """The variable of each move."""
        self.followers: set[int] = set()
        """The members of families, apart from the one that stands for each family."""
        # A fact such as "visited", which is only ever added and wanted, cannot be in any step's way.
        rows = variables.rows()
        unwanted = {r.variable for r in rows if r.kind in (NEED, SET) and (r.low != 1 or r.negated)}
        self._harmless = self._sizes.keys() - unwanted
        for variable, edges in self._graphs().items():
            if self._entries + self._sizes[variable] ** 2 <= _MOST_ENTRIES:
                self._add_shortest_paths(variable, edges)
        self.bare_moves = frozenset(number for number in self.moves if len(steps[number].gives) == 1)
        """The moves that give nothing but their new value."""
        self._find_families()
        self.lookup = np.concatenate(self._lookup).astype(np.int32)
        self.distances = np.concatenate(self._distances).astype(np.float32)

    def _graphs(self) -> dict[int, _Edges]:
        """The moves of each variable that is only a means: it can return to a value, and no move is a real choice."""
        movers: dict[int, list[int]] = defaultdict(list)
        for number, step in enumerate(self._steps):
            changed = [variable for variable in step.gives if variable not in self._harmless]
            if len(changed) == 1 and changed[0] in self._sizes:
                movers[changed[0]].append(number)
        cyclic = self._cyclic()
        found = {}
        for variable in sorted(cyclic & movers.keys()):
            # A step that needs another object in some place, as loading needs a van, has to be chosen.
            places = {
                other for other in cyclic if self._sizes[other] > 3 and other != variable and other in movers
            }
            edges = self._edges(
                variable, [n for n in movers[variable] if places.isdisjoint(self._steps[n].needs)]
            )
            # So does a step that can be done with one lock or with another.
            if edges and all(len(set(map(self._locks, moves))) == 1 for moves in edges.values() if moves[1:]):
                found[variable] = edges
        return found

    def _cyclic(self) -> set[int]:
        """The variables that can leave a value and return to it. The others mark progress, like the stages of a job."""
        earlier: dict[int, dict[float, set[float]]] = defaultdict(lambda: defaultdict(set))
        for step in self._steps:
            for variable, value in step.gives.items():
                if variable in step.needs:
                    earlier[variable][value].add(step.needs[variable])
                elif variable in self._sizes and variable not in self._harmless:
                    earlier[variable][value].update(set(range(self._sizes[variable])) - {value})
        cyclic = set()
        for variable, graph in earlier.items():
            try:
                TopologicalSorter(graph).prepare()
            except CycleError:
                cyclic.add(variable)
        return cyclic

    def _edges(self, variable: int, moves: list[int]) -> _Edges:
        edges: _Edges = defaultdict(list)
        for number in sorted(moves, key=self._prices.__getitem__):
            step = self._steps[number]
            sources = [step.needs[variable]] if variable in step.needs else range(self._sizes[variable])
            for source in sources:
                if source != step.gives[variable]:
                    edges[int(source), int(step.gives[variable])].append(number)
        return edges

    def _locks(self, number: int) -> frozenset[int]:
        return frozenset(row.variable for row in self._steps[number].rows if row.kind == HOLD)

    def _backwards(self, variable: int, edges: _Edges) -> Array:
        """The graph with its edges turned round, so that one search gives all the ways to one value."""
        weights = np.zeros((self._sizes[variable],) * 2)
        for (source, goal), moves in edges.items():
            weights[goal, source] = max(self._prices[moves[0]], 1e-6)
        return csgraph_from_dense(weights)

    def _add_shortest_paths(self, variable: int, edges: _Edges) -> None:
        size = self._sizes[variable]
        cheapest = np.full((size, size), NONE)
        for (source, goal), moves in edges.items():
            cheapest[source, goal] = moves[0]
            self.moves.update(dict.fromkeys(moves, variable))
            self.siblings.update(pairwise(moves))
        distances, following = dijkstra(self._backwards(variable, edges), return_predecessors=True)
        first_moves = np.where(following < 0, NONE, cheapest[np.arange(size), np.maximum(following, 0)])
        for goal in range(size):
            self.columns[variable, goal] = self._add_column(first_moves[goal], distances[goal])

    def _add_column(self, steps: Array, distances: Array) -> int:
        self._lookup.append(steps)
        self._distances.append(distances)
        self._entries += len(steps)
        return self._entries - len(steps)

    def _find_families(self) -> None:
        """Steps are of one family if they have the same effects, and need the same but for where one object starts."""
        classes: dict[tuple[int, Hashable], dict[int, int]] = defaultdict(dict)
        for number, step in enumerate(self._steps):
            if not step.call or number in self.bare_moves:
                continue
            for variable in step.needs.keys() & step.gives.keys():
                if self._sizes.get(variable, 0) > 2:
                    needs = frozenset(need for need in step.needs.items() if need[0] != variable)
                    job = step.call.name, needs, frozenset(step.gives.items()), self._locks(number)
                    classes[variable, job].setdefault(int(step.needs[variable]), number)
        for (variable, _), members in sorted(classes.items(), key=lambda item: -len(item[1])):
            if len(members) > 1 and self.families.keys().isdisjoint(members.values()):
                self._add_family(variable, members)

    def _add_family(self, variable: int, members: Mapping[int, int]) -> None:
        steps, distances = np.full(self._sizes[variable], NONE), np.full(self._sizes[variable], np.inf)
        for source, number in members.items():
            steps[source], distances[source] = number, self._prices[number]
        self.families.update(dict.fromkeys(members.values(), (variable, self._add_column(steps, distances))))
        self.followers.update(sorted(members.values(), key=self._prices.__getitem__)[1:])
