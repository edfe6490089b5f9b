"""A timed job: for each shape, the same call on bayesfast and on its peers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Calls = dict[str, Callable[[], Any]]
OURS, SKLEARN, REFERENCE, BARE = "bayesfast", "scikit-learn", "reference", "bare predict_proba"
DENSE = "rows, columns, classes"


@dataclass(frozen=True)
class Job:
    name: str
    axes: str
    shapes: list[tuple[int, ...]]
    prepare: Callable[..., Calls]
    target: float | None = None  # times faster than the first peer, as a geometric mean over the shapes
    peers: tuple[str, ...] = (SKLEARN,)
    same_result: bool = True
