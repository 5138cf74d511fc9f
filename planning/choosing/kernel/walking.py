"""Walking over a sequence: the moves that it needs, the earliest time of each step, its faults and its cost.

Each step takes effect whole before the next item does. Yet steps overlap in time, since a step waits only for the
earlier steps that use its variables. A condition that fails has a price, and the walk goes on. So the search can see
how far a sequence is from a plan.
"""

from math import inf

from planning.choosing.kernel.jit import inlined, jit
from planning.choosing.tables import (
    ADD,
    COST,
    DURATION,
    END,
    EXTRA,
    FAULTS,
    GAP,
    GUARD,
    HELD,
    HOLD,
    NEED,
    NONE,
    PAY,
    READ,
    SET,
    SHORT,
    TINY,
    Array,
    Tables,
    Work,
)

MISSING = 1000
"""A missing fact or goal costs this many penalties."""

_MOST_MOVES = 1000
"""Moves may never arrive, as when a step needs one object in two places. After this many, the step is taken anyway."""


@inlined
def copy_state(source: Array, copy: Array) -> None:
    for variable in range(len(source)):
        copy[variable] = source[variable]


@inlined
def total(tables: Tables, work: Work, state: Array) -> float:
    """What the search minimizes: the cost, with the price of the faults."""
    cost: float = state[COST].value + tables.time_weight * state[END].value
    extra: float = state[EXTRA].value + work.settings[0].short_price * state[SHORT].value
    return cost + extra


@inlined
def _sum(terms: Array, begin: int, end: int, state: Array) -> float:
    amount = 0.0
    for term in range(begin, end):
        amount += terms[term].weight * state[terms[term].variable].value
    return amount


@inlined
def shortfall(terms: Array, row: Array, state: Array) -> float:
    """How far the state is from passing the row's test. It passes at 0."""
    value = state[row.variable].value + _sum(terms, row.begin, row.end, state)
    distance: float = max(row.low - value, value - row.high)
    if row.negated:
        return 0.0 if distance > TINY else 1.0
    return distance if distance > TINY else 0.0


@inlined
def member(tables: Tables, item: int, state: Array) -> int:
    """The step that does the item's job from the present place."""
    step = tables.steps[item]
    found: int = NONE if step.family == NONE else tables.lookup[step.family + int(state[step.lane].value)]
    return item if found == NONE else found


@inlined
def _next_move(tables: Tables, number: int, state: Array) -> int:
    """The next move on the way to this step, or `NONE` if the step is next itself."""
    step = tables.steps[number]
    for use in range(step.tests, step.end if step.travels else 0):
        row = tables.rows[tables.uses[use]]
        cheapest: int = (
            NONE if row.column == NONE else tables.lookup[row.column + int(state[row.variable].value)]
        )
        if cheapest == NONE:
            continue
        # There may be several moves between two places, such as a fast one and a frugal one. Take one that can start.
        move = cheapest
        while move != NONE and tables.steps[cheapest].sibling != NONE:
            can_start = True
            for other in range(tables.steps[move].tests, tables.steps[move].end):
                test = tables.rows[tables.uses[other]]
                can_start &= test.kind != NEED or test.more or not shortfall(tables.terms, test, state)
            if can_start:
                return move
            move = tables.steps[move].sibling
        return cheapest
    return NONE


@inlined
def _first_gap(holdings: Array, row: Array, newest: int, begin: float, length: float) -> float:
    """The first time from `begin` on at which the row's lock or pool has room for this long."""
    while True:
        used, freed, index = 0.0, inf, newest
        while index != NONE and holdings[index].latest > begin + TINY:
            holding = holdings[index]
            if holding.end > begin + TINY and holding.start < begin + length - TINY:
                used, freed = used + holding.amount, min(freed, holding.end)
            index = holding.previous
        if used <= row.high + TINY or freed == inf:
            return begin
        begin = freed


@inlined
def _earliest(tables: Tables, work: Work, step: Array, duration: float, state: Array) -> tuple[float, float]:
    """The earliest start of the step, and the time by which it then misses a window."""
    start, late = max(state[step.opened_by].written + step.shortest, 0.0), 0.0
    # A step reads a value after it was written, and writes only when the old value is no longer needed.
    for use in range(step.tests, step.end):
        row = tables.rows[tables.uses[use]]
        variable = state[row.variable]
        if row.kind <= READ:
            start = max(start, variable.written + row.gap - row.first * duration)
        elif row.kind != PAY:
            start = max(start, max(variable.written + GAP, variable.read) - row.first * duration)
    # A wait for one window or lock may miss another, so go round until all of them agree.
    use, agreed = step.begin, 0
    while agreed < step.tests - step.begin:
        row = tables.rows[tables.uses[use]]
        begin, length = start + row.first * duration, (row.last - row.first) * duration
        if row.kind == HOLD:
            free = _first_gap(work.holdings, row, int(state[row.variable].value), begin, length + GAP)
        else:
            free, window = begin, row.begin
            while (
                window < row.end
                and max(begin, tables.windows[window].opens) + length > tables.windows[window].closes + TINY
            ):
                window += 1
            if window < row.end:
                free = max(begin, tables.windows[window].opens)
            else:
                late = max(late, begin + length - tables.windows[window - 1].closes, GAP)
        agreed = 1 if free > begin + TINY else agreed + 1
        start += free - begin
        use = use + 1 if use + 1 < step.tests else step.begin
    return start, late


