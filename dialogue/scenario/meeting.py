"""Finding where separately written models do not fit together, for `check --scenario`.

This reads all the parties' files and its messages have private names, so no dialogue may use it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from fractions import Fraction
from functools import cached_property
from itertools import combinations, permutations
from typing import NamedTuple

from dialogue.beliefs.claims import holdings
from dialogue.beliefs.settlement import Settlement
from dialogue.scenario.belief_state import BeliefState
from dialogue.scenario.model import Party, Scenario
from dialogue.scenario.performing import performed_only
from dialogue.scenario.sharing import Shared
from dialogue.scenario.stand_ins import stand_ins
from planning.errors import suggestion
from planning.model.domain import Action, Change, Effect, Moment, Update, target
from planning.model.editing import with_actions
from planning.model.expression import (
    Atom,
    Condition,
    Fluent,
    Not,
    Number,
    Parameter,
    conjuncts,
    signed,
)
from planning.model.ground import ground_goals
from planning.model.task import Task
from planning.reachability import reachable
from planning.words import listed


class Mismatch(NamedTuple):
    """Something to mend. If it `blocks`, the parties cannot agree until it is mended."""

    kind: str
    message: str
    blocks: bool = False


def mismatches(scenario: Scenario) -> list[Mismatch]:
    """What does not fit among the parties that were read, the blocking things first."""
    if scenario.shared is None:
        return [Mismatch("stand-in", warning) for warning in stand_ins(scenario)]
    sides = [_Side(party, scenario.shared) for party in scenario.parties.values()]
    if len(sides) < len(scenario.agents):
        # With one party's files, nothing can be compared. Only its own guesses show a fact that should be shared.
        return [
            side.from_nowhere(name) for side in sides for name in side.unsupplied if side.guesses_at(name)
        ]
    found = [*_signatures(sides), *_goals_out_of_reach(sides)]
    # Some signs are common in a sound job too. They are reported only if something is known to be wrong.
    is_blocked = bool(found)
    found += [
        *_lonely_names(sides, scenario.shared),
        *_private_objects(sides),
        *(_unmatched_objects(sides) if is_blocked else ()),
        *_loose_ends(sides, is_blocked),
        *_ties(sides),
    ]
    return list(dict.fromkeys(found))


@dataclass(frozen=True, eq=False)
class _Side:
    """One party's model, and the names of the predicates that it adds, needs and has at the start."""

    party: Party
    shared: Shared

    @property
    def name(self) -> str:
        return self.party.name

    @cached_property
    def task(self) -> Task:
        """The model without the actions that the party does not perform."""
        return performed_only(self.party.task, self.party.performs)

    @cached_property
    def objects(self) -> Mapping[str, tuple[str, ...]]:
        return self.shared.objects_in(self.task)

    @cached_property
    def adds(self) -> set[str]:
        return _added_by(self.task.domain.actions.values())

    @cached_property
    def needs(self) -> set[str]:
        """The basic predicates that its actions and its rules need."""
        domain = self.task.domain
        conditions = [timed.condition for action in domain.actions.values() for timed in action.conditions]
        bodies = (rule.body for rule in domain.rules_for([self.task.problem.goal, *conditions]))
        beneath = {
            atom.name for body in bodies for atom, truth in signed(body) if truth and isinstance(atom, Atom)
        }
        return (_needed_by(conditions) | beneath) - domain.derived.keys()

    @cached_property
    def aims(self) -> set[str]:
        """The predicates that its goal needs."""
        return _needed_by(ground_goals(self.task))

    @cached_property
    def holds(self) -> set[str]:
        return {variable.name for variable in holdings(self.task)}

    @property
    def inputs(self) -> list[str]:
        """The predicates that it needs, and never adds."""
        return sorted((self.needs | self.aims) - self.adds)

    @property
    def unsupplied(self) -> list[str]:
        """The private inputs of which it has no fact at all."""
        return [name for name in self.inputs if name not in self.holds and name not in self.shared.predicates]

    def guesses_at(self, predicate: str) -> bool:
        """Whether only an action that it does not perform adds the predicate."""
        return predicate in _added_by(self.party.task.domain.actions.values()) - self.adds

    def from_nowhere(self, predicate: str) -> Mismatch:
        guess = " Only an action that it does not perform adds it." if self.guesses_at(predicate) else ""
        cause = f"{self.name} takes the private fact {predicate} from nowhere: it never holds, and no step adds it."
        return Mismatch("from-nowhere", f"{cause}{guess} If another party provides it, list it in [shared].")

    def signature(self, name: str) -> tuple[Parameter, ...] | None:
        return {**self.task.domain.functions, **self.task.domain.predicates}.get(name)

    def arguments(self, name: str) -> list[set[str]]:
        """The objects that each argument of a predicate or function can take."""
        return [set(self.task.objects_of(parameter.types)) for parameter in self.signature(name) or ()]

    def declaration(self, name: str) -> str:
        return f"({' '.join([name, *map(str, self.signature(name) or ())])})"

    def shared_types(self, name: str) -> list[set[str]]:
        """The shared types of the objects that each argument can take."""
        return [
            {kind for one in objects for kind in self.objects.get(one, ())}
            for objects in self.arguments(name)
        ]

    def initial_arguments(self, predicate: str) -> set[tuple[str, ...]]:
        return {fact.args for fact in self.task.problem.facts if fact.name == predicate}

    def own_name(self, kind: str, name: str) -> str:
        """The name as the party's files have it."""
        own: str = getattr(self.party.names.inverse, kind).get(name, name)
        return own


