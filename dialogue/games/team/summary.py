"""The closing summary of a team's deliberations: the social plan, who does what, and whose beliefs changed."""

from collections.abc import Iterator

from dialogue.beliefs.wording import claim_clause
from dialogue.games.plan import wording
from dialogue.games.team.outcome import TeamOutcome
from dialogue.games.team.progress import committed_steps, is_done
from dialogue.support.clock import moment
from dialogue.support.names import name_list
from planning.model.numbers import approximately
from planning.words import listed, printable


def summary(outcome: TeamOutcome) -> str:
    sections = (_commitments(outcome), _social_plan(outcome), _beliefs(outcome))
    return "\n\n".join(filter(None, ("\n".join(map(printable, lines)) for lines in sections))) + "\n"


def _commitments(outcome: TeamOutcome) -> Iterator[str]:
    plan, team = outcome.plan, outcome.team
    if plan is None:
        yield f"No commitment{' within the time limit' * outcome.out_of_time}. {outcome.reason}"
        return
    yield f"{outcome.reason} It ends at {moment(plan.makespan)}."
    width = max((len(str(step.action)) for step in plan.steps), default=0)
    yield f"  step    start  duration  {'action':{width}}  by"
    for number, _, names in committed_steps(team):
        step = plan.step(number)
        start, length = moment(step.start), "" if step.duration is None else approximately(step.duration)
        by = name_list(names) + " (done)" * is_done(team, step)
        yield f"  {number:4}  {start:>7}  {length:>8}  {step.action!s:{width}}  {by}"
    yield from (f"  {sentence}" for sentence in members_without_steps(outcome))
    yield from [wording.TIME_WARNING] * outcome.cut_short


def members_without_steps(outcome: TeamOutcome) -> Iterator[str]:
    """A sentence for each kind of member that has no step."""
    team, present = outcome.team, set(outcome.team.present)
    kinds = {
        "In reserve": [name for name, own in outcome.commitments.items() if not own],
        "Not committed": [name for name in team.present if name not in team.pledges and outcome.agreed],
        "Left": [name for name in team.context.agents if name not in present],
    }
    yield from (f"{kind}: {name_list(names)}." for kind, names in kinds.items() if names)


def _social_plan(outcome: TeamOutcome) -> Iterator[str]:
    if outcome.social_plan and outcome.performers:
        yield "Social plan:"
        yield from (f"  {line}" for line in outcome.social_plan.lines())


def _beliefs(outcome: TeamOutcome) -> Iterator[str]:
    changed: dict[str, list[str]] = {}
    for agent, _, _, new in outcome.revisions:
        evidence = f"{new.level}: {new.source}" if new.source else new.level
        changed.setdefault(f"{claim_clause(new)} ({evidence})", []).append(agent)
    for claim, names in changed.items():
        yield f"Changed their minds: {name_list(names)}, since {claim}."
    if disputes := [settlement.about for settlement in outcome.disagreements]:
        yield f"Still in dispute: {listed(disputes, 20)}."
    for norm, agent in outcome.team.norms.items():
        yield f"Invoked by {agent}: the norm {norm.name}, {norm.kind} {norm.rule}."
