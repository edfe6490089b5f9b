"""The locks by which a model's writers take turns.

They are kept apart from the models, so that no copy, pickle or forked child ever has one that is held.
"""

import os
import threading
import weakref
from contextlib import AbstractContextManager


class _Registry:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.guard = threading.RLock()
        # By the model's id. An entry lasts while some writer uses it, and that writer keeps the model alive.
        self.locks: weakref.WeakValueDictionary[int, threading.RLock] = weakref.WeakValueDictionary()


_registry = _Registry()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_registry.reset)


def writing(model: object) -> AbstractContextManager[bool]:
    """The model's lock, for a `with` block. Its holder may take it again."""
    with _registry.guard:
        return _registry.locks.setdefault(id(model), threading.RLock())
