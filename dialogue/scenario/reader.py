"""Reading a scenario file, or making a scenario from PDDL files alone. docs/scenarios.md says what the keys mean."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date, datetime, time
from functools import cache, reduce
from typing import Annotated

from dialogue.beliefs.belief import NAME
from dialogue.beliefs.terms import extended, require_same_signature, vocabulary
from dialogue.scenario.model import Party, Scenario
from dialogue.scenario.party_reader import CommonKeys, IncludedFile, PartyReader, PartyTable, ValueTable
from dialogue.scenario.sharing import Shared
from dialogue.scenario.stakes import MoneyTable
from dialogue.scenario.team_config import Groups, TeamTable
from dialogue.support.clock import SECONDS, Clock, Unit, zone_named
from dialogue.support.toml import Named, Subtable, TomlFile, TomlTable, between, chosen, read_by, texts
from planning.errors import UsageError, suggestion
from planning.files import PathLike
from planning.model.norm import TIME
from planning.model.task import Task, default_values
from planning.pddl.reader import read_task
from planning.words import printable

FORMAT = 1

NOBODY = "(nobody)"
"""With this as `only`, `read_scenario` reads just what all agents know, and opens no PDDL file."""

AGENT_NAME = re.compile(r"\w[\w-]{0,63}")
"""An agent's name is also the name of its folder of results."""


def _bare_names(value: object) -> tuple[str, ...]:
    names = sorted({text.strip().lower() for text in texts(value)})
    for name in names:
        if not NAME.fullmatch(name):
            raise ValueError(f'lists bare names, such as "cleaned", and not "{name}".')
    return tuple(names)


def _date(value: object) -> datetime:
    expected = "is a date and time, such as 2027-03-01T06:00:00Z"
    if isinstance(value, str):
        try:
            return datetime.fromisoformat(value.strip())
        except ValueError:
            raise ValueError(f'{expected}, and not "{value}".') from None
    if not isinstance(value, date):
        raise ValueError(f"{expected}.")
    return value if isinstance(value, datetime) else datetime.combine(value, time())


def _unit(value: object) -> str:
    singular = str(value).strip().lower().removesuffix("s")
    return singular if singular in SECONDS else chosen(SECONDS, value)


_BareNames = Annotated[tuple[str, ...], read_by(_bare_names)]


class SharedTable(TomlTable):
    types: _BareNames = ()
    predicates: _BareNames = ()
    functions: _BareNames = ()

    def shared(self) -> Shared:
        if not self.predicates and not self.functions:
            cause = "[shared] lists no predicates and no functions, so the parties have nothing to agree on."
            raise self.error(cause)
        return Shared(self.types, self.predicates, self.functions)


class ClockTable(TomlTable):
    start: Annotated[datetime, read_by(_date)]
    unit: Annotated[Unit, read_by(_unit)]
    zone: str = ""

    def clock(self) -> Clock:
        if zone := self.zone.strip():
            with self.blaming("zone"):
                zone_named(zone)
        with self.blaming("start"):
            return Clock(self.start, self.unit, zone or None)


class AgentTable(TomlTable, extra="allow"):
    """What all agents read of a table `[agents.NAME]`. A mistake in a private value stops only that agent."""

    later_keys = tuple(PartyTable.model_fields)
    count: Annotated[int, between(1, 2000)] | None = None
    may_propose: bool = True
    include: object = None  # Only its own agent looks for the file.

    def private_keys(self) -> PartyTable:
        """The rest of this table, or the file that it includes."""
        if "include" in self:
            return TomlFile(self.file("include"), FORMAT).read(IncludedFile)
        return self.read_later_keys(PartyTable)


class ScenarioFile(TomlTable):
    format: int = 1
    values: Named[ValueTable]
    agents: Named[AgentTable]
    team: Subtable[TeamTable]
    shared: SharedTable | None = None
    clock: ClockTable | None = None
    money: MoneyTable | None = None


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
    shared = top.shared.shared() if top.shared else None
    clock, unit = top.clock.clock() if top.clock else None, top.money.checked_unit() if top.money else None
    if top.money and not shared:
        raise top.money.error(
            "[money] needs a [shared] table. Only private parties state prices and pay each other."
        )
    groups = _groups(top)
    agents = {agent: top.agents[group] for group, members in groups.items() for agent in members}
    if only not in (None, NOBODY, *agents):
        raise top.error(f"there is no agent {only}.{suggestion(str(only), agents)}", "agents")

    # The agents of one table share its model. So do tables with the same files, unless they have `names`.
    wanted = {group: [n for n in members if only in (None, n)] for group, members in groups.items()}
    read = cache(read_task)
    readers = {g: PartyReader(top.agents[g].private_keys(), read) for g in groups if wanted[g]}
    for reader in readers.values():
        if shared and (cause := shared.misfit(reader.task)):
            raise reader.table.error(cause, "domain")
    # A norm may forbid any agent's action, unless the models are private.
    combined = None if shared or only else _declarations(readers.values())

    parties: dict[str, Party] = {}
    for group, reader in readers.items():
        party = reader.party(
            CommonKeys(top.values, clock, bool(shared), bool(unit)), reader.task if shared else combined
        )
        for name in wanted[group]:
            parties[name] = replace(party, name=name, performs=reader.performs(name))
    values = {printable(name): table for name, table in top.values.items()}
    for name, table in values.items():
        if only is None and not any(name in party.values for party in parties.values()):
            table.value(name, next(iter(parties.values())).task)  # No agent can read it: raise its error.

    return Scenario(
        agents=tuple(agents),
        proposers=tuple(name for name, table in agents.items() if table.may_propose),
        values=tuple(dict.fromkeys([*values, "time", "metric"])),
        parties=parties,
        team=top.team.config(groups, {name: party.task for name, party in parties.items()}),
        shared=shared,
        clock=clock,
        money=unit,
    )


def _groups(top: ScenarioFile) -> Groups:
    """The agents that each table declares: `NAME` alone, or with a `count`, `NAME1`, `NAME2` and so on."""
    groups, taken = {}, set[str]()
    for group, table in top.agents.items():
        groups[group] = [f"{group}{n}" for n in range(1, table.count + 1)] if table.count else [group]
        for name in groups[group]:
            if cause := _take_name(name, taken):
                raise table.error(cause)
        for key in table.later_keys:
            if "include" in table and key in table:
                raise table.error(f"{key} belongs in the file that this agent includes.", key)
    if len(taken) < 2:
        raise top.error("a scenario needs two or more agents, each as a table [agents.NAME].", "agents")
    return groups


def _take_name(name: str, taken: set[str]) -> str | None:
    """Add an agent's name to those that are taken, or say why it cannot be one."""
    if not AGENT_NAME.fullmatch(name) or name.casefold() in taken:
        rule = "is made of letters, digits, - and _, and differs from the others in more than case"
        return f"{name!r} cannot name an agent. An agent's name {rule}."
    taken.add(name.casefold())
    return None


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


def _declarations(readers: Iterable[PartyReader]) -> Task | None:
    """A task with the declarations of all the models. Raises `InputError` if they declare one name differently."""
    combined, seen = None, set()
    for reader in readers:
        if id(reader.task) in seen:
            continue
        seen.add(id(reader.task))
        try:
            combined = _combined(combined or reader.task, reader.task)
        except UsageError as error:
            advice = "say so with names. If the models are private, add a [shared] table."
            raise reader.table.error(f"{error} If they mean the same, {advice}", "domain") from None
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
