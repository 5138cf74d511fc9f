"""The text that a command prints after the transcript, for every game."""

from collections.abc import Iterator, Mapping
from shlex import quote

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.wording import claim_clause
from dialogue.referee.outcome import GameOutcome
from dialogue.referee.transcript import wrapped
from dialogue.support.clock import moment, window_text
from dialogue.support.grouping import group_by_answer
from dialogue.support.names import name_list
from dialogue.support.tables import aligned
from planning.model.numbers import approximately
from planning.simulation.valuation import Status
from planning.words import listed, printable

_MOST_HANDOVERS = 200
_MOST_TRADE_OFFS = 8
_WINDOWS = "A handover may start at any time in its window, if its party's steps follow."
_TIME_WARNING = "The time limit cut the search short. With a longer --time-limit there may be a better plan."


def summary(outcome: GameOutcome) -> str:
    """A paragraph for each part of the outcome that has something to say."""
    paragraphs = (
        _agreement(outcome) if outcome.agreed else _no_agreement(outcome),
        outcome.reconvened.lines() if outcome.reconvened else (),
        _estimates(outcome),
        _trade_offs(outcome),
        _changed_beliefs(outcome) if outcome.argues_plans else (),
        _disputes(outcome),
    )
    texts = ["\n".join(map(printable, lines)) for lines in paragraphs]
    return "\n\n".join(filter(None, texts)) + "\n"


def warnings(outcome: GameOutcome, risk_advice: str = "") -> Iterator[str]:
    """What a reader must know before relying on the agreed plan."""
    if outcome.at_risk:
        yield f"For {listed(outcome.at_risk)}, uncertain durations can break the plan.{risk_advice}"
    if outcome.cut_short:
        yield _TIME_WARNING


def value_clauses(values: Mapping[str, Status]) -> list[str]:
    """A clause for the values that a plan promotes, and one for those that it demotes.

    >>> value_clauses({"time": "+", "money": "=", "safety": "-"})
    ['promotes time', 'demotes safety']
    """
    clauses = []
    for verb, sign in (("promotes", "+"), ("demotes", "-")):
        if names := [name for name in values if values[name] == sign]:
            clauses.append(f"{verb} {listed(names)}")
    return clauses


def _agreement(outcome: GameOutcome) -> Iterator[str]:
    yield f"{outcome.headline}. {_WINDOWS}" if outcome.hides_steps else f"{outcome.headline}."
    if outcome.timetable:
        yield from _handovers(outcome) if outcome.hides_steps else _steps(outcome)
    if outcome.own_slack:
        tighter = [f"{step} ({moment(slack)})" for step, slack in outcome.own_slack.items()]
        yield f"  The slack counts only what was said. An agent's own model leaves less for {listed(tighter)}."
    yield from (f"  {line}" for line in outcome.details)
    opinions = {agent: ", and ".join(value_clauses(values)) for agent, values in outcome.values.items()}
    for opinion, agents in group_by_answer(opinions).items():
        if opinion:
            yield f"  For {name_list(agents)} it {opinion}."
    yield from warnings(outcome, " `planmoot risk --result` says how.")
    yield from outcome.postscript


def _no_agreement(outcome: GameOutcome) -> Iterator[str]:
    yield f"{outcome.headline}. {outcome.reason}".rstrip()
    yield from (f"  {line}" for line in outcome.details)
    for sentence in outcome.obstacles:
        if sentence != outcome.reason:
            yield from wrapped(printable(f"  {sentence}"), 4)
    if outcome.unblocking:
        yield from (f"    {step}" for step in outcome.unblocking.plan.steps)
    yield from outcome.postscript


def _steps(outcome: GameOutcome) -> Iterator[str]:
    """The table of steps. It has a column of performers unless all act together throughout."""
    has_performers = any(outcome.performed_by)
    now = outcome.entry.news.now if outcome.entry and outcome.entry.news else 0
    rows = [["step", "  start", "duration", "  slack", "action", "by" if has_performers else ""]]
    for index, (one, leeway) in enumerate(zip(outcome.timetable, outcome.leeway, strict=True)):
        step, slack = one.step, leeway.slack if leeway else None
        length, spare = ("" if time is None else approximately(time) for time in (step.duration, slack))
        by = (name_list(outcome.performed_by[index]) or "all") if has_performers else ""
        if step.start < now and step.end <= now:
            by = f"{by} (done)".lstrip()
        rows.append([one.id, moment(step.start), length, spare, one.title, by])
    yield from aligned(rows, ">>>><", indent="  ")


