"""An agent's private keys in a scenario, and reading them into its `Party`. docs/scenarios.md says what they mean."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from dialogue.beliefs.belief import NAME, Level
from dialogue.beliefs.claims import Topic, belief_in
from dialogue.beliefs.strata import FormulasInStrata
from dialogue.scenario.model import LIBRARY, Firmness, Party
from dialogue.scenario.stakes import DueTable, cost_fault, due_times
from dialogue.support.clock import Clock
from dialogue.support.toml import Array, Choice, Named, NonNegative, Subtable, Texts, TomlTable, between
from planning.errors import InputError, suggestion
from planning.model.expression import conjunction, conjuncts
from planning.model.norm import TIME, Always, Deadline, Forbid, Norm, Value
from planning.model.plan import Call, Plan
from planning.model.problem import Metric
from planning.model.renaming import Renaming, declared_names
from planning.model.task import Task, cost_value, default_values, preference_values
from planning.model.uncertain import DurationRange, Uncertain
from planning.pddl.fragments import parse_condition, parse_pattern, parse_quantity, parse_variable
from planning.pddl.plans import read_plan
from planning.words import printable

_log = logging.getLogger(__name__)


class ValueTable(TomlTable):
    """Each key must hold text. That is checked later, since a mistake stops only an agent that holds the value."""

    minimize: object = None
    maximize: object = None
    promoted_if: object = None
    demoted_if: object = None

    def value(self, name: str, task: Task) -> Value:
        if "minimize" in self and "maximize" in self:
            raise self.error("a value has minimize or maximize, not both.", "maximize")
        parts: dict[str, Any] = {}
        for key in sorted(self.model_fields_set):
            with self.blaming(key):
                if key in ("minimize", "maximize"):
                    parts["measure"] = Metric(key, parse_quantity(self.text(key), task))
                else:
                    parts[key] = parse_condition(self.text(key), task, final=True)
        return Value(name, **parts)


class BeliefTable(TomlTable):
    about: str
    level: Choice[Level] | None = None
    source: str = ""
    reasons: FormulasInStrata
    heard: str | None = None
    heard_from: Texts


class NormTable(TomlTable):
    name: str = ""
    forbid: str | None = None
    always: str | None = None
    deadline: NonNegative | None = None


class UncertainTable(TomlTable):
    about: str
    shortest: NonNegative
    longest: NonNegative
    likeliest: NonNegative | None = None


class HeardOfTable(TomlTable):
    objects: Texts
    predicates: Texts
    actions: Texts


class PartyTable(TomlTable):
    """An agent's private keys."""

    domain: str
    problem: str
    names: Named[str]
    prefers: Texts
    plans: Texts
    library: Annotated[int, between(0, 1000)] | None = None
    confidence: Choice[Level] = "reported"
    performs: Texts
    strategy: str = ""
    beliefs: Array[BeliefTable]
    norms: Array[NormTable]
    due: Array[DueTable]
    uncertain: Array[UncertainTable]
    share_risk: bool = False
    heard_of: Subtable[HeardOfTable]
    heard_goals: Texts


class IncludedFile(PartyTable):
    format: int = 1
    values: Named[ValueTable]


class CommonKeys(NamedTuple):
    """What the rest of the scenario means for every agent's table."""

    values: Mapping[str, ValueTable]
    clock: Clock | None
    is_private: bool
    has_money: bool


