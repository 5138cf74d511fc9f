"""The names and types of the Python API, as its annotations give them."""

import ast
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from types import ModuleType
from typing import TypeVar, get_args, get_origin

import dialogue
import planning


def exports():
    return {name: getattr(package, name) for package in (planning, dialogue) for name in package.__all__}


def is_ours(thing):
    return inspect.isclass(thing) and thing.__module__.startswith(("planning.", "dialogue."))


@cache
def _names_in(module: ModuleType):
    """A module's names, with those that it imports only for type checking."""
    names = dict(vars(module))
    for statement in ast.parse(inspect.getsource(module)).body:
        if isinstance(statement, ast.If) and ast.unparse(statement.test) == "TYPE_CHECKING":
            exec(compile(ast.Module(statement.body, []), module.__name__, "exec"), names)
    return names


def annotations(thing):
    names = _names_in(thing if inspect.ismodule(thing) else sys.modules[thing.__module__])
    found = inspect.get_annotations(thing)
    for key, kind in found.items():
        with suppress(TypeError):  # The classes of rpds are generic only for a type checker.
            found[key] = eval(kind, names) if isinstance(kind, str) else kind
    return found


def parts(kind):
    """A type, and all the types inside it. Those of a callback are left out, since the user writes it."""
    if isinstance(kind, TypeVar):
        yield from parts(kind.__bound__)
    yield get_origin(kind) or kind
    for inner in () if get_origin(kind) is Callable else get_args(kind):
        yield from parts(inner)


def with_subclasses(kind):
    yield kind
    for subclass in filter(is_ours, type.__subclasses__(kind)):
        yield from with_subclasses(subclass)


@cache
def members(kind):
    """Each public member of a class: a method itself, or else the type of its value. That is None if not known."""
    found = {}
    for base in filter(is_ours, reversed(kind.__mro__)):
        initial = vars(base).get("__init__")
        found |= dict.fromkeys(initial.__code__.co_names if inspect.isfunction(initial) else ())
        for name, member in vars(base).items():
            if isinstance(member, property | cached_property):
                found[name] = annotations(getattr(member, "fget", None) or member.func).get("return")
            elif inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
                found[name] = getattr(member, "__func__", member)
        found |= annotations(base)
    return {name: member for name, member in found.items() if name[0] != "_" or name == "__getitem__"}


def classes_behind(things):
    """Our classes that these functions and classes take or give, and those that their members do."""
    found, waiting = set(), list(things)
    while waiting:
        thing = waiting.pop()
        if inspect.isfunction(thing):
            waiting += annotations(inspect.unwrap(thing)).values()
        elif is_ours(thing):
            if thing not in found:
                found.add(thing)
                waiting += [*members(thing).values(), *with_subclasses(thing)]
        else:
            waiting += filter(is_ours, parts(thing))
    return found
