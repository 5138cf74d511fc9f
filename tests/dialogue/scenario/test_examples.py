import re

import pytest

from dialogue.scenario.examples import examples
from tests.support import run


@pytest.mark.parametrize("name", examples())
def test_a_copy_holds_every_file_that_it_names(tmp_path, name):
    assert run("example", name, tmp_path).exit_code == 0
    assert (tmp_path / "scenario.toml").is_file()
    for file in tmp_path.rglob("*.toml"):
        for named in re.findall(r'"([^"* ]+\.(?:pddl|plan))"', file.read_text()):
            assert (file.parent / named).resolve(strict=True).is_relative_to(tmp_path)


def test_an_edited_copy_is_not_overwritten(tmp_path):
    run("example", "travel", tmp_path)
    assert run("example", "travel", tmp_path).exit_code == 0
    (tmp_path / "john.pddl").write_text("mine")
    result = run("example", "travel", tmp_path)
    assert (result.exit_code, (tmp_path / "john.pddl").read_text()) == (2, "mine")


def test_a_misspelt_name_gets_the_nearest(tmp_path):
    assert "Did you mean travel?" in run("example", "travle", tmp_path).stderr
