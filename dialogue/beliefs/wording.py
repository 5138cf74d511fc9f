"""Putting a belief into words."""

from fractions import Fraction

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import claim_words
from dialogue.support.clock import moment, shown_clock


def claim_clause(belief: Belief, subject: str | None = None) -> str:
    """The claim as a clause.

    >>> claim_clause(Belief("(open market)", "false, true from 60, false from 100"))
    '(open market) holds from 60 to 100'
    """
    subject = subject or belief.about
    if belief.claim is None:
        return f"nothing is known of {subject}"
    if belief.is_action:
        return f"{subject} works as I define it"
    if not belief.is_fact:
        return f"{subject} is {belief.claim.replace(', ', ', then ')}"
    first, changes = claim_words(belief.claim)
    # `since` has the words for the start of the open interval, and is None while the fact is false.
    intervals, since = [], "" if first == "true" else None
    for truth, time in changes:
        when = moment(Fraction(time)) if shown_clock() else time
        if truth == "true" and since is None:
            since = f" from {when}"
        elif truth == "false" and since is not None:
            intervals.append(f"{since} to {when}" if since else f" until {when}")
            since = None
    if since is not None:
        intervals.append(since)
    return f"{subject} holds{' and'.join(intervals)}" if intervals else f"{subject} does not hold"
