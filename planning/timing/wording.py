"""Chains of constraints as sentences, in the user's own names."""

from collections.abc import Iterable, Iterator, Sequence
from math import inf
from typing import Literal, cast

from planning.model.norm import rule_name
from planning.model.numbers import decimal
from planning.model.problem import timed_name
from planning.simulation.intervals import Interval
from planning.timing.encoding import Encoding
from planning.timing.network import Gap, Ticks, TimeConstraint, Within, size
from planning.timing.trace import FINISH, end, is_end, start, step_of
from planning.words import capital, listed

_LISTED = 6
"""The most intervals that one sentence lists."""
_MOST_PINS = 12


def sentences(encoding: Encoding, chain: Sequence[TimeConstraint]) -> tuple[str, ...]:
    """The chain in words. Constraints that a reader would not count as a reason have no sentence."""
    said = (
        _gap(encoding, link) if isinstance(link, Gap) else _within(encoding, link)
        for link in _without_extra_points(encoding, chain)
    )
    return tuple(dict.fromkeys(capital(sentence) for sentence in said if sentence))


def pin_notes(encoding: Encoding) -> tuple[str, ...]:
    """Sentences that say which durations and gaps were pinned because of continuous change. Usually there are none."""
    trace, took = encoding.trace, encoding.options.took
    if not trace.flowing:
        return ()
    durations = [
        f"{step_name(encoding, n)} lasts {decimal(encoding.spans[n - 1].shortest)}"
        for n, (action, span) in enumerate(zip(trace.actions, trace.spans, strict=True), 1)
        if action.throughout.writes and span.shortest != span.longest and n not in took
    ]
    gaps = dict.fromkeys(_pin(encoding, gap) for gap in encoding.pins(encoding.orderings))
    fixed = (c for c in encoding.own_constraints if isinstance(c, Within) and c.origin.kind == "pinned")
    times = dict.fromkeys(
        f"{point_name(encoding, c.first)} is at {number(encoding, c.windows[0][0])}" for c in fixed
    )
    kinds = {"durations": durations, "gaps": list(gaps), "times": list(times)}
    notes = []
    for kind, own in kinds.items():
        if own:
            more = f"; and {len(own) - _MOST_PINS} more" if len(own) > _MOST_PINS else ""
            notes.append(f"Pinned {kind}: {'; '.join(own[:_MOST_PINS])}{more}.")
    scope = "Continuous change depends on these, so schedules that change them were not tried."
    return (*notes, scope) if notes else ()


def _pin(encoding: Encoding, gap: Gap) -> str:
    first, second = (gap.before, gap.after) if gap.least >= 0 else (gap.after, gap.before)
    distance = f"{number(encoding, size(gap.least))} after" if gap.least else "at"
    return f"{point_name(encoding, second)} is {distance} {point_name(encoding, first)}"


def step_name(encoding: Encoding, number: int) -> str:
    trace = encoding.trace
    return trace.task.problem.step_ids.name(trace.ids[number - 1], trace.steps[number - 1].action)


def point_name(encoding: Encoding, point: int) -> str:
    if point == FINISH:
        return "the end of all work"
    if point in encoding.trace.literals:
        return timed_name(encoding.trace.literals[point])
    name = step_name(encoding, step_of(point))
    return f"the {start_or_end(point)} of {name}" if encoding.trace.action_at(point).end else name


def start_or_end(point: int) -> Literal["start", "end"]:
    return "end" if is_end(point) else "start"


def number(encoding: Encoding, ticks: Ticks) -> str:
    return decimal(encoding.time(ticks))


def intervals(encoding: Encoding, spans: Sequence[Interval]) -> str:
    """The intervals in words, such as `from 120 to 180 and from 300 on`."""

    def one(low: Ticks, high: Ticks) -> str:
        if low == high:
            return f"at {number(encoding, low)}"
        since = f"from {number(encoding, max(low, 0))}"
        return f"{since} on" if high == inf else f"{since} to {number(encoding, high)}"

    texts = [one(*span) for span in spans[: _LISTED - 1]] + [one(*span) for span in spans[_LISTED - 1 :][-1:]]
    if len(spans) > _LISTED:
        texts.insert(-1, f"in {len(spans) - _LISTED} more stretches")
    return listed(texts)


def _without_extra_points(encoding: Encoding, chain: Sequence[TimeConstraint]) -> Iterator[TimeConstraint]:
    """The chain, with the two gaps through each extra point of the network made into one gap."""
    points = len(encoding.printed)
    arrivals = {link.after: link.before for link in chain if isinstance(link, Gap) and link.after >= points}
    for link in chain:
        if isinstance(link, Within):
            yield link
        elif link.after < points:
            yield link._replace(before=arrivals.get(link.before, link.before))


