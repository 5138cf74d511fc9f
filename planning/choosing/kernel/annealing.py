"""The loop of ruin and recreate. It accepts some worse sequences on the way, as simulated annealing does."""

from math import log
from random import random, seed

from planning.choosing.kernel.jit import jit
from planning.choosing.kernel.mending import recreate
from planning.choosing.kernel.ruining import ruin
from planning.choosing.kernel.walking import survey
from planning.choosing.tables import COST, END, FAULTS, Array, Tables, Work

CURRENT, BEST, TRIAL = range(3)
"""The three sequences of a search."""


@jit
def _copy(sequences: Array, counts: Array, source: int, copy: int) -> None:
    counts[copy] = counts[source]
    for index in range(counts[source]):
        sequences[copy, index] = sequences[source, index]


@jit
def _sort_by_time(tables: Tables, work: Work, items: Array) -> None:
    """Sort the items of a surveyed sequence by their times. Items that may change places then stand close together."""
    notes, share = work.notes, random()
    for index in range(len(items) - (len(tables.steps) - tables.first_goal)):
        item, time = items[index], notes[index].start + share * (notes[index].end - notes[index].start)
        place = index
        while place and notes[place - 1].rank > time:
            items[place], notes[place].rank = items[place - 1], notes[place - 1].rank
            place -= 1
        items[place], notes[place].rank = item, time


@jit
def anneal(
    tables: Tables,
    work: Work,
    sequences: Array,
    counts: Array,
    best: Array,
    ruins: Array,
    temperature: float,
    effort: int,
    luck: int,
) -> None:
    """Ruin and recreate the current sequence until the walks have taken `effort` steps.

    `best` has the cost and the total of the best sequence without a fault. `ruins` are the kinds of ruin to choose
    from by their shares. Each is told what it has spent and gained.
    """
    seed(luck)
    settings, trial = work.settings[0], sequences[TRIAL]
    stop = settings.effort + effort
    while settings.effort < stop:
        # Sorting can break an order that matters, so it counts only if it does no harm.
        _copy(sequences, counts, CURRENT, TRIAL)
        present = survey(tables, work, trial[: counts[TRIAL]])
        if random() < 0.5:
            _sort_by_time(tables, work, trial[: counts[TRIAL]])
            if survey(tables, work, trial[: counts[TRIAL]]) > present + 1e-6 * settings.unit:
                _copy(sequences, counts, CURRENT, TRIAL)
                survey(tables, work, trial[: counts[TRIAL]])

        choice, chance, began = 0, random(), settings.effort
        while choice < len(ruins) - 1 and chance > ruins[choice].share:
            choice, chance = choice + 1, chance - ruins[choice].share
        kind = ruins[choice]
        wanted = 1 + int(random() * kind.most)
        count = ruin(tables, work, trial[: counts[TRIAL]], kind.way, wanted, kind.whole)
        counts[TRIAL] = recreate(
            tables, work, trial, count, 20 + 6 * (counts[TRIAL] - count) + 3 * int(work.state[FAULTS].value)
        )
        new = survey(tables, work, trial[: counts[TRIAL]])
        kind.tried, kind.spent = kind.tried + 1, kind.spent + settings.effort - began

        cost = work.state[COST].value + tables.time_weight * work.state[END].value
        if not work.state[FAULTS].value and (
            cost < best[0] - 1e-9 or (cost < best[0] + 1e-9 and new < best[1])
        ):
            best[0], best[1] = cost, new
            _copy(sequences, counts, TRIAL, BEST)
        if new < present - temperature * log(random()):
            kind.gained += min(abs(new - present) / settings.unit, 0.1)
            _copy(sequences, counts, TRIAL, CURRENT)