def _handovers(outcome: GameOutcome) -> Iterator[str]:
    rows = [["", "window", "lasts", "by", "after", "handover"]]
    for one, leeway in zip(outcome.timetable, filter(None, outcome.leeway), strict=True):
        start, after = one.step.start, " ".join(outcome.ids[number - 1] for number in leeway.waits_for)
        window, length = window_text(start, leeway.latest_start), approximately(one.step.end - start)
        rows.append([one.id, window, length, one.by or "", after, one.title])
    yield from aligned(rows[: _MOST_HANDOVERS + 1], ">>><", indent="  ")
    if (more := len(outcome.timetable) - _MOST_HANDOVERS) > 0:
        yield f"  And {more} more, which --json and the report have."


def _estimates(outcome: GameOutcome) -> Iterator[str]:
    if outcome.estimates:
        steps = ((outcome.timetable[number - 1], own) for number, own in outcome.estimates.items())
        ranges = (f"step {one.id} {one.title} takes {own}" for one, own in steps)
        yield f"The estimates differ: {listed(ranges, 4)}."
        command = f"`planmoot risk --result {quote(outcome.folder or 'DIR')}`"
        how = command if outcome.folder else f"With --out DIR, {command}"
        yield f"  {how} tries all the durations between them."


def _trade_offs(outcome: GameOutcome) -> Iterator[str]:
    yield from map(" ".join, outcome.concessions)
    rows = [
        (each["plan"], ", ".join(f"{name} {approximately(m)}" for name, m in each["measures"].items()))
        for each in outcome.trade_offs
    ]
    # Plans that read the same on every value are no choice to make.
    if len({measures for _, measures in rows}) > 1:
        yield "Trade-offs, of which none beats another on every value:"
        yield from (f"  {name}: {measures}" for name, measures in rows[:_MOST_TRADE_OFFS])
        if (more := len(rows) - _MOST_TRADE_OFFS) > 0:
            yield f"  And {more} more, which --json has."


def _changed_beliefs(outcome: GameOutcome) -> Iterator[str]:
    """Agents that changed in the same way share a line, since a team may have thousands of members."""
    believers: dict[Belief, list[str]] = {}
    for revision in outcome.revisions:
        believers.setdefault(revision.new, []).append(revision.agent)
    if believers:
        yield "Changed their minds:"
    for new, agents in believers.items():
        s = "s" if len(agents) == 1 else ""
        change = f"take{s} another definition of {new.about}"
        if not new.is_action:
            change = f"now believe{s} that {claim_clause(new)}"
        yield f"  {name_list(agents)} {change} ({_evidence(outcome, new)})"

    topics: dict[str, list[str]] = {}
    for agent, about in outcome.learned:
        topics.setdefault(agent, []).append(about)
    if topics:
        yield "Learned:"
    lessons = {agent: listed(sorted(own, key=_is_declaration)) for agent, own in topics.items()}
    for lesson, agents in group_by_answer(lessons).items():
        yield f"  {name_list(agents)}: {lesson}"


def _evidence(outcome: GameOutcome, belief: Belief) -> str:
    settlement = outcome.settled.get(belief.about)
    witnesses = listed(settlement.holders(belief)) if settlement else ""
    how = f"{belief.level} by {witnesses}" if witnesses else belief.level
    return f"{how}: {belief.source}" if belief.source else how


def _is_declaration(about: str) -> bool:
    """Whether this is a learned declaration, and not a fact, a fluent or an action."""
    return " " in about and not about.startswith("(")


def _disputes(outcome: GameOutcome) -> Iterator[str]:
    if outcome.disagreements:
        yield "Still in dispute:"
    for dispute in outcome.disagreements:
        holders = group_by_answer({agent: _position(b) for agent, b in dispute.positions.items()})
        views = (f"for {name_list(agents)} {position}" for position, agents in holders.items())
        yield f"  {dispute.about}: {'; '.join(views)}"
    if outcome.norms:
        yield "Norms invoked:"
    for norm, agent in outcome.norms.items():
        yield f"  {agent}'s {norm.name}: {norm.kind} {norm.rule}"


def _position(belief: Belief) -> str:
    claim = f"it has {belief.claim}" if belief.is_action and belief.claim else claim_clause(belief, "it")
    return f"{claim} ({belief.level})"
