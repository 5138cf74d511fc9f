"""Ruining: take out a few items that have to do with each other, so that they can be put back in a better way.

Items go in strings along their lanes, such as a van's round or a machine's queue. That follows "Slack induction by
string removals" (Christiaens and Vanden Berghe, 2020).
"""

from math import inf
from random import random

from planning.choosing.kernel.jit import jit
from planning.choosing.tables import END, GAP, NEED, NEVER, NONE, SET, Array, Tables, Work

ANYWHERE, NEAR_IN_SPACE, NEAR_IN_TIME, CRITICAL = range(4)
"""The ways to choose the items."""

_REMOVED = inf
_IDLE_SHARE = 0.15
"""How often an item that serves no other is removed, such as a charge. If it is needed, mending brings it back."""


@jit
def _find_owners(tables: Tables, work: Work, items: Array) -> None:
    """Note the goal that each item serves, by following facts from the item that gives them to one that needs them."""
    givers, notes = work.parents, work.notes
    for variable in range(len(givers)):
        givers[variable] = NONE
    for index in range(len(items)):
        step = tables.steps[notes[index].step]
        notes[index].owner, notes[index].user = index, 2**30
        for use in range(step.tests, step.end):
            row = tables.rows[tables.uses[use]]
            giver, is_goal = givers[row.variable], items[index] >= tables.first_goal
            if row.kind == SET:
                givers[row.variable] = index
            elif row.kind == NEED and row.is_fact and row.column == NONE and giver != NONE and giver != index:
                # A drop serves its delivery, and also frees the hand for the next pick. The rarer fact says more.
                users = 0 if is_goal else row.users
                if users < notes[giver].user:
                    notes[giver].owner, notes[giver].user = index, users
    for index in range(len(items) - 1, -1, -1):
        notes[index].owner = notes[notes[index].owner].owner


@jit
def _rank(tables: Tables, work: Work, count: int, way: int) -> None:
    """Rank the first `count` items, mostly by how near they are to one that is picked by chance."""
    notes = work.notes
    seed = notes[int(random() * count)]
    place, ends = tables.steps[seed.step].place, work.state[END].value
    for index in range(count - 1, -1, -1):
        note, step = notes[index], tables.steps[notes[index].step]
        apart = abs(note.start - seed.start)
        if way == NEAR_IN_SPACE and step.column != NONE:
            note.rank = min(tables.distances[step.column + min(place, step.size - 1)], 1e30) * (
                0.8 + 0.4 * random()
            )
        elif way in (NEAR_IN_SPACE, NEAR_IN_TIME):
            note.rank = (apart + seed.end - seed.leaves + GAP) * (0.5 + random())
        else:
            note.rank = random()
        if way == CRITICAL and note.leaves < ends and abs(note.end - ends) < 4 * GAP:
            # This item holds up the one after it, and so the end of the plan.
            note.rank, ends = note.rank - 0.8, note.leaves
        if note.flaw != NONE:
            note.rank -= random() * abs(note.rank)


@jit
def ruin(tables: Tables, work: Work, items: Array, way: int, wanted: int, whole: bool) -> int:
    """Remove about `wanted` items from a sequence that was just surveyed, and return how many are left.

    With `whole`, all that serves the same goals goes too.
    """
    notes, count = work.notes, len(items) - (len(tables.steps) - tables.first_goal)
    if not count:
        return len(items)
    _find_owners(tables, work, items)
    _rank(tables, work, count, way)
    settings, marks = work.settings[0], work.zone_marks[0]
    settings.stamp += 1
    longest = 1 if random() < 0.4 else wanted
    while wanted > 0:
        # Take the nearest item, and a string around it. A lane gives only one long string.
        centre, least = NONE, inf
        for index in range(count):
            if notes[index].rank < least and marks[tables.steps[items[index]].lane] != settings.stamp:
                centre, least = index, notes[index].rank
        if centre == NONE:
            break
        lane, length = tables.steps[items[centre]].lane, 1 + int(random() * longest)
        if longest > 1 and lane != NEVER:
            marks[lane] = settings.stamp
        before = int(random() * length)
        for index in range(centre - 1, -1, -1):
            if before and tables.steps[items[index]].lane == lane:
                centre, before = index, before - 1
        for index in range(centre, count):
            if length and tables.steps[items[index]].lane == lane:
                wanted -= notes[index].rank != _REMOVED
                notes[index].rank, length = _REMOVED, length - 1

    for index in range(count, len(items)):
        notes[index].rank = 0
    for index in range(count if whole else 0):
        if notes[index].rank == _REMOVED:
            notes[notes[index].owner].rank = _REMOVED
    kept = 0
    for index in range(len(items)):
        note = notes[index]
        goes = note.rank == _REMOVED or (whole and notes[note.owner].rank == _REMOVED)
        items[kept] = items[index]
        kept += index >= count or not (goes or (note.owner == index and random() < _IDLE_SHARE))
    return kept
