"""Reading a scenario file, or making a scenario from PDDL files alone."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, reduce
from typing import NamedTuple, cast

from dialogue.beliefs.belief import LEVELS, NAME, Level
from dialogue.beliefs.claims import Topic, belief_in
from dialogue.beliefs.reasons import read_reasons
from dialogue.beliefs.terms import extended, require_same_signature, vocabulary
from dialogue.scenario.clock_table import read_clock
from dialogue.scenario.hearsay import HEARD_KINDS
from dialogue.scenario.model import LIBRARY, Firmness, Party, Scenario
from dialogue.scenario.sharing import in_common_names, read_names, read_shared
from dialogue.scenario.team_config import declared_agents, read_team_config
from dialogue.support.toml import Route, Table, read_toml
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
from planning.uncertainty.safety import SAFETY
from planning.words import printable

_log = logging.getLogger(__name__)

FORMAT = 1
MAX_LIBRARY = 1000

NOBODY = "(nobody)"
"""With this as `only`, `read_scenario` reads just what all agents know, and opens no PDDL file."""

AGENT_NAME = re.compile(r"\w[\w-]{0,63}")
"""An agent's name is also the name of its folder of results."""
_NAMING = (
    "An agent's name is made of letters, digits, - and _, and differs from the others in more than case."
)
_AGENT_KEYS = (
    *("domain", "problem", "names", "prefers", "plans", "library", "confidence", "performs", "strategy"),
    *("beliefs", "norms", "uncertain", "share_risk", "heard_of", "heard_goals"),
)
_PUBLIC_KEYS = ("count", "may_propose", "include")
"""The keys of an agent that stay in the scenario's own file."""


class _Model(NamedTuple):
    """An agent's table, its task in the common names, and the renaming that led to them."""

    table: Table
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
    top = read_toml(path, FORMAT)
    top.only("format", "values", "agents", "team", "shared", "clock")
    shared = read_shared(top.table("shared")) if "shared" in top else None
    values = {printable(name): table for name, table in top.named("values").items()}
    declared = top.named("agents")
    groups = {name: declared_agents(name, table) for name, table in declared.items()}
    agents = {agent: declared[name] for name, members in groups.items() for agent in members}
    if len(agents) < 2:
        raise top.error("a scenario needs two or more agents, each as a table [agents.NAME].", "agents")
    if bad := _misnamed([agent for members in groups.values() for agent in members]):
        raise agents[bad].error(f"{bad!r} cannot name an agent. {_NAMING}")
    if only not in (None, NOBODY, *agents):
        raise top.error(f"there is no agent {only}.{suggestion(str(only), agents)}", "agents")
    for table in agents.values():
        table.only(*_PUBLIC_KEYS, *(() if "include" in table else _AGENT_KEYS))
    read = [name for name in agents if only in (None, name)]
    included = {
        route: _included(table) for route, table in {agents[n].route: agents[n] for n in read}.items()
    }
    own_values = {
        route: {printable(n): t for n, t in table.named("values").items()}
        for route, table in included.items()
    }
    for table in (*values.values(), *(table for own in own_values.values() for table in own.values())):
        table.only("minimize", "maximize", "promoted_if", "demoted_if")
    models = dict(zip(included, _models(included.values()), strict=True))
    for table, task, _ in models.values():
        if shared and (cause := shared.misfit(task)):
            raise table.error(cause, "domain")
    combined = None if shared else _declarations(models.values())
    parties: dict[str, Party] = {}
    first_of_group: dict[Route, Party] = {}
    for name in read:
        route = agents[name].route
        model = models[route]
        if first := first_of_group.get(route):
            parties[name] = replace(first, name=name, performs=_performs(name, model))
        else:
            forbiddable = model.task if shared else None if only else combined
            parties[name] = first_of_group[route] = _party(
                name, model, values | own_values[route], forbiddable, is_private=bool(shared)
            )
    for name, table in values.items():
        if only is None and not any(name in party.values for party in parties.values()):
            _value(name, table, parties[read[0]].task)  # No agent can read it: raise its error.
    proposers = tuple(name for name, table in agents.items() if table.get("may_propose", bool, True))
    team = read_team_config(top.table("team"), groups, {name: party.task for name, party in parties.items()})
    names = tuple(dict.fromkeys([*values, "time", "metric"]))
    clock = read_clock(top.table("clock")) if "clock" in top else None
    return Scenario(tuple(agents), proposers, names, parties, team, shared, clock)


