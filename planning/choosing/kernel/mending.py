"""Recreating: mend each flaw of a sequence by putting in the block that costs least, at the place where it does."""

from math import inf
from random import random

from planning.choosing.kernel.blocks import build_block, unmet
from planning.choosing.kernel.jit import jit
from planning.choosing.kernel.walking import MISSING, copy_state, survey, total, walk
from planning.choosing.tables import END, EXTRA, LONGEST_BLOCK, NEVER, NONE, SHORT, Array, Tables, Work

_MOST_BLOCKS = 40
_LEAST_TRIES = 6
"""If a flaw has few achievers, the choice lies deeper in the block. So each achiever gets several blocks."""
_BLINK = 0.02
"""The share of places that is passed over, so that the same ruin is not always mended in the same way."""
_SHARED, _JOINED = 0, 1
"""The two kinds of mark on a zone: the block uses it, or some chain of items leads from it to the block."""


@jit
def _root(parents: Array, zone: int) -> int:
    while parents[zone] != zone:
        parents[zone] = parents[parents[zone]]
        zone = parents[zone]
    return zone


@jit
def _find_components(tables: Tables, work: Work, items: Array) -> None:
    """Join the zones that one item uses, and note each item's component as its `owner`. A van's round is one."""
    for zone in range(len(work.parents)):
        work.parents[zone] = zone
    for index in range(len(items)):
        step, first = tables.steps[items[index]], NEVER
        for use in range(step.begin, step.end):
            zone = tables.rows[tables.uses[use]].zone
            if zone != NEVER:
                first = _root(work.parents, zone) if first == NEVER else first
                work.parents[_root(work.parents, zone)] = first
        work.notes[index].owner = first
    for index in range(len(items)):
        work.notes[index].owner = _root(work.parents, work.notes[index].owner)


@jit
def _best_place(
    tables: Tables, work: Work, items: Array, block: Array, last: int, bound: float
) -> tuple[int, float]:
    """The place up to `last` where the block gives the least total, and that total. `NONE` if none beats the bound."""
    settings, marks, part = work.settings[0], work.zone_marks, work.part
    settings.stamp += 1
    for item in block:
        for use in range(tables.steps[item].begin, tables.steps[item].end):
            zone = tables.rows[tables.uses[use]].zone
            if zone != NEVER:
                marks[_SHARED, zone] = marks[_JOINED, _root(work.parents, zone)] = settings.stamp

    # Only the components that the block touches can change. The others add what they did in the survey.
    state, count = work.state, 0
    copy_state(tables.initial, state)
    for index in range(len(items)):
        note = work.notes[index]
        if marks[_JOINED, note.owner] == settings.stamp:
            part[count], work.places[count] = items[index], index
            count += 1
        else:
            state[EXTRA].value += note.spent
            state[SHORT].value += note.short
            state[END].value = max(state[END].value, note.end)

    best, is_new = NONE, True
    for done in range(count + 1):
        place = work.places[done - 1] + 1 if done else 0
        if place > last:
            break
        # The block is tried only just after an item with which it shares a zone. Other places give the same plan.
        if is_new and unmet(tables, block[0], state)[0] == NONE and random() > _BLINK:
            trial, facts = work.trial, state[EXTRA].value + MISSING * settings.penalty
            copy_state(state, trial)
            fits = walk(tables, work, block, trial, bound, False) and trial[EXTRA].value < facts
            fits = fits and walk(tables, work, part[done:count], trial, bound, False)
            if fits and total(tables, work, trial) < bound:
                best, bound = place, total(tables, work, trial) - 1e-9 * settings.unit
        if done == count or not walk(tables, work, part[done : done + 1], state, bound, False):
            break
        is_new = False
        for use in range(tables.steps[part[done]].begin, tables.steps[part[done]].end):
            is_new |= marks[_SHARED, tables.rows[tables.uses[use]].zone] == settings.stamp
    return best, bound


