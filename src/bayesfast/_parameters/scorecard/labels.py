"""Readable names for bins. A bin is a group of rising codes, and its name is a list of phrases."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bayesfast._typing import Floats

MISSING = "missing"
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_LONGEST_LIST = 12
_SHORT_DIGITS = 7  # an edge that has no more digits than this is shown exactly
_ROUNDING = 0.01  # any other may move by this share of the way to its nearer neighbour


def number(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")


def category(value: Any) -> str:
    """Quoted where it could be mistaken for a list, for a missing cell or for nothing."""
    if not isinstance(value, str):
        return number(value) if isinstance(value, float) else str(value)
    is_plain = value and value == value.strip() and value != MISSING and ", " not in value and value.isprintable()
    return value if is_plain else repr(value)


def lists(names: Sequence[str], groups: list[list[int]]) -> list[list[str]]:
    """The names in each group. The largest group needs no long list, since the others say what is not in it."""
    phrases = [[names[code] for code in group] for group in groups]
    largest = max(phrases, key=len, default=[])
    if len(largest) > _LONGEST_LIST:
        largest[:] = [f"the other {len(largest):,} known values"]
    return phrases


def intervals(edges: Floats, groups: list[list[int]]) -> list[list[str]]:
    """Such as "(12.5, 30]"."""
    with np.errstate(over="ignore"):
        gaps = np.diff(edges, prepend=-np.inf, append=np.inf)
    tolerances = _ROUNDING * np.minimum(np.minimum(gaps[:-1], gaps[1:]), np.abs(edges) / 10)
    limits = ["-inf", *map(_rounded, edges.tolist(), tolerances.tolist(), strict=True), "inf"]
    return [
        [f"({limits[first]}, {limits[last + 1]}{']' if last < len(edges) else ')'}" for first, last in _runs(group)]
        for group in groups
    ]


def hours(groups: list[list[int]]) -> list[list[str]]:
    """Such as "09:00-11:59"."""
    return [[f"{first:02}:00-{last:02}:59" for first, last in _runs(group)] for group in groups]


def _rounded(edge: float, tolerance: float) -> str:
    if float(f"{edge:.{_SHORT_DIGITS}g}") == edge:
        return number(edge)
    candidates = (float(f"{edge:.{digits}g}") for digits in range(1, 18))
    return number(next(candidate for candidate in candidates if abs(candidate - edge) <= tolerance))


def _runs(codes: list[int]) -> Iterator[tuple[int, int]]:
    """The first and last code of each run of consecutive ones."""
    start = 0
    for stop in range(1, len(codes) + 1):
        if stop == len(codes) or codes[stop] != codes[stop - 1] + 1:
            yield codes[start], codes[stop - 1]
            start = stop
