"""Importing this does the slow part of starting Unified Planning: finding its engines. It is for workers only."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any


class _Deferred(ModuleType):
    """Stands in for ConfigSpace until it is really used.

    Engines only name its one class in a signature, yet it brings in SciPy, which is three quarters of the time
    that importing Unified Planning takes.
    """

    class ConfigurationSpace:
        pass

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


sys.modules.setdefault("ConfigSpace", _Deferred("ConfigSpace"))
import_module("planning.engines.unified")
import_module("unified_planning.environment").get_environment().credits_stream = None