def _gap(encoding: Encoding, gap: Gap) -> str | None:
    kind, subject = gap.origin
    if kind in ("shortest", "longest"):
        step = step_of(gap.before)
        shortest, longest = encoding.spans[step - 1]
        limit = "" if shortest == longest else "at least " if kind == "shortest" else "at most "
        flows = f", and changes {_fluents(subject)} all that time" if subject else ""
        lasts = f"{step_name(encoding, step)} lasts {limit}{number(encoding, size(gap.least))}{flows}."
        return lasts if encoding.trace.actions[step - 1].end else None
    if kind in ("frame", "asked"):
        return None
    before, after = point_name(encoding, gap.before), point_name(encoding, gap.after)
    if kind == "lag":
        first, second, limit = (before, after, "least") if gap.least >= 0 else (after, before, "most")
        return f"for {subject}, {second} comes at {limit} {number(encoding, size(gap.least))} after {first}."
    if kind == "pinned":
        pin = _pin(encoding, gap)
        return f"{pin}. That gap is pinned, because of continuous change in {_fluents(subject)}."
    if kind == "continuous":
        if step_of(gap.before) == step_of(gap.after):
            return None
        return f"{after} keeps its turn after {before}, for the change in {_fluents(subject)}."
    if kind == "mutex":
        uses = (_use(encoding, point, subject) for point in (gap.after, gap.before))
        return f"{after} {next(uses)} {subject}, so it comes after {before}, which {next(uses)} it."
    if kind == "invariant":
        # Either the step needs the write before it, or it must be over before the write after it.
        use = _use(encoding, gap.before, subject)
        if use not in ("", "reads") and _keeps(encoding, gap.after, subject):
            point, limit = gap.after, f"no earlier than {before}"
        else:
            point, limit, use = gap.before, f"no later than {after}", _use(encoding, gap.after, subject)
        needs = f"{step_name(encoding, step_of(point))} needs {subject} throughout"
        return f"{needs}, so it {start_or_end(point)}s {limit}, which {use} it."
    if kind == "constraint":
        most = number(encoding, -gap.least)
        return f"{before} comes at most {most} after {after}, for {rule_name(subject)}."
    return f"{after} keeps its turn after {before}, since both bear on {rule_name(subject)}."


def _fluents(subject: object) -> str:
    return listed(cast(Iterable[object], subject))


def _keeps(encoding: Encoding, point: int, variable: object) -> bool:
    """Whether the point belongs to a step whose invariant reads the variable."""
    return (
        point not in encoding.trace.literals and variable in encoding.trace.action_at(point).throughout.reads
    )


def _use(encoding: Encoding, point: int, variable: object) -> str:
    """How the event at this point uses the variable, such as `reads and deletes`."""
    act = encoding.trace.acts.get(point)
    uses = [use for used, use in act.uses() if used == variable] if act else []
    return " and ".join(dict.fromkeys(uses))


def _within(encoding: Encoding, within: Within) -> str | None:
    kind, subject = within.origin
    step = step_of(within.first)
    if kind == "window":
        moments = {(start(step), start(step)): "at its start", (end(step), end(step)): "at its end"}
        needs = f"{step_name(encoding, step)} needs {subject} {moments.get(within[:2], 'throughout')}"
        chances = f"which it can have only {intervals(encoding, within.windows)}"
        return f"{needs}, {chances if within.windows else 'which never holds'}."
    low, high = within.windows[0]
    match kind:
        case "zero":
            return "nothing starts before 0."
        case "deadline":
            cause = f", for {rule_name(subject)}" if subject else ""
            return f"the plan must end by {number(encoding, high)}{cause}."
        case "held":
            return f"{point_name(encoding, within.first)} may not come before {number(encoding, low)}."
        case "pinned":
            pinned = f"{point_name(encoding, within.first)} is pinned at {number(encoding, low)}"
            return f"{pinned}, for {rule_name(subject)}."
        case "started":
            return f"{step_name(encoding, step)} started at {number(encoding, low)}."
        case "constraint" if within.first == FINISH:
            return f"the plan must end by {number(encoding, high)}, before {rule_name(subject)} fails."
        case "constraint" | "lag":
            limit = f"by {number(encoding, high)}" if low == -inf else f"at {number(encoding, low)} or later"
            cause = str(subject) if kind == "lag" else rule_name(subject)
            return f"{point_name(encoding, within.first)} must come {limit}, for {cause}."
    return None
