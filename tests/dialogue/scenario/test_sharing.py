"""`[shared]`, `names`, and what `check --scenario` finds in separately written models."""

import json
import re
import shutil

import pytest

from dialogue import argue, copy_example, read_scenario
from tests.support import CASES, run


@pytest.fixture
def theatre(tmp_path):
    """A function that edits a copy of the theatre's files, and returns the scenario's path."""
    shutil.copytree(CASES / "private/theatre-2", tmp_path, dirs_exist_ok=True)

    def edited(old="", new="", file="scenario.toml"):
        text = (tmp_path / file).read_text()
        assert old in text
        (tmp_path / file).write_text(text.replace(old, new))
        return tmp_path / "scenario.toml"

    return edited


def checked(path, *options):
    result = run("check", "--scenario", path, "--json", *options)
    found = json.loads(result.stdout)["mismatches"]
    return result.exit_code, {
        kind: " ".join(m["message"] for m in found if m["kind"] == kind)
        for kind in {m["kind"] for m in found}
    }


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("patient =", "patiant =", "have no name patiant. Did you mean patient?"),
        ('sent-down = "in-holding"', 'in-holding = "sent-down"', "Its own name goes on the left."),
        ('"in-holding", op-done', '"on-ward", op-done', "on-ward and sent-down would both be called on-ward"),
        ('"in-holding", op-done', '"in holding", op-done', '"in holding" cannot be a name'),
        ('patient = "case"', "patient = 3", "patient must be text"),
        ("predicates = [", "predicate = [", "Did you mean predicates?"),
        ('"sterile", "soiled"]', '"(sterile ?k)"]', "lists bare names"),
        ('predicates = ["in-holding", "recovered", "sterile", "soiled"]', "", "nothing to agree on"),
    ],
)
def test_a_mistake_is_named_with_its_place(theatre, old, new, says):
    result = run("check", "--scenario", theatre(old, new))
    assert result.exit_code == 2
    assert says in result.stderr
    assert "scenario.toml:" in result.stderr


def test_letter_case_does_not_matter(theatre):
    clean = read_scenario(theatre())
    theatre('patient = "case"', 'Patient = " CASE"')
    assert read_scenario(theatre('["case", "tray"]', '["Tray", "CASE"]')) == clean


def test_an_agents_table_may_use_its_own_names_or_the_common_ones(theatre):
    entry = '[[agents.ward.beliefs]]\nabout = "({} ?c)"\nlevel = "observed"\n[agents.theatre]'
    path = theatre("[agents.theatre]", entry.format("sent-down"))
    own = read_scenario(path)
    assert read_scenario(theatre("(sent-down ?c)", "(in-holding ?c)")) == own
    assert str(own.party("ward").beliefs[0].about) == "(in-holding ?c)"


@pytest.mark.parametrize("rules", ["fair", "classic"])
def test_names_work_under_other_rules(tmp_path, rules):
    path = copy_example("bakery", tmp_path)
    expected = argue(read_scenario(path), rules=rules)
    shutil.copy(tmp_path / "domains/bakery/domain.pddl", tmp_path / "own.pddl")
    for file in (tmp_path / name for name in ("own.pddl", "owner.pddl", "wood.plan")):
        file.write_text(re.sub(r"(?<![\w-])(wood|fire|price)(?![\w-])", r"my-\1", file.read_text()))
    before, after = path.read_text().split("[agents.owner]")
    names = 'names = { my-wood = "wood", my-fire = "fire", my-price = "price" }'
    path.write_text(
        f"{before}[agents.owner]\n{names}{after.replace('domains/bakery/domain.pddl', 'own.pddl')}"
    )
    assert argue(read_scenario(path), rules=rules).record.moves == expected.record.moves


@pytest.mark.parametrize("name", ["turnaround", "haulage", "travel", "bakery", "rescue", "two-teams"])
def test_the_examples_have_nothing_to_mend(tmp_path, name):
    assert checked(copy_example(name, tmp_path)) == (0, {})


def test_every_missing_name_is_suggested(theatre):
    status, found = checked(theatre("names =", "# names ="))
    assert (status, "ward's goal (back-in-bed p1)" in found["goal"]) == (1, True)
    assert "in-holding among its predicates, which only theatre knows" in found["lonely-name"]
    assert "ward takes the private fact op-done from nowhere" in found["from-nowhere"]
    advice = found["private-type"] + found["unmet-need"]
    for party, own, common in [
        ("ward", "patient", "case"), ("ward", "sent-down", "in-holding"), ("ward", "op-done", "recovered"),
        ("steriliser", "kit", "tray"), ("steriliser", "ready", "sterile"), ("steriliser", "used", "soiled"),
    ]:  # fmt: skip
        assert f'add {own} = "{common}" to the names of [agents.{party}]' in advice


def test_a_name_that_the_shared_table_forgot_is_suggested(theatre):
    status, found = checked(theatre('"in-holding", "recovered"', '"in-holding"'))
    assert (status, "theatre has a private product of that name" in found["unmet-need"]) == (1, True)


def test_objects_that_a_party_calls_by_other_names_are_pointed_out_if_a_goal_is_out_of_reach(theatre):
    assert checked(theatre("t2", "kit-2", "steriliser/problem.pddl"))[0] == 0
    assert "unmatched-objects" not in checked(theatre())[1]
    status, found = checked(theatre("p2", "bed-2", "ward/problem.pddl"))
    assert status == 1 and 'bed-2 = "p2" to the names of [agents.ward]' in found["unmatched-objects"]


def test_a_misspelt_shared_name_gets_the_nearest(theatre):
    assert (
        "no party knows. Did you mean sterile?"
        in checked(theatre('"sterile", "soiled"]', '"steril", "soiled"]'))[1]["lonely-name"]
    )


def test_signatures_that_differ_stop_the_check_and_the_dialogue(theatre):
    for file, old in (("domain", "(used ?k - kit)"), ("domain", "(used ?k)"), ("problem", "(used t2)")):
        path = theatre(old, "(used)", f"steriliser/{file}.pddl")
    status, found = checked(path)
    assert (
        status,
        "(soiled ?k - tray) in theatre's model is (soiled) in steriliser's" in found["signature"],
    ) == (1, True)
    result = run("argue", path)
    assert (
        result.exit_code,
        "soiled takes 0 arguments for steriliser, and 1 for theatre" in result.stderr,
    ) == (2, True)


def test_a_tie_of_beliefs_is_found(theatre):
    status, found = checked(theatre("(used t2)", "(ready t2)", "steriliser/problem.pddl"))
    assert (status, "(soiled t2) and (sterile t2)" in found["tie"]) == (0, True)


def test_one_party_alone_finds_a_fact_that_only_its_guess_gives(theatre):
    assert list(checked(theatre(', op-done = "recovered"', ""), "--agent", "ward")[1]) == ["from-nowhere"]


@pytest.mark.parametrize("performs", ["performs", "# performs"])
def test_a_stand_in_is_warned_of_under_the_fair_rules(theatre, performs):
    theatre("performs", performs)
    path = theatre('[shared]\ntypes = ["case", "tray"]\npredicates', "# predicates")
    assert checked(path)[1]["stand-in"].startswith(
        "ward's action operation gives recovered without what theatre's wake-up"
    )
    assert "ward's action operation" in run("argue", path, "--time-limit", 0.5).stderr
