"""Putting handovers and moves into words. Nothing here sees a private model."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations

from dialogue.beliefs.settlement import Settlement
from dialogue.games.handover.protocol.content import (
    Contribution,
    Entry,
    Handover,
    Inability,
    Objection,
    Offer,
    Part,
    Preference,
)
from dialogue.games.handover.protocol.draft import Draft, Lateness, is_noticeably_less
from dialogue.games.handover.timeline import Timeline
from dialogue.games.plan.wording import concession, position
from dialogue.referee.move import Move
from dialogue.support.clock import moment
from planning.model.numbers import approximately, decimal
from planning.simulation.run import FaultKind, faults_of
from planning.words import counted, listed

LOST = "I no longer have the steps behind my part, so I must plan again."

_FEW = 4
_PRIVATE_OBJECTIONS: dict[str, str] = {
    FaultKind.DEADLINE: "It ends too late for me.",
    FaultKind.GOAL: "It does not reach my goal.",
}


def gives(handover: Handover) -> list[str]:
    """The facts that the handover adds and the fluents that it changes, apart from what it only gives back."""
    return [c for c in dict.fromkeys(handover.changes) if not _is_delete(c) and c not in holds(handover)]


def holds(handover: Handover) -> list[str]:
    """The facts that the handover takes at its start, and gives back at its end."""
    return [change for change in handover.at_end.changes if f"(not {change})" in handover.at_start.changes]


def takes(handover: Handover) -> list[str]:
    """The facts that the handover deletes, and does not give back."""
    deleted = (change[len("(not ") : -1] for change in handover.changes if _is_delete(change))
    return [fact for fact in dict.fromkeys(deleted) if fact not in handover.at_end.changes]


def _is_delete(change: str) -> bool:
    return change.startswith("(not ")


def label(handover: Handover) -> str:
    """The handover in a few words, by the most that it does."""
    reads = [variable for uses in handover.moments for variable in uses.reads]
    kinds = _effects(handover) | {"uses": list(handover.needs)}
    verb = next((verb for verb, own in kinds.items() if own), None)
    return f"{verb} {listed(kinds[verb], 2)}" if verb else f"reads {listed(reads, 2)}"


def _effects(handover: Handover) -> dict[str, list[str]]:
    return {"gives": gives(handover), "takes": takes(handover), "holds": holds(handover)}


def description(handover: Handover) -> str:
    """All that the handover does."""
    kinds = _effects(handover)
    kinds["needs"] = [need for need in handover.needs if need not in kinds["takes"] + kinds["holds"]]
    return "; ".join(f"{verb} {listed(own, 20)}" for verb, own in kinds.items() if own) or label(handover)


def entry(said: Entry) -> str:
    goals = f"I need {listed(said.goals, _FEW)} at the end." if said.goals else "I have no goal to share."
    if said.now is None:
        return goals
    observed = listed((text for since, text in said.observed if since == said.now), _FEW)
    return f"{goals} It is now {moment(said.now)}{observed and f', and I observe {observed}'}."


def resumption(part: Part) -> str:
    return f"I had agreed to {counted(len(part.handovers), 'handover')}."


def repair(speaker: str, before: Draft, said: Contribution, works: bool) -> str:
    """What the speaker's answer to its news changes in the draft."""
    old = set(zip(before.starts[speaker], before.parts[speaker].handovers, strict=True))
    new = [pair for pair in zip(said.starts[speaker], said.part.handovers, strict=True) if pair not in old]
    kept = {label(handover) for handover in said.part.handovers}
    dropped = sorted({label(handover) for _, handover in old} - kept)
    times = (f"the one that {label(h)} runs from {moment(at)} to {moment(at + h.length)}" for at, h in new)
    moved = [
        party for party, starts in said.starts.items() if party != speaker and starts != before.starts[party]
    ]
    sentences = [
        *([f"I drop the handover that {listed(dropped, _FEW)}."] if dropped else []),
        *([f"Of my handovers, {listed(times, 2)}."] if new else []),
        *([f"That moves handovers of {listed(moved)}."] if moved else []),
        *([] if works else ["I find no repair with my own steps."]),
    ]
    return " ".join(sentences) or "I can keep my handovers at these times."


