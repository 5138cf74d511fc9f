"""Agents that argue their way to one timed plan.

The public API is the list in `__init__.pyi`. Each name is imported when first used. Submodules are not public,
and may change.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
