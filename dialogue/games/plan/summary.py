"""The closing summary of a plan dialogue: the plan, the revised beliefs, and the remaining disputes."""

from collections.abc import Iterator

from dialogue.games.plan import wording
from dialogue.games.plan.outcome import Outcome
from dialogue.games.plan.settled import dispute_lines, revision_lines
from planning.model.numbers import decimal
from planning.model.plan import Plan
from planning.words import listed, printable


def summary(outcome: Outcome) -> str:
    sections = (
        _result(outcome),
        _changes(outcome),
        _disputes(outcome),
        _what_to_check(outcome),
    )
    return "\n\n".join(filter(None, ("\n".join(map(printable, lines)) for lines in sections))) + "\n"


def _result(outcome: Outcome) -> Iterator[str]:
    plan = outcome.plan
    if plan is None:
        tried = len(outcome.game.table)
        why = f"{tried} plan{' was' if tried == 1 else 's were'} defeated" if tried else "nobody had a plan"
        if outcome.game.floor:
            why = "the dialogue was stopped before its end"
        yield f"No agreement{' within the time limit' if outcome.out_of_time else ''}: {why}."
        return
    yield f"Agreed: {plan.name}, which ends at {decimal(plan.makespan, 3)}."
    width = max((len(str(step.action)) for step in plan.steps), default=0)
    shared = not any(outcome.performers)
    yield f"  step    start  duration    slack  {'action':{width}}  {'' if shared else 'by'}".rstrip()
    rows = zip(plan.steps, outcome.performers, outcome.leeway, strict=True)
    for number, (step, by, (slack, _)) in enumerate(rows, 1):
        times = step.start, step.duration, slack
        start, length, spare = ("" if time is None else decimal(time, 3) for time in times)
        performer = "" if shared else by or "all"
        yield f"  {number:4}  {start:>7}  {length:>8}  {spare:>7}  {step.action!s:{width}}  {performer}".rstrip()
    for agent, values in outcome.values.items():
        if clauses := wording.value_clauses(values):
            yield f"  For {agent} it {', and '.join(clauses)}."
    yield from [wording.TIME_WARNING] * outcome.cut_short


def _changes(outcome: Outcome) -> Iterator[str]:
    yield from revision_lines(outcome.revisions, outcome.game.settled)
    learners = dict.fromkeys(agent for agent, _ in outcome.learned)
    if learners:
        yield "Learned:"
    for learner in learners:
        abouts = sorted((about for agent, about in outcome.learned if agent == learner), key=_is_term)
        yield f"  {learner}: {listed(abouts)}"


def _is_term(about: str) -> bool:
    """Whether this is a learned declaration, and not a fact, a fluent or an action."""
    return " " in about and not about.startswith("(")


def _disputes(outcome: Outcome) -> Iterator[str]:
    yield from dispute_lines(outcome.disagreements)
    if outcome.game.norms:
        yield "Norms invoked:"
    for norm, agent in outcome.game.norms.items():
        yield f"  {agent}'s {norm.name}: {norm.kind} {norm.rule}"


def _what_to_check(outcome: Outcome) -> Iterator[str]:
    if way := outcome.unblocking:
        yield f"Go and check {listed(way.disputes, 20)}. Settled the right way, that would allow {way.name}:"
        yield from (f"  {line}" for line in str(Plan(way.plan.steps)).splitlines())
