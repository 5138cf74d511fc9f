"""Reading a scenario file, or making a scenario from PDDL files alone."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, reduce
from typing import Any, NamedTuple

from dialogue.beliefs.belief import NAME
from dialogue.beliefs.claims import Topic, belief_in
from dialogue.beliefs.terms import extended, require_same_signature, vocabulary
from dialogue.scenario.clock_table import read_clock
from dialogue.scenario.model import LIBRARY, Firmness, Party, Scenario
from dialogue.scenario.sharing import in_common_names, read_names, read_shared
from dialogue.scenario.tables import (
    AgentTable,
    BeliefTable,
    IncludedFile,
    NormTable,
    PartyTable,
    ScenarioFile,
    UncertainTable,
    ValueTable,
)
from dialogue.scenario.team_config import Groups, read_team_config
from dialogue.support.toml import TomlFile
from planning.errors import InputError, UsageError, suggestion
from planning.files import PathLike
from planning.model.expression import conjunction, conjuncts
from planning.model.norm import TIME, Always, Deadline, Forbid, Norm, Value
from planning.model.plan import Call, Plan
from planning.model.problem import Metric
from planning.model.renaming import Renaming
from planning.model.task import Task, default_values, preference_values
from planning.model.uncertain import DurationRange, Uncertain
from planning.pddl.fragments import parse_condition, parse_pattern, parse_quantity, parse_variable
from planning.pddl.plans import read_plan
from planning.pddl.reader import read_task
from planning.words import printable

_log = logging.getLogger(__name__)

FORMAT = 1

NOBODY = "(nobody)"
"""With this as `only`, `read_scenario` reads just what all agents know, and opens no PDDL file."""

AGENT_NAME = re.compile(r"\w[\w-]{0,63}")
"""An agent's name is also the name of its folder of results."""
_NAMING = (
    "An agent's name is made of letters, digits, - and _, and differs from the others in more than case."
)


class _AgentFiles(NamedTuple):
    """An agent's table, its task in the common names, and the renaming that led to them."""

    table: PartyTable
    task: Task
    names: Renaming


def read_scenario(path: PathLike, *, only: str | None = None) -> Scenario:
    """The scenario in a TOML file. If `only` names an agent, no file of any other agent is opened.

    >>> from dialogue import copy_example
    >>> path = copy_example("haulage", ".")
    >>> read_scenario(path).agents
    ('carrier', 'shipper')
    >>> list(read_scenario(path, only="shipper").parties)
    ['shipper']
    """
    top = TomlFile(path, FORMAT).read(ScenarioFile)
    shared = read_shared(top.shared) if top.shared else None
    groups = _groups(top)
    agents = {agent: top.agents[group] for group, members in groups.items() for agent in members}
    if only not in (None, NOBODY, *agents):
        raise top.error(f"there is no agent {only}.{suggestion(str(only), agents)}", "agents")

    # The agents of one table share its model, so each table is read once.
    wanted = {group: [n for n in members if only in (None, n)] for group, members in groups.items()}
    tables = {group: _own_table(top.agents[group]) for group in groups if wanted[group]}
    models = dict(zip(tables, _models(tables.values()), strict=True))
    for table, task, _ in models.values():
        if shared and (cause := shared.misfit(task)):
            raise table.error(cause, "domain")
    combined = None if shared else _declarations(models.values())

    values = {printable(name): table for name, table in top.values.items()}
    parties: dict[str, Party] = {}
    for group, model in models.items():
        # A norm may forbid any agent's action. That cannot be checked if only one agent's files were read.
        forbiddable = model.task if shared else None if only else combined
        party = _party(wanted[group][0], model, values, forbiddable, is_private=bool(shared))
        for name in wanted[group]:
            parties[name] = replace(party, name=name, performs=_performs(name, model))
    for name, value in values.items():
        if only is None and not any(name in party.values for party in parties.values()):
            _value(name, value, next(iter(parties.values())).task)  # No agent can read it: raise its error.

    return Scenario(
        agents=tuple(agents),
        proposers=tuple(name for name, table in agents.items() if table.may_propose),
        values=tuple(dict.fromkeys([*values, "time", "metric"])),
        parties=parties,
        team=read_team_config(top.team, groups, {name: party.task for name, party in parties.items()}),
        shared=shared,
        clock=read_clock(top.clock) if top.clock else None,
    )


