"""Where separately written models meet: a scenario's `[shared]` table, and each agent's `names`."""

import re
from dataclasses import dataclass

from dialogue.beliefs.belief import NAME
from dialogue.scenario.tables import PartyTable, SharedTable
from dialogue.support.wire import Data
from planning.errors import suggestion
from planning.model.expression import Atom, Variable, reads
from planning.model.renaming import Renaming, declared_names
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


def read_shared(table: SharedTable) -> Shared:
    if not table.predicates and not table.functions:
        cause = "[shared] lists no predicates and no functions, so the parties have nothing to agree on."
        raise table.error(cause)
    return Shared(table.types, table.predicates, table.functions)


def read_names(table: PartyTable, task: Task) -> Renaming:
    """The renaming from the names in an agent's files to the common ones. An entry applies to names of any kind."""
    declared = declared_names(task)
    known = {name for names in declared.values() for name in names}
    common: dict[str, str] = {}
    for key, text in table.names.items():
        own, new = key.strip().lower(), text.strip().lower()
        if own not in known:
            hint = " Its own name goes on the left." if new in known else suggestion(own, known)
            raise table.error(f"the agent's files have no name {own}.{hint}", "names", key)
        if not NAME.fullmatch(new) or new == "object":
            raise table.error(f'"{new}" cannot be a name in PDDL.', key)
        if common.setdefault(own, new) != new:
            raise table.error(f"{own} is given two common names.", "names", key)
    for kind, names in declared.items():
        renamed: dict[str, str] = {}
        for name in names:
            new = common.get(name, name)
            if (first := renamed.setdefault(new, name)) != name:
                cause = f"the {kind} {first} and {name} would both be called {new}. Give one another name."
                raise table.error(cause, "names")
    return Renaming(*({n: common[n] for n in names if n in common} for names in declared.values()))


def in_common_names(pddl: str, names: Renaming) -> str:
    """A piece of PDDL from an agent's table, which may use either the agent's own names or the common ones."""
    common = {own: new for kind in vars(names).values() for own, new in kind.items()}
    return re.sub(rf"\??{NAME.pattern}", lambda word: common.get(word[0].lower(), word[0]), pddl)
