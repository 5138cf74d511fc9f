"""Importing this module does the slow part of starting Unified Planning: finding its engines. Only workers do so."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any


class _LazyModule(ModuleType):
    """Replaces the module ConfigSpace until it is really used.

    Engines only name one of its classes in a signature. But it imports SciPy, which takes three quarters of the time
    of importing Unified Planning.
    """

    class ConfigurationSpace:
        pass

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


sys.modules.setdefault("ConfigSpace", _LazyModule("ConfigSpace"))
import_module("planning.engines.up_builder")
import_module("unified_planning.environment").get_environment().credits_stream = None