def _groups(top: ScenarioFile) -> Groups:
    """The agents that each table declares: `NAME` alone, or with a `count`, `NAME1`, `NAME2` and so on."""
    groups, taken = {}, set[str]()
    for group, table in top.agents.items():
        groups[group] = [f"{group}{n}" for n in range(1, table.count + 1)] if table.count else [group]
        for name in groups[group]:
            if cause := _take_name(name, taken):
                raise table.error(cause)
        for key in PartyTable.model_fields if "include" in table else ():
            if key in table:
                raise table.error(f"{key} belongs in the file that this agent includes.", key)
    if len(taken) < 2:
        raise top.error("a scenario needs two or more agents, each as a table [agents.NAME].", "agents")
    return groups


def _take_name(name: str, taken: set[str]) -> str | None:
    """Add an agent's name to those that are taken, or say why it cannot be one."""
    if not AGENT_NAME.fullmatch(name) or name.casefold() in taken:
        return f"{name!r} cannot name an agent. {_NAMING}"
    taken.add(name.casefold())
    return None


def _own_table(agent: AgentTable) -> PartyTable:
    """The agent's table, or the file that it includes."""
    if "include" in agent:
        return TomlFile(agent.file("include"), FORMAT).read(IncludedFile)
    return agent.read_later_keys(PartyTable)


def scenario_of(tasks: Mapping[str, Task]) -> Scenario:
    """A scenario with one agent for each named task. The agents differ only in their models, and all prefer time.

    An agent whose model has PDDL3 preferences puts its metric before time, or with no metric its preferences.

    >>> from dialogue import copy_example
    >>> from planning import read_task
    >>> _ = copy_example("haulage", ".")
    >>> domain = "domains/haulage/domain.pddl"
    >>> tasks = {"ann": read_task(domain, "carrier.pddl"), "bob": read_task(domain, "shipper.pddl")}
    >>> scenario = scenario_of(tasks)
    >>> scenario.agents, scenario.values
    (('ann', 'bob'), ('time',))
    """
    if len(tasks) < 2:
        raise UsageError("A dialogue needs two or more agents.")
    taken = set[str]()
    for name in tasks:
        if cause := _take_name(name, taken):
            raise UsageError(cause)
    reduce(_combined, tasks.values())  # This raises an error if two models declare one name differently.
    parties = {}
    for name, task in tasks.items():
        values = {value.name: value for value in (*(default_values(task) if task.preferences else ()), TIME)}
        parties[name] = Party(name, task, tuple(values.values()), values)
    return Scenario(tuple(tasks), tuple(tasks), ("time",), parties)


def _models(tables: Iterable[PartyTable]) -> Iterator[_AgentFiles]:
    """The model of each agent's table. Agents with the same files and no `names` share one task."""
    read = cache(read_task)
    for table in tables:
        task = read(table.file("domain"), table.file("problem"))
        names = read_names(table, task)
        yield _AgentFiles(table, _without_heard_goals(table, names(task), names), names)


def _without_heard_goals(table: PartyTable, task: Task, names: Renaming) -> Task:
    """The task with only the agent's own goals.

    A model that a dialogue wrote has everyone's goals. In the next dialogue the others state theirs again.
    """
    heard = {in_common_names(text, names) for text in table.heard_goals}
    own = (goal for goal in conjuncts(task.problem.goal) if str(goal) not in heard)
    return task.with_problem(goal=conjunction(own)) if heard else task


