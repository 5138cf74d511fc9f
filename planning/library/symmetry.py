"""Objects that nothing in a task tells apart, such as two idle trucks at one depot."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from planning.engines.lowering.objects import words_in
from planning.model.expression import Atom, Variable
from planning.model.ground import ground_goals
from planning.model.norm import Value
from planning.model.task import Task


def representatives(task: Task, values: Sequence[Value]) -> dict[str, str]:
    """For each object, the first object that could change places with it without changing the task or a value.

    Some such pairs are missed, such as two objects that one fact names together.
    """
    problem, goals = task.problem, ground_goals(task)
    statements: list[tuple[Variable, Hashable]] = list(problem.values.items())
    statements += ((fact, "holds") for fact in problem.facts)
    statements += ((timed.variable, (timed.time, timed.value)) for timed in problem.timed_changes)
    statements += ((goal, "goal") for goal in goals if isinstance(goal, Atom))
    roles: dict[str, set[Hashable]] = defaultdict(set)
    for variable, claim in statements:
        for name in variable.args:
            roles[name].add(
                (variable.name, tuple("" if arg == name else arg for arg in variable.args), claim)
            )
    others = [goal for goal in goals if not isinstance(goal, Atom)]
    named = words_in(others, problem.constraints, problem.preferences, task.norms, values)
    first: dict[Hashable, str] = {}
    return {
        name: name if name in named else first.setdefault((types, frozenset(roles[name])), name)
        for name, types in problem.objects.items()
    }
