"""MA-PDDL, factored and unfactored, as a scenario for the handover rules."""

import shutil
from pathlib import Path

import pytest

from dialogue import argue, read_scenario, split
from planning import InputError, UsageError, check, read_task
from tests.dialogue.games.handover.firms import together
from tests.support import CASES, run

FILES = [CASES / "multi-agent" / name for name in ("domain.pddl", "problem.pddl")]


def edited(folder, old, new):
    texts = [file.read_text() for file in FILES]
    assert "".join(texts).count(old) == 1
    for file, text in zip(FILES, texts, strict=True):
        (folder / file.name).write_text(text.replace(old, new))
    return [folder / file.name for file in FILES]


def test_each_agent_gets_only_what_is_public_and_its_own(tmp_path):
    scenario = read_scenario(split(*FILES, out=tmp_path))
    assert vars(scenario.shared) == {
        "types": ("boat", "parcel", "public-place"),
        "predicates": ("lies",),
        "functions": (),
    }
    boat = (tmp_path / "agents/gull/problem.pddl").read_text()
    assert "transit" not in boat and "warehouse" not in boat
    assert "(at gull" not in (tmp_path / "agents/transit/problem.pddl").read_text()
    assert list(map(str, scenario.party("gull").performs)) == [
        "(sail gull ?x ?y)",
        "(load gull ?p ?x)",
        "(unload gull ?p ?x)",
    ]
    assert (
        str(scenario.party("transit").task.problem.goal)
        == "(and (lies letters island) (at transit warehouse))"
    )
    assert read_task(tmp_path / "pooled/domain.pddl", tmp_path / "pooled/problem.pddl") == read_task(*FILES)


def test_the_agreed_parts_are_a_plan_for_the_original_files(tmp_path):
    outcome = argue(read_scenario(split(*FILES, out=tmp_path)), time_limit=20)
    assert check(read_task(*FILES), together(outcome)).valid
    assert not any(word in str(outcome.record.moves) for word in ("warehouse", "diesel", "aboard"))