class PartyReader:
    """Reads one agent's table in two stages: first its `task`, and then its `party`, whose norms need all the tasks.

    The `task` is in the common names, and `names` leads to them from those of the agent's files.
    """

    def __init__(self, table: PartyTable, read_task: Callable[[Path, Path], Task]) -> None:
        task = read_task(table.file("domain"), table.file("problem"))
        self.table, self.names = table, _renaming(table, task)
        self.task = self.names(task)
        # A model that a dialogue wrote has everyone's goals. In the next dialogue the others state theirs again.
        if heard := set(map(self._in_common_names, table.heard_goals)):
            own = (goal for goal in conjuncts(self.task.problem.goal) if str(goal) not in heard)
            self.task = self.task.with_problem(goal=conjunction(own))

    def party(self, common: CommonKeys, combined: Task | None) -> Party:
        """The party, still without its name and what it `performs`, which differ among the agents of one table.

        `combined` declares all that a norm may forbid. It is None if only one agent's files are read.
        """
        table, names = self.table, self.names
        uncertain = tuple(map(self._uncertain, table.uncertain))
        norms = tuple(self._norm(entry, number, combined) for number, entry in enumerate(table.norms, 1))
        norms += tuple(due_times(table.due, self.task, common.clock, self._in_common_names))
        task = self.task.with_problem(uncertain=uncertain) if uncertain else self.task
        task = replace(task, norms=norms) if norms else task
        if (common.has_money or table.due) and (cause := cost_fault(task)):
            raise table.error(cause, "problem")
        prefers, values = self._values(task, common)
        default_library = 0 if "plans" in table else LIBRARY
        return Party(
            "",
            task,
            prefers,
            values,
            plans=tuple(map(names, self._plans())),
            library=default_library if table.library is None else table.library,
            confidence=table.confidence,
            beliefs=tuple(filter(None, map(self._firmness, table.beliefs))),
            strategy=table.strategy or None,
            names=names,
            heard_of={
                kind: frozenset(getattr(names, kind).get(n, n) for n in map(str.lower, heard))
                for kind, heard in table.heard_of
                if kind in table.heard_of
            },
            shares_risk=table.share_risk,
        )

    def performs(self, agent: str) -> tuple[Call, ...] | None:
        """The patterns of the steps that the agent performs. In a pattern, `{name}` stands for the agent's name."""
        texts = [self._in_common_names(text.replace("{name}", agent)) for text in self.table.performs]
        with self.table.blaming("performs"):
            return (
                tuple(parse_pattern(text, self.task) for text in texts) if "performs" in self.table else None
            )

    def _in_common_names(self, pddl: str) -> str:
        """A piece of PDDL from the table, which may use either the agent's own names or the common ones."""
        common = {own: new for kind in vars(self.names).values() for own, new in kind.items()}
        return re.sub(rf"\??{NAME.pattern}", lambda word: common.get(word[0].lower(), word[0]), pddl)

    def _values(self, task: Task, common: CommonKeys) -> tuple[tuple[Value, ...], dict[str, Value]]:
        """The values that the agent prefers, in order, and all the values that it can state."""
        table = self.table
        own = table.values if isinstance(table, IncludedFile) else {}
        defined = {printable(name): value for name, value in {**common.values, **own}.items()}
        wanted = list(map(printable, table.prefers))
        values = {**preference_values(task), "time": TIME, task.default_value.name: task.default_value}
        values.setdefault("cost", cost_value(task))
        if table.uncertain or "safety" in wanted:
            from planning.uncertainty.safety import SAFETY  # Slow to import, and most scenarios lack it.

            values["safety"] = SAFETY
        for name, value_table in defined.items():
            try:
                values[name] = value_table.value(name, task)
            except InputError:
                if name in wanted:  # An agent need not be able to read a value that only others hold.
                    raise
        for name in wanted:
            if name not in values:
                hint = suggestion(name, values) or f" Add a table [values.{name}]."
                raise table.error(f"the value {name} is not defined.{hint}", "prefers")
        defaults = default_values(task, common.has_money)
        if defaults[0].adds_lateness and not wanted and "cost" in defined:
            raise table.error(
                "[values.cost] hides the built-in cost, which has this agent's charges for lateness. "
                "Give that value another name, or say what the agent prefers."
            )
        if common.is_private and task.problem.metric == TIME.measure and not defaults[0].adds_lateness:
            # A party cannot count the others' steps, so its (total-time) is the end of all work.
            defaults = (TIME,)
        prefers = tuple(values[n] for n in wanted or dict.fromkeys(value.name for value in defaults))
        stated = {n: value for n, value in values.items() if n in defined or value in prefers or value.gauge}
        return prefers, stated

    def _uncertain(self, entry: UncertainTable) -> Uncertain:
        with entry.blaming("about"):
            pattern = parse_pattern(self._in_common_names(entry.about), self.task)
        if not self.task.domain.actions[pattern.name].durative:
            raise entry.error(
                f"{pattern.name} is instantaneous, so it has no duration to be uncertain.", "about"
            )
        own = DurationRange(entry.shortest, entry.longest, entry.likeliest)
        if own.fault:
            raise entry.error(own.fault, "shortest" if own._replace(likeliest=None).fault else "likeliest")
        return Uncertain(pattern, own)

    def _plans(self) -> Iterator[Plan]:
        for name in self.table.plans:
            path = self.table.file("plans", name)
            if path.is_dir() or path.suffix == ".json":
                from planning.library import read_library  # Only this needs the library's imports.

                yield from read_library(path)
            else:
                yield read_plan(path)

    def _firmness(self, entry: BeliefTable) -> Firmness | None:
        """The entry, or None if it is for hearsay that the model no longer has. What it has now is the agent's own."""
        task, text = self.task, self._in_common_names(entry.about.strip().lower())
        if "heard" in entry and belief_in(task, text).claim != entry.heard:
            return None
        about: Topic = text
        if text.startswith("("):
            with entry.blaming("about"):
                about = parse_variable(text, task)
        elif text not in task.domain.actions:
            hint = suggestion(text, task.domain.actions) or " A fact or a fluent goes in parentheses."
            raise entry.error(f"the domain has no action {text}.{hint}", "about")
        source = entry.source or None
        if "reasons" in entry:
            from dialogue.beliefs.reasons import with_reasons  # Only reasons need the prover.

            belief = with_reasons(belief_in(task, str(about)), entry.reasons, entry.level, entry)
            return Firmness(about, belief.level, source, belief.reasons)
        return Firmness(about, entry.need("level"), source, heard_from=tuple(entry.heard_from))

    def _norm(self, entry: NormTable, number: int, combined: Task | None) -> Norm:
        name = printable(entry.name).strip() or f"norm-{number}"
        if len(entry.model_fields_set - {"name"}) != 1:
            raise entry.error("a norm has exactly one of forbid, always and deadline.")
        if entry.deadline is not None:
            return Deadline(name, entry.deadline)
        if entry.always is not None:
            with entry.blaming("always"):
                return Always(name, parse_condition(self._in_common_names(entry.always), self.task))
        text = self._in_common_names(entry.text("forbid"))
        try:
            return Forbid(name, parse_pattern(text, combined or self.task))
        except InputError as error:
            placed = entry.error(error.cause, "forbid")
        # The pattern may name another agent's action or object. Without that agent's files, only its form is checked.
        words = text.lower().strip().removeprefix("(").removesuffix(")").split() or [""]
        well_formed = text.strip().startswith("(") and all(NAME.fullmatch(w.removeprefix("?")) for w in words)
        own = self.task.domain.actions.get(words[0])
        if combined or not well_formed or (own and len(own.parameters) != len(words) - 1):
            raise placed
        _log.warning("%s It is taken to be another agent's.", placed)
        return Forbid(name, Call(words[0], tuple(words[1:])))


def _renaming(table: PartyTable, task: Task) -> Renaming:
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
            raise table.error(f'"{new}" cannot be a name in PDDL.', "names", key)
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
