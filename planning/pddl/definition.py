"""The sections of a domain or a problem, and the dialects of PDDL that are refused by name."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from planning.errors import suggestion
from planning.pddl.expressions import NO_CONCURRENCY, name
from planning.pddl.syntax import Form

_SECTIONS = {
    "domain": ":requirements :types :constants :predicates :functions :constraints :derived :action :durative-action",
    "problem": ":domain :requirements :objects :init :goal :constraints :metric :length",
}
_FMAP = "FMAP's dialect of PDDL ({}) is not supported. MA-PDDL is, with :agent and :private."
_REFUSALS = {
    ":axiom": "the axioms of PDDL 1.2 ({}) are not supported. Write each as (:derived ...).",
    ":process": "PDDL+ processes ({}) are not supported.",
    ":event": "PDDL+ events ({}) are not supported.",
    ":job": "vscode-pddl's job scheduling ({}) is not supported. Give the plain PDDL that vscode-pddl compiles it to.",
    ":concurrency-constraint": "the section {} cannot be read. " + NO_CONCURRENCY,
    **dict.fromkeys((":multi-functions", ":shared-data", ":global-goal"), _FMAP),
}


class Definition:
    """The sections of a `(define ...)`, in whatever order they were written."""

    def __init__(self, file: Form, kind: str) -> None:
        shape = f"(define ({kind} NAME) ...)"
        start = int(bool(file) and isinstance(file[0], Form) and file[0].head == "in-package")
        self.form = file.form(start, shape)
        if self.form.head != "define":
            raise self.form.error(f"expected {shape}, found {self.form}.")
        if len(file) > start + 1:
            raise file.error(f"this stands after the end of the {kind}. Is there a ) too many?", start + 1)
        title = self.form.form(1, f"{kind} NAME")
        if title.head != kind:
            swapped = " Give the domain first, then the problem." if title.head in _SECTIONS else ""
            raise title.error(f"expected ({kind} NAME), found {title}.{swapped}")
        self.name = name(title, 1, f"the {kind}'s name")
        self.sections = [self.form.form(index, "a section") for index in range(2, len(self.form))]
        known = _SECTIONS[kind].split()
        for section in self.all(*_REFUSALS):
            raise section.error(_REFUSALS[section.head].format(section.head))
        for section in self.sections:
            if section.head not in known:
                hint = suggestion(section.head, known)
                raise section.error(f"{section} is not a section of a {kind}.{hint}")

    def all(self, *heads: str) -> list[Form]:
        return [section for section in self.sections if section.head in heads]

    def one(self, head: str) -> Form | None:
        found = self.all(head)
        if len(found) > 1:
            raise found[1].error(f"{head} is given twice.")
        return found[0] if found else None

    @cached_property
    def words(self) -> Mapping[str, set[str]]:
        """The words in each kind of section."""
        found: dict[str, set[str]] = defaultdict(set)
        for section in self.sections:
            found[section.head].update(section.words())
        return found

    @cached_property
    def actions(self) -> list[Form]:
        return self.all(":action", ":durative-action")

    @cached_property
    def is_unfactored(self) -> bool:
        """Whether this is a domain in unfactored MA-PDDL, whose actions name their agents."""
        is_declared = any(":unfactored-privacy" in section for section in self.all(":requirements"))
        return is_declared or any(":agent" in action for action in self.actions)
