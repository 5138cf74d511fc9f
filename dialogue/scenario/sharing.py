"""Where separately written models meet: the names in a scenario's `[shared]` table."""

from dataclasses import dataclass

from dialogue.support.wire import Data
from planning.model.expression import Atom, Variable, reads
from planning.model.task import Task, is_constant


@dataclass(frozen=True)
class Shared(Data):
    """The names that all parties may say, sorted.

    A fact or fluent is shared if its name is listed, and each of its arguments is an object of a listed type.
    """

    types: tuple[str, ...] = ()
    predicates: tuple[str, ...] = ()
    functions: tuple[str, ...] = ()

    def objects_in(self, task: Task) -> dict[str, tuple[str, ...]]:
        """The task's shared objects, each with its listed types. The name of any other type is private."""
        listed = {
            name: tuple(kind for kind in self.types if task.domain.admits((kind,), own))
            for name, own in sorted(task.objects.items())
        }
        return {name: types for name, types in listed.items() if types}

    def lists(self, variable: Variable) -> bool:
        """Whether the name of this fact or fluent is shared."""
        return variable.name in (self.predicates if isinstance(variable, Atom) else self.functions)

    def covers(self, variable: Variable, task: Task) -> bool:
        """Whether this ground fact or fluent of the task is shared."""
        admits, objects = task.domain.admits, task.objects
        return self.lists(variable) and all(admits(self.types, objects[arg]) for arg in variable.args)

    def misfit(self, task: Task) -> str | None:
        """Why handovers cannot say what this model does to the shared variables, if they cannot."""
        for name in sorted(task.domain.derived.keys() & self.predicates):
            return f"{name} is derived here, so it cannot be shared. Share the facts beneath it."
        for flow in (flow for action in task.domain.actions.values() for flow in action.flows):
            if self.lists(flow.fluent) and not all(is_constant(task, v) for v in reads(flow.amount)):
                return (
                    f"the rate at which {flow.fluent} changes can itself change, but a handover has one rate."
                )
        return None