@jit
def _mend(tables: Tables, work: Work, items: Array, index: int, bound: float) -> tuple[int, int]:
    """Find the best block for this item's flaw, and leave it in `best_block`. Return its place and its length."""
    row = tables.rows[work.notes[index].flaw]
    last = min(index, len(items) - (len(tables.steps) - tables.first_goal))
    copy_state(tables.initial if index <= last else work.state, work.reference)
    if index <= last:
        walk(tables, work, items[:index], work.reference, inf, False)
    _find_components(tables, work, items)

    # Try the achievers that need the fewest other steps, and now and then a longer way too.
    achievers, fewest, count = tables.achievers[row.first_achiever : row.last_achiever], inf, 0
    for achiever in achievers:
        fewest = min(fewest, unmet(tables, achiever, work.reference)[1])
    fewest += 0 if random() < 0.8 else 3
    for achiever in achievers:
        count += unmet(tables, achiever, work.reference)[1] <= fewest
    best, best_length, built = NONE, 0, 0
    first = int(random() * len(achievers))
    for turn in range(len(achievers) if fewest < inf else 0):
        achiever = achievers[(first + turn) % len(achievers)]
        needed = unmet(tables, achiever, work.reference)[1]
        if needed > fewest or random() * count > _MOST_BLOCKS:
            continue
        for _ in range(max(1, _LEAST_TRIES // count) if needed else 1):
            length, key = build_block(tables, work, achiever), 0
            for item in work.block[:length]:
                key = key * 1_000_003 + item + 1
            for other in work.seen[:built]:
                length = 0 if other == key else length
            if not length or built == LONGEST_BLOCK:
                continue
            work.seen[built] = key
            built += 1
            place, bound = _best_place(tables, work, items, work.block[:length], last, bound)
            if place != NONE:
                best, best_length = place, length
                bound += work.settings[0].noise * (2 * random() - 1)
                for each in range(length):
                    work.best_block[each] = work.block[each]
    return best, best_length


@jit
def _next_flaw(tables: Tables, work: Work, items: Array, given_up: int, salt: int) -> int:
    """The item to mend next. Missing facts come first, then amounts, then the goals in an order that `salt` decides."""
    best, least = NONE, inf
    for index in range(len(items)):
        flaw = work.notes[index].flaw
        if flaw == NONE or work.row_marks[flaw] == given_up:
            continue
        row = tables.rows[flaw]
        rank = ((items[index] + 1) * salt % 1_000_003) / 1_000_003
        if items[index] >= tables.first_goal:
            rank += 2 if tables.steps[items[index]].worth == inf else 3
        elif not row.is_fact:
            rank = 1 + index / len(items)
        if row.last_achiever > row.first_achiever and rank < least:
            best, least = index, rank
    return best


@jit
def recreate(tables: Tables, work: Work, items: Array, count: int, most: int) -> int:
    """Mend the flaws of the first `count` items in at most so many tries, and return the new count."""
    settings = work.settings[0]
    settings.stamp += 1
    given_up, salt = settings.stamp, int(random() * 1e9)
    # A goal may be put where it drains a battery, if a charge could mend that. The price of that risk is left to
    # chance. So is the wish for soft goals, some of which pay only together.
    risk = settings.unit * 0.02 * 300 ** random()
    settings.eagerness = 1 if random() < 0.7 else 1 + 5 * random()
    settings.noise = 2 * settings.unit * random() if random() < 0.5 else 0
    loosens, loose = random() < 0.5, 0
    for _ in range(most):
        settings.short_price = settings.penalty
        bound = survey(tables, work, items[:count])
        index = _next_flaw(tables, work, items[:count], given_up, salt)
        if loose and (index == NONE or items[index] >= tables.first_goal) and loose % 2 == 0:
            # A block goes in as one piece. Now each of its steps comes out in turn, to find its own best place.
            loose -= 1
            kept = 0
            for each in range(count):
                items[kept] = items[each]
                kept += items[each] != work.loose[loose // 2] or kept < each
            count = kept
            continue
        if index == NONE:
            break
        flaw, was_loose = work.notes[index].flaw, loose % 2
        if tables.rows[flaw].is_fact or items[index] >= tables.first_goal:
            settings.short_price = min(risk, settings.penalty)
            bound = total(tables, work, work.state)
        place, length = _mend(tables, work, items[:count], index, bound - 1e-6 * settings.unit)
        loose -= was_loose
        if place == NONE or count + length > len(items):
            work.row_marks[flaw] = given_up
            continue
        for each in range(count - 1, place - 1, -1):
            items[each + length] = items[each]
        for each in range(length):
            items[place + each] = work.best_block[each]
        count += length
        if loosens and length > 1 and not loose and not was_loose:
            for each in range(length):
                work.loose[each] = work.best_block[length - 1 - each]
            loose = 2 * length
    settings.short_price, settings.eagerness = settings.penalty, 1
    return count
