"""Fitted values as users see them. An edit in place would never reach the packed tables, so it raises."""

from typing import Any, NoReturn

import numpy as np


def _refuse_edit(*args: Any, **kwargs: Any) -> NoReturn:
    raise ValueError("This fitted attribute is read-only. Assign a changed copy to the attribute instead.")


class ReadOnlyList(list[Any]):
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse_edit
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse_edit

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class ReadOnlyDict(dict[Any, Any]):
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse_edit

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def read_only(value: Any, single_precision: bool = False) -> Any:
    """A view of an array, list or dict that refuses edits. With `single_precision`, its numbers are float32."""
    if isinstance(value, dict):
        return ReadOnlyDict(value)
    if isinstance(value, list):
        return ReadOnlyList(read_only(item, single_precision) for item in value)
    if single_precision and isinstance(value, np.ndarray | float):
        with np.errstate(over="ignore"):
            value = np.asarray(value).astype(np.float32)[()]
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value
