"""The named questions, strategies and protocols. Built-in ones register just as a plug-in's do."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from planning.errors import UsageError, suggestion

if TYPE_CHECKING:
    from dialogue.agents.strategies import Strategy
    from dialogue.protocol.referee import Protocol
    from dialogue.questions.question import Question
    from dialogue.team.voting import VotingRule

T = TypeVar("T")

ENTRY_POINTS = "planmoot.plugins"
"""An installed package names under this group a module that registers things when it is imported."""


class Registry(Mapping[str, T]):
    """Things of one kind by name. On first use it imports the built-in `modules`, then the installed plug-ins.

    An unknown name is a `UsageError` that gives the nearest known one.
    """

    every: ClassVar[list[Registry[Any]]] = []

    def __init__(self, kind: str, *modules: str) -> None:
        self.every.append(self)
        self._kind = kind
        self._pending = list(modules)
        self._plugins_loaded = False
        self._items: dict[str, T] = {}

    def add(self, name: str, item: T) -> T:
        if self._items.setdefault(name, item) is not item:
            raise UsageError(f"There is already a {self._kind} named {name}.")
        return item

    @contextmanager
    def restoring(self) -> Iterator[None]:
        """Forget, when the block ends, what was added in it."""
        before = dict(self._load())
        try:
            yield
        finally:
            self._items = before

    def _load(self, wanted: object = None) -> dict[str, T]:
        while self._pending and wanted not in self._items:
            import_module(self._pending.pop(0))
        if not self._plugins_loaded and wanted not in self._items:
            self._plugins_loaded = True
            for entry in entry_points(group=ENTRY_POINTS):
                try:
                    entry.load()
                except Exception as error:
                    raise UsageError(
                        f"The installed plug-in {entry.name} failed to load: {error!r}"
                    ) from error
        return self._items

    def __getitem__(self, name: str) -> T:
        if name not in self:
            hint = suggestion(name, self) or f" There are {', '.join(self)}."
            raise UsageError(f"There is no {self._kind} named {name[:80]}.{hint}")
        return self._items[name]

    def __contains__(self, name: object) -> bool:
        return name in self._load(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._load())

    def __len__(self) -> int:
        return len(self._load())


QUESTIONS: Registry[Question] = Registry("question", "dialogue.questions.catalogue")
STRATEGIES: Registry[Strategy] = Registry("strategy", "dialogue.agents.strategies")
VOTING_RULES: Registry[VotingRule] = Registry("voting rule", "dialogue.team.voting")
PROTOCOLS: Registry[Protocol[Any]] = Registry(
    "protocol",
    "dialogue.protocol.locutions",
    "dialogue.team.locutions",
    "dialogue.negotiation.performatives",
    "dialogue.negotiation.deals.protocol",
    "dialogue.learning.links.regimes",
)
