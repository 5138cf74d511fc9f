"""The edits that may make a plan better, or mend it. They are guesses, for the simulator to judge."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, zip_longest

from planning.improvement.edits import Edit, Editor, Kind
from planning.improvement.levers import Lever, Movers, levers
from planning.improvement.replay import stocks
from planning.model.expression import Atom, TimeTerm, Variable, walk
from planning.model.graphs import closure
from planning.model.ground import GroundAction
from planning.reachability import unworkable
from planning.simulation.run import FaultKind
from planning.simulation.state import State
from planning.simulation.support import causal_links
from planning.simulation.valuation import depends_on_time

_LONGEST_CHAIN = 3
"""One action may take the place of at most this many steps."""


def candidate_edits(editor: Editor) -> Iterator[Edit]:
    """The edits worth trying, the likeliest first. The kinds take turns, so that none can use up a caller's budget.

    For a valid run they aim at a better score on the editor's values, and for any other run at its faults.
    """
    guesses = _Guesses(editor)
    kinds = (
        guesses.drops,
        guesses.orders,
        guesses.substitutes,
        guesses.exchanges,
        guesses.inserts,
        guesses.resizes,
    )
    seen = set()
    for edit in chain([Edit(Kind.RETIME)], chain.from_iterable(zip_longest(*(kind() for kind in kinds)))):
        if edit and edit not in seen:
            seen.add(edit)
            yield edit


class _Guesses:
    """The edits of each kind for one run. They aim at the suspect steps, since others seldom give a gain."""

    def __init__(self, editor: Editor) -> None:
        self.editor, self.run = editor, editor.run
        values = editor.values
        self.actions = {number: action for number, action in enumerate(self.run.actions, 1) if action}
        if self.run.valid:
            self.levers = levers(self.run, values)
        else:
            # A fault names its variables, but not the direction in which they would have to move.
            blamed = sorted({variable for fault in self.run.faults for variable in fault.variables}, key=str)
            self.levers = [Lever(variable, up) for variable in blamed for up in (True, False)]
        faults = self.run.faults
        self.faulty = list(dict.fromkeys(n for fault in faults for n in (fault.step, fault.other_step) if n))
        is_late = any(fault.kind in (FaultKind.WINDOW, FaultKind.DEADLINE) for fault in faults)
        hurried = any(map(depends_on_time, values)) if self.run.valid else is_late
        self.critical = editor.schedule.critical_path if hurried and editor.schedule else []
        moved = {lever.variable for lever in self.levers}
        self.writers = [
            number for number, action in self.actions.items() if not moved.isdisjoint(action.writes)
        ]
        self.suspects = list(dict.fromkeys([*self.faulty, *self.writers, *self.critical]))
        """The steps that cause a fault, bear on a value, or decide when the plan ends."""

    @cached_property
    def movers(self) -> Movers:
        return Movers(self.run)

    def drops(self) -> Iterator[Edit]:
        if self.run.valid:
            numbers = (n for n in self.actions if self.editor.replay.dropped_with({n: None}))
        else:
            numbers = (n for n in self.suspects if self.editor.substitutions.is_supplied({n: None}))
        return (Edit(Kind.DROP, (number,)) for number in numbers)

    def orders(self) -> Iterator[Edit]:
        if not self.run.valid and unworkable(self.run):
            return
        for pair in self._pairs():
            if pair[0] in closure(pair[1:], self._sole_suppliers):
                continue  # The second step cannot start without the first, so their order is forced.
            first, second = map(self.run.plan.step, pair)
            if first.end <= second.start:
                yield from (Edit(Kind.OVERLAP, pair), Edit(Kind.SWAP, pair))
            else:
                yield Edit(Kind.SEPARATE, pair)

    def _pairs(self) -> Iterator[tuple[int, int]]:
        """The pairs of steps, each in the order of the plan, that might be better in another order."""
        for number in self.faulty:
            own = self.actions[number]
            rivals = (n for n, other in self.actions.items() if n != number and _interact(own, other))
            yield from (
                (min(n, number), max(n, number)) for n in sorted(rivals, key=lambda n: abs(n - number))
            )
        if (schedule := self.editor.schedule) is None:
            return
        # The final level of a stock is the same in any order, so only the other levers can gain from a new one.
        sensitive = {lever.variable for lever in self.levers} - stocks(self.run.task).keys()
        ordered = [number for number in self.writers if not sensitive.isdisjoint(self.actions[number].writes)]
        for among in (self.critical, ordered):
            others = set(self.actions if among is ordered else among)
            for second in among:
                yield from (
                    (first, second)
                    for first in schedule.waits_for(second)
                    if first in others and first < second
                )

    def _sole_suppliers(self, number: int) -> Iterator[int]:
        """The steps before which this one cannot start, because nothing else gives what it needs."""
        given, timed = self.run.task.problem.facts, self.run.task.timelines
        for fact in self.actions[number].start.needs:
            if fact not in given and fact not in timed and len(self._adders[fact]) == 1:
                yield from self._adders[fact]

    @cached_property
    def _adders(self) -> dict[Atom, set[int]]:
        adders: dict[Atom, set[int]] = defaultdict(set)
        for number, action in self.actions.items():
            for fact in (fact for snap in action.snaps for fact in snap.possible_adds):
                adders[fact].add(number)
        return adders

    def substitutes(self) -> Iterator[Edit]:
        """Another action that gives what a step gives, in place of that step and perhaps of those that lead to it."""
        gives: dict[int, list[Variable]] = defaultdict(list)
        leads_to: dict[int, int] = {}
        for producer, variable, consumer in causal_links(self.run):
            if producer and producer != consumer and variable not in self.actions[producer].start.needs:
                gives[producer].append(variable)
                if consumer and producer < consumer and isinstance(variable, Atom):
                    leads_to[consumer] = max(producer, leads_to.get(consumer, 0))
        for last in self.suspects:
            steps = [last]
            while steps[0] in leads_to and len(steps) < _LONGEST_CHAIN:
                steps.insert(0, leads_to[steps[0]])
            facts = [variable for variable in gives[last] if isinstance(variable, Atom)]
            for variable in (facts or gives[last])[:1]:
                for action in self.movers(Lever(variable, self._raises(last, variable))):
                    if action.call != self.actions[last].call and action.writes.issuperset(facts):
                        yield from self._in_place_of(steps, action)

    def _raises(self, number: int, variable: Variable) -> bool:
        snaps = self.actions[number].snaps
        if isinstance(variable, Atom):
            return any(variable in snap.possible_adds for snap in snaps)
        return not any(u.fluent == variable and u.operator == "decrease" for s in snaps for u in s.updates)

    def _in_place_of(self, steps: Sequence[int], action: GroundAction) -> Iterator[Edit]:
        """The edit that puts the action in place of the fewest of the last steps that let it start."""
        for first in reversed(range(len(steps))):
            if self._can_start(action, steps[first]):
                dropped = steps[first + 1 :]
                yield Edit(Kind.SUBSTITUTE, (steps[first], *dropped), (action.call, *[None] * len(dropped)))
                return

    def exchanges(self) -> Iterator[Edit]:
        """Another object in one step or several, such as another crew, or two jobs in each other's place."""
        for swap in self.editor.substitutions.swaps(self.suspects):
            old = {self.actions[number].call: number for number in swap}
            gone = [number for call, number in old.items() if call not in swap.values()]
            # With no action gone, the same steps have only changed places, and the question names those two first.
            first = min(gone or swap)
            twins = [number for call, number in old.items() if call == swap[first] and not gone]
            steps = tuple(dict.fromkeys([first, *twins, *sorted(swap)]))
            yield Edit(
                Kind.SUBSTITUTE if gone else Kind.EXCHANGE, steps, tuple(swap[number] for number in steps)
            )

    def inserts(self) -> Iterator[Edit]:
        """An action that moves a lever: before a faulty step, or else as late and as early as it can start.

        A valid plan is not given one of its own actions again, since that could go on for ever.
        """
        after_all, had = len(self.actions) + 1, set(self.run.plan.actions if self.run.valid else ())
        for action in (a for lever in self.levers for a in self.movers(lever) if a.call not in had):
            places = [n for n in range(1, after_all + 1) if self._can_start(action, n)]
            for number in [n for n in self.faulty if n in places] or places[-1:] + places[:1]:
                yield Edit(Kind.INSERT, (number,) if number < after_all else (), (action.call,))

    def resizes(self) -> Iterator[Edit]:
        """Another duration for a step whose effects depend on it. Rescheduling chooses all other durations."""
        for number in self.suspects:
            (shortest, longest), own = self.run.spans[number - 1], self.run.plan.step(number).duration
            amounts = (update.amount for snap in self.actions[number].snaps for update in snap.updates)
            if any(TimeTerm.DURATION in walk(amount) for amount in amounts):
                if longest not in (None, own):
                    yield Edit(Kind.STRETCH, (number,))
                if shortest not in (0, own):
                    yield Edit(Kind.SHORTEN, (number,))

    def _can_start(self, action: GroundAction, number: int) -> bool:
        """Whether the facts that the action needs hold when this step starts, or may come with a timed literal."""
        is_static, facts = self.run.task.domain.is_static, self._facts_before[number]
        return all(f in facts or is_static(f) or f in self.run.task.timelines for f in action.start.needs)

    @cached_property
    def _facts_before(self) -> dict[int, frozenset[Atom]]:
        """The facts that can change and that hold when each step starts. The number after the last is the end."""
        is_static = self.run.task.domain.is_static
        facts = frozenset(fact for fact in State.initial(self.run.task).facts if not is_static(fact))
        before: dict[int, frozenset[Atom]] = {}
        for happening in self.run.happenings:
            acts = happening.acts
            before |= {act.event.step: facts for act in acts if act.event.step not in before}
            facts = facts.difference(*(act.deletes for act in acts)).union(*(act.adds for act in acts))
        return {**before, len(self.actions) + 1: facts}


def _interact(one: GroundAction, other: GroundAction) -> bool:
    return not (one.writes.isdisjoint(other.reads | other.writes) and other.writes.isdisjoint(one.reads))
