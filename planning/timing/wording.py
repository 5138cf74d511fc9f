"""Chains of constraints as sentences, in the user's own names."""

from collections.abc import Iterator, Sequence
from math import inf

from planning.model.domain import Constraint as Rule
from planning.model.norm import Always, Deadline
from planning.model.numbers import decimal
from planning.simulation.intervals import Interval
from planning.timing.encoding import Encoding
from planning.timing.network import Constraint, Gap, Ticks, Within, size
from planning.timing.trace import end, start
from planning.words import capital, listed

_LISTED = 6
"""The most intervals that one sentence lists."""


def sentences(layout: Encoding, chain: Sequence[Constraint]) -> tuple[str, ...]:
    """One sentence for each link of the chain that a person would count as one."""
    said = (
        _gap(layout, link) if isinstance(link, Gap) else _within(layout, link)
        for link in _without_meetings(layout, chain)
    )
    return tuple(dict.fromkeys(capital(sentence) for sentence in said if sentence))


def step_name(layout: Encoding, number: int) -> str:
    return f"step {number} {layout.trace.steps[number - 1].action}"


def point_name(layout: Encoding, point: int) -> str:
    if point in layout.trace.literals:
        return f"the timed literal {layout.trace.literals[point]}"
    name = step_name(layout, point // 2)
    return (
        f"the {'end' if point % 2 else 'start'} of {name}"
        if layout.trace.actions[point // 2 - 1].end
        else name
    )


def number(layout: Encoding, ticks: Ticks) -> str:
    return decimal(layout.time(ticks))


def intervals(layout: Encoding, spans: Sequence[Interval]) -> str:
    """As in `from 120 to 180 and from 300 on`."""

    def one(low: Ticks, high: Ticks) -> str:
        if low == high:
            return f"at {number(layout, low)}"
        since = f"from {number(layout, max(low, 0))}"
        return f"{since} on" if high == inf else f"{since} to {number(layout, high)}"

    texts = [one(*span) for span in spans[: _LISTED - 1]] + [one(*span) for span in spans[_LISTED - 1 :][-1:]]
    if len(spans) > _LISTED:
        texts.insert(-1, f"in {len(spans) - _LISTED} more stretches")
    return listed(texts)


def _without_meetings(layout: Encoding, chain: Sequence[Constraint]) -> Iterator[Constraint]:
    points = len(layout.printed)
    arrivals = {link.after: link.before for link in chain if isinstance(link, Gap) and link.after >= points}
    for link in chain:
        if isinstance(link, Within):
            yield link
        elif link.after < points:
            yield link._replace(before=arrivals.get(link.before, link.before))


def _gap(layout: Encoding, gap: Gap) -> str | None:
    kind, subject = gap.reason
    if kind in ("shortest", "longest"):
        step = gap.before // 2
        shortest, longest = layout.spans[step - 1]
        limit = "" if shortest == longest else "at least " if kind == "shortest" else "at most "
        lasts = f"{step_name(layout, step)} lasts {limit}{number(layout, size(gap.least))}."
        return lasts if layout.trace.actions[step - 1].end else None
    if kind in ("frame", "asked"):
        return None
    before, after = point_name(layout, gap.before), point_name(layout, gap.after)
    if kind == "mutex":
        uses = (_use(layout, point, subject) for point in (gap.after, gap.before))
        return f"{after} {next(uses)} {subject}, so it comes after {before}, which {next(uses)} it."
    if kind == "invariant":
        if (use := _use(layout, gap.before, subject)) not in ("", "reads") and _keeps(
            layout, gap.after, subject
        ):
            turn = "ends" if gap.after % 2 else "starts"
            needs = f"{step_name(layout, gap.after // 2)} needs {subject} throughout"
            return f"{needs}, so it {turn} no earlier than {before}, which {use} it."
        needs = f"{step_name(layout, gap.before // 2)} needs {subject} throughout"
        turn, use = "ends" if gap.before % 2 else "starts", _use(layout, gap.after, subject)
        return f"{needs}, so it {turn} no later than {after}, which {use} it."
    if kind == "constraint":
        return f"{before} comes at most {number(layout, -gap.least)} after {after}, for {_rule(subject)}."
    return f"{after} keeps its turn after {before}, since both bear on {_rule(subject)}."


def _keeps(layout: Encoding, point: int, variable: object) -> bool:
    """Whether the point belongs to a step whose invariant reads the variable."""
    return (
        point not in layout.trace.literals
        and variable in layout.trace.actions[point // 2 - 1].throughout.reads
    )


def _use(layout: Encoding, point: int, variable: object) -> str:
    act = layout.trace.acts.get(point)
    uses = [use for used, use in act.uses() if used == variable] if act else []
    return " and ".join(dict.fromkeys(uses))


def _within(layout: Encoding, within: Within) -> str | None:
    kind, subject = within.reason
    step = within.first // 2
    if kind == "window":
        moments = {(start(step), start(step)): "at its start", (end(step), end(step)): "at its end"}
        needs = f"{step_name(layout, step)} needs {subject} {moments.get(within[:2], 'throughout')}"
        chances = f"which it can have only {intervals(layout, within.windows)}"
        return f"{needs}, {chances if within.windows else 'which never holds'}."
    low, high = within.windows[0]
    match kind:
        case "zero":
            return "nothing starts before 0."
        case "deadline":
            return f"the plan must end by {number(layout, high)}" + (
                f", for {_rule(subject)}." if subject else "."
            )
        case "held":
            return f"{point_name(layout, within.first)} may not come before {number(layout, low)}."
        case "started":
            return f"{step_name(layout, step)} started at {number(layout, low)}."
        case "constraint":
            limit = f"by {number(layout, high)}" if low == -inf else f"at {number(layout, low)} or later"
            return f"{point_name(layout, within.first)} must come {limit}, for {_rule(subject)}."
    return None


def _rule(subject: object) -> str:
    if isinstance(subject, Always | Deadline):
        return f"the norm {subject.name} ({subject})"
    return f"the {'constraint' if isinstance(subject, Rule) else 'invariant'} {subject}"
