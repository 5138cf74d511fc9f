"""The order that a timing answer keeps, written out with no temporal network."""

from itertools import combinations

from planning.model.domain import Moment
from planning.model.expression import Atom, Not, reads
from planning.simulation.happenings import clashes
from planning.simulation.trajectory import ground_constraints


def time_of(act, times):
    event = act.event
    return event.literal.time if event.literal else times[event.step - 1][event.moment is Moment.END]


def kept_orders(run):
    """Triples (earlier, later, gap), worked out pair by pair from the definition in docs/timing.md."""
    acts = [act for happening in run.happenings for act in happening.acts]
    planned = [(step.start, step.end) for step in run.plan.steps]
    written = {variable for act in acts if act.event.step for variable in act.writes}

    def is_window(variable, action):
        wholes = [c for snap in action.snaps for c in snap.conditions]
        guards = reads(*(g.condition for snap in action.snaps for e in snap.guarded for g in e.guards))
        mixed = guards.union(*(reads(c) for c in wholes if reads(c) & written))
        return variable not in written and variable not in mixed

    for a, b in combinations(acts, 2):
        step = a.event.step or b.event.step
        if any(not is_window(clash.variable, run.actions[step - 1]) for clash in clashes([a, b])):
            yield a, b, 1
    for number, action in enumerate(run.actions, 1):
        first, last = (act for act in acts if act.event.step == number)
        for act in acts:
            if any(not is_window(v, action) for v in action.throughout.reads.intersection(act.writes)):
                now = time_of(act, planned)
                yield (act, first, 0) if now <= time_of(first, planned) else (first, act, 0)
                yield (last, act, 0) if now >= time_of(last, planned) else (act, last, 0)
    tests = [t for action in run.actions for t in action.throughout.tests if not isinstance(t, Not | Atom)]
    watched = [(reads(test), 0) for test in tests]
    for constraint, _ in ground_constraints(run.task):
        if len(constraint.conditions) > 1 or not isinstance(constraint.conditions[0], Not | Atom):
            watched.append(
                (reads(*constraint.conditions), int(constraint.operator not in ("always", "within")))
            )
    for variables, gap in watched:
        writers = [act for act in acts if variables & written and variables.intersection(act.writes)]
        for a, b in combinations(writers, 2):
            together = [w for w in writers if time_of(w, planned) == time_of(a, planned)]
            if b not in together:
                yield a, b, gap
            elif not all(w.updates and w.updates == a.updates for w in together):
                yield from ((a, b, 0), (b, a, 0))
