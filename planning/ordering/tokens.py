"""Finding groups of facts of which at most one holds, such as the places of one truck.

Steps that use up a fact of the group and later provide one cannot overlap. The conditions imply that already, but
a solver that is told so can add up their durations, which gives much better bounds.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from planning.model.domain import Moment
from planning.model.expression import Atom, Variable
from planning.ordering.formulas import Fact
from planning.ordering.requirements import Hold, Need, Resource, Write
from planning.simulation.state import State
from planning.timing.trace import is_end, step_of


def tokens_in(
    initial: State, writes: Mapping[Variable, Sequence[Write]], needs: Sequence[Need], known: set[Variable]
) -> Iterator[Resource]:
    """The groups that a greedy search finds. The facts that are `known` to be resources start no group."""
    used_up = _used_up(writes, needs)
    users: dict[Atom, list[Need]] = defaultdict(list)
    for own in used_up.values():
        for fact, need in own.items():
            users[fact].append(need)
    tried = set(known)
    # A group grows backwards in time, so the last facts give the largest groups.
    for seed in reversed(users):
        if seed in tried or not (group := _group(seed, writes, used_up)):
            continue
        tried.update(group)
        adds = [write.point for fact in group for write in writes[fact] if write.use == "adds"]
        if len(initial.facts.intersection(group)) != 1 or len(set(map(step_of, adds))) < len(adds):
            continue
        at_once = {step_of(point) for point in adds if not is_end(point)}
        holders = {
            need.step: need for fact in group for need in users.get(fact, ()) if need.step not in at_once
        }
        if len(holders) > 2:
            yield Resource("token", seed, 1, tuple(Hold(step, 1, need) for step, need in holders.items()))


def _used_up(
    writes: Mapping[Variable, Sequence[Write]], needs: Sequence[Need]
) -> dict[int, dict[Atom, Need]]:
    """For each step, the facts that its start both needs and deletes."""
    certain = (write for own in writes.values() for write in own if not write.guards)
    deleted = {(write.point, write.variable) for write in certain if write.use == "deletes"}
    found: dict[int, dict[Atom, Need]] = defaultdict(dict)
    for need in (need for need in needs if need.moment is Moment.START):
        if isinstance(fact := need.formula, Fact) and fact.value and (need.first, fact.atom) in deleted:
            found[need.step][fact.atom] = need
    return found


def _group(
    seed: Atom, writes: Mapping[Variable, Sequence[Write]], used_up: Mapping[int, Mapping[Atom, Need]]
) -> list[Atom] | None:
    """Facts, among them the seed, such that each step that adds one of them has used one up. None if not found."""
    group, members = [seed], {seed}
    for fact in group:
        for write in writes[fact]:
            taken = used_up.get(step_of(write.point), {})
            if write.use == "adds" and members.isdisjoint(taken):
                if not taken:
                    return None
                alike = max(
                    taken, key=lambda other: (other.name == fact.name, len({*other.args} & {*seed.args}))
                )
                group.append(alike)
                members.add(alike)
    return group
