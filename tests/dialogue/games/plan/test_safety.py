"""Uncertain durations in a dialogue: a plan that they can break is questioned, and safety is a value."""

import pytest

from dialogue import argue
from dialogue.referee.summary import summary
from planning import InputError
from tests.dialogue.games.handover.firms import step
from tests.dialogue.games.plan.small_jobs import act
from tests.dialogue.results.gates import GATE, TWO_ESTIMATES, stand, uncertain


def two_ways(prefers):
    """Cleaning is quick but may outlast the gate. Hosing is slow and sure."""
    hose = act("hose", 30, "", "(at end (ready))")
    second = f"prefers = {prefers}\n{uncertain('second')}"
    return GATE._replace(actions=GATE.actions + hose, first=f"prefers = {prefers}", second=second)


def test_a_plan_that_a_range_can_break_is_questioned_but_not_vetoed(tmp_path):
    outcome = argue(GATE._replace(first="", second=uncertain("second")).scenario(tmp_path))
    (move,) = (
        move for move in outcome.record.moves if move.question == "CQPPT-09" and move.speaker == "second"
    )
    assert (outcome.agreed, "second" in outcome.at_risk, "(clean)" in move.text) == (True, True, True)


def test_a_plan_with_a_guarantee_is_not_questioned(tmp_path):
    outcome = argue(GATE._replace(first="", second=uncertain("second", longest=30)).scenario(tmp_path))
    assert (outcome.at_risk, [move for move in outcome.record.moves if move.question == "CQPPT-09"]) == (
        [],
        [],
    )


@pytest.mark.parametrize(("prefers", "step"), [(["safety", "time"], "hose"), (["time", "safety"], "clean")])
def test_agents_that_prefer_safety_take_the_sure_way(tmp_path, prefers, step):
    outcome = argue(two_ways(prefers).scenario(tmp_path))
    assert outcome.plan.step(1).action.name == step
    assert outcome.values["first"]["safety"] == ("+" if step == "hose" else "-")


def test_differing_estimates_are_offered_as_a_range(tmp_path):
    outcome = argue(TWO_ESTIMATES.scenario(tmp_path))
    assert outcome.as_json()["estimates"] == [{"step": 1, "id": "S1", "shortest": 10, "longest": 16}]
    assert "10 to 16" in summary(outcome)


@pytest.mark.parametrize(("longest", "at_risk"), [(50, []), (65, ["cleaner"])])
def test_a_private_range_puts_a_plan_at_risk_and_is_not_said(tmp_path, longest, at_risk):
    outcome = stand(uncertain("cleaner", "fetch-mop", 1, longest + 0.125)).argue(tmp_path)
    assert outcome.at_risk == at_risk
    assert f"{longest}.125" not in str(outcome.as_json())


@pytest.mark.parametrize(
    ("entry", "line", "cause"),
    [
        ({"shortest": 60}, "shortest", "60"),
        ({"shortest": 0}, "shortest", "more than 0"),
        ({"longest": '"long"'}, "longest", "number"),
        ({"more": "likeliest = 70"}, "likeliest", "70"),
        ({"about": "claen"}, "about", "clean"),
    ],
)
def test_a_bad_range_is_refused_with_its_place(tmp_path, entry, line, cause):
    with pytest.raises(InputError, match=cause) as error:
        GATE._replace(second=uncertain("second", **entry)).scenario(tmp_path)
    assert (tmp_path / "scenario.toml").read_text().splitlines()[error.value.place.line - 1].startswith(line)


@pytest.mark.parametrize(("prefers", "action"), [(["safety", "time"], "hose"), (["time", "safety"], "swab")])
def test_a_private_party_that_prefers_safety_takes_the_sure_way(tmp_path, prefers, action):
    job = stand(f"prefers = {prefers}\n{uncertain('cleaner', 'swab', 8, 80)}")
    job.firms["cleaner"].actions.append(step("hose", 40, "", "(at end (cleaned))"))
    job.firms["cleaner"].plan = None
    outcome = job.argue(tmp_path, time_limit=20)
    assert outcome.part_for("cleaner").steps[-1].action.name == action
    assert outcome.at_risk == ["cleaner"] * (action == "swab")
