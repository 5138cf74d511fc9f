"""Leaving objects out of a task, so that an engine has far fewer ground actions.

A plan for the smaller task is only a candidate for the whole, since a condition may depend on what was left out.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from random import Random

from planning.model.expression import Variable, conjunction, reads
from planning.model.graphs import closure
from planning.model.ground import ground_goals
from planning.model.task import Task


def words_in(*parts: object) -> set[str]:
    """The names that these constraints, norms or metrics mention, among other words."""
    return set(re.findall(r"""[^\s()'",]+""", repr(parts)))


def nearby_objects(task: Task, wanted: Iterable[str], spare: int, random: Random) -> set[str]:
    """The map, the wanted objects, those at the same places, and `spare` random objects of each type.

    The map is the objects that facts or numbers which never change relate to each other. Each other object comes
    with all that facts tie to it, such as the crates on top of it.
    """
    problem, domain = task.problem, task.domain
    variables: list[Variable] = [*problem.facts, *problem.values]
    fixed = {arg for v in variables if len(set(v.args)) > 1 and domain.is_static(v) for arg in v.args}
    fixed |= {
        *domain.constants,
        *words_in(problem.constraints, problem.preferences, problem.metric, task.norms),
    }
    tied: dict[str, set[str]] = defaultdict(set)
    for fact in problem.facts:
        for arg in fact.args:
            tied[arg].update(fact.args)

    def with_tied(names: Iterable[str]) -> set[str]:
        return closure(names, lambda name: tied[name] - fixed)

    own = with_tied(wanted)
    places = {place for name in own - fixed for place in tied[name] & fixed}
    by_type: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name in random.sample(list(task.objects), len(task.objects)):
        by_type[task.objects[name]].append(name)
    chosen = {name for names in by_type.values() for name in names[:spare]} - fixed
    return (fixed | with_tied(own | places | chosen)) & task.objects.keys()


def with_only(task: Task, objects: Collection[str]) -> Task:
    """The task with only these objects. The goals about other objects are left out."""
    problem, kept = task.problem, set(objects)
    goals = (goal for goal in ground_goals(task) if all(kept.issuperset(v.args) for v in reads(goal)))
    return task.with_problem(
        objects={name: types for name, types in problem.objects.items() if name in kept},
        facts=frozenset(fact for fact in problem.facts if kept.issuperset(fact.args)),
        values={fluent: value for fluent, value in problem.values.items() if kept.issuperset(fluent.args)},
        timed=tuple(timed for timed in problem.timed if kept.issuperset(timed.fact.args)),
        timed_values=tuple(timed for timed in problem.timed_values if kept.issuperset(timed.fluent.args)),
        goal=conjunction(goals),
    )