def _included(agent: Table) -> Table:
    """The agent's table, or the file that it includes. That file may define values of the agent's own."""
    if "include" not in agent:
        return agent
    own = read_toml(agent.file("include"), FORMAT)
    own.only("format", "values", *_AGENT_KEYS)
    return own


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
    if bad := _misnamed(list(tasks)):
        raise UsageError(f"{bad!r} cannot name an agent. {_NAMING}")
    reduce(_combined, tasks.values())
    parties = {}
    for name, task in tasks.items():
        values = {value.name: value for value in (*(default_values(task) if task.preferences else ()), TIME)}
        parties[name] = Party(name, task, tuple(values.values()), values)
    return Scenario(tuple(tasks), tuple(tasks), ("time",), parties)


def _misnamed(names: list[str]) -> str | None:
    """The first name that is not allowed, or that repeats an earlier name apart from letter case."""
    folded = [name.casefold() for name in names]
    wrong = (n for i, n in enumerate(names) if not AGENT_NAME.fullmatch(n) or folded.index(n.casefold()) < i)
    return next((name or " " for name in wrong), None)


def _models(tables: Iterable[Table]) -> Iterator[_Model]:
    """The model of each agent's table. Agents with the same files and no `names` share one task."""
    read = cache(read_task)
    for table in tables:
        task = read(table.file("domain"), table.file("problem"))
        names = read_names(table, task)
        yield _Model(table, _without_heard_goals(table, names(task), names), names)


def _without_heard_goals(table: Table, task: Task, names: Renaming) -> Task:
    """The model that a dialogue wrote has everyone's goals. The others will state theirs again, or new ones."""
    heard = {in_common_names(text, names) for text in table.texts("heard_goals")}
    own = (goal for goal in conjuncts(task.problem.goal) if str(goal) not in heard)
    return task.with_problem(goal=conjunction(own)) if heard else task


def _declarations(models: Iterable[_Model]) -> Task | None:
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
    name: str, model: _Model, tables: Mapping[str, Table], combined: Task | None, is_private: bool
) -> Party:
    table, task, names = model
    wanted = list(map(printable, table.texts("prefers")))
    values = {**preference_values(task), "time": TIME, task.default_value.name: task.default_value}
    uncertain = tuple(_uncertain(entry, model) for entry in table.array("uncertain"))
    if uncertain or "safety" in wanted:
        values["safety"] = SAFETY
    for value_name, value_table in tables.items():
        try:
            values[value_name] = _value(value_name, value_table, task)
        except InputError:
            if value_name in wanted:  # An agent need not be able to read a value that only others hold.
                raise
    for value_name in wanted:
        if value_name not in values:
            hint = suggestion(value_name, values) or f" Add a table [values.{value_name}]."
            raise table.error(f"the value {value_name} is not defined.{hint}", "prefers")
    defaults = default_values(task)
    if is_private and task.problem.metric == TIME.measure:
        # A party cannot count the others' steps, so its (total-time) is the end of all work.
        defaults = (TIME,)
    prefers = tuple(values[n] for n in wanted or dict.fromkeys(value.name for value in defaults))
    library = table.get("library", int, 0 if "plans" in table else LIBRARY)
    if not 0 <= library <= MAX_LIBRARY:
        raise table.error(f"library is a number of plans from 0 to {MAX_LIBRARY}.", "library")
    norms = tuple(_norm(entry, model, combined, n) for n, entry in enumerate(table.array("norms"), 1))
    task = task.with_problem(uncertain=uncertain) if uncertain else task
    return Party(
        name,
        replace(task, norms=norms) if norms else task,
        prefers,
        {n: value for n, value in values.items() if n in tables or value in prefers or value.gauge},
        tuple(map(names, _plans(table))),
        library,
        cast(Level, table.choice("confidence", LEVELS, "reported")),
        tuple(filter(None, (_firmness(entry, model) for entry in table.array("beliefs")))),
        _performs(name, model),
        table.get("strategy", str, "") or None,
        names,
        _heard_of(table.table("heard_of"), names),
        shares_risk=table.get("share_risk", bool, False),
    )


