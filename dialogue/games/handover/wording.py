"""Putting handovers and moves into words. Nothing here sees a private model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction

from dialogue.beliefs.settlement import Settlement
from dialogue.display.costs import amount
from dialogue.games.handover.explaining import lack, stake, statement, wish
from dialogue.games.handover.labels import delay, label
from dialogue.games.handover.protocol.content import (
    OF_SHARES,
    Acceptance,
    Answer,
    Contribution,
    Entry,
    Handover,
    Inability,
    Objection,
    Offer,
    Part,
    Suggestion,
)
from dialogue.games.handover.protocol.draft import Draft, Lateness, is_noticeably_less
from dialogue.games.handover.protocol.requirements import Due, Tally
from dialogue.games.handover.protocol.stakes import Stakes
from dialogue.games.handover.timeline import Timeline
from dialogue.games.plan.wording import concession, position
from dialogue.referee.move import Move
from dialogue.support.clock import moment
from planning.model.numbers import approximately
from planning.simulation.run import FaultKind, faults_of
from planning.words import counted, listed

LOST = "I no longer have the steps behind my part, so I must plan again."
OLD_DIALOGUE = "An earlier release began this dialogue, and I cannot go on with its search."

_FEW = 4
_PRIVATE_OBJECTIONS: dict[str, str] = {
    FaultKind.DEADLINE: "It ends too late for me.",
    FaultKind.GOAL: "It does not reach my goal.",
}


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
    groups: dict[tuple[str, str, tuple[str, ...]], list[tuple[str, Fraction]]] = defaultdict(list)
    for offer in made:
        verb, what = label(offer.work).split(" ", 1)
        needs = tuple(dict.fromkeys(_kind(need) for need in offer.work.needs if need not in what))
        groups[verb.removesuffix("s"), _kind(what), needs].append((what, offer.work.length))
    clauses = []
    for (verb, _, needs), group in groups.items():
        things, lengths = zip(*group, strict=True)
        length = " to ".join(dict.fromkeys(map(approximately, (min(lengths), max(lengths)))))
        given = f", given {listed(needs)}" if needs else ""
        clauses.append(
            f"{verb} {listed(dict.fromkeys(things), 2)}{f' in {length}' if max(lengths) else ''}{given}"
        )
    more = [f"and {len(clauses) - _FEW} more kinds"] if len(clauses) > _FEW else []
    return f"I can {'; '.join(clauses[:_FEW] + more)}." if clauses else ""


def _kind(text: str) -> str:
    """The predicate of a literal, or the whole text of another condition."""
    words = text.replace("(", " ").replace(")", " ").split()
    return " ".join(words[:2]) if words[0] == "not" else words[0] if words[0][0].isalnum() else text


def stakes(said: Stakes, offers: Sequence[Offer], unit: str | None) -> str:
    sentences = [stake(one, offers, unit) for one in said.stakes[:2]]
    sentences += [f"And {len(said.stakes) - 2} more."] if len(said.stakes) > 2 else []
    if said.prices:
        span = " to ".join(dict.fromkeys(amount(price) for price in (min(said.prices), max(said.prices))))
        sentences.append(f"A handover costs me {span} {unit}.")
    return " ".join(sentences)


def suggestion(idea: str, said: Suggestion) -> str:
    if idea:
        return idea
    if said.manner not in OF_SHARES:
        return f"Could {listed(said.asked)} plan the rest?"
    return f"Could {listed(said.asked, _FEW)} do a plan of {counted(sum(map(len, said.starts.values())), 'handover')}?"


def transfer(moved: Sequence[tuple[str, Handover]]) -> str:
    return f"Could {', and '.join(f'{party} do the handover that {label(work)}' for party, work in moved)}?"


def answer(said: Answer, offers: Sequence[Offer], asked: Suggestion) -> str:
    """The first few requirements. An answer with a part and no requirement needs no words."""
    requires = list(said.requires)
    sentences = [statement([one], offers) for one in requires[:2]]
    sentences += [f"And {len(requires) - 2} more."] if len(requires) > 2 else []
    sentences += [lack(said.lacks)] if said.lacks else []
    if said.counts_on:
        sentences.append(f"I count on {listed(dict.fromkeys(party for party, _, _ in said.counts_on))}.")
    return " ".join(sentences) or (
        "" if said.part is not None or asked.only_questions else "I found no steps for that."
    )


def proposal(number: int, draft: Draft, standing: Draft | None) -> str:
    if draft.horizon is not None:
        return (
            f"plan {number}: the same handovers, with the slack shared out; ends by {moment(draft.horizon)}"
        )
    text = f"plan {number}: {counted(len(draft.handovers), 'handover')}"
    if draft.steps:
        return f"{text}; {counted(draft.steps, 'step')} in all"
    text += f"; ends at {moment(draft.makespan)}"
    if standing and moment(standing.makespan) == moment(draft.makespan):
        sooner = [party for party, end in draft.ends.items() if is_noticeably_less(end, standing.ends[party])]
        text += f" as before, but sooner for {listed(sorted(sooner))}" if sooner else ""
    return text


def acceptance(plan: str, said: Acceptance, offers: Sequence[Offer], unit: str | None) -> str:
    if said.cost is not None:
        return f"{plan.capitalize()} works for me, and costs me {amount(said.cost, unit)}."
    liking = {"better": ", and is better", "same": "", "worse": ", but is worse"}[said.preference]
    wishes = listed((wish(one, offers) for one in said.wishes if isinstance(one, Due | Tally)), _FEW)
    return f"{plan.capitalize()} works for me{liking}.{wishes and f' I would also like {wishes}.'}"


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
    if said.dues:
        return " ".join(statement([due], ()) for due in said.dues[:_FEW])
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
