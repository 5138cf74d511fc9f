"""The compiled form of a task: arrays of numbers that the kernel reads.

A *step* is a ground action or a goal. It is a list of *rows*, and each row tests or changes one variable.
Facts of which only one holds at a time, such as the places of one van, share a variable.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from planning.model.numbers import EPSILON

Array: TypeAlias = Any
"""A NumPy array. In the kernel, a field of a record is read as an attribute, which no type checker can follow."""

GAP = float(EPSILON)
TINY = 1e-7
"""Numbers that are closer than this count as equal."""
NONE = -1

WINDOW, HOLD, NEED, GUARD, READ, SET, ADD, PAY = range(8)
"""The kinds of row. An *amount* is `low` plus the row's terms.

| `WINDOW` | the row's part of the step must lie in one of its windows                                      |
| `HOLD`   | borrows `low` units of a lock or a pool, while the others have borrowed at most `high`         |
| `NEED`   | a condition: the variable plus the terms lies between `low` and `high`                         |
| `GUARD`  | the same test. If it fails, the next effect is left out                                        |
| `READ`   | only says that the variable is read, as a term of another row                                  |
| `SET`    | gives the variable the amount                                                                  |
| `ADD`    | adds the amount to the variable                                                                |
| `PAY`    | adds the amount to the plan's cost                                                             |
"""

DURATION, COST, END, EXTRA, SHORT, FAULTS, HELD, NEVER, FIRST_VARIABLE = range(9)
"""The first variables are the search's own.

| `DURATION` | of the step that is being taken                                                     |
| `COST`     | the metric, apart from the time at which the plan ends                              |
| `END`      | that time                                                                           |
| `EXTRA`    | penalties for faults, and small costs that guide the search among equal plans       |
| `SHORT`    | how much is lacking that a further step could supply, such as a battery's charge    |
| `FAULTS`   | how many conditions and hard goals fail                                             |
| `HELD`     | how many holdings of locks and pools there are                                      |
| `NEVER`    | always 0                                                                            |
"""


def _record(**fields: type) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


VARIABLE = _record(value=np.float64, written=np.float64, read=np.float64)
"""A state is an array of these. The value is there from the time `written`, and must stay until the time `read`."""

ROW = _record(
    kind=np.int8,
    first=np.int8,  # When the row's use of its variable begins: 0 at the start of the step, and 1 at its end.
    last=np.int8,  # When that use ends.
    negated=np.bool_,  # The test passes outside its range.
    more=np.bool_,  # The next row is another way to pass the same test.
    is_fact=np.bool_,  # The test asks for one value among a few, and not for an amount.
    variable=np.int32,
    low=np.float64,
    high=np.float64,
    gap=np.float64,  # The time that must pass between a write and this use. An invariant needs none.
    begin=np.int32,  # The range of the row's terms, or of its windows.
    end=np.int32,
    column=np.int32,  # Where `lookup` has the next move towards the needed value, for each present value.
    zone=np.int32,  # Steps that have no zone in common cannot affect each other.
    first_achiever=np.int32,  # The range of the steps that can make the test pass.
    last_achiever=np.int32,
    users=np.int32,  # How many steps need the variable.
    level=np.float32,  # About how many steps it takes to pass the test, from the initial state.
    scale=np.float32,  # The size of a usual change of the variable.
)

STEP = _record(
    begin=np.int32,  # The range of its rows in `uses`. Those before `tests` are windows and holdings.
    tests=np.int32,
    end=np.int32,
    first_term=np.int32,  # The range of the terms that are added to the duration.
    last_term=np.int32,
    family=np.int32,  # Where `lookup` has the step that does the same job, for each value of `lane`.
    sibling=np.int32,  # A dearer move between the same two values.
    lane=np.int32,  # The variable that says where the step happens, or else a lock that it holds.
    place=np.int32,  # The value of that variable after the step.
    column=np.int32,  # Where `distances` has the way to that place, for each of `size` values.
    size=np.int32,
    travels=np.bool_,  # Whether moves may have to be filled in before it.
    opened_by=np.int32,  # If the step closes an envelope, the variable that its opening wrote.
    shortest=np.float64,  # The limits of the time since then.
    longest=np.float64,
    duration=np.float64,
    price=np.float64,  # About what the step costs.
    worth=np.float64,  # What it costs to miss a goal. That is infinite for a hard goal.
    due=np.float64,  # The time by which a step must end, or a goal must hold.
    wanted_by=np.float64,  # A goal that holds later than this costs `once`, and `rate` for each unit of time.
    rate=np.float64,
    once=np.float64,  # If this is infinite, to be late is a fault.
)

TERM = _record(variable=np.int32, weight=np.float64)
SPAN = _record(opens=np.float64, closes=np.float64)


class Tables(NamedTuple):
    """A compiled task. The steps from `first_goal` on are the goals.

    The cost of a plan is its `COST`, plus `time_weight` times its `END`. With no rewards, the cost `only_grows`.
    """

    steps: Array
    uses: Array
    rows: Array
    terms: Array
    windows: Array
    lookup: Array
    distances: Array
    achievers: Array
    initial: Array
    first_goal: int
    time_weight: float
    only_grows: bool


ITEM = _record(
    step=np.int32,  # The step that was taken for the item.
    flaw=np.int32,  # The first row that failed.
    owner=np.int32,  # The item that this one serves.
    user=np.int32,  # The row through which it does.
    leaves=np.float64,  # When its first move starts.
    start=np.float64,
    end=np.float64,
    spent=np.float64,  # What it added to `COST` and `EXTRA`.
    short=np.float64,
    rank=np.float64,  # Items of a lower rank are removed first.
)
"""What a walk notes about each item of a sequence."""

TAKEN = _record(step=np.int32, start=np.float64, duration=np.float64)

HOLDING = _record(
    start=np.float64, end=np.float64, amount=np.float64, latest=np.float64, load=np.float64, previous=np.int32
)
"""A lock's holdings are a linked list, newest first. From each on, `latest` is the last end, `load` the time in use."""

