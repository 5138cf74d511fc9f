"""`planmoot questions`: list the critical questions."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import click

from dialogue.cli.options import finish, json_option
from dialogue.questions.catalogue import LAYERS, QUESTIONS
from dialogue.questions.question import SHAPES, Question

_FIELDS = ("id", "layer", "category", "text", "takes", "defeats", "published")


@click.command("questions")
@json_option
def command() -> None:
    """List the critical questions, with the options that `ask` needs for each."""
    questions = sorted(QUESTIONS.values(), key=lambda question: question.layer)
    finish(
        lambda: {"questions": [{field: getattr(q, field) for field in _FIELDS} for q in questions]},
        lambda: "\n".join(_text(questions)),
    )


def _text(questions: Sequence[Question]) -> Iterator[str]:
    for layer, group in groupby(questions, key=lambda question: question.layer):
        yield f"Layer {layer}. {LAYERS.get(layer, '')}".rstrip()
        yield from (f"  {q.id:9} {q.text}  {SHAPES[q.takes].options}".rstrip() for q in group)
        yield ""
