"""Reading TOML files. pydantic checks them, and every error gets a line and a column.

Each kind of table is a subclass of `TomlTable`, with one field for each key:

>>> from typing import Literal
>>> class Oven(TomlTable):
...     fuel: Choice[Literal["gas", "wood"]] = "gas"
...     loaves: Annotated[int, between(1, 40)]
>>> _ = Path("oven.toml").write_text('loaves = 12\\nfeul = "wood"')
>>> TomlFile("oven.toml", version=1).read(Oven)
Traceback (most recent call last):
planning.errors.InputError: oven.toml:2:1: unknown key feul. Did you mean fuel?
"""

import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, Field, GetPydanticSchema, ValidationError, model_validator
from pydantic_core import ErrorDetails, core_schema

from planning.errors import InputError, Place, suggestion
from planning.files import PathLike, read_text
from planning.model.numbers import exact

T = TypeVar("T")
AnyTable = TypeVar("AnyTable", bound="TomlTable")
Route = tuple[str | int, ...]
"""The keys and indexes that lead to a value from the top of its file."""

_EXPECTED = {
    "string_type": "text in quotes",
    "bool_type": "true or false",
    "int_type": "a whole number",
    "dict_type": "a table",
    "model_type": "a table",
    "list_type": "an array of tables: write [[...{key}]] with two brackets",
}
"""What a value must be, for each of pydantic's errors about a type."""
_KEY = r"""(?:[\w-]++|"[^"]*+"|'[^']*+')"""
_LINE = re.compile(rf"\s*+(\[\[?)?\s*+({_KEY}(?:\s*+\.\s*+{_KEY})*+)\s*+[\]=]")


@dataclass
class Mistake(ValueError):
    """A validator's error as a whole sentence. The text of a plain `ValueError` only follows the key's name.

    `key` leads from a table to the mistake. If it is inside a quoted `text`, `column` says where.
    """

    cause: str
    key: str | None = None
    text: str | None = None
    column: int = 1


class TomlFile:
    """A file whose `format`, if it states one, is at most `version`. Its `data` are not yet checked."""

    def __init__(self, path: PathLike, version: int) -> None:
        self.path, self.text = Path(path), read_text(path)
        try:
            self.data = tomllib.loads(self.text)
        except (ValueError, RecursionError) as error:
            raise self._syntax_error(error) from None
        # This comes before all other checks, since a later format may have keys that are unknown here.
        stated = self.data.get("format")
        if type(stated) is int and not 1 <= stated <= version:
            raise self.error(f"this release reads format {version}, not {stated}.", "format")

    def read(self, kind: type[AnyTable]) -> AnyTable:
        """The file's top table. Raises `InputError` for the first mistake."""
        return self.read_at((), self.data, kind)

    def read_at(self, route: Route, data: object, kind: type[AnyTable]) -> AnyTable:
        """Like `read`, for data that are at this route in the file."""
        try:
            table = kind.model_validate(data)
        except ValidationError as error:
            raise self._validation_error(error.errors()[0], route) from None
        self._tell_places(table, route)
        return table

    def error(self, cause: str, *route: str | int) -> InputError:
        """An error at the end of the route. If no line starts with that key, it is at the nearest enclosing one."""
        best, place = 0, Place(str(self.path))
        for found, line, column in _routes(self.text):
            shared = min(len(found), len(route))
            if shared > best and found[:shared] == route[:shared]:
                best, place = shared, Place(str(self.path), line, column)
        return InputError(place, cause)

    def _tell_places(self, value: object, route: Route) -> None:
        """Let each table know where it is, for the checks that need more than the file."""
        if isinstance(value, TomlTable):
            value._place = self, route
            value = vars(value)
        if isinstance(value, dict | list):
            for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
                self._tell_places(inner, (*route, key))

    def _syntax_error(self, error: Exception) -> InputError:
        found = re.fullmatch(r"(.*) \(at line (\d+), column (\d+)\)", str(error))
        cause, line, column = found.groups() if found else (str(error), self.text.count("\n") + 1, 1)
        place = Place(str(self.path), int(line), int(column))
        # Word processors put in special spaces and quotes, which look like the plain ones.
        char = self.text.split("\n")[place.line - 1][place.column - 1 : place.column]
        name = "" if char.isascii() else unicodedata.name(char, "")
        hint = f" The character here is a {name.lower()}." if name else ""
        return InputError(place, f"this is not TOML: {cause}.{hint}")

    def _validation_error(self, error: ErrorDetails, start: Route) -> InputError:
        """One of pydantic's errors in our words, and with its place."""
        route, raised = start + error["loc"], error.get("ctx", {}).get("error")
        if error["type"] == "missing":
            return self.error(_lacking(route[:-1], str(route[-1])), *route[:-1])
        if isinstance(raised, Mistake):
            placed = self.error(raised.cause, *route, *([] if raised.key is None else [raised.key]))
            return placed if raised.text is None else self._inside_text(placed, raised.text, raised.column)
        key = next(part for part in reversed(route) if isinstance(part, str))
        if raised:
            return self.error(f"{key} {raised}", *route)
        # An item of an array of tables has its index at the end of its route.
        expected = _EXPECTED.get("list_type" if isinstance(route[-1], int) else error["type"])
        cause = f"{key} must be {expected.format(key=key)}." if expected else f"{key}: {error['msg']}."
        return self.error(cause, *route)

    def _inside_text(self, error: InputError, text: str, column: int) -> InputError:
        """The error moved from its key to a column of the text. It stays if the file writes the text with escapes."""
        start = sum(len(line) + 1 for line in self.text.split("\n")[: error.place.line - 1])
        found = re.compile(f"([\"']){re.escape(text)}\\1").search(self.text, start)
        if not found:
            return error
        lines = self.text[: found.start() + column].split("\n")
        return InputError(Place(str(self.path), len(lines), len(lines[-1]) + 1), error.cause)