def _declarations(models: Iterable[_AgentFiles]) -> Task | None:
    """A task with the declarations of all the models. Raises `InputError` if they declare one name differently."""
    combined, seen = None, set()
    for table, task, _ in models:
        if id(task) in seen:
            continue
        seen.add(id(task))
        try:
            combined = _combined(combined or task, task)
        except UsageError as error:
            advice = (
                "If they mean the same, say so with names. If the models are private, add a [shared] table."
            )
            raise table.error(f"{error} {advice}", "domain") from None
    return combined


def _combined(task: Task, other: Task) -> Task:
    """A task with the declarations of both tasks, for reading patterns.

    Raises `UsageError` if the tasks declare one name differently.
    """
    if task is other:
        return task
    task = extended(task, vocabulary(other))
    for name, action in other.domain.actions.items():
        require_same_signature(task.domain.actions.get(name), action)
    return replace(task, domain=replace(task.domain, actions={**other.domain.actions, **task.domain.actions}))


def _party(
    name: str,
    model: _AgentFiles,
    common_values: Mapping[str, ValueTable],
    combined: Task | None,
    is_private: bool,
) -> Party:
    table, task, names = model
    prefers, values = _values(model, common_values, is_private)
    uncertain = tuple(_uncertain(entry, model) for entry in table.uncertain)
    norms = tuple(_norm(entry, model, combined, n) for n, entry in enumerate(table.norms, 1))
    task = task.with_problem(uncertain=uncertain) if uncertain else task
    default_library = 0 if "plans" in table else LIBRARY
    return Party(
        name,
        replace(task, norms=norms) if norms else task,
        prefers,
        values,
        plans=tuple(map(names, _plans(table))),
        library=default_library if table.library is None else table.library,
        confidence=table.confidence,
        beliefs=tuple(filter(None, (_firmness(entry, model) for entry in table.beliefs))),
        strategy=table.strategy or None,
        names=names,
        heard_of={
            kind: frozenset(getattr(names, kind).get(n, n) for n in map(str.lower, heard))
            for kind, heard in table.heard_of
            if kind in table.heard_of
        },
        shares_risk=table.share_risk,
    )


def _values(
    model: _AgentFiles, common: Mapping[str, ValueTable], is_private: bool
) -> tuple[tuple[Value, ...], dict[str, Value]]:
    """The values that the agent prefers, in order, and all the values that it can state."""
    table, task, _ = model
    own = table.values if isinstance(table, IncludedFile) else {}
    defined = {**common, **{printable(name): value for name, value in own.items()}}
    wanted = list(map(printable, table.prefers))
    values = {**preference_values(task), "time": TIME, task.default_value.name: task.default_value}
    if table.uncertain or "safety" in wanted:
        from planning.uncertainty.safety import SAFETY  # Slow to import, and most scenarios do not need it.

        values["safety"] = SAFETY
    for name, value_table in defined.items():
        try:
            values[name] = _value(name, value_table, task)
        except InputError:
            if name in wanted:  # An agent need not be able to read a value that only others hold.
                raise
    for name in wanted:
        if name not in values:
            hint = suggestion(name, values) or f" Add a table [values.{name}]."
            raise table.error(f"the value {name} is not defined.{hint}", "prefers")
    defaults = default_values(task)
    if is_private and task.problem.metric == TIME.measure:
        # A party cannot count the others' steps, so its (total-time) is the end of all work.
        defaults = (TIME,)
    prefers = tuple(values[n] for n in wanted or dict.fromkeys(value.name for value in defaults))
    return prefers, {
        n: value for n, value in values.items() if n in defined or value in prefers or value.gauge
    }


def _uncertain(table: UncertainTable, model: _AgentFiles) -> Uncertain:
    with table.blaming("about"):
        pattern = parse_pattern(in_common_names(table.about, model.names), model.task)
    if not model.task.domain.actions[pattern.name].durative:
        raise table.error(f"{pattern.name} is instantaneous, so it has no duration to be uncertain.", "about")
    own = DurationRange(table.shortest, table.longest, table.likeliest)
    if own.fault:
        raise table.error(own.fault, "shortest" if own._replace(likeliest=None).fault else "likeliest")
    return Uncertain(pattern, own)


