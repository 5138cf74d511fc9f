import json

import pytest

from dialogue import argue, perturb, read_scenario
from dialogue.beliefs.claims import belief_in
from planning import UsageError, check, parse_plan, read_task
from tests.support import CASES, run

FILES = CASES / "dialogues/missed-window/domain.pddl", CASES / "dialogues/missed-window/carrier.pddl"
PLAN = """0: (load van depot) [10]
10.001: (drive van depot bridge) [30]
40.002: (drive van bridge market) [30]
70.003: (unload van market) [15]
"""


@pytest.fixture(scope="module")
def truth():
    return read_task(*FILES)


@pytest.mark.parametrize("seed", range(6))
def test_each_agent_is_wrong_just_where_it_assumes_and_the_others_are_right(truth, seed):
    parties = perturb(truth, parse_plan(PLAN), agents=3, seed=seed, errors=2).parties.values()
    errors = {str(entry.about): party.name for party in parties for entry in party.beliefs}
    assert len(errors) == 6
    for about, mistaken in errors.items():
        wrong = [p.name for p in parties if belief_in(p.task, about) != belief_in(truth, about)]
        assert wrong == [mistaken]


def test_every_kind_of_error_is_planted(truth):
    parties = perturb(truth, parse_plan(PLAN), errors=20).parties.values()
    abouts = {str(entry.about) for party in parties for entry in party.beliefs}
    assert {"(road depot bridge)", "(drive-time depot bridge)", "(open market)", "drive"} <= abouts
    assert "(road depot mill)" not in abouts


def test_the_plan_must_be_valid(truth):
    with pytest.raises(UsageError, match="around a valid plan"):
        perturb(truth, parse_plan("0: (load van depot) [10]"))


def test_the_written_scenario_is_seeded_and_ends_in_a_plan_that_is_truly_valid(truth, tmp_path):
    (tmp_path / "plan").write_text(PLAN)
    result = run("perturb", *FILES, "--plan", tmp_path / "plan", "--seed", 4, "--out", tmp_path, "--json")
    scenario = read_scenario(json.loads(result.stdout)["scenario"])
    assert scenario.parties == perturb(truth, parse_plan(PLAN), seed=4).parties
    assert check(truth, argue(scenario).plan).valid
