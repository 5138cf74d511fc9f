"""Named things, such as questions, strategies and games. A built-in one registers just as a plug-in's does."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any, ClassVar, TypeVar

from planning.errors import UsageError, suggestion

T = TypeVar("T")

ENTRY_POINTS = "planmoot.plugins"
"""An installed package names under this group a module that registers things when it is imported."""
BUILT_IN: dict[str, list[str]] = {}
"""For each kind of thing, the modules that register it. `dialogue/__init__.py` fills it."""


class Registry(Mapping[str, T]):
    """Things of one kind by name. To find a name it imports the built-in modules, then the installed plug-ins.

    An unknown name is a `UsageError` that gives the nearest known one.
    """

    _by_kind: ClassVar[dict[str, Registry[Any]]] = {}

    def __init__(self, kind: str) -> None:
        self._by_kind[kind] = self
        self._kind = kind
        self._plugins_loaded = False
        self._items: dict[str, T] = {}

    def add(self, name: str, item: T) -> T:
        if self._items.setdefault(name, item) is not item:
            raise UsageError(f"There is already a {self._kind} named {name}.")
        return item

    @classmethod
    def every(cls) -> Mapping[str, Registry[Any]]:
        """Each registry by its kind. A registry exists only once its module is imported, so this imports all games."""
        for modules in BUILT_IN.values():
            for module in modules:
                import_module(module)
        return cls._by_kind

    @classmethod
    @contextmanager
    def restoring(cls) -> Iterator[None]:
        """When the block ends, every registry forgets what was added in it."""
        before = [(registry, dict(registry._load())) for registry in cls.every().values()]
        try:
            yield
        finally:
            for registry, items in before:
                registry._items = items

    def _load(self, wanted: object = None) -> dict[str, T]:
        """The items. Imports are slow, so they stop as soon as the `wanted` name is there."""
        for module in BUILT_IN.get(self._kind, ()):
            if wanted not in self._items:
                import_module(module)
        if not self._plugins_loaded and wanted not in self._items:
            from importlib.metadata import entry_points  # Slow to import, and `check` does not need it.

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

    def __reduce__(self) -> tuple[Any, ...]:
        """In another process a registry is that process's own one, and not a copy."""
        return _registry_of, (self._kind,)


def _registry_of(kind: str) -> Registry[Any]:
    return Registry.every()[kind]
