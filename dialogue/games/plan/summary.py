"""The closing summary of a plan dialogue: the plan, who changed their mind, and what still divides them."""

from collections.abc import Iterator

from dialogue.beliefs.belief import Belief
from dialogue.games.plan import wording
from dialogue.games.plan.outcome import Outcome
from planning.model.numbers import decimal
from planning.model.plan import Plan
from planning.words import listed, printable


def summary(outcome: Outcome) -> str:
    sections = (_verdict(outcome), _changes(outcome), _divisions(outcome), _way_forward(outcome))
    return "\n\n".join(filter(None, ("\n".join(map(printable, lines)) for lines in sections))) + "\n"


def _verdict(outcome: Outcome) -> Iterator[str]:
    plan = outcome.plan
    if plan is None:
        tried = len(outcome.game.table)
        why = f"{tried} plan{' was' if tried == 1 else 's were'} defeated" if tried else "nobody had a plan"
        if outcome.game.floor:
            why = "the dialogue was stopped before its end"
        yield (
            f"No agreement within the time limit: {why}." if outcome.out_of_time else f"No agreement: {why}."
        )
        return
    yield f"Agreed: {plan.name}, which ends at {decimal(plan.makespan, 3)}."
    width = max((len(str(step.action)) for step in plan.steps), default=0)
    shared = not any(outcome.performers)
    yield f"  step    start  duration    slack  {'action':{width}}  {'' if shared else 'by'}".rstrip()
    rows = zip(plan.steps, outcome.performers, outcome.leeway, strict=True)
    for number, (step, by, (slack, _)) in enumerate(rows, 1):
        start, length, spare = (
            "" if t is None else decimal(t, 3) for t in (step.start, step.duration, slack)
        )
        performer = "" if shared else by or "all"
        yield f"  {number:4}  {start:>7}  {length:>8}  {spare:>7}  {step.action!s:{width}}  {performer}".rstrip()
    for agent, values in outcome.values.items():
        if clauses := wording.bearing(values):
            yield f"  For {agent} it {', and '.join(clauses)}."


def _changes(outcome: Outcome) -> Iterator[str]:
    if outcome.revisions:
        yield "Changed their minds:"
    for agent, about, _, new in outcome.revisions:
        holders = outcome.game.settled[about].positions
        witness = listed(a for a, b in holders.items() if (b.claim, b.level) == (new.claim, new.level))
        now = (
            f"takes another definition of {about}"
            if new.is_action
            else f"now believes that {wording.claim(new)}"
        )
        yield f"  {agent} {now} ({new.level} by {witness}{f': {new.source}' if new.source else ''})"
    learners = dict.fromkeys(agent for agent, _ in outcome.learned)
    if learners:
        yield "Learned:"
    for learner in learners:
        abouts = sorted((about for agent, about in outcome.learned if agent == learner), key=_is_term)
        yield f"  {learner}: {listed(abouts)}"


def _is_term(about: str) -> bool:
    return " " in about and not about.startswith("(")


def _divisions(outcome: Outcome) -> Iterator[str]:
    if outcome.disagreements:
        yield "Still in dispute:"
    for dispute in outcome.disagreements:
        views = (
            f"for {agent} {_view(belief)} ({belief.level})" for agent, belief in dispute.positions.items()
        )
        yield f"  {dispute.about}: {'; '.join(views)}"
    if outcome.game.norms:
        yield "Norms invoked:"
    for norm, agent in outcome.game.norms.items():
        yield f"  {agent}'s {norm.name}: {norm.kind} {norm.rule}"


def _view(belief: Belief) -> str:
    return f"it has {belief.claim}" if belief.is_action and belief.claim else wording.claim(belief, "it")


def _way_forward(outcome: Outcome) -> Iterator[str]:
    if way := outcome.unblocking:
        yield f"Go and check {listed(way.disputes, 20)}. Settled the right way, that would allow {way.name}:"
        yield from (f"  {line}" for line in str(Plan(way.plan.steps)).splitlines())