def positions(speaker: str, settlements: Sequence[Settlement]) -> tuple[str, str | None, str]:
    """The locution, the critical question and the text with which a party states its side of these disputes."""
    kept = [s.positions[speaker] for s in settlements if not s.moved(speaker)]
    lost = [concession(s.positions[speaker], s.final(speaker), s) for s in settlements if s.moved(speaker)]
    sentences = [*map(position, kept), *lost]
    more = [f"And {len(sentences) - _FEW} more."] if len(sentences) > _FEW else []
    text = " ".join(sentences[:_FEW] + more)
    if kept:
        return "challenge", "CQPPT-07" if all(belief.is_timed for belief in kept) else "CQPP-04", text
    return "concede" if lost else "assert", None, text


def offers(made: Sequence[Offer]) -> str:
    """The offers, with those of one predicate and the same kinds of need said together."""
    groups: dict[tuple[str, tuple[str, ...]], dict[str, Offer]] = defaultdict(dict)
    for offer in made:
        needs = tuple(dict.fromkeys(map(_kind, offer.work.needs)))
        groups[_kind(offer.product), needs].setdefault(offer.product, offer)
    clauses = []
    for (_, needs), group in groups.items():
        # Work that needs nothing is counted from time 0.
        lengths = [approximately(o.work.length + (0 if needs else o.earliest)) for o in group.values()]
        length = " to ".join(dict.fromkeys((min(lengths, key=float), max(lengths, key=float))))
        given = f", given {listed(needs)}" if needs else ""
        clauses.append(f"{listed(group, 2)} in about {length}{given}")
    more = [f"and {len(clauses) - _FEW} more kinds"] if len(clauses) > _FEW else []
    return f"I can provide {'; '.join(clauses[:_FEW] + more)}." if clauses else ""


def _kind(text: str) -> str:
    """The predicate of a literal, or the whole text of another condition."""
    words = text.replace("(", " ").replace(")", " ").split()
    return " ".join(words[:2]) if words[0] == "not" else words[0] if words[0][0].isalnum() else text


def contribution(speaker: str, said: Contribution) -> str:
    given = sorted(_given(said.part.handovers, said.starts[speaker]), key=lambda pair: pair[0])
    sentences = []
    if given:
        sentences.append(f"I can have {listed((f'{what} at {moment(when)}' for when, what in given), _FEW)}.")
    needs = [
        f"{listed(products, _FEW)} from {party}" for party, products in said.requests.items() if products
    ]
    if needs:
        shown = [*needs[:_FEW], "others"] if len(needs) > _FEW else needs
        sentences.append(f"I count on {'; and on '.join(shown)}.")
    if late := [party for party, products in said.requests.items() if not products]:
        sentences.append(f"That is too late for {listed(late)} as planned.")
    return " ".join(sentences) or "My part is ready, and gives nothing that is shared."


def _given(handovers: Iterable[Handover], starts: Iterable[Fraction]) -> Iterable[tuple[Fraction, str]]:
    for handover, begins in zip(handovers, starts, strict=True):
        for change in gives(handover):
            yield begins + (0 if change in handover.at_start.changes else handover.length), change


def question(
    speaker: str, moved: Sequence[tuple[str, str]], standing: Timeline, draft: Draft
) -> tuple[str, str]:
    """The critical question that a change to the standing plan asks, and its text."""
    taken = [product for product, party in moved if party == speaker]
    asks = [f"I provide {listed(taken, _FEW)}"] if taken else []
    asks += [f"{party} provide {product}" for product, party in moved if party != speaker]
    if asks:
        return "CQAO-09", f"Could {', and '.join(asks)} instead?"
    again = f" {listed(draft.requests)} would have to plan again." if draft.requests else ""
    if swapped := _swapped(standing.draft, draft, speaker):
        first, second = swapped
        return "CQAC-02", f"Could the handover that {second} come before the one that {first}?{again}"
    return "CQAO-05", f"Could I do my part in another way?{again}"