def _added_by(actions: Iterable[Action]) -> set[str]:
    return {e.change.name for action in actions for e in action.effects if isinstance(e.change, Atom)}


def _needed_by(conditions: Iterable[Condition]) -> set[str]:
    return {part.name for condition in conditions for part in conjuncts(condition) if isinstance(part, Atom)}


def _signatures(sides: Sequence[_Side]) -> Iterator[Mismatch]:
    """For each shared name, the first two parties that declare it with arguments that do not fit."""
    shared = sides[0].shared
    for name in (*shared.predicates, *shared.functions):
        knowing = [side for side in sides if side.signature(name) is not None]
        for one, other in combinations(knowing, 2):
            text = f"{one.declaration(name)} in {one.name}'s model is {other.declaration(name)} in {other.name}'s."
            own, theirs = one.shared_types(name), other.shared_types(name)
            if len(own) != len(theirs):
                yield Mismatch("signature", f"{text} It must take the same arguments.", blocks=True)
                break
            if any(a and b and not a & b for a, b in zip(own, theirs, strict=True)):
                yield Mismatch("signature", f"{text} They are about objects of different types.")
                break


def _goals_out_of_reach(sides: Sequence[_Side]) -> Iterator[Mismatch]:
    """A proof by relaxed reachability. What any party believes of a shared variable, or can do to it, counts."""
    shared = sides[0].shared
    objects = {name: types for side in sides for name, types in side.objects.items()}
    tasks = [_knowing(side.task, objects) for side in sides]

    # At first a shared variable may be as any party believes it to be.
    changes: set[Change] = set()
    for variable in {v for task in tasks for v in holdings(task) if shared.covers(v, task)}:
        if isinstance(variable, Fluent):
            changes.add(_any_value(variable))
            continue
        changes.add(variable)
        if any(variable not in task.problem.facts or variable in task.timelines for task in tasks):
            changes.add(Not(variable))

    # Each party gets one action that makes all shared changes so far, until nobody reaches a new one.
    known = -1
    while len(changes) > known:
        known = len(changes)
        others = Action("(others)", effects=tuple(Effect(Moment.START, change) for change in changes))
        found = [reachable(with_actions(task, [*task.domain.actions.values(), others])) for task in tasks]
        for own in found:
            reached: list[Change] = [*own.facts, *map(Not, own.deleted), *map(_any_value, own.changed)]
            changes.update(
                c for c in reached if shared.lists(target(c)) and objects.keys() >= set(target(c).args)
            )
    for side, own in zip(sides, found, strict=True):
        if goals := [goal for goal in ground_goals(side.task) if not own.possible(goal)]:
            cause = f"No steps of all the parties together can reach {side.name}'s goal {listed(goals, 3)}."
            yield Mismatch("goal", cause, blocks=True)


def _knowing(task: Task, objects: Mapping[str, tuple[str, ...]]) -> Task:
    """The task with these objects added, and with their types."""
    types = {kind: ("object",) for kinds in objects.values() for kind in kinds if kind != "object"}
    domain = replace(task.domain, types={**types, **task.domain.types})
    return Task(domain, replace(task.problem, objects={**objects, **task.objects}), task.norms)


def _any_value(fluent: Fluent) -> Update:
    """Reachability only notes that a fluent changes, so the amount does not matter."""
    return Update("assign", fluent, Number(Fraction(0)))


def _lonely_names(sides: Sequence[_Side], shared: Shared) -> Iterator[Mismatch]:
    """Names in `[shared]` that fewer than two parties declare."""
    for kind, names in vars(shared).items():
        declared = {side.name: {"object", *getattr(side.task.domain, kind)} for side in sides}
        for name in names:
            knowing = [party for party, own in declared.items() if name in own]
            if len(knowing) < 2:
                who = f"only {knowing[0]} knows" if knowing else "no party knows"
                private = {word for own in declared.values() for word in own} - {*names, "object"}
                hint = "" if knowing else suggestion(name, private)
                yield Mismatch("lonely-name", f"[shared] has {name} among its {kind}, which {who}.{hint}")


def _private_objects(sides: Sequence[_Side]) -> Iterator[Mismatch]:
    """Objects that are shared for one party, and have the same name but a private type for another."""
    for side, other in permutations(sides, 2):
        private = [name for name in other.objects if name in side.task.objects and name not in side.objects]
        for name in private:
            own, common = side.own_name("types", side.task.objects[name][0]), other.objects[name][0]
            alike = [n for n in private if side.task.objects[n] == side.task.objects[name]]
            cause = f"For {side.name}, the type of {listed(alike, 3)} is the private {own}, and not {common}."
            yield Mismatch("private-type", f"{cause} {_advice(side, own, common)}")


