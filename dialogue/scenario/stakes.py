"""What a scenario says of the parties' own stakes: each `[[agents.NAME.due]]`, and `[money]`."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, time
from fractions import Fraction

from dialogue.support.clock import Clock
from dialogue.support.toml import NonNegative, TomlTable, non_negative
from planning.errors import UsageError
from planning.model.domain import IS_VIOLATED
from planning.model.expression import reads
from planning.model.norm import DueTime
from planning.model.plan import Plan
from planning.model.task import Task, cost_value
from planning.pddl.fragments import parse_condition
from planning.simulation.simulator import check
from planning.simulation.valuation import measure

LONGEST_UNIT = 20


class MoneyTable(TomlTable):
    unit: str

    def checked_unit(self) -> str:
        if not is_unit(unit := self.unit.strip()):
            raise self.error(f'unit is a name of at most {LONGEST_UNIT} characters, such as "EUR".', "unit")
        return unit


def is_unit(text: str) -> bool:
    return 0 < len(text) <= LONGEST_UNIT and text.isprintable() and not text[0].isdigit()


class DueTable(TomlTable):
    fact: str
    by: object
    rate: NonNegative | None = None
    once: NonNegative | None = None

    def time(self, clock: Clock | None) -> Fraction:
        if not isinstance(self.by, str | date | time):
            try:
                return non_negative(self.by)
            except ValueError as error:
                raise self.error(f"by {error}", "by") from None
        text = self.by if isinstance(self.by, str) else self.by.isoformat()
        if clock is None:
            raise self.error(f'by is a number with no quotes. A time such as "{text}" needs a [clock].', "by")
        try:
            found = clock.time_of(text)
        except UsageError as error:
            raise self.error(str(error), "by") from None
        if found is None:
            raise self.error(f'by is a number, an hour such as "14:00", or a date, and not "{text}".', "by")
        if found < 0:
            raise self.error(f"{text} is before the clock starts. For a later day, give the date too.", "by")
        return found


def due_times(
    entries: Sequence[DueTable], task: Task, clock: Clock | None, renamed: Callable[[str], str]
) -> Iterator[DueTime]:
    """The entries as norms of the task. `renamed` puts PDDL into the task's names."""
    seen = set()
    for entry in entries:
        with entry.blaming("fact"):
            condition = parse_condition(renamed(entry.fact), task)
        if not reads(condition):
            raise entry.error("fact names no fact of the model.", "fact")
        if (due := DueTime(condition, entry.time(clock), entry.rate, entry.once)) in seen:
            raise entry.error(
                "this entry repeats an earlier one. To charge twice, add up their prices in one."
            )
        seen.add(due)
        yield due


def cost_fault(task: Task) -> str | None:
    """Why the task's metric cannot be a cost, if it cannot. To do nothing must have a cost too."""
    if measure(check(task, Plan()), cost_value(task)) is not None:
        return None
    assert task.problem.metric
    read = reads(task.problem.metric.quantity) - task.problem.values.keys()
    unset = sorted(str(fluent) for fluent in read if fluent.name != IS_VIOLATED)
    cause = f"{unset[0]} has no value in :init" if unset else "it divides by 0 in the initial state"
    return f"the metric of this problem cannot be a cost: {cause}."
