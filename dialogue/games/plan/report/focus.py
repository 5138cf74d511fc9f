"""The plan, and the steps of it, that each move of a plan dialogue is about."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from dialogue.display.report import Focus
from dialogue.games.plan.protocol.content import Amendment, Farewell, Tabling
from dialogue.games.plan.protocol.preconditions import stated
from dialogue.games.plan.protocol.state import Entry, PlanState, timing_key
from dialogue.questions.stated_model import readers
from dialogue.referee.move import Move
from planning.model.plan import Plan, same_steps


def entry_of(move: Move, after: PlanState) -> Entry:
    """The proposal that a move makes or is about. `after` is the state after the move."""
    if not isinstance(move.content, Tabling):
        return after.entry(move.content.proposal)
    if after.table[-1].move == move.id:
        return after.table[-1]
    key = timing_key(move.content.scheme.plan)
    return next(entry for entry in reversed(after.table) if timing_key(entry.plan) == key)


def focus_by_move(
    replay: Iterable[tuple[Move, PlanState]], lineage: Sequence[Entry] = ()
) -> Iterator[tuple[int, Focus]]:
    """The id of each move that is about a plan, with that plan and the steps concerned.

    A move is about the steps that it names, reschedules or drops, or else the steps that read one of its beliefs.
    `lineage` has the proposal that the chart shows, and then those that it was made from.
    """
    found: dict[int | None, Focus] = {}
    latest: dict[int, Entry] = {}
    reading = cache(lambda number, plan: readers(latest[number].proposal, plan))
    for move, after in replay:
        content, prompt = move.content, found.get(move.reply_to)
        named = getattr(content, "proposal", None)
        if not (isinstance(content, Tabling) or (named and 0 < named <= len(after.table))):
            if prompt:
                yield move.id, prompt
            continue
        entry = entry_of(move, after)
        plan, before = entry.plan, latest.get(entry.number, entry).plan
        latest[entry.number] = entry
        steps = set(getattr(content, "steps", ()))
        if plan is not before and not isinstance(content, Tabling):
            unmoved = set(timing_key(before))
            steps = {n for n, step in enumerate(plan.steps, 1) if (step.action, step.start) not in unmoved}
        elif isinstance(content, Amendment):
            steps = {n for n, step in enumerate(plan.steps, 1) if str(step.action) in content.actions}
        elif not steps and not isinstance(content, Tabling):
            abouts = content.disputes if isinstance(content, Farewell) else [b.about for b in stated(move)]
            steps = {n for about in abouts for n in reading(entry.number, plan).get(about, ())}
        steps = steps or set(prompt.steps if prompt and prompt.plan == plan else ())
        focus = Focus(Plan(plan.steps, entry.label), tuple(sorted(steps)))
        if any(version.number == entry.number for version in lineage):
            focus = focus._replace(charted=steps_in(focus, lineage[0].plan))
        found[move.id] = focus
        yield move.id, focus


def steps_in(focus: Focus, later: Plan) -> tuple[int, ...]:
    """The numbers that the steps in focus have in a later version of their plan."""
    kept = same_steps(focus.plan, later)
    return tuple(sorted(kept[number] for number in focus.steps if number in kept))