def _swapped(old: Draft, new: Draft, speaker: str) -> tuple[str, str] | None:
    """Two handovers that were one after the other, and now are the other way round.

    One is the speaker's. So is the other, unless the two need the same thing.
    """
    now = {(placed.party, label(placed.handover)): placed for placed in reversed(new.handovers)}
    before = {(placed.party, label(placed.handover)): placed for placed in reversed(old.handovers)}
    both = sorted(before.keys() & now.keys(), key=lambda key: (before[key].start, key))
    for first, second in combinations(both, 2):
        parties = {first[0], second[0]}
        common_needs = set(now[first].handover.needs).intersection(now[second].handover.needs)
        is_related = parties == {speaker} or (speaker in parties and common_needs)
        if is_related and before[first].end <= before[second].start and now[second].end <= now[first].start:
            return first[1], second[1]
    return None


def proposal(number: int, draft: Draft, standing: Draft | None) -> str:
    text = f"plan {number}: {counted(len(draft.handovers), 'handover')}; ends at {moment(draft.makespan)}"
    if standing and moment(standing.makespan) == moment(draft.makespan):
        sooner = [party for party, end in draft.ends.items() if is_noticeably_less(end, standing.ends[party])]
        text += f" as before, but sooner for {listed(sorted(sooner))}" if sooner else ""
    return text


def withdrawal(draft: Draft) -> str:
    late = ", miss a latest time," if draft.late else ""
    return f"That would end at {moment(draft.makespan)}{late} and be no better."


def acceptance(plan: str, preference: Preference) -> str:
    liking = {"better": ", and is better", "same": "", "worse": ", but is worse"}[preference]
    return f"{plan.capitalize()} works for me{liking}."


def inability(said: Inability, subject: str = "I") -> str:
    if said.lacks:
        return f"{subject} would need {listed(said.lacks, _FEW)}, which nobody offers."
    if said.out_of_reach:
        return f"{subject} cannot reach a private goal with anything that is offered."
    if said.asked:
        return f"{subject} found no steps that provide {listed(said.asked, _FEW)} and fit the others' parts."
    return f"{subject} found no steps that reach the goals and fit the others' parts."


def objection(speaker: str, question: str, said: Objection, timeline: Timeline) -> str:
    if late := [one for one in timeline.draft.late if one.party == speaker]:
        return _lateness(late[0], timeline, "I")
    if said.handover is None and not said.about:
        return _PRIVATE_OBJECTIONS.get(question, "I cannot do my part of it, for a private reason.")
    cause = f"over {listed(said.about, _FEW)}" if said.about else "for a private reason"
    return f"It fails for me{f' at {_named(said.handover, timeline)}' if said.handover else ''}, {cause}."


def obstacle(move: Move, timeline: Timeline) -> Iterator[str]:
    """Sentences on why the speaker of this objection cannot accept the plan."""
    late = [one for one in timeline.draft.late if one.party == move.speaker]
    if not late:
        yield f"{move.speaker} rejects it ({move.question}): {move.text}"
    for one in late[:_FEW]:
        yield _lateness(one, timeline, move.speaker)
        if chain := timeline.delayed_by(one.number) if one.number else []:
            waits = ((number, timeline.draft.handovers[number - 1]) for number in chain[:_FEW])
            clauses = [
                f"{n} ({one.party} {label(one.handover)}, until {moment(one.end)})" for n, one in waits
            ]
            yield f"It waits for handover {', which waits for '.join(clauses)}."


def _lateness(late: Lateness, timeline: Timeline, subject: str) -> str:
    """Which handover misses its latest time, and by how much."""
    if not late.number:
        return f"{subject} would be {delay(late.amount)} too late with private work, whatever the others do."
    end = timeline.draft.handovers[late.number - 1].end
    windows = sorted(
        str(fault.condition) for fault in faults_of(timeline.run, FaultKind.WINDOW, step=late.number)
    )
    limit = moment(end - late.amount) + (f", while {listed(windows)} holds" if windows else "")
    return (
        f"{subject} cannot meet {_named(late.number, timeline)}. "
        f"It must end by {limit}, and would end at {moment(end)}: {delay(late.amount)} too late."
    )


def _named(number: int, timeline: Timeline) -> str:
    return f"handover {number}, which {label(timeline.draft.handovers[number - 1].handover)}"


def delay(amount: Fraction) -> str:
    """A delay, rounded so that gaps of epsilon show only if they are all of it."""
    return decimal(amount, 1 if amount >= 1 else 3)
