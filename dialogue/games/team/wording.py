"""Short descriptions of candidates, and of many similar answers or steps."""

from collections import Counter
from collections.abc import Iterable

from dialogue.games.team.content import Candidate
from dialogue.support.clock import moment
from dialogue.support.grouping import group_by_answer
from dialogue.support.names import name_list, natural_key
from planning.words import listed


def action_list(actions: Iterable[str], most: int = 5) -> str:
    """The actions as an English list.

    More than three actions of one name are given as a count. If the list is still too long, all are given as
    counts.

    >>> action_list(["(scan s1)", "(scan s2)", "(dig yard)", "(scan s3)", "(scan s4)"])
    '4 x scan and (dig yard)'
    """
    names = [(action, action.strip("()").partition(" ")[0]) for action in actions]
    counts = Counter(name for _, name in names)
    words = {
        name if counts[name] > 3 else i: f"{counts[name]} x {name}" if counts[name] > 3 else action
        for i, (action, name) in enumerate(names)
    }
    if len(words) > most:
        return listed((f"{count} x {name}" for name, count in counts.items()), most)
    return listed(words.values(), most) or "nothing"


def describe(candidate: Candidate) -> str:
    """Describe a division by its order, means by each subgoal's actions, and an allocation by who does what."""
    plan = candidate.scheme.plan
    if candidate.performers:
        shares: dict[str, list[str]] = {}
        for step, names in zip(plan.steps, candidate.performers, strict=True):
            shares.setdefault(name_list(names), []).append(step.action.name)
        groups = group_by_answer({name: listed(dict.fromkeys(actions)) for name, actions in shares.items()})
        parts = (f"{name_list(sorted(names, key=natural_key))} to {work}" for work, names in groups.items())
        return "; ".join(parts)
    if candidate.means:
        parts = (f"for {name}, {action_list(actions, 8)}" for name, actions in candidate.means.items())
        return f"{'; '.join(parts)}. It ends at {moment(plan.makespan)}"
    return ", then ".join(candidate.order) or "do nothing"


def describe_change(old: Iterable[object], new: Iterable[object]) -> str:
    """Say how the new actions differ from the old ones, apart from their order.

    >>> describe_change("abc", "adc"), describe_change("ab", "a"), describe_change("ab", "ba")
    ('with d in place of b', 'without b', '')
    """
    before, after = Counter(map(str, old)), Counter(map(str, new))
    added, dropped = (after - before), (before - after)
    if not added:
        return f"without {action_list(dropped.elements())}" if dropped else ""
    rest = f"in place of {action_list(dropped.elements())}" if dropped else "as well"
    return f"with {action_list(added.elements())} {rest}"