class TomlTable(BaseModel, strict=True, defer_build=True):
    """The base of every kind of table. No value is converted to another type, and an unknown key is an error."""

    later_keys: ClassVar[Collection[str]] = ()
    """More keys that a table with `extra="allow"` may have. Only `read_later_keys` checks their values."""
    _place: tuple[TomlFile, Route]

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: object) -> object:
        # pydantic would first report the key that is missing, and not the misspelt one in its place.
        keys = [*cls.later_keys, *cls.model_fields]
        for key in data if isinstance(data, dict) else ():
            if key not in keys:
                hint = suggestion(key, keys) or f" The keys here are {', '.join(keys)}."
                raise Mistake(f"unknown key {key}.{hint}", key)
        return data

    def read_later_keys(self, kind: type[AnyTable]) -> AnyTable:
        file, route = self._place
        return file.read_at(route, self.model_extra, kind)

    def __contains__(self, key: str) -> bool:
        """Whether the file states the key."""
        return key in self.model_fields_set

    @property
    def path(self) -> Path:
        return self._place[0].path

    def error(self, cause: str, *keys: str) -> InputError:
        """An error at this table, or at the value that the keys lead to."""
        file, route = self._place
        return file.error(cause, *route, *keys)

    @contextmanager
    def blaming(self, *keys: str) -> Iterator[None]:
        """Report a mistake in the block at these keys. Use it while parsing their text."""
        try:
            yield
        except InputError as error:
            raise self.error(error.cause, *keys) from None
        except (ValueError, OverflowError) as error:
            raise self.error(str(error), *keys) from None

    def need(self, key: str) -> Any:
        """The value of a key that may be left out in other cases, but not in this one."""
        if key not in self:
            raise self.error(_lacking(self._place[1], key))
        return getattr(self, key)

    def text(self, key: str) -> str:
        """The text of a key whose field takes any value."""
        if not isinstance(value := self.need(key), str):
            raise self.error(f"{key} must be text in quotes.", key)
        return value

    def choice(self, key: str, options: Collection[str]) -> str:
        """The option that the key names. Where the options are fixed, give the field the type `Choice` instead."""
        try:
            return chosen(options, self.need(key))
        except ValueError as error:
            raise self.error(f"{key} {error}", key) from None

    def file(self, key: str, name: str | None = None) -> Path:
        """The existing file or folder that the key names. If the key holds a list, `name` is one of its items."""
        path = self.path.parent / (self.text(key) if name is None else name).replace("\\", "/")
        try:
            path.stat()
        except (OSError, ValueError):
            raise self.error(f"there is no file {path}. Paths are relative to this file.", key) from None
        return path


def read_by(read: Callable[[Any], object]) -> GetPydanticSchema:
    """An annotation for a field whose value this function checks and converts. It raises `ValueError` to refuse."""
    # pydantic's PlainValidator would also build a schema for the field's type, which only takes time.
    return GetPydanticSchema(lambda *_: core_schema.no_info_plain_validator_function(read))


def between(least: int, most: int) -> AfterValidator:
    """An annotation for a number with these limits."""

    def check(number: int) -> int:
        if not least <= number <= most:
            raise ValueError(f"must be from {least} to {most}.")
        return number

    return AfterValidator(check)


def chosen(options: Collection[str], word: object) -> str:
    """The option that the word names, in any letter case."""
    if not isinstance(word, str):
        raise ValueError("must be text in quotes.")
    spellings = {option.casefold(): option for option in options} | {option: option for option in options}
    if found := spellings.get(word) or spellings.get(word.strip().casefold()):
        return found
    raise ValueError(f'is one of {", ".join(options)}, not "{word}".{suggestion(word, options)}')


def non_negative(value: Any) -> Fraction:
    if type(value) not in (int, float) or not 0 <= value < 10**18:
        raise ValueError("must be a number of 0 or more.")
    return exact(value)


def texts(value: Any, key: str | None = None) -> list[str]:
    """The texts of a list, or the one text. A `key` leads from the field to this value, for an error."""
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in items):
        cause = 'must be a list of texts, such as ["a", "b"].'
        raise ValueError(cause) if key is None else Mistake(f"{key} {cause}", key)
    return items


NonNegative = Annotated[Fraction, read_by(non_negative)]
"""An exact number of 0 or more."""
Choice = Annotated[
    T,
    GetPydanticSchema(
        lambda kind, _: core_schema.no_info_plain_validator_function(partial(chosen, get_args(kind)))
    ),
]
"""One of the words of a `Literal`, in any letter case."""

# A key of the following types may be left out, and is then empty.
Texts = Annotated[list[str], read_by(texts), Field(default_factory=list)]
"""A list of texts. One text alone counts as a list of one."""
Array = Annotated[list[T], Field(default_factory=list)]
"""The tables `[[key]]`, in order."""
Named = Annotated[dict[str, T], Field(default_factory=dict)]
"""A table whose keys are the user's own names."""
Subtable = Annotated[T, Field(default_factory=dict, validate_default=True)]
"""A table with keys of its own, which then have their defaults."""


def _lacking(table: Route, key: str) -> str:
    header = ".".join(part for part in table if isinstance(part, str))
    return f"[{header}] needs the key {key}." if table else f"the file needs the key {key}."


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
