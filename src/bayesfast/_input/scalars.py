"""Single values, whichever library made them."""

import numbers
import re
from decimal import Decimal
from typing import Any, Literal

import numpy as np

Kind = Literal["missing", "number", "boolean", "string", "other"]

_MISSING_TYPES = ("NoneType", "NAType", "NaTType", "MaskedConstant")
_WHOLE_INTERVAL = re.compile(r"([(\[]-?\d+)\.0(, -?\d+)\.0([)\]])")
_LONGEST_DECIMAL = 77  # digits, as in Arrow's widest


def kind_of(value: Any) -> Kind:
    if isinstance(value, str):
        return "string"
    if isinstance(value, bool | np.bool_):
        return "boolean"
    if isinstance(value, numbers.Real | Decimal) and not isinstance(value, np.timedelta64):
        return "number" if value == value else "missing"
    return "missing" if type(value).__name__ in _MISSING_TYPES else "other"


def plain_value(value: Any) -> Any:
    """A cell as None, bool, int, float or str, with whole numbers exact. Any other object is returned as it is."""
    if type(value) in (str, float, int, bool):
        return value
    library = type(value).__module__.partition(".")[0]
    if library == "pyarrow" and hasattr(value, "as_py"):
        return plain_value(value.as_py())
    if library == "pandas" and type(value).__name__ == "Interval":
        return interval_spelling(str(value))
    kind = kind_of(value)
    if kind == "missing":
        return None
    if kind == "other":
        return value
    if isinstance(value, Decimal):
        is_whole = value.is_finite() and value.adjusted() < _LONGEST_DECIMAL and value == value.to_integral_value()
        return int(value) if is_whole else float(value)
    if isinstance(value, str):
        return str.__str__(value)  # str() would give an enumeration's member as "Colour.RED"
    if isinstance(value, np.generic):
        return value.item()
    return int(value) if isinstance(value, int) else float(value)


def interval_spelling(text: str) -> str:
    """The text "(0, 10]" for "(0.0, 10.0]", and any other as it is.

    pandas writes the same bin in both ways, according to whether some other row of the column is missing.
    """
    whole = _WHOLE_INTERVAL.fullmatch(text)
    return "".join(whole.groups()) if whole else text
