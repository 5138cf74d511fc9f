"""Passing on to a worker process the questions, strategies and games that the user's own program has registered.

A worker starts afresh and never runs that program. So it is sent all that is registered, and adds what it lacks.
"""

import pickle
import sys

import cloudpickle

from dialogue.support.plugins import MODULE_PREFIX, described
from dialogue.support.registry import Registry
from planning.errors import UsageError

Pickled = dict[tuple[str, str], bytes]
"""Each registered thing by its kind and its name."""


def pickled_registrations() -> Pickled:
    for name, module in list(sys.modules.items()):
        if name.startswith(MODULE_PREFIX):  # A worker cannot import a plug-in, so its code must be sent.
            cloudpickle.register_pickle_by_value(module)
    pickled = {}
    for kind, registry in Registry.every().items():
        for name, item in registry.items():
            try:
                pickled[kind, name] = cloudpickle.dumps(item)
            except (TypeError, pickle.PicklingError) as error:
                cause = f"The {kind} {name} cannot be sent to a worker process ({described(error)})."
                raise UsageError(f"{cause} Register it in a file, and give that in `plugins`.") from None
    return pickled


def add_registrations(pickled: Pickled) -> None:
    registries = Registry.every()
    for (kind, name), item in pickled.items():
        if name not in registries[kind]:
            registries[kind].add(name, pickle.loads(item))
