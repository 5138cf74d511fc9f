"""Converting the frozen dataclasses of moves to JSON, and checking them when they are read back."""

import re
from fractions import Fraction
from functools import cache, partial
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import ConfigDict, PlainSerializer, PlainValidator, TypeAdapter, ValidationError, WithJsonSchema

from planning.errors import UsageError
from planning.model.numbers import literal

T = TypeVar("T")

NUMBER = r"-?[0-9]{1,1000}(\.[0-9]{1,1000}|/[1-9][0-9]{0,1000})?"


def number_text(number: Fraction) -> str:
    """A decimal if the number has one, else `numerator/denominator`. `Fraction` reads both."""
    text = literal(number)
    return str(number) if text.startswith("(") else text


def _fraction(pattern: str, expected: str, value: object) -> Fraction:
    if not re.fullmatch(pattern, str(value)):
        raise ValueError(f"expected {expected}")
    return Fraction(str(value))


# JSON has these as text, since a JSON number need not be exact.
Time = Annotated[
    Fraction,
    PlainValidator(partial(_fraction, f"(?!-){NUMBER}", 'a time of 0 or more, such as "12.5" or "10/3"')),
    PlainSerializer(number_text, return_type=str),
    WithJsonSchema({"type": "string", "description": 'An exact time, such as "12.5" or "10/3".'}),
]
Amount = Annotated[
    Fraction,
    PlainValidator(partial(_fraction, NUMBER, 'a number, such as "-12.5" or "10/3"')),
    PlainSerializer(number_text, return_type=str),
    WithJsonSchema({"type": "string", "description": 'An exact number, such as "-12.5" or "10/3".'}),
]


class Data:
    """The base of every dataclass that is sent in a move. Unknown fields are refused."""

    __pydantic_config__: ClassVar = ConfigDict(extra="forbid")


@cache
def adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def to_json(value: object) -> Any:
    """A dataclass as dicts, lists and strings, without the fields that have their defaults."""
    kind: type = type(value)
    return adapter(kind).dump_python(value, mode="json", exclude_defaults=True)


def from_json(kind: type[T], data: object) -> T:
    """The dataclass that the data describes. Raises `UsageError` with the first field that is wrong."""
    shape: type = kind
    try:
        value: T = adapter(shape).validate_python(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(f"{'.'.join(map(str, first['loc'])) or kind.__name__}: {first['msg']}.") from None
    return value
