"""Small changes to the actions of a plan that may make it better. They are guesses, for the simulator to judge."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import product
from typing import TypeAlias

from planning.model.expression import Atom
from planning.model.ground import BadCall, GroundAction, ground, ground_goals
from planning.model.plan import Call, Plan
from planning.reachability.exploration import permitted
from planning.simulation.run import Run
from planning.simulation.support import causal_links

Substitution: TypeAlias = Mapping[int, Call | None]
"""For some step numbers, the action that takes the step's place, or None to drop the step."""

_LONGEST_DETOUR = 5
_MOST_DIFFERENCES = 4
"""The first and the last step of a detour differ in at most this many arguments."""


def plan_with(plan: Plan, substitution: Substitution) -> Plan:
    """The plan after the substitution. New steps keep the old times, so that the order of happenings stays clear."""
    steps = []
    for number, step in enumerate(plan.steps, 1):
        if call := substitution.get(number, step.action):
            steps.append(step._replace(action=call))
    return Plan(tuple(steps))


def lacking(plan: Plan, other: Plan) -> tuple[Call, ...]:
    """The actions of the plan that the other plan lacks, in order. Repeats are counted."""
    spare = Counter(other.actions)
    found = []
    for step in plan.steps:
        spare[step.action] -= 1
        if spare[step.action] < 0:
            found.append(step.action)
    return tuple(found)


class Substitutions:
    """The substitutions for a run that leave each needed fact with some supplier. The `frozen` steps are kept.

    The run may have faults, but each of its steps must name an action.
    """

    def __init__(self, run: Run, frozen: Collection[int] = ()) -> None:
        self._run, self._task = run, run.task
        self._calls = {n: step.action for n, step in enumerate(run.plan.steps, 1) if n not in frozen}
        actions = [action for action in run.actions if action]
        self._given = run.task.problem.facts | {timed.fact for timed in run.task.problem.timed if timed.holds}
        self._added = Counter(fact for action in actions for fact in _adds(action))
        self._needed = Counter(fact for action in actions for fact in _needs(action))
        self._needed.update(goal for goal in ground_goals(run.task) if isinstance(goal, Atom))

    def shortcuts(self, since: int = 1) -> Iterator[Substitution]:
        """One step in place of a chain of steps of one action, as `(drive a c)` for `(drive a b)` and `(drive b c)`.

        The chain begins at step `since` or later.
        """
        following: dict[int, int] = {}
        for producer, _, consumer in causal_links(self._run):
            before, after = self._calls.get(producer), self._calls.get(consumer or 0)
            if before and after and consumer and producer < consumer and before.name == after.name:
                following.setdefault(producer, consumer)
        for first in sorted(number for number in following if number >= since):
            chain = [first]
            while chain[-1] in following and len(chain) < _LONGEST_DETOUR:
                chain.append(following[chain[-1]])
                dropped: Substitution = dict.fromkeys(chain[1:])
                merged = _merged(self._calls[first], self._calls[chain[-1]])
                yield from filter(self.is_supplied, ({**dropped, first: call} for call in merged))

    def swaps(self, numbers: Iterable[int]) -> Iterator[Substitution]:
        """Another object for an argument of each of these steps, such as another crew.

        The two objects are exchanged in that step alone, in the steps of the same job, or in all steps from then on.
        Steps are of the same job if they share another argument.
        """
        using: dict[str, set[int]] = defaultdict(set)
        for number, call in self._calls.items():
            for arg in call.args:
                using[arg].add(number)
        seen = set()
        for number in (number for number in numbers if number in self._calls):
            call = self._calls[number]
            for old, new in self._replacements(call):
                both = using[old] | using[new]
                jobs = (using[old] & using[arg] for arg in call.args if arg != old)
                later = ({n for n in steps if n >= number} for steps in (using[old], both))
                for steps in ({number}, *jobs, *later):
                    if (key := (frozenset((old, new)), frozenset(steps))) not in seen:
                        seen.add(key)
                        swap = {n: _exchanged(self._calls[n], old, new) for n in steps}
                        if self.is_supplied(swap):
                            yield swap

    def _replacements(self, call: Call) -> Iterator[tuple[str, str]]:
        """Each argument with each other object that the facts which never change allow in its place."""
        for parameter, old in zip(self._task.domain.actions[call.name].parameters, call.args, strict=True):
            for new in self._task.objects_of(parameter.types):
                action = None if new in call.args else self._action(_exchanged(call, old, new))
                if action and all(map(self._may_hold, _needs(action))):
                    yield old, new

    def _may_hold(self, fact: Atom) -> bool:
        return fact in self._given or not self._task.domain.is_static(fact)

    def _action(self, call: Call) -> GroundAction | None:
        try:
            action = ground(self._task, call)
        except BadCall:
            return None
        return action if permitted(self._task, call) else None

    def is_supplied(self, substitution: Substitution) -> bool:
        """Whether each fact that the changed plan needs is given, or is added by one of its steps."""
        added, needed = Counter[Atom](), Counter[Atom]()
        for number, call in substitution.items():
            old = ground(self._task, self._calls[number])
            added.subtract(_adds(old))
            needed.subtract(_needs(old))
            if call:
                if (new := self._action(call)) is None:
                    return False
                added.update(_adds(new))
                needed.update(_needs(new))
        return all(
            fact in self._given or self._added[fact] + added[fact] or not self._needed[fact] + needed[fact]
            for fact in (*added, *needed)
        )


@lru_cache(maxsize=2**12)
def _adds(action: GroundAction) -> frozenset[Atom]:
    """The facts that the step may add, apart from those that it only gives back."""
    return frozenset().union(*(snap.possible_adds for snap in action.snaps)) - action.start.needs


@lru_cache(maxsize=2**12)
def _needs(action: GroundAction) -> frozenset[Atom]:
    return frozenset().union(*(snap.needs for snap in action.snaps))


def _exchanged(call: Call, first: str, second: str) -> Call:
    return Call(call.name, tuple({first: second, second: first}.get(arg, arg) for arg in call.args))


def _merged(first: Call, last: Call) -> Iterator[Call]:
    """The other calls that take each argument from one of these two."""
    choices = [dict.fromkeys(pair) for pair in zip(first.args, last.args, strict=True)]
    if sum(len(choice) > 1 for choice in choices) <= _MOST_DIFFERENCES:
        yield from (
            Call(first.name, args) for args in product(*choices) if args not in (first.args, last.args)
        )
