"""A plan as a sequence of happenings, and the rule of PDDL 2.1 on which events may be simultaneous."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from math import lcm
from operator import itemgetter
from typing import NamedTuple

from planning.model.domain import Moment, Update
from planning.model.expression import Atom, Fluent, Number, Variable, reads
from planning.model.ground import GroundAction, Snap
from planning.model.plan import Plan
from planning.model.problem import TimedChange, TimedValue
from planning.model.task import Task, per_task

START, THROUGHOUT, END = Moment  # Looking up a member of an enum is slow in an inner loop.
_NO_VALUES: Mapping[Fluent, Fraction] = {}


class Event(NamedTuple):
    """The start of a step, the end of a step, or a timed literal. A timed literal has the step number 0."""

    step: int
    moment: Moment
    snap: Snap
    literal: TimedChange | None = None


class Act(NamedTuple):
    """What an event did: its unconditional effects, and the conditional effects that fired."""

    event: Event
    adds: frozenset[Atom]
    deletes: frozenset[Atom]
    updates: tuple[Update, ...]

    @property
    def writes(self) -> frozenset[Variable]:
        snap = self.event.snap
        if not snap.guarded:
            return snap.writes
        return self.adds.union(self.deletes, [update.fluent for update in self.updates])

    @property
    def reads(self) -> frozenset[Variable]:
        """What the instant always reads, and the amounts of the conditional updates that fired."""
        snap = self.event.snap
        fired = self.updates[len(snap.updates) :]
        return snap.reads | reads(*(update.amount for update in fired)) if fired else snap.reads

    def uses(self) -> Iterator[tuple[Variable, str]]:
        """Each variable that the event reads or writes, and how. Equal uses commute, except for `sets`."""
        yield from ((variable, "reads") for variable in self.reads)
        yield from ((fact, "adds") for fact in self.adds)
        yield from ((fact, "deletes") for fact in self.deletes)
        yield from ((update.fluent, "changes" if update.additive else "sets") for update in self.updates)


class Happening(NamedTuple):
    """Simultaneous events and their results. The time is `tick / scale`, because integers are fast."""

    tick: int
    scale: int
    acts: Sequence[Act]
    values: dict[Fluent, Fraction | None]
    """The new value of each updated fluent; None where a fault left it undefined."""
    reached: Mapping[Fluent, Fraction] = _NO_VALUES
    """The value just before the happening of each fluent that has changed continuously since the last one."""

    @property
    def time(self) -> Fraction:
        return Fraction(self.tick, self.scale)


class Clash(NamedTuple):
    """Two simultaneous events that are mutex on a variable, with the use that each makes of it."""

    variable: Variable
    first: Event
    first_use: str
    second: Event
    second_use: str


def timeline(
    task: Task, plan: Plan, actions: Sequence[GroundAction | None], tolerance: Fraction
) -> tuple[int, list[tuple[int, list[Event]]]]:
    """The number of ticks in a unit of time, and the events grouped by tick.

    A step that names no ground action is left out. As in VAL, a happening includes every event that comes at most
    a tenth of the tolerance after its first event.
    """
    grid, literals = plan.grid, _literals(task)
    scale = lcm(grid.scale, *{timed.time.denominator for timed, _ in literals})
    finer = scale // grid.scale
    events = [(t.time.numerator * scale // t.time.denominator, event) for t, event in literals]
    for number, (start, end, action) in enumerate(zip(grid.starts, grid.ends, actions, strict=True), 1):
        if action:
            events.append((start * finer, Event(number, START, action.start)))
            if action.end:
                events.append((end * finer, Event(number, END, action.end)))
    events.sort(key=itemgetter(0))
    reach = tolerance.numerator * scale // (tolerance.denominator * 10)
    groups: list[tuple[int, list[Event]]] = []
    for tick, event in events:
        if groups and tick - groups[-1][0] <= reach:
            groups[-1][1].append(event)
        else:
            groups.append((tick, [event]))
    return scale, groups


@per_task
def _literals(task: Task) -> list[tuple[TimedChange, Event]]:
    return [(timed, Event(0, START, _snap_of(timed), timed)) for timed in task.problem.timed_changes]


def _snap_of(timed: TimedChange) -> Snap:
    if isinstance(timed, TimedValue):
        return Snap(updates=(Update("assign", timed.fluent, Number(timed.value)),))
    return Snap(adds=frozenset([timed.fact])) if timed.holds else Snap(deletes=frozenset([timed.fact]))


def clashes(acts: Sequence[Act]) -> list[Clash]:
    """The mutex pairs among simultaneous events, at most one for each event and variable.

    Timed literals do not clash with each other, because no plan could prevent that.
    """
    shared = _shared(acts)
    if not shared:
        return []
    found: dict[tuple[Variable, Event], Clash] = {}
    # For each shared variable and each use of it, the first event that makes that use.
    users: dict[Variable, dict[str, Event]] = {variable: {} for variable in shared}
    for act in acts:
        uses = sorted((variable, use) for variable, use in act.uses() if variable in shared)
        for variable, use in uses:
            for other_use, other in users[variable].items():
                if (use != other_use or use == "sets") and (other.step or act.event.step):
                    found.setdefault((variable, act.event), Clash(variable, other, other_use, act.event, use))
        # The uses are noted only now, so that an event does not clash with itself.
        for variable, use in uses:
            users[variable].setdefault(use, act.event)
    return list(found.values())


def _shared(acts: Sequence[Act]) -> set[Variable]:
    """The variables that one event writes and another event reads or writes. Usually there are none."""
    read: set[Variable] = set()
    written: set[Variable] = set()
    shared: set[Variable] = set()
    for act in acts:
        own_reads, own_writes = act.reads, act.writes
        shared.update(read & own_writes, written & own_writes, written & own_reads)
        read |= own_reads
        written |= own_writes
    return shared
