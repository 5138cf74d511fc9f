"""A social plan keeps exactly the order that it was given."""

from hypothesis import given
from hypothesis import strategies as st

from dialogue.games.team.social_plan import Confirm, Do, social_plan
from planning.model.plan import Call


def order_of(plan, before, found):
    """Add what each step must directly follow to `found`, and return all that is over when the plan is."""
    if isinstance(plan, Do):
        assert plan.step not in found
        found[plan.step] = before
        return {plan.step}
    if isinstance(plan, Confirm):
        return before | {part.step for part in plan.steps}
    if plan.kind == "parallel":
        return set().union(*(order_of(part, before, found) for part in plan.parts))
    for part in plan.parts:
        before = order_of(part, before, found)
    return before


def closure(direct):
    earlier = {}
    for step in sorted(direct):
        earlier[step] = set(direct[step]).union(*(earlier[other] for other in direct[step]))
    return earlier


@st.composite
def orders(draw):
    count = draw(st.integers(1, 9))
    return [(), *(tuple(draw(st.sets(st.integers(1, n), max_size=3))) for n in range(1, count))]


@given(orders())
def test_the_composition_has_each_step_once_and_no_other_order(after):
    found = {}
    steps = [Do(n, f"S{n}", Call("act"), (f"member{n % 3}",)) for n in range(1, len(after) + 1)]
    order_of(social_plan(steps, after), set(), found)
    assert closure(found) == closure(dict(enumerate(after, 1)))


def test_an_order_that_cannot_be_nested_has_a_branch_wait_for_another():
    steps = [Do(n, f"S{n}", Call(name), (by,)) for n, (name, by) in enumerate(["ax", "by", "cx", "dy"], 1)]
    plan = social_plan(steps, [(), (), (1,), (1, 2)])
    assert list(plan.lines()) == [
        "in parallel",
        "  in sequence",
        "    S1. x: (a)",
        "    S3. x: (c)",
        "  in sequence",
        "    S2. y: (b)",
        "    wait for step S1",
        "    S4. y: (d)",
    ]
