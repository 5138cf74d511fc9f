"""The strategies that benchmarks/improving.py compares with the built-in ones. It is a plug-in for `experiment`."""

from dialogue import QUESTIONS, STRATEGIES, strategy


@strategy("never-amends")
def never_amends(hearing):
    """`decisive` without the questions that better or mend a plan."""
    return [] if hearing.amending else STRATEGIES["decisive"](hearing)


@strategy("heedless")
def heedless(hearing):
    """`decisive`, but it puts every amendment, whatever its partners have shown that they value."""
    return hearing.amendments if hearing.amending else STRATEGIES["decisive"](hearing)


@strategy("adaptive")
def adaptive(hearing):
    """`s1` at first. Once plans have been defeated, the categories that were asked about them come first."""
    defeated = (entry for entry in hearing.game.table if not entry.live)
    counts = [
        QUESTIONS[question].category for entry in defeated for _, question, _, *about in entry.asked if about
    ]
    return sorted(STRATEGIES["s1"](hearing), key=lambda doubt: -counts.count(doubt.question.category))
