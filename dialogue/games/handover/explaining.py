"""Requirements and proofs in words. Each sentence is spoken by the party that made the requirement."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from dialogue.display.costs import amount
from dialogue.games.handover.labels import delay, label
from dialogue.games.handover.protocol.content import Conclusion, Offer
from dialogue.games.handover.protocol.requirements import Closed, Due, Requirement, Tally
from dialogue.games.handover.protocol.stakes import Stake
from dialogue.referee.protocol import TIME_IS_UP
from dialogue.support.clock import moment
from planning.model.numbers import approximately
from planning.words import counted, listed

_FEW = 3


def statement(said: Sequence[Requirement], offers: Sequence[Offer], window: str = "") -> str:
    """One requirement, or all the dead ends of a party. A `window` is a shared fact that is its cause."""
    match one := said[0]:
        case Tally():
            return _tally(one, offers)
        case Closed(number, since, until):
            times = [f"after {moment(since)}"] if since is not None else []
            times += [f"before {moment(until)}"] if until is not None else []
            cause = f", as it needs {window}" if window else ""
            when = " and ".join(times) or "at any time"
            return f"{_those([number], offers).capitalize()} cannot start {when}{cause}."
        case Due(what, by, if_ever):
            if if_ever and by is not None:
                return f"If {what} comes at all, I need it by {moment(by)}."
            if by is None:
                return f"I need {what} at the end."
            return f"I need {what} by {moment(by)}." if what else f"The plan must end by {moment(by)}."
    starts = [offer for offer, is_end in one.events if not is_end]
    after = f"After my {_labels(starts, offers, 'then')}" if starts else "To begin with"
    if one.last is None:
        what = "I could not reach my own goal"
    else:
        what = f"I could not {'end' if one.last[1] else 'start'} {_those([one.last[0]], offers)}"
    more = f" I have ruled out {counted(len(said) - 1, 'more such sequence')}." if len(said) > 1 else ""
    return f"{after}, {what}.{more}"


def _tally(tally: Tally, offers: Sequence[Offer]) -> str:
    users, givers = tally.users, tally.givers
    if tally.is_lock:
        lengths = sorted(offers[number].work.length for number in tally.takes)
        each = " to ".join(dict.fromkeys(map(approximately, (lengths[0], lengths[-1]))))
        if len(set(tally.takes)) < len(tally.takes):
            return (
                f"I have too little of something to do so many at once of my {_labels(tally.takes, offers)}."
            )
        limit = "one" if tally.start == 1 else f"at most {tally.start}"
        return f"I can do {limit} at a time of my {_labels(tally.takes, offers)}. Each takes {each}."
    if tally.at_end or tally.by is not None:
        if not givers and not tally.takes:
            return "I cannot reach a private goal with anything that is offered."
        if not givers:
            some = f"more than {tally.start - 1} of " if tally.start > 1 else ""
            return f"My own goal rules out {some}my {_labels(tally.takes, offers)}."
        when = f", by {moment(tally.by - tally.delay)}" if tally.by is not None else ""
        when += f", and {delay(tally.delay)} more after it" if tally.at_end and tally.delay else ""
        return f"My own goal needs {_those(givers, offers)}{when}."
    if not givers and len(set(tally.takes)) < len(tally.takes):
        return f"I have too little of something to do so many of my {_labels(users, offers)}."
    if not givers:
        limit = f"at most {tally.start}" if tally.start else "none"
        return f"I can do {limit} of my {_labels(users, offers)}."
    is_many = len({label(offers[number].work) for number in users}) > 1
    lead = f"Each of my {_labels(users, offers)}" if is_many else _those(users, offers).capitalize()
    spare = f", apart from the first{f' {tally.start}' if tally.start > 1 else ''}" if tally.start > 0 else ""
    sooner = f"at least {delay(tally.delay)} earlier" if tally.delay else "first"
    return f"{lead} needs {_those(givers, offers)} {sooner}{spare}."


def _those(numbers: Iterable[int], offers: Sequence[Offer]) -> str:
    labels = list(dict.fromkeys(label(offers[number].work) for number in numbers))
    if len(labels) == 1:
        return f"my handover that {labels[0]}"
    more = f", or one of {len(labels) - _FEW} more" if len(labels) > _FEW else ""
    return f"a handover of mine that {' or '.join(labels[:_FEW])}{more}"


def _labels(numbers: Iterable[int], offers: Sequence[Offer], joint: str = "and") -> str:
    """The handovers by what they do, with a verb that they share said once."""
    labels = [label(offers[number].work) for number in numbers]
    labels = labels if joint == "then" else list(dict.fromkeys(labels))
    if len(labels) == 1:
        return f"handover that {labels[0]}"
    verbs, things = zip(*(text.split(" ", 1) for text in labels), strict=True)
    texts = list(things) if len(set(verbs)) == 1 else [text.replace("s ", " ", 1) for text in labels]
    lead = f"{verbs[0].removesuffix('s')} " if len(set(verbs)) == 1 else ""
    is_short_sequence = joint == "then" and len(texts) <= _FEW
    return f"handovers that {lead}{', then '.join(texts) if is_short_sequence else listed(texts, _FEW + 1)}"


def wish(said: Due | Tally, offers: Sequence[Offer]) -> str:
    if isinstance(said, Due):
        return said.what + ("" if said.by is None else f" by {moment(said.by)}")
    when = "" if said.by is None else f", by {moment(said.by - said.delay)}"
    return _those(said.givers, offers) + when


def stake(said: Stake, offers: Sequence[Offer], unit: str | None) -> str:
    private = (_those(one.givers, offers) for one in said.after)
    event = said.what or (f"What follows {listed(private, 2)}" if said.after else "An end")
    if said.worth or said.by is None:
        when = "" if said.by is None else f" by {moment(said.by)}"
        return f"{event}{when} is worth {amount(said.worth, unit)} to me."
    prices = [amount(said.once, unit)] if said.once else []
    prices += [f"{amount(said.rate, unit)} for each unit of time"] if said.rate else []
    return f"{event} after {moment(said.by)} costs me {listed(prices)}."


def lack(lacks: Sequence[str]) -> str:
    return f"I would need {listed(lacks, _FEW + 1)}, which nobody offers."


def giving_up(party: str, goal: Due) -> str:
    return f"{party} gives up {goal.what}"


def giving_way(party: str, said: Requirement, offers: Sequence[Offer], window: str, amount: Fraction) -> str:
    if window:
        return f"{window} lasts at least {delay(amount)} longer"
    if isinstance(said, Due):
        return f"{party} allows at least {delay(amount)} more for {said.what or 'the whole plan'}"
    what = (
        f"its handover that {label(offers[said.offer].work)}" if isinstance(said, Closed) else "its own goal"
    )
    return f"{party} allows at least {delay(amount)} more for {what}"


def conclusion(said: Conclusion, agreed: bool) -> str:
    if said.proved:
        return "What has been said leaves no plan."
    if not agreed:
        return TIME_IS_UP if said.out_of_time else "I find no plan, and no proof that there is none."
    return f"No plan could end before {moment(said.bound)}." if said.bound else ""
