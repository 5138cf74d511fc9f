"""The plan, and the steps of it, that each move of a plan dialogue is about."""

from collections.abc import Iterable, Sequence
from functools import cache

from dialogue.display.report import Focus
from dialogue.games.plan.protocol.content import Amendment, Farewell, Tabling
from dialogue.games.plan.protocol.preconditions import stated
from dialogue.games.plan.protocol.state import PlanState, Tabled, timing_key
from dialogue.games.plan.report.history import entry_of
from dialogue.questions.stated_model import readers
from dialogue.referee.move import Move
from planning.model.plan import Plan, same_steps


def focus_by_move(
    replay: Iterable[tuple[Move, PlanState]], lineage: Sequence[Tabled] = ()
) -> dict[int, Focus]:
    """For the id of each move that is about a plan, that plan and the steps concerned.

    A move is about the steps that it names, reschedules or drops, or else the steps that read one of its beliefs.
    `lineage` has the proposal that the chart shows, and then those that it was made from.
    """
    found: dict[int, Focus] = {}
    tablings: dict[int, list[int]] = {}
    latest: dict[int, Tabled] = {}
    # To find which steps read a belief takes a simulation, so it is done once for each timing of a proposal.
    reading = cache(lambda number, plan: readers(latest[number].proposal, plan))
    for move, after in replay:
        content, prompt = move.content, found.get(move.reply_to or 0)
        is_tabling, named = isinstance(content, Tabling), getattr(content, "proposal", None)
        if not is_tabling and not 0 < (named or 0) <= len(after.table):
            if prompt:  # A move that names no plan is about what the move before it was about.
                found[move.id] = prompt
            continue
        entry = entry_of(move, after)
        plan, before = entry.plan, latest.get(entry.number, entry).plan
        latest[entry.number] = entry

        steps = set(getattr(content, "steps", ()))
        if plan is not before and not is_tabling:
            unmoved = set(timing_key(before))
            steps = {n for n, step in enumerate(plan.steps, 1) if (step.action, step.start) not in unmoved}
        elif isinstance(content, Amendment):
            steps = {n for n, step in enumerate(plan.steps, 1) if str(step.action) in content.actions}
        elif not steps and not is_tabling:
            abouts = content.disputes if isinstance(content, Farewell) else [b.about for b in stated(move)]
            steps = {n for about in abouts for n in reading(entry.number, plan).get(about, ())}
        if not steps and prompt and prompt.plan == plan:
            steps = set(prompt.steps)

        focus = Focus(Plan(plan.steps, entry.label), tuple(sorted(steps)))
        if any(version.number == entry.number for version in lineage):
            focus = focus._replace(charted=steps_in(focus, lineage[0].plan))
        found[move.id] = focus
        # Two who propose one plan may differ on the order of steps that tie. Both moves show the one on the table.
        if is_tabling:
            tablings.setdefault(entry.number, []).append(move.id)
            found |= dict.fromkeys(tablings[entry.number], focus)
    return found


def steps_in(focus: Focus, later: Plan) -> tuple[int, ...]:
    """The numbers that the steps in focus have in a later version of their plan."""
    kept = same_steps(focus.plan, later)
    return tuple(sorted(kept[number] for number in focus.steps if number in kept))
