"""Writing scenarios: a new one for some models, and the one from which the next dialogue starts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

import tomli_w

from dialogue.beliefs.claims import StatedNorm, belief_in
from dialogue.scenario.model import LIBRARY, Firmness, Party, Scenario
from dialogue.scenario.reader import FORMAT
from dialogue.support.clock import Clock, is_unclear
from planning.model.norm import TIME, Deadline, DueTime, Norm, Value
from planning.model.renaming import Renaming
from planning.model.task import Task, preference_values
from planning.pddl.writer import domain_text, problem_text

MAIN, NEXT, OWN = "scenario.toml", "next.toml", "agent.toml"

_NEXT_HEADING = (
    "# The next dialogue can start from here. Edit the agents' files, then `planmoot argue next.toml`.\n"
)
_OWN_HEADING = (
    "# What this agent prefers and forbids, and how it knows what it believes.\n"
    "# A belief that it heard counts as hearsay only while its model still says what it heard.\n"
)


def scenario_files(
    agents: Mapping[str, tuple[Task, dict[str, Any]]], under: str = "", **top: object
) -> dict[str, str]:
    """The text of each file of a new scenario, by its name. Each agent has its task and the other keys of its table.

    The agents' folders start with `under`. `top` has the other tables of the main file.
    """
    texts, tables = dict[str, str](), {}
    for name, (task, keys) in agents.items():
        domain, problem = model = model_files(under + name, task)
        texts |= model
        tables[name] = {"domain": domain, "problem": problem, **keys}
    return texts | {MAIN: _text({"format": FORMAT, **top, "agents": tables})}


def model_files(folder: str, task: Task) -> dict[str, str]:
    return {f"{folder}/domain.pddl": domain_text(task), f"{folder}/problem.pddl": problem_text(task)}


def next_scenario_files(scenario: Scenario, parties: Mapping[str, Party]) -> dict[str, str]:
    """The text of each file by its name in the folder of results. `parties` are those whose models are there.

    All may see `next.toml`, which includes one file for each agent.
    Under a `[shared]` table each model is in its party's own names, and only the party's own files have a private word.
    """
    are_values_public = not scenario.shared and len(parties) == len(scenario.agents)
    vocabulary = () if scenario.shared else scenario.values
    named: dict[str, Any] = {name: {} for name in vocabulary if name not in ("time", "metric")}
    top: dict[str, Any] = {"format": FORMAT, "values": named, "agents": {}}
    if scenario.clock:
        top["clock"] = _clock(scenario.clock)
    if scenario.shared:
        top["shared"] = vars(scenario.shared)
    if scenario.money:
        top["money"] = {"unit": scenario.money}
    for name in scenario.agents:
        top["agents"][name] = {"include": f"{name}/{OWN}"}
        if name not in scenario.proposers:
            top["agents"][name]["may_propose"] = False
    texts = {}
    for name, party in parties.items():
        names = party.names if scenario.shared else Renaming()
        plans = dict(_plan_files(party, names.inverse))
        table = _agent_table(party, names, list(plans))
        if are_values_public:
            named.update(table.pop("values"))
        texts[f"{name}/{OWN}"] = _OWN_HEADING + _text({"format": FORMAT, **table})
        texts |= {f"{name}/{file}": text for file, text in plans.items()}
    return {NEXT: _NEXT_HEADING + _text(top), **texts}


def _text(table: Mapping[str, Any]) -> str:
    return tomli_w.dumps({key: value for key, value in table.items() if value not in ({}, [], None)})


def _clock(clock: Clock) -> dict[str, Any]:
    """In a zone the start has no offset, so that its date alone can be edited."""
    if clock.zone is None:
        return {"start": clock.start, "unit": clock.unit}
    start = clock.start if is_unclear(clock.start) else clock.start.replace(tzinfo=None)
    return {"start": start, "unit": clock.unit, "zone": clock.zone}


def _plan_files(party: Party, own: Renaming) -> Iterator[tuple[str, str]]:
    """Each plan that the party was given, in a file that keeps its name if it can."""
    taken = set()
    for number, plan in enumerate(party.plans, 1):
        name = plan.name or ""
        is_usable = re.fullmatch(r"\w[\w .-]{0,99}", name) and name.casefold() not in taken
        taken.add(name.casefold())
        yield f"plans/{name if is_usable else f'+{number}'}.plan", str(own(plan))


def _agent_table(party: Party, names: Renaming, plans: list[str]) -> dict[str, Any]:
    own, task = names.inverse, party.task
    return {
        "domain": "domain.pddl",
        "problem": "problem.pddl",
        "prefers": [value.name for value in party.prefers],
        "plans": plans,
        "library": None if party.library == (0 if plans else LIBRARY) else party.library,
        "confidence": party.confidence,
        "performs": None if party.performs is None else tuple(str(own(call)) for call in party.performs),
        "strategy": party.strategy,
        "share_risk": party.shares_risk or None,
        "heard_goals": [str(own(goal)) for goal in party.heard_goals],
        "names": {old: new for kind in vars(names).values() for old, new in kind.items()},
        "heard_of": {
            kind: sorted(getattr(own, kind).get(name, name) for name in heard)
            for kind, heard in party.heard_of.items()
            if heard
        },
        "values": {name: _value(value) for name, value in party.values.items() if _is_written(value, task)},
        "norms": [_norm(own(norm)) for norm in task.norms if not isinstance(norm, DueTime)],
        "due": [_due(own(due)) for due in task.due_times],
        "uncertain": [
            {"about": str(own(pattern))}
            | {key: _number(n) for key, n in span._asdict().items() if n is not None}
            for pattern, span in task.problem.uncertain
        ],
        "beliefs": [_belief(entry, task, own) for entry in party.beliefs],
    }


def _is_written(value: Value, task: Task) -> bool:
    built_in = (TIME, task.default_value, *preference_values(task).values())
    return not value.gauge and not value.adds_lateness and value not in built_in


def _value(value: Value) -> dict[str, str]:
    parts = {"promoted_if": value.promoted_if, "demoted_if": value.demoted_if}
    measure = {value.measure.direction: str(value.measure.quantity)} if value.measure else {}
    return measure | {key: str(condition) for key, condition in parts.items() if condition is not None}


def _norm(norm: Norm) -> dict[str, Any]:
    stated = StatedNorm.of(norm)
    return {"name": norm.name, stated.kind: _number(norm.time) if isinstance(norm, Deadline) else stated.rule}


def _due(due: DueTime) -> dict[str, Any]:
    numbers = {"by": due.time, "rate": due.rate, "once": due.once}
    return {"fact": str(due.condition)} | {key: _number(n) for key, n in numbers.items() if n is not None}


def _number(number: Fraction) -> float:
    return int(number) if number.denominator == 1 else float(number)


def _belief(entry: Firmness, task: Task, own: Renaming) -> dict[str, Any]:
    about = (
        own.actions.get(entry.about, entry.about) if isinstance(entry.about, str) else str(own(entry.about))
    )
    table: dict[str, Any] = {"about": about, **({"source": entry.source} if entry.source else {})}
    if entry.reasons:
        strata = defaultdict(list)
        for stratum, formula in entry.reasons:
            strata[str(stratum)].append(formula)
        return table | {"reasons": dict(strata)}
    heard = {"heard": belief_in(task, str(entry.about)).claim, "heard_from": entry.heard_from}
    return table | {"level": entry.level} | (heard if entry.heard_from else {})
