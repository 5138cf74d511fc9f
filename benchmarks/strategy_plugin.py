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


S1 = """plan-suitability action-suitability state-suitability plan-validity action-validity state-validity
        action-possibility action-timing plan-possibility plan-timing norm-suitability""".split()  # noqa: SIM905


@strategy("adaptive")
def adaptive(hearing):
    """`s1` at first. Then the categories in which the questions about each defeated plan ended come first."""
    asked = (entry.asked for entry in hearing.game.table if not entry.live)
    categories = (
        {QUESTIONS[question].category for _, question, *_ in each}.intersection(S1) for each in asked
    )
    last = [max(each, key=S1.index) for each in categories if each]
    return sorted(STRATEGIES["s1"](hearing), key=lambda doubt: -last.count(doubt.question.category))
