"""What a run shows about one step: the state in which it starts, and what it achieves."""

from planning.model.domain import Moment
from planning.model.expression import Compare, Condition, Fluent, Not, Number
from planning.simulation.happenings import Act, Happening
from planning.simulation.run import Run
from planning.simulation.state import State
from planning.simulation.trajectory import values_at


def acts_of(run: Run, step: int) -> dict[Moment, tuple[Happening, Act]]:
    """What the step did at its start and, if it has one, at its end."""
    return {
        act.event.moment: (happening, act)
        for happening in run.happenings
        for act in happening.acts
        if act.event.step == step
    }


def state_before(run: Run, step: int) -> State:
    """The state in which the step starts."""
    for index, happening in enumerate(run.happenings):
        if any(act.event.step == step for act in happening.acts):
            return next(run.walk(index)).before
    # A step that names no action has no happening.
    return run.final.copy()


def achievements(run: Run, step: int) -> list[Condition]:
    """What the step achieves: the facts that it adds, except those that it deletes at its start.

    If there are no such facts, the result is the facts that the step deletes, and the levels that it brings
    fluents to.
    """
    acts = acts_of(run, step)
    borrowed = acts[Moment.START][1].deletes  # A lock that is taken and given back is no achievement.
    added = {fact for _, act in acts.values() for fact in act.adds}
    if added - borrowed:
        return [*sorted(added - borrowed)]
    deleted = {fact for _, act in acts.values() for fact in act.deletes}
    found: list[Condition] = [Not(fact) for fact in sorted(deleted - added)]
    before = state_before(run, step).values
    levels = {u.fluent: happening.values[u.fluent] for happening, act in acts.values() for u in act.updates}
    if (action := run.actions[step - 1]) and action.throughout.writes:
        flowing = sorted(fluent for fluent in action.throughout.writes if isinstance(fluent, Fluent))
        levels |= values_at(run, acts[Moment.END][0].time, flowing)
    for fluent, level in levels.items():
        if level is not None:
            old = before.get(fluent, level)
            # A substitute may go further in the same direction.
            symbol = ">=" if level > old else "<=" if level < old else "="
            found.append(Compare(symbol, fluent, Number(level)))
    return found
