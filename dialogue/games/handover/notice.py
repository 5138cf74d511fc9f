"""Whether a party can change its own plan and tell nobody.

The others have checked their private steps against the handovers as they were agreed, and may be anywhere in their
windows. The party cannot know what else would work for them. So it may keep silent only if they would see nothing new:
the same shared facts, the same changes to them in the same order, and each of its handovers inside its window.
"""

from collections.abc import Iterator, Mapping
from fractions import Fraction

from dialogue.beliefs.claims import holdings
from dialogue.games.handover import wording
from dialogue.games.handover.agents.model import Model
from dialogue.games.handover.agents.private_limits import PrivateLimits
from dialogue.games.handover.agents.work import handovers_in
from dialogue.games.handover.outcome import HandoverOutcome
from dialogue.games.handover.protocol.common_ground import CommonGround
from dialogue.games.handover.timeline import Timeline
from dialogue.referee.continuation import OwnPlan
from dialogue.scenario.performing import foreign_handovers
from planning.model.expression import Atom, Variable
from planning.model.known_times import KnownTimes, step_numbers
from planning.model.numbers import TOLERANCE
from planning.model.plan import Plan, same_steps
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.timing.news import observing
from planning.timing.projection import as_lags, without_points
from planning.timing.trace import BEGIN, FINISH, is_end, step_of

_MARGIN = TOLERANCE / 10
"""A plan file has rounded times, so times this close count as the same."""


def reasons_to_tell(outcome: HandoverOutcome, agreed: OwnPlan, task: Task, plan: Plan) -> Iterator[str]:
    """Why the others must hear of it, if the party follows `plan`. `task` has all that it has observed."""
    timeline, party = outcome.timeline, agreed.party
    assert timeline and outcome.makespan is not None
    in_common_names = party.names(task)
    yield from _shared_news(timeline.common, party.name, in_common_names)
    if plan.makespan > outcome.makespan + _MARGIN:
        yield "The plan would end later than agreed."

    # From the steps of the new plan to the numbers of the handovers that they are.
    kept = same_steps(agreed.plan, plan)
    numbers = {kept[step]: number for step, number in agreed.handovers.items() if step in kept}
    foreign = foreign_handovers(plan)
    own = frozenset(range(1, len(plan.steps) + 1)) - foreign.keys()
    actual = handovers_in(Model(party, timeline.common), check(in_common_names, party.names(plan)), own)
    for step in sorted(actual.keys() - numbers.keys()):
        # Others cannot tell which step is behind a handover. So another one may take over, such as another gang's.
        left = sorted(set(agreed.handovers.values()) - set(numbers.values()))
        alike = [n for n in left if timeline.draft.handovers[n - 1].handover.moments == actual[step].moments]
        if alike:
            numbers[step] = alike[0]
        else:
            yield f"{plan.step(step).action} would be a new handover."
    numbers |= foreign
    for number in sorted(set(range(1, len(timeline.actions) + 1)) - set(numbers.values())):
        yield f"{_named(timeline, number)} would be dropped."
    if len(set(numbers.values())) < len(timeline.actions):
        return

    for step, number in numbers.items():
        said = timeline.draft.handovers[number - 1].handover
        is_retimed = abs(said.length - (plan.step(step).duration or 0)) > _MARGIN
        if step in actual and (not said.changes_as(actual[step]) or (is_retimed and said.throughout.changes)):
            yield f"{_named(timeline, number)} would no longer do just what was agreed."
    yield from _outside_windows(outcome, timeline, plan, numbers, own)

    yield from _own_limits(outcome, PrivateLimits(timeline, _as_timed(task, plan), own, numbers, party.names))


def _as_timed(task: Task, plan: Plan) -> Run:
    """The run in which each step takes as long as the plan says."""
    lengths = ((key, plan.step(number).duration) for key, number in step_numbers(plan.steps).items())
    return check(task.with_problem(known=KnownTimes(took={key: each for key, each in lengths if each})), plan)


def _own_limits(outcome: HandoverOutcome, limits: PrivateLimits) -> Iterator[str]:
    """The party's private constraints must still leave the others the whole of their windows."""
    for point, time in limits.latest_times.items():
        if limits.is_foreign(point):
            number = limits.handovers[step_of(point)]
            if time < outcome.latest_starts[number - 1] - _MARGIN:
                yield f"{_named(limits.timeline, number)} could no longer use all of its window."


def _shared_news(common: CommonGround, party: str, task: Task) -> Iterator[str]:
    said = observing(common.believed_in(common.vocabulary, party), common.observed)

    def course(model: Task, variable: Variable) -> list[tuple[Fraction, object]]:
        """The variable's first value, and its timed changes. To see a value that cannot have changed is no news."""
        first = (
            variable in model.problem.facts
            if isinstance(variable, Atom)
            else model.problem.values.get(variable)
        )
        found: list[tuple[Fraction, object]] = [(Fraction(0), first)]
        for change in model.timelines.get(variable, ()):
            if variable.name in common.changed or change.value != found[-1][1]:
                found.append((change.time, change.value))
        return found

    for variable in sorted(filter(common.is_shared, {*holdings(said), *holdings(task)}), key=str):
        if course(task, variable) != course(said, variable):
            yield f"{variable} is shared, and the others have not heard the news of it."


def _outside_windows(
    outcome: HandoverOutcome, timeline: Timeline, plan: Plan, numbers: Mapping[int, int], own: frozenset[int]
) -> Iterator[str]:
    assert outcome.game.agreed
    acceptances = outcome.game.agreed.acceptances.values()
    not_sooner = {number for said in acceptances for number in (*said.not_sooner, *said.fixed)}
    steps = {number: plan.step(step) for step, number in numbers.items()}
    mine = {number for step, number in numbers.items() if step in own}
    delays = {}  # How much later than planned each of the others' handovers may be.
    for number, new in sorted(steps.items()):
        old = timeline.plan.step(number)
        room = outcome.latest_starts[number - 1] - old.start
        delays[number] = Fraction(0) if number in mine else room
        allowed = room if number in mine else 0
        if (
            new.start < old.start - _MARGIN
            or max(new.start - old.start, new.end - old.end) > allowed + _MARGIN
        ):
            yield f"{_named(timeline, number)} would {'leave its window' if number in mine else 'have to move'}."
        elif number in not_sooner and new.end < old.end - _MARGIN:
            yield f"{_named(timeline, number)} would end early, which another party has ruled out."

    # A window says how late a handover may be. One that ends early may still come before what it has to follow.
    def time_of(point: int) -> Fraction:
        if point == BEGIN:
            return Fraction(0)
        step = steps[step_of(point)]
        return step.end if is_end(point) else step.start

    encoding = timeline.encoding
    order = (c for c in encoding.network.constraints if c.origin.kind not in ("shortest", "longest", "frame"))
    lags = without_points(as_lags(encoding, order, ()), lambda point: point >= len(encoding.printed))
    for before, after, least in lags:
        number, earlier = step_of(after), step_of(before)
        if number not in mine or before == FINISH:
            continue
        if time_of(before) + delays.get(earlier, 0) + least > time_of(after) + _MARGIN:
            rest = "the shared facts" if before == BEGIN else f"the window of handover {earlier}"
            yield f"{_named(timeline, number)} would {'end' if is_end(after) else 'start'} too early for {rest}."


def _named(timeline: Timeline, number: int) -> str:
    placed = timeline.draft.handovers[number - 1]
    return f"Handover {number}, in which {placed.party} {wording.label(placed.handover)},"