def _unmatched_objects(sides: Sequence[_Side]) -> Iterator[Mismatch]:
    """Shared objects that only one party knows, where it lacks objects of that type that the others know.

    That is common in a sound job, so it is reported only if a goal is out of reach.
    """
    for side in sides:
        others = {
            name: types for other in sides if other is not side for name, types in other.objects.items()
        }
        for kind in side.shared.types:
            own = [name for name, types in side.objects.items() if kind in types and name not in others]
            lacked = [name for name, types in others.items() if kind in types and name not in side.objects]
            if own and lacked:
                likely = max(lacked, key=lambda name: SequenceMatcher(None, own[0], name).ratio())
                cause = (
                    f"Only {side.name} has the objects {listed(own, 3)}, and it lacks {listed(lacked, 3)}."
                )
                entry = f'{side.own_name("objects", own[0])} = "{likely}"'
                advice = (
                    f"If some are the same, add entries like {entry} to the names of [agents.{side.name}]."
                )
                yield Mismatch("unmatched-objects", f"{cause} {advice}")


def _loose_ends(sides: Sequence[_Side], is_blocked: bool) -> Iterator[Mismatch]:
    """Needs that nobody provides, each beside the product that nobody needs and that fits it best.

    Many models have an action that can never run. So a private fact from nowhere is reported only if a goal is out
    of reach, or if a guess or a likely product shows that it was meant to come from another party.
    """
    shared = sides[0].shared.predicates
    for side in sides:
        others = [other for other in sides if other is not side]
        for need in side.inputs:
            is_shared = need in shared
            if is_shared and any(need in other.adds for other in others):
                continue
            # A need is absent if no fact of it holds at the start, in any model that could supply one.
            is_absent = not any(need in one.holds for one in (sides if is_shared else [side]))
            source = _likely_source(side, need, others, is_absent)
            if is_absent and not is_shared and (is_blocked or source or side.guesses_at(need)):
                yield side.from_nowhere(need)
            if source or (is_absent and is_shared):
                yield Mismatch("unmet-need", f"{side.name} needs {need}, which nobody provides.{source}")


def _likely_source(side: _Side, need: str, others: Sequence[_Side], is_absent: bool) -> str:
    """A sentence on the product that is most likely the need under another name, if any could be."""
    shared = side.shared.predicates
    needed = {name for other in others for name in other.needs if name in shared}
    candidates = [
        (SequenceMatcher(None, need, product).ratio(), other, product)
        for other in others
        for product in sorted(other.adds - other.needs - needed)
        if _could_be_the_same(side, need, other, product, is_absent)
    ]
    if not candidates:
        return ""
    # A product that is shared already is the best guess, and then the one with the most similar name.
    _, other, product = max(candidates, key=lambda one: (one[2] in shared, one[0]))
    if product == need:
        return f" {other.name} has a private product of that name. If they are the same, list it in [shared]."
    renamed, old, new = (other, product, need) if need in shared else (side, need, product)
    listing = "" if new in shared else f" List {new} in [shared] too."
    advice = _advice(renamed, renamed.own_name("predicates", old), new)
    return f" {other.name} provides {product}, which nobody needs. {advice}{listing}"


def _could_be_the_same(side: _Side, need: str, other: _Side, product: str, is_absent: bool) -> bool:
    """Whether one party's need and another's product may be one predicate under two names.

    They must be about the same objects, and neither party may use the other's name for something else. A need that
    holds of some objects at the start may be a plain private fact. It matches only a product that holds of the same
    objects at the start, and only if exactly one of the two is shared.
    """
    shared, own, theirs = side.shared.predicates, side.arguments(need), other.arguments(product)
    if len(own) != len(theirs) or not all(map(set.intersection, own, theirs)):
        return False
    if need == product:
        return is_absent
    if side.signature(product) is not None or other.signature(need) is not None:
        return False
    if is_absent:
        return product in shared or product not in other.aims
    at_first = side.initial_arguments(need)
    return (
        (need in shared) != (product in shared)
        and bool(at_first)
        and at_first == other.initial_arguments(product)
    )


def _advice(side: _Side, own: str, common: str) -> str:
    return f'If they are the same, add {own} = "{common}" to the names of [agents.{side.name}].'


def _ties(sides: Sequence[_Side]) -> Iterator[Mismatch]:
    """Shared variables on which the parties differ, and which no dialogue can settle since none is firmest."""
    topics = {v for side in sides for v in holdings(side.task) if side.shared.covers(v, side.task)}
    tied = []
    for variable in sorted(topics, key=str):
        knowing = (side for side in sides if side.objects.keys() >= set(variable.args))
        positions = {
            side.name: BeliefState(side.party, side.party.task).position(str(variable)) for side in knowing
        }
        if Settlement(str(variable), positions).tied:
            tied.append(variable)
    if tied:
        cause = f"The parties differ on {listed(tied)}, and none is firmer than all the others."
        yield Mismatch(
            "tie", f"{cause} A plan must then work either way. Give a level to the belief that is right."
        )