def _heard_of(table: Table, names: Renaming) -> dict[str, frozenset[str]]:
    table.only(*HEARD_KINDS)
    return {
        kind: frozenset(getattr(names, kind).get(n, n) for n in map(str.lower, table.texts(kind)))
        for kind in table.data
    }


def _uncertain(table: Table, model: _Model) -> Uncertain:
    table.only("about", *DurationRange._fields)
    with table.blaming("about"):
        pattern = parse_pattern(in_common_names(table.need("about", str), model.names), model.task)
    if not model.task.domain.actions[pattern.name].durative:
        raise table.error(f"{pattern.name} is instantaneous, so it has no duration to be uncertain.", "about")
    likeliest = table.amount("likeliest") if "likeliest" in table else None
    own = DurationRange(table.amount("shortest"), table.amount("longest"), likeliest)
    if own.fault:
        raise table.error(own.fault, "shortest" if own._replace(likeliest=None).fault else "likeliest")
    return Uncertain(pattern, own)


def _performs(name: str, model: _Model) -> tuple[Call, ...] | None:
    """The patterns of the steps that the agent performs. In a pattern, `{name}` stands for the agent's own name."""
    table, task, names = model
    performed = [in_common_names(text.replace("{name}", name), names) for text in table.texts("performs")]
    with table.blaming("performs"):
        return tuple(parse_pattern(text, task) for text in performed) if "performs" in table else None


def _value(name: str, table: Table, task: Task) -> Value:
    if "minimize" in table and "maximize" in table:
        raise table.error("a value has minimize or maximize, not both.", "maximize")
    value = Value(name)
    for key in table.data:
        text = table.need(key, str)
        with table.blaming(key):
            if key == "promoted_if":
                value = replace(value, promoted_if=parse_condition(text, task, final=True))
            elif key == "demoted_if":
                value = replace(value, demoted_if=parse_condition(text, task, final=True))
            else:
                value = replace(value, measure=Metric(key, parse_quantity(text, task)))
    return value


def _plans(table: Table) -> Iterator[Plan]:
    for name in table.texts("plans"):
        path = table.file("plans", name)
        if path.is_dir() or path.suffix == ".json":
            from planning.library import read_library  # Only this needs the library's imports.

            yield from read_library(path)
        else:
            yield read_plan(path)


def _firmness(table: Table, model: _Model) -> Firmness | None:
    """The entry, or None if it is for hearsay that the model no longer has. What it has now is the agent's own."""
    table.only("about", "level", "source", "reasons", "heard", "heard_from")
    task, text = model.task, in_common_names(table.need("about", str).strip().lower(), model.names)
    if "heard" in table and belief_in(task, text).claim != table.need("heard", str):
        return None
    about: Topic = text
    if text.startswith("("):
        with table.blaming("about"):
            about = parse_variable(text, task)
    elif text not in task.domain.actions:
        hint = suggestion(text, task.domain.actions) or " A fact or a fluent goes in parentheses."
        raise table.error(f"the domain has no action {text}.{hint}", "about")
    source = table.get("source", str, "") or None
    if "reasons" in table:
        belief = read_reasons(table, belief_in(task, str(about)))
        return Firmness(about, belief.level, source, belief.reasons)
    return Firmness(
        about, cast(Level, table.choice("level", LEVELS)), source, heard_from=tuple(table.texts("heard_from"))
    )


def _norm(table: Table, model: _Model, combined: Task | None, number: int) -> Norm:
    table.only("name", "forbid", "always", "deadline")
    name = printable(table.get("name", str, "")).strip() or f"norm-{number}"
    kinds = [key for key in table.data if key != "name"]
    if len(kinds) != 1:
        raise table.error("a norm has exactly one of forbid, always and deadline.")
    if kinds == ["deadline"]:
        return Deadline(name, table.amount("deadline"))
    task, text = model.task, in_common_names(table.need(kinds[0], str), model.names)
    with table.blaming(kinds[0]):
        if "forbid" in table:
            return Forbid(name, _forbidden(table, text, task, combined))
        return Always(name, parse_condition(text, task))


def _forbidden(table: Table, text: str, task: Task, combined: Task | None) -> Call:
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
