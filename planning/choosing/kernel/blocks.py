"""A block: a step that mends a flaw, with the steps that it needs first, such as a delivery with its pick-up."""

from math import inf
from random import random

from planning.choosing.kernel.jit import inlined, jit
from planning.choosing.kernel.walking import copy_state, member, shortfall, walk
from planning.choosing.tables import LONGEST_BLOCK, NEED, NONE, Array, Tables, Work


@inlined
def unmet(tables: Tables, item: int, state: Array) -> tuple[int, float]:
    """The hardest fact that the item lacks and no moves can give, and about how many steps all such facts take."""
    step = tables.steps[member(tables, item, state)]
    hardest, level, steps, passed = NONE, -1.0, 0.0, False
    for use in range(step.tests, step.end):
        row = tables.rows[tables.uses[use]]
        if row.kind != NEED:
            continue
        has_path = row.column != NONE and tables.lookup[row.column + int(state[row.variable].value)] != NONE
        passed |= has_path or not row.is_fact or not shortfall(tables.terms, row, state)
        if not passed and not row.more:
            # A fact that held at first has the level 0. But now it is used up, which is rarely easy to undo.
            own = row.level if row.level else 20.0
            steps += own if row.last_achiever > row.first_achiever else inf
            if own > level:
                hardest, level = tables.uses[use], own
        passed &= row.more
    return hardest, steps


@jit
def build_block(tables: Tables, work: Work, last: int) -> int:
    """Fill `work.block` with steps that can follow the `reference` state, and end with this one. Return how many.

    This is planning with a stack of goals. It chooses by estimates and by chance, and never goes back. If it fails,
    it returns 0.
    """
    if unmet(tables, last, work.reference)[0] == NONE:
        work.block[0] = last
        return 1
    state, stack = work.trial, work.stack
    copy_state(work.reference, state)
    stack[0], depth, length = last, 1, 0
    while depth and depth + length < LONGEST_BLOCK:
        lacking, _ = unmet(tables, stack[depth - 1], state)
        if lacking == NONE:
            depth -= 1
            work.block[length] = stack[depth]
            walk(tables, work, work.block[length : length + 1], state, inf, False)
            length += 1
            continue
        best, least, row = NONE, inf, tables.rows[lacking]
        for achiever in tables.achievers[row.first_achiever : row.last_achiever]:
            # The price only breaks ties. A cheap step wins more often than a dear one, but not always.
            price = abs(tables.steps[member(tables, achiever, state)].price) * random()
            estimate = unmet(tables, achiever, state)[1] + price / (price + work.settings[0].unit)
            for waiting in stack[:depth]:
                estimate = inf if waiting == achiever else estimate
            if estimate < least:
                best, least = achiever, estimate
        if best == NONE:
            return 0
        stack[depth] = best
        depth += 1
    if depth:
        return 0
    return _with_undoing(tables, work, length) if random() < 0.3 else length


@jit
def _with_undoing(tables: Tables, work: Work, length: int) -> int:
    """Add steps that give back the facts that the block has used up, as "unplug" does after "plug in" and "charge"."""
    state = work.trial
    for item in work.block[: length - 1]:
        for use in range(tables.steps[item].tests, tables.steps[item].end):
            row = tables.rows[tables.uses[use]]
            if not row.is_fact or row.column != NONE or shortfall(tables.terms, row, work.reference):
                continue
            for achiever in tables.achievers[row.first_achiever : row.last_achiever]:
                is_lost = length < LONGEST_BLOCK and shortfall(tables.terms, row, state) > 0
                if is_lost and unmet(tables, achiever, state)[0] == NONE:
                    work.block[length] = achiever
                    walk(tables, work, work.block[length : length + 1], state, inf, False)
                    length += 1
    return length