SETTINGS = _record(
    penalty=np.float64,  # The price of a missed window or of a lacking amount. A missing fact costs far more.
    short_price=np.float64,  # The price of each unit of `SHORT`.
    overrun_price=np.float64,  # The `COST` of each unit of time by which an envelope lasts too long.
    eagerness=np.float64,  # Soft goals count this many times their worth.
    work_price=np.float64,  # The `EXTRA` for each unit of time that a step takes.
    late_price=np.float64,  # The `EXTRA` for each unit of time by which a goal comes after `target`.
    target=np.float64,  # A little before the end of the best plan.
    noise=np.float64,  # Of two blocks whose totals are this near, either may win.
    unit=np.float64,  # The cost of a usual item.
    stamp=np.int64,  # A mark that equals this number is fresh, so marks never have to be cleared.
    taken=np.int64,  # How many steps the last survey took.
    effort=np.int64,  # How many steps all walks have taken.
)


class Work(NamedTuple):
    """The kernel's memory. The kernel allocates none, which makes it faster to run and to compile."""

    settings: Array
    state: Array
    trial: Array
    reference: Array
    holdings: Array
    notes: Array
    taken: Array
    part: Array
    places: Array
    block: Array
    best_block: Array
    stack: Array
    seen: Array
    loose: Array
    parents: Array
    zone_marks: Array
    row_marks: Array


LONGEST_BLOCK = 64


def work_for(tables: Tables, most_items: int) -> Work:
    variables, most_steps = len(tables.initial), 8 * most_items

    def numbers(count: int) -> Array:
        return np.zeros(count, np.int32)

    return Work(
        settings=np.zeros(1, SETTINGS),
        state=tables.initial.copy(),
        trial=tables.initial.copy(),
        reference=tables.initial.copy(),
        holdings=np.zeros(4 * most_steps, HOLDING),
        notes=np.zeros(most_items, ITEM),
        taken=np.zeros(most_steps, TAKEN),
        part=numbers(most_items),
        places=numbers(most_items),
        block=numbers(LONGEST_BLOCK),
        best_block=numbers(LONGEST_BLOCK),
        stack=numbers(LONGEST_BLOCK),
        seen=np.zeros(LONGEST_BLOCK, np.int64),
        loose=numbers(LONGEST_BLOCK),
        parents=numbers(variables),
        zone_marks=np.zeros((2, variables), np.int64),
        row_marks=np.zeros(len(tables.rows), np.int64),
    )


RUIN = _record(
    way=np.int64,
    most=np.int64,
    whole=np.bool_,
    share=np.float64,
    tried=np.float64,
    spent=np.float64,
    gained=np.float64,
)
"""A kind of ruin: how it chooses items, at most how many, and whether it takes out whole goals."""
