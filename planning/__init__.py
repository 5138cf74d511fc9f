"""Temporal PDDL: read it, judge plans, ask about their timing, and find different ones.

The public API is the list in `__init__.pyi`. Each name is imported when first used, so that checking a plan does
not wait for the planner. Submodules are not public, and may change.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