def test_a_private_predicate_that_is_used_for_another_agent_is_shared(tmp_path, caplog):
    files = edited(
        tmp_path, "(at start (route ?v ?x ?y))", "(at start (route ?v ?x ?y)) (at start (at gull ?y))"
    )
    assert read_scenario(split(*files, out=tmp_path / "out")).shared.predicates == ("at", "lies")
    assert "at is taken to be public, since drive can use it for more than its own agent" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        (
            "(lies letters island)",
            "(or (at gull island) (at transit harbour))",
            "private to gull and transit",
        ),
        (
            "(:private transit transit",
            "(:private harbour transit",
            "harbour has private objects, but can be the",
        ),
        (
            "gull - boat",
            "gull - boat (:private gull transit - van)",
            "transit is private to both gull and transit",
        ),
        ("transit - van", "transit spare - van", "spare is an agent, so it cannot be private to transit"),
    ],
)
def test_privacy_that_no_scenario_can_keep_is_refused(tmp_path, old, new, error):
    with pytest.raises((InputError, UsageError), match=error):
        split(*edited(tmp_path, old, new), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def factor(folder, names, agent, needs, gives):
    """Every agent has a private `(tired)` and a private `spare`, and an action `work` of its own."""
    domain, problem = (folder / name.format(agent) for name in names)
    domain.write_text(f"""(define (domain relay) (:requirements :factored-privacy) (:types runner leg)
      (:predicates (run ?l - leg) (:private (tired)))
      (:action work :parameters (?r - runner) :precondition (and (not (tired)) {needs})
        :effect (and (tired) {gives})))""")
    problem.write_text("""(define (problem race) (:domain relay)
      (:objects one two - leg ann bob - runner (:private spare extra - leg)) (:goal (run two)))""")


@pytest.mark.parametrize(
    "names", [("domain-{}.pddl", "problem-{}.pddl"), ("{}_domain.pddl", "{}_problem.pddl")]
)
def test_factored_files_keep_their_private_names_apart_when_pooled(tmp_path, names):
    factor(tmp_path, names, "ann", "", "(run one)")
    factor(tmp_path, names, "bob", "(run one)", "(run two)")
    outcome = argue(read_scenario(split(tmp_path, out=tmp_path / "out")), time_limit=20)
    pooled = read_task(tmp_path / "out/pooled/domain.pddl", tmp_path / "out/pooled/problem.pddl")
    assert [str(step.action) for step in together(outcome).steps] == ["(work-ann ann)", "(work-bob bob)"]
    assert check(pooled, together(outcome)).valid
    assert {"spare-ann", "spare-bob"} <= pooled.objects.keys()


def test_the_command_says_what_it_needs_and_replaces_only_its_own_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plain = [CASES / "language/derived" / file.name for file in FILES]
    assert "no action has an :agent" in run("split", *plain, "--out", "out").output
    assert "not a folder of factored files" in run("split", FILES[0], "--out", "out").output
    assert "there is no file such as domain-NAME.pddl" in run("split", ".", "--out", "out").output
    assert (
        "but the task has 1 agent"
        in run("split", *(CASES / "language/ma-pddl" / f.name for f in FILES), "--out", "out").output
    )
    for _ in range(2):
        assert "with the agents gull and transit" in run("split", *FILES, "--out", "out").output
    shutil.copy(FILES[0], Path("out/scenario.toml"))
    assert run("split", *FILES, "--out", "out").exit_code == 2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(:private ?c - carrier", "(:private ?agent - carrier"),
        ("(:private ?c - carrier", "(:private"),
        ("(:private ?b - boat", "(:private ?agent - boat"),
    ],
)
def test_the_owner_of_a_private_name_need_not_have_the_variable_of_its_list(old, new, tmp_path, caplog):
    expected = read_scenario(split(*FILES, out=tmp_path / "expected"))
    found = read_scenario(split(*edited(tmp_path, old, new), out=tmp_path / "found"))
    assert found.shared == expected.shared and "public" not in caplog.text
    assert all(found.party(name).task == expected.party(name).task for name in expected.agents)


ORCHARD = """(define (domain orchard) (:types hand row) (:constants ann bob - hand)
  (:predicates (picked ?r - row) (boxed ?r - row) (:private ?agent - hand (trusts ?other ?self - hand) (secret)))
  (:action pick :agent ann :parameters (?r - row) :precondition (trusts bob ann) :effect (picked ?r))
  (:action box :agent bob :parameters (?r - row) :precondition (picked ?r) :effect (boxed ?r))
  (:action rest :agent hand :effect (and)))"""


def test_agents_that_are_constants_keep_their_own_actions_and_facts(tmp_path, caplog):
    (domain := tmp_path / "domain.pddl").write_text(ORCHARD)
    (problem := tmp_path / "problem.pddl").write_text(
        "(define (problem p) (:objects cy - hand east - row) (:init (trusts bob ann)) (:goal (boxed east)))"
    )
    scenario = read_scenario(split(domain, problem, out=tmp_path / "out"))
    steps = {name: list(map(str, scenario.party(name).performs)) for name in scenario.agents}
    assert steps == {
        "ann": ["(pick ann ?r)", "(rest ann)"],
        "bob": ["(box bob ?r)", "(rest bob)"],
        "cy": ["(rest cy)"],
    }
    assert [name for name in scenario.agents if scenario.party(name).task.problem.facts] == ["ann"]
    assert "secret is taken to be public, since none of its parameters" in caplog.text
    assert check(read_task(domain, problem), together(argue(scenario, time_limit=20))).valid


@pytest.mark.parametrize(("who", "shared"), [("?v", ("lies",)), ("gull", ("at", "lies"))])
def test_a_rule_may_have_its_own_variable_for_the_agent(who, shared, tmp_path):
    rule = "(:derived (parked ?who - carrier ?x - place) (at ?who ?x))"
    action = f"(:action honk :agent ?v - van :parameters (?x - place) :precondition (parked {who} ?x))"
    files = edited(tmp_path, "(:durative-action drive", f"{rule} {action} (:durative-action drive")
    assert read_scenario(split(*files, out=tmp_path / "out")).shared.predicates == shared
