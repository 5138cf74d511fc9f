"""From a task in MA-PDDL to a scenario for the `handover` rules."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from dialogue.scenario.sharing import Shared
from dialogue.scenario.writer import MAIN, model_files, scenario_files
from planning.errors import InputError, Place, UsageError
from planning.files import PathLike
from planning.model.domain import Update, target
from planning.model.expression import Atom, Fluent, reads
from planning.model.task import Task
from planning.multi_agent import MultiAgentTask, read_factored, read_unfactored
from planning.outputs import OutputFolder
from planning.simulation.trajectory import ground_constraints
from planning.words import counted


def split(domain: PathLike, problem: PathLike | None = None, *, out: PathLike) -> Path:
    """Write a task in MA-PDDL as a scenario in which each agent has only its own model. Returns the scenario's file.

    Give the two files of unfactored MA-PDDL, or in place of `domain` a folder of factored files. The folder `out` also
    gets `pooled/`, the whole task in plain PDDL.

    >>> from dialogue import read_scenario
    >>> _ = Path("ferry.pddl").write_text(
    ...     '''(define (domain ferry) (:types boat quay) (:predicates (served ?q - quay))
    ...          (:action serve :agent ?b - boat :parameters (?q - quay) :effect (served ?q)))'''
    ... )
    >>> _ = Path("day.pddl").write_text(
    ...     "(define (problem day) (:objects gull tern - boat north - quay) (:goal (served north)))"
    ... )
    >>> scenario = read_scenario(split("ferry.pddl", "day.pddl", out="ferry"))
    >>> scenario.agents, scenario.rules
    (('gull', 'tern'), 'handover')
    """
    if problem is None and not Path(domain).is_dir():
        cause = "this is not a folder of factored files. Give a domain and a problem."
        raise InputError(Place(str(domain)), cause)
    whole = read_factored(domain) if problem is None else read_unfactored(domain, problem)
    if len(whole.agents) < 2:
        raise UsageError(
            f"A scenario needs two or more agents, but the task has {counted(len(whole.agents), 'agent')}."
        )
    public_types = _public_types(whole)
    shared = Shared(tuple(sorted(set(public_types.values()))), *_shared_names(whole))
    if not shared.predicates and not shared.functions:
        raise UsageError("No action changes anything public, so the agents have nothing to agree on.")
    agents = {}
    for agent, (task, performs) in whole.agents.items():
        keys = {"performs": tuple(map(str, performs))}
        agents[re.sub(r"[^\w-]", "-", agent)] = _with_public_types(task, whole, public_types), keys
    texts = model_files("pooled", whole.pooled) | scenario_files(agents, "agents/", shared=vars(shared))
    OutputFolder(out, "split").write(texts, stale=["agents/*/*.pddl"], private=["agents", "pooled"])
    return Path(out, MAIN)


def _shared_names(whole: MultiAgentTask) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The public predicates and functions that actions change.

    Those that never change need not be shared, since each agent has its own copy. Nor need a cost that only the
    metric reads: each agent counts its own.
    """
    task, domain = whole.pooled, whole.pooled.domain
    actions = domain.actions.values()
    changes = [effect.change for action in actions for effect in action.effects]
    updates = [change for change in changes if isinstance(change, Update)]
    read = reads(
        task.problem.goal,
        *(condition for constraint, _ in ground_constraints(task) for condition in constraint.conditions),
        *(condition for preference in task.preferences for condition in preference.conditions),
        *(rule.body for rule in domain.rules),
        *(bound.limit for action in actions for bound in action.duration or ()),
        *(t.condition for a in actions for t in (*a.conditions, *(g for e in a.effects for g in e.guards))),
        *(update.amount for update in updates),
        *(update.fluent for update in updates if not update.additive),
    )
    predicates = {variable.name for variable in map(target, changes) if isinstance(variable, Atom)}
    read_functions = {variable.name for variable in read if isinstance(variable, Fluent)}
    functions = {update.fluent.name for update in updates} & read_functions
    return tuple(sorted(predicates - whole.private_names)), tuple(sorted(functions - whole.private_names))


def _public_types(whole: MultiAgentTask) -> dict[str, str]:
    """For each type of a public object, the type to share.

    A scenario shares all the objects of a type. So if some are private, the public ones get a subtype of their own.
    """
    task, found = whole.pooled, {}
    for name, (kind, *_) in task.objects.items():
        if name not in whole.private_objects and kind not in found:
            subtypes = chain([f"public-{kind}"], (f"public-{kind}-{n}" for n in count(2)))
            is_mixed = not whole.private_objects.isdisjoint(task.objects_of((kind,)))
            found[kind] = next(new for new in subtypes if new not in task.domain.types) if is_mixed else kind
    return found


def _with_public_types(task: Task, whole: MultiAgentTask, public_types: Mapping[str, str]) -> Task:
    def retyped(objects: Mapping[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        return {
            name: (kind if name in whole.private_objects else public_types.get(kind, kind), *others)
            for name, (kind, *others) in objects.items()
        }

    subtypes = {
        new: (kind,) for kind, new in public_types.items() if new != kind and kind in task.domain.ancestors
    }
    domain = replace(
        task.domain, types={**task.domain.types, **subtypes}, constants=retyped(task.domain.constants)
    )
    return Task(domain, replace(task.problem, objects=retyped(task.problem.objects)))
