"""Agents that argue their way to one timed plan.

The public API is the list in `__init__.pyi`. Each name is imported when first used. Submodules are not public,
and may change.
"""

import lazy_loader

from dialogue.support.registry import BUILT_IN

# Only this file names the built-in games. Each is imported when it is first asked for.
_GAMES = ("plan", "handover", "team", "negotiation", "negotiation.deals", "links")
BUILT_IN["protocol"] = [f"dialogue.games.{name}.game" for name in _GAMES]
BUILT_IN["voting rule"] = ["dialogue.games.team.voting"]

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
