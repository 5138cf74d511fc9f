"""Under the fair rules every agreed step has someone to perform it, and a norm may name another party's action."""

import shutil
from dataclasses import replace

import pytest

from dialogue import argue, read_scenario
from planning import InputError, parse_plan
from planning.model.plan import Call
from tests.support import CASES

FOLDER = CASES / "faults/nobody-performs"
STAND_IN = parse_plan("0: (operation a) [90]\n0: (operation b) [90]")
REAL = parse_plan("0: (induce a) [15]\n0: (induce b) [15]\n16: (operate a) [75]\n92: (operate b) [75]")


def with_plans(file, **performs):
    scenario = read_scenario(file)
    plans = {"ward": (STAND_IN,), "theatre": (REAL,)}
    parties = {
        name: replace(party, plans=plans[name], library=0, performs=performs.get(name, party.performs))
        for name, party in scenario.parties.items()
    }
    return replace(scenario, parties=parties)


@pytest.mark.parametrize("starter", ["ward", "theatre"])
@pytest.mark.parametrize(
    ("name", "norm"), [("nobody-performs", "no-performer"), ("forbid", "no-placeholder")]
)
def test_the_stand_in_is_barred(name, norm, starter):
    outcome = argue(with_plans(FOLDER / f"{name}.toml"), starter=starter)
    assert (outcome.plan.actions, set(outcome.performers)) == (REAL.actions, {"theatre"})
    assert [(each["name"], each["forbid"][:12]) for each in outcome.as_json()["norms"]] == [
        (norm, "(operation ?")
    ]


def test_only_the_steps_that_nobody_performs_are_barred():
    outcome = argue(with_plans(FOLDER / "nobody-performs.toml", ward=(Call("operation", ("a",)),)))
    assert [norm["forbid"] for norm in outcome.as_json()["norms"]] == ["(operation b)"]


def test_an_owner_that_declares_nothing_performs_its_own_actions():
    outcome = argue(with_plans(FOLDER / "nobody-performs.toml", ward=None))
    assert (outcome.plan.actions, set(outcome.performers)) == (STAND_IN.actions, {"ward"})


def test_with_no_performer_for_any_plan_there_is_no_agreement():
    assert not argue(with_plans(FOLDER / "nobody-performs.toml", theatre=(Call("induce", ("?p",)),))).agreed


def test_a_name_that_no_party_has_is_still_an_error(tmp_path):
    file = shutil.copytree(FOLDER, tmp_path / "case") / "forbid.toml"
    file.write_text(file.read_text().replace("(operation", "(operatoin"))
    with pytest.raises(InputError, match="Did you mean operation"):
        read_scenario(file)


def test_one_side_alone_takes_an_unknown_name_to_be_anothers_and_says_so(caplog):
    [norm] = read_scenario(FOLDER / "forbid.toml", only="theatre").party("theatre").task.norms
    assert norm.pattern == Call("operation", ("?p",))
    assert "forbid.toml:13:1" in caplog.text and "another agent's" in caplog.text
