"""The moves of the link exchange in words."""

from dialogue.games.links.goals import SiteGoal
from dialogue.games.links.web import Link

WORDING = {
    "request": ("requests", "{}"),
    "propose": ("proposes", "{} instead"),
    "propose-also": ("proposes", "{} in return"),
    "accept": ("accepts", "{}"),
    "reject": ("rejects", "{}"),
    "do": ("does", "{}"),
    "ask-reason": ("asks", "for the reason"),
    "inf-goal": ("explains", "My goal is {}."),
    "inf-problem": ("explains", "An agreement binds me to {}."),
    "att-goal": ("objects", "There is no need {} any further."),
    "att-threat": ("objects", "That goes against my goal {}."),
    "att-means": ("objects", "You would get that from {}."),
    "concede": ("concedes", "the point"),
}
"""For each performative, its verb in a transcript, and its text with a place for the link or the goal."""

_GOALS = {
    "raise": "to raise the popularity of {}",
    "lower": "to lower the popularity of {}",
    "omit": "to keep {} off my page",
    "rate-truly": "to show my true opinion of {}",
}


def move_text(performative: str, term: Link | SiteGoal) -> str:
    _, text = WORDING[performative]
    if isinstance(term, SiteGoal):
        return text.format(_GOALS[term.aim].format(term.site))
    link = "no link" if term.rating is None else f"a link rated {term.rating}"
    return text.format(f"{link} from {term.owner} to {term.target}")