@inlined
def _take(tables: Tables, work: Work, number: int, state: Array) -> tuple[float, int]:
    """Change the state by one step. Return the step's start, and its first row that fails."""
    step, settings, is_goal = tables.steps[number], work.settings[0], number >= tables.first_goal
    duration = max(step.duration + _sum(tables.terms, step.first_term, step.last_term, state), 0.0)
    state[DURATION].value = duration
    start, late = _earliest(tables, work, step, duration, state)
    late = max(late, start + duration - step.due)
    # A duration may come to 0, as when a full battery is charged. The step's end would then clash with its start.
    if step.last_term > step.first_term and duration < TINY:
        late = max(late, GAP)
    # An envelope opens as early as it can. If it then lasts too long, a later opening may still mend that.
    state[COST].value += settings.overrun_price * max(
        start - state[step.opened_by].written - step.longest, 0.0
    )

    flaw, penalties, passed, fires = NONE, 0.0, False, True
    for use in range(step.begin, step.end):
        row = tables.rows[tables.uses[use]]
        variable, until = state[row.variable], start + row.last * duration
        if row.kind >= SET:
            amount = row.low + _sum(tables.terms, row.begin, row.end, state)
            if fires and row.kind == PAY:
                state[COST].value += amount
            elif fires:
                variable.value = variable.value + amount if row.kind == ADD else amount
                variable.written = until
            fires = True
        elif row.kind >= NEED:
            variable.read = max(variable.read, until + row.gap)
            lack = shortfall(tables.terms, row, state)
            passed |= not lack
            if row.more:
                continue
            if not passed and row.kind == GUARD:
                fires = False
            elif not passed:
                flaw = tables.uses[use] if flaw == NONE else flaw
                size = 1.0 if row.is_fact else 0.5 + lack / row.scale
                if row.is_fact or is_goal:
                    penalties += MISSING * size
                elif row.last_achiever > row.first_achiever:
                    state[SHORT].value += size
                else:
                    penalties += size
            passed = False
        elif row.kind == HOLD and state[HELD].value < len(work.holdings):
            holding = work.holdings[int(state[HELD].value)]
            holding.start, holding.end, holding.amount = start + row.first * duration, until + GAP, row.low
            holding.previous, holding.latest = int(variable.value), holding.end
            holding.load = load = (until - holding.start) * row.low / (row.low + row.high)
            if holding.previous != NONE:
                holding.latest = max(holding.end, work.holdings[holding.previous].latest)
                holding.load += work.holdings[holding.previous].load
            # No order helps a machine that has too much work. This price moves work to others, even to slower ones.
            state[EXTRA].value += tables.time_weight * min(load, max(holding.load - settings.target, 0.0))
            variable.value = state[HELD].value
            state[HELD].value += 1

    if flaw != NONE or late > TINY:
        lateness = late / (start + duration + GAP) if late > TINY else 0.0
        if step.worth < inf:
            # To be a little late costs as much as to be very late, but it is nearer to a better plan.
            state[COST].value += step.worth
            state[EXTRA].value += step.worth * (
                settings.eagerness - 1 + 0.2 * (lateness if flaw == NONE else 1)
            )
        else:
            state[FAULTS].value += 1
            state[EXTRA].value += settings.penalty * (penalties + (0.5 + 10 * lateness if lateness else 0))
    if flaw == NONE and start > step.wanted_by + TINY:
        overdue = start - step.wanted_by
        if step.once < inf:
            state[COST].value += step.once + step.rate * overdue
            state[EXTRA].value += 0.2 * step.once * overdue / start
        else:
            state[FAULTS].value += 1
            state[EXTRA].value += settings.penalty * (0.5 + 10 * overdue / start)
    # Many plans end at the same time. Those with less work and with fewer late goals are nearer to a better plan.
    if is_goal:
        state[EXTRA].value += settings.late_price * max(start - settings.target, 0.0)
    else:
        state[EXTRA].value += settings.work_price * duration + 1e-4 * settings.unit
        state[END].value = max(state[END].value, start + duration)
    return start, flaw


@jit
def walk(tables: Tables, work: Work, items: Array, state: Array, bound: float, surveys: bool) -> bool:
    """Change the state by the items. Give up and return False once the total is above the bound.

    A walk that `surveys` fills in the `notes` on each item, and lists the steps that it has `taken`.
    """
    settings = work.settings[0]
    for index in range(len(items)):
        spent, short = state[COST].value + state[EXTRA].value, state[SHORT].value
        leaves, flaw, move, gives_up_at = inf, NONE, 0, settings.effort + _MOST_MOVES
        while move != NONE:
            number = member(tables, items[index], state)
            move = _next_move(tables, number, state) if settings.effort < gives_up_at else NONE
            number = number if move == NONE else move
            start, failed = _take(tables, work, number, state)
            leaves, flaw = min(leaves, start), failed if flaw == NONE else flaw
            settings.effort += 1
            if surveys and number < tables.first_goal and settings.taken < len(work.taken):
                taken = work.taken[settings.taken]
                taken.step, taken.start, taken.duration = number, start, state[DURATION].value
                settings.taken += 1
        if surveys:
            note = work.notes[index]
            note.step, note.flaw, note.leaves = number, flaw, leaves
            note.start, note.end = start, start + state[DURATION].value
            note.spent, note.short = (
                state[COST].value + state[EXTRA].value - spent,
                state[SHORT].value - short,
            )
        elif tables.only_grows and total(tables, work, state) > bound:
            return False
    return True


@jit
def survey(tables: Tables, work: Work, items: Array) -> float:
    """The total of a whole sequence. `work` is left with its final state and its notes."""
    copy_state(tables.initial, work.state)
    work.settings[0].taken = 0
    walk(tables, work, items, work.state, inf, True)
    return total(tables, work, work.state)
