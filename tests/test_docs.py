"""The docs say what the product does. Run this module to rewrite the output shown in the pages on timing."""

import doctest
import inspect
import pkgutil
import re
import shlex
import tempfile

import pytest

import dialogue
import planning
from dialogue import copy_example
from dialogue.cli import planmoot
from tests.pages import ROOT, with_real_output
from tests.support import run

README, TUTORIAL = ROOT / "README.md", ROOT / "docs/tutorial.md"
WITH_OUTPUT = [
    (ROOT / "docs/timing.md", "bakery"),
    (ROOT / "docs/ordering.md", "workshop"),
    (ROOT / "docs/risk.md", "bakery"),
]
PAGES = [README, *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(("page", "example"), WITH_OUTPUT)
def test_a_page_shows_real_output(tmp_path, page, example):
    copy_example(example, tmp_path)
    assert page.read_text() == with_real_output(page.read_text(), tmp_path), "Run python -m tests.test_docs"


@pytest.mark.parametrize(("page", "example"), [*WITH_OUTPUT, (TUTORIAL, "haulage")])
def test_the_python_examples_run(tmp_path, monkeypatch, page, example):
    monkeypatch.chdir(copy_example(example, tmp_path).parent)
    failed, attempted = doctest.testfile(str(page), module_relative=False)
    assert attempted and not failed


def outputs_of_commands(text, monkeypatch, seconds=12):
    for line in re.findall(r"(?m)^(?:planmoot|cd) .*", text.replace("\\\n", "")):
        program, *words = shlex.split(line, comments=True)
        if program == "cd":
            monkeypatch.chdir(*words)
        else:
            result = run(*words, *["--time-limit", seconds] * (words[0] == "argue"))
            assert result.exit_code == 0, line
            yield result.stdout


def test_the_tutorial_prints_the_excerpts_that_it_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = TUTORIAL.read_text()
    printed = "".join(outputs_of_commands(text, monkeypatch))
    excerpts = [part for block in re.findall(r"(?s)```text\n(.*?)```", text) for part in block.split("...\n")]
    assert excerpts and [part for part in excerpts if part not in printed] == []


def test_the_day_at_the_airport_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monday, tuesday = (ROOT / "docs/turnaround.md").read_text().split("## The next day")
    assert "The parties met again at 06:15" in "".join(outputs_of_commands(monday, monkeypatch))
    problem = tmp_path / "turnaround/late/airline/problem.pddl"
    problem.write_text(problem.read_text().replace("(uplift ac2) 10", "(uplift ac2) 7"))
    assert "I had only heard from airline" in "".join(outputs_of_commands(tuesday, monkeypatch))


def test_the_day_at_the_port_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs/port.md").read_text()
    printed = "".join(outputs_of_commands(text, monkeypatch, seconds=60))
    assert "(sailed nordic-fir), is declined" in printed and "costs more if it starts after" in printed
    # The cents depend on the order of steps that could go either way.
    totals = [re.findall(r"add up to ([\d,]+)", each) for each in (text, printed)]
    assert totals == [["9,580"]] * 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_headings_that_exist(page):
    def anchors(path):
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}

    links = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", page.read_text())
    assert [link for link in links if link[1] not in anchors(page.parent / (link[0] or page.name))] == []


def test_the_readme_names_every_page_and_command():
    text = README.read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in text] == []
    assert [name for name in planmoot.list_commands(None) if f"`{name}`" not in text] == []


def test_every_exported_function_has_an_example():
    exported = [getattr(package, name) for package in (planning, dialogue) for name in package.__all__]
    assert [f.__name__ for f in exported if inspect.isfunction(f) and ">>>" not in (f.__doc__ or "")] == []


@pytest.mark.parametrize("package", ["planning", "dialogue"])
def test_the_map_of_the_code_names_every_part(package):
    table = (ROOT / "docs/architecture.md").read_text().split(f"## `{package}`")[1].split("\n## ")[0]
    parts = [part.name for part in pkgutil.iter_modules([ROOT / package])]
    assert [name for name in parts if f"{name}`" not in table] == []


if __name__ == "__main__":
    for page, example in WITH_OUTPUT:
        with tempfile.TemporaryDirectory() as folder:
            copy_example(example, folder)
            page.write_text(with_real_output(page.read_text(), folder))
