"""The closing summary of a plan dialogue: the plan, the revised beliefs, and the remaining disputes."""

from collections.abc import Iterator
from shlex import quote

from dialogue.games.plan import wording
from dialogue.games.plan.outcome import Outcome
from dialogue.games.plan.settled import dispute_lines, revision_lines
from dialogue.games.plan.trade_offs import concessions, origin
from dialogue.support.clock import moment
from dialogue.support.results_folder import results_folder
from planning.model.numbers import approximately
from planning.model.plan import Plan
from planning.words import listed, printable

_MOST_TRADE_OFFS = 8


def summary(outcome: Outcome) -> str:
    sections = (
        _result(outcome),
        outcome.rearrangement.lines() if outcome.rearrangement else (),
        _estimates(outcome),
        _trade_offs(outcome),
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
    yield f"Agreed: {plan.name}, which ends at {moment(plan.makespan)}."
    width = max((len(str(step.action)) for step in plan.steps), default=0)
    shared = not any(outcome.performers)
    starts = [moment(step.start) for step in plan.steps]
    margin = max(map(len, [*starts, "  start"]))
    yield f"  step  {'start':>{margin}}  duration    slack  {'action':{width}}  {'' if shared else 'by'}".rstrip()
    rows = zip(plan.steps, starts, outcome.performers, outcome.leeway, strict=True)
    for number, (step, start, by, (slack, _)) in enumerate(rows, 1):
        length, spare = ("" if time is None else approximately(time) for time in (step.duration, slack))
        performer = "" if shared else by or "all"
        yield f"  {number:4}  {start:>{margin}}  {length:>8}  {spare:>7}  {step.action!s:{width}}  {performer}".rstrip()
    yield from (f"  {sentence}" for sentence in origin(outcome.game))
    for agent, values in outcome.values.items():
        if clauses := wording.value_clauses(values):
            yield f"  For {agent} it {', and '.join(clauses)}."
    yield from wording.risks(outcome.at_risk)
    yield from [wording.TIME_WARNING] * outcome.cut_short


def _estimates(outcome: Outcome) -> Iterator[str]:
    if outcome.estimates and outcome.plan:
        ranges = (
            f"step {n} {outcome.plan.step(n).action} takes {own}" for n, own in outcome.estimates.items()
        )
        yield f"The estimates differ: {listed(ranges, 4)}."
        folder = results_folder()
        command = f"`planmoot risk --result {quote(folder or 'DIR')}`"
        yield f"  {command if folder else f'With --out DIR, {command}'} tries all the durations between them."


def _trade_offs(outcome: Outcome) -> Iterator[str]:
    yield from map(" ".join, concessions(outcome.game))
    rows = [{name: approximately(m) for name, m in each["measures"].items()} for each in outcome.trade_offs]
    if any(row != rows[0] for row in rows):
        yield "Trade-offs, of which none beats another on every value:"
        for each, row in list(zip(outcome.trade_offs, rows, strict=True))[:_MOST_TRADE_OFFS]:
            yield f"  {each['plan']}: {', '.join(f'{name} {amount}' for name, amount in row.items())}"
        if (more := len(rows) - _MOST_TRADE_OFFS) > 0:
            yield f"  And {more} more, which --json has."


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
    yield from outcome.obstacles
    if way := outcome.unblocking:
        yield from (f"  {line}" for line in str(Plan(way.plan.steps)).splitlines())
