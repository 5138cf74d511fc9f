"""Reading TOML files, with a line and a column in every error."""

from __future__ import annotations

import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from math import isfinite
from pathlib import Path
from typing import Any, TypeVar, cast

from planning.errors import InputError, Place, suggestion
from planning.files import PathLike, read_text
from planning.model.numbers import exact

T = TypeVar("T")
Route = tuple[str | int, ...]

_KINDS: dict[type, str] = {
    str: "text in quotes",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    list: "a list in [brackets]",
    dict: "a table",
}
_KEY = r"""(?:[\w-]++|"[^"]*+"|'[^']*+')"""
_LINE = re.compile(rf"\s*+(\[\[?)?\s*+({_KEY}(?:\s*+\.\s*+{_KEY})*+)\s*+[\]=]")


def read_toml(path: PathLike, version: int) -> Table:
    """The top table of a file whose `format`, if it states one, is at most `version`."""
    text = read_text(path)
    try:
        table = Table(Path(path), text, (), tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        found = re.fullmatch(r"(.*) \(at line (\d+), column (\d+)\)", str(error))
        cause, line, column = found.groups() if found else (str(error), text.count("\n") + 1, 1)
        place = Place(str(path), int(line), int(column))
        raise InputError(place, f"this is not TOML: {cause}.{_character_hint(text, place)}") from None
    if not 1 <= table.get("format", int, version) <= version:
        raise table.error(f"this release reads format {version}, not {table.data['format']}.", "format")
    return table


@dataclass(frozen=True)
class Table:
    """A table, and the route of keys and indexes that leads to it from the top of its file."""

    path: Path
    text: str
    route: Route
    data: dict[str, Any]

    def __contains__(self, key: str) -> bool:
        return key in self.data

    def error(self, cause: str, key: str | None = None) -> InputError:
        """An error placed at the key, or at the nearest enclosing table if the key is not found."""
        wanted = self.route if key is None else (*self.route, key)
        best, place = 0, Place(str(self.path))
        for route, line, column in _routes(self.text):
            shared = min(len(route), len(wanted))
            if shared > best and route[:shared] == wanted[:shared]:
                best, place = shared, Place(str(self.path), line, column)
        return InputError(place, cause)

    def only(self, *keys: str) -> None:
        """Raise `InputError` if the table has any key but these."""
        for key in self.data:
            if key not in keys:
                hint = suggestion(key, keys) or f" The keys here are {', '.join(keys)}."
                raise self.error(f"unknown key {key}.{hint}", key)

    def need(self, key: str, kind: type[T]) -> T:
        """The value of a required key, which must have this type. A whole number counts as a float."""
        if key not in self.data:
            where = f"[{'.'.join(part for part in self.route if isinstance(part, str))}]"
            raise self.error(f"{where if self.route else 'the file'} needs the key {key}.")
        value = self.data[key]
        if type(value) is not kind and not (kind is float and type(value) is int):
            raise self.error(f"{key} must be {_KINDS[kind]}.", key)
        return cast(T, value)

    def get(self, key: str, kind: type[T], default: T) -> T:
        return self.need(key, kind) if key in self.data else default

    def amount(self, key: str) -> Fraction:
        """An exact number of 0 or more."""
        value = self.need(key, float)
        if (isinstance(value, float) and not isfinite(value)) or not 0 <= value < 10**18:
            raise self.error(f"{key} must be a number of 0 or more.", key)
        return exact(value)

    def choice(self, key: str, options: Collection[str], default: str | None = None) -> str:
        """The option that the key names, in any letter case."""
        word = self.need(key, str) if default is None else self.get(key, str, default)
        spellings = {option.casefold(): option for option in options} | {option: option for option in options}
        if found := spellings.get(word) or spellings.get(word.strip().casefold()):
            return found
        hint = suggestion(word, options)
        raise self.error(f'{key} is one of {", ".join(options)}, not "{word}".{hint}', key)

    def texts(self, key: str) -> list[str]:
        """A list of texts, empty if the key is absent. One text alone counts as a list of one."""
        value = self.data.get(key, [])
        items = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in items):
            raise self.error(f'{key} must be a list of texts, such as ["a", "b"].', key)
        return items

    def file(self, key: str, name: str | None = None) -> Path:
        """The existing file or folder that the key names. If the key holds a list, `name` is one of its items."""
        path = self.path.parent / (self.need(key, str) if name is None else name).replace("\\", "/")
        try:
            path.stat()
        except (OSError, ValueError):
            raise self.error(f"there is no file {path}. Paths are relative to this file.", key) from None
        return path

    def table(self, key: str) -> Table:
        """The table under the key, empty if there is none."""
        return Table(self.path, self.text, (*self.route, key), self.get(key, dict, {}))

    def named(self, key: str) -> dict[str, Table]:
        """The tables `[key.NAME]`, by name."""
        parent = self.table(key)
        return {name: parent.table(name) for name in parent.data}

    def array(self, key: str) -> list[Table]:
        """The tables `[[key]]`, in order."""
        items = self.data.get(key, [])
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise self.error(f"{key} must be an array of tables: write [[...{key}]] with two brackets.", key)
        return [Table(self.path, self.text, (*self.route, key, i), item) for i, item in enumerate(items)]

    @contextmanager
    def blaming(self, key: str) -> Iterator[None]:
        """Report any `InputError` in the block at this key. Use it while parsing the key's text."""
        try:
            yield
        except InputError as error:
            raise self.error(error.cause, key) from None


def _character_hint(text: str, place: Place) -> str:
    """A sentence that names the character here, unless it is ASCII. Word processors add special spaces and quotes."""
    char = text.split("\n")[place.line - 1][place.column - 1 : place.column]
    name = "" if char.isascii() else unicodedata.name(char, "")
    return name and f" The character here is a {name.lower()}."


def _routes(text: str) -> Iterator[tuple[Route, int, int]]:
    """The route, line and column of each header and key. `tomllib` keeps no positions."""
    current: Route = ()
    counts: Counter[Route] = Counter()
    for number, line in enumerate(text.split("\n"), 1):
        if found := _LINE.match(line):
            keys = tuple(key.strip("\"'") for key in re.findall(_KEY, found[2]))
            if found[1] == "[[":
                counts[keys] += 1
                current = (*keys, counts[keys] - 1)
            elif found[1]:
                current = keys
            yield current if found[1] else current + keys, number, found.start(2) + 1
