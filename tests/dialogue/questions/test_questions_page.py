"""docs/questions.md has the catalogue's tables and the command's real output. Run this module to rewrite them."""

import doctest
import re
from contextlib import chdir

from dialogue.questions.catalogue import BUILT_IN, LAYERS
from dialogue.questions.question import SHAPES
from tests.pages import ROOT, with_real_output

PAGE = ROOT / "docs" / "questions.md"
BAKERY = ROOT / "problems" / "bakery"


def table(layer):
    rows = [("Id", "Question", "Options", "Category", "Defeats", "Source"), ("---",) * 6]
    for q in (question for question in BUILT_IN if question.layer == layer):
        options = SHAPES[q.takes].options and f"`{SHAPES[q.takes].options}`"
        source = "literature" if q.published else "ours"
        rows.append((q.id, q.text, options, q.category, "yes" * q.defeats, source))
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def refreshed(text):
    layers = iter(LAYERS)
    text = re.sub(r"(?m)^\| Id \|.*\n(\|.*\n)*", lambda _: table(next(layers)), text)
    return with_real_output(text, BAKERY)


def test_the_page_is_current():
    text = PAGE.read_text()
    assert text == refreshed(text), "Run python -m tests.dialogue.questions.test_questions_page"


def test_each_layer_has_its_table_and_an_example_of_its_own():
    sections = PAGE.read_text().split("\n## Layer ")[1:]
    for section, (layer, title) in zip(sections, LAYERS.items(), strict=True):
        assert section.startswith(f"{layer}. {title}\n")
        assert table(layer) in section
        assert re.search(r"\$ planmoot ask .* (CQ\S+)", section)[1] in table(layer)


def test_the_python_example_runs():
    with chdir(BAKERY):
        failed, attempted = doctest.testfile(str(PAGE), module_relative=False)
    assert attempted and not failed


if __name__ == "__main__":
    PAGE.write_text(refreshed(PAGE.read_text()))
