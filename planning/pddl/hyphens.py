"""Reading `reach- object` as `reach - object` among types, constants and objects.

A name may end in a hyphen, as the blood group `o-` does. So both files must show that the word is no such name.
"""

from collections import Counter
from collections.abc import Collection, Iterator

from planning.pddl.definition import Definition
from planning.pddl.syntax import Form


def part_stuck_hyphens(schema: Definition, instance: Definition) -> None:
    """Move each stuck hyphen to the type after it. The lists keep their lengths, so errors keep their places."""
    types = {"object"}
    for section in schema.all(":types"):
        types.update(word.strip("-") for word in section.words())
    suspects: list[tuple[Form, int]] = []
    for definition in (schema, instance):
        for section in definition.all(":types", ":constants", ":objects"):
            suspects += _suspects(section, types)
    if not suspects:
        return
    # A word that also stands anywhere else is a real name.
    elsewhere = Counter([*schema.form.words(), *instance.form.words()])
    elsewhere.subtract(str(form[index]) for form, index in suspects)
    for form, index in suspects:
        if not elsewhere[word := str(form[index])]:
            form[index : index + 2] = word.removesuffix("-"), f"-{form[index + 1]}"


def _suspects(form: Form, types: Collection[str]) -> Iterator[tuple[Form, int]]:
    """The place of each word that ends in a hyphen, and is followed by a type that ends its group."""
    for index, item in enumerate(form):
        if isinstance(item, Form):
            if item.head == ":private":
                yield from _suspects(item, types)
        elif item.endswith("-") and not item.startswith("-") and form[index - 1] != "-":
            kind, after = [*map(str, form[index + 1 : index + 3]), "", ""][:2]
            if kind and kind in types and not after.startswith("-"):
                yield form, index