def _performs(name: str, model: _AgentFiles) -> tuple[Call, ...] | None:
    """The patterns of the steps that the agent performs. In a pattern, `{name}` stands for the agent's own name."""
    table, task, names = model
    performed = [in_common_names(text.replace("{name}", name), names) for text in table.performs]
    with table.blaming("performs"):
        return tuple(parse_pattern(text, task) for text in performed) if "performs" in table else None


def _value(name: str, table: ValueTable, task: Task) -> Value:
    if "minimize" in table and "maximize" in table:
        raise table.error("a value has minimize or maximize, not both.", "maximize")
    parts: dict[str, Any] = {}
    for key in sorted(table.model_fields_set):
        text = table.text(key)
        with table.blaming(key):
            if key in ("minimize", "maximize"):
                parts["measure"] = Metric(key, parse_quantity(text, task))
            else:
                parts[key] = parse_condition(text, task, final=True)
    return Value(name, **parts)


def _plans(table: PartyTable) -> Iterator[Plan]:
    for name in table.plans:
        path = table.file("plans", name)
        if path.is_dir() or path.suffix == ".json":
            from planning.library import read_library  # Only this needs the library's imports.

            yield from read_library(path)
        else:
            yield read_plan(path)


def _firmness(table: BeliefTable, model: _AgentFiles) -> Firmness | None:
    """The entry, or None if it is for hearsay that the model no longer has. What it has now is the agent's own."""
    task, text = model.task, in_common_names(table.about.strip().lower(), model.names)
    if "heard" in table and belief_in(task, text).claim != table.heard:
        return None
    about: Topic = text
    if text.startswith("("):
        with table.blaming("about"):
            about = parse_variable(text, task)
    elif text not in task.domain.actions:
        hint = suggestion(text, task.domain.actions) or " A fact or a fluent goes in parentheses."
        raise table.error(f"the domain has no action {text}.{hint}", "about")
    source = table.source or None
    if "reasons" in table:
        from dialogue.beliefs.reasons import with_reasons  # Only reasons need the prover.

        belief = with_reasons(belief_in(task, str(about)), table.reasons, table.level, table)
        return Firmness(about, belief.level, source, belief.reasons)
    return Firmness(about, table.need("level"), source, heard_from=tuple(table.heard_from))


def _norm(table: NormTable, model: _AgentFiles, combined: Task | None, number: int) -> Norm:
    name = printable(table.name).strip() or f"norm-{number}"
    if len(table.model_fields_set - {"name"}) != 1:
        raise table.error("a norm has exactly one of forbid, always and deadline.")
    if table.forbid is not None:
        with table.blaming("forbid"):
            return Forbid(
                name, _forbidden(table, in_common_names(table.forbid, model.names), model.task, combined)
            )
    if table.always is not None:
        with table.blaming("always"):
            return Always(name, parse_condition(in_common_names(table.always, model.names), model.task))
    return Deadline(name, table.need("deadline"))


def _forbidden(table: NormTable, text: str, task: Task, combined: Task | None) -> Call:
    """The pattern of a `forbid` norm, which may name another agent's action or object.

    If only one agent's files were read, such a name cannot be checked, and is accepted with a warning.
    """
    try:
        return parse_pattern(text, combined or task)
    except InputError as error:
        words = text.lower().strip().removeprefix("(").removesuffix(")").split()
        all_names = words and all(NAME.fullmatch(word.removeprefix("?")) for word in words)
        well_formed = all_names and text.strip().startswith("(")
        own = task.domain.actions.get(words[0]) if words else None
        if combined or not well_formed or (own and len(own.parameters) != len(words) - 1):
            raise
        _log.warning("%s It is taken to be another agent's.", table.error(error.cause, "forbid"))
        return Call(words[0], tuple(words[1:]))
