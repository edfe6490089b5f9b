"""The type that describes a benchmark to the targets, the grid and asv."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

OURS = "bayesfast"
SKLEARN = "scikit-learn"
REFERENCE = "reference"
LIGHTGBM = "LightGBM"
ONNX = "ONNX Runtime"
BARE = "bare predict_proba"  # our own model, without the wrapper or explanation that is being timed

DENSE = "{:,} × {:,}, {} classes"

Shape = tuple[int, ...]
Calls = dict[str, Callable[[], Any]]


class Workload(NamedTuple):
    """The calls to time for one shape, by library, with their data made and their models fitted.

    The grid works out the hardware's limit from the two counts. Other cases leave them at 0.
    """

    calls: Calls
    n_bytes: float = 0  # that any implementation must read: the input, and a dense model's parameters
    n_operations: float = 0  # floating-point operations; a multiply-add counts as two


@dataclass(frozen=True)
class Case:
    """One job, timed on bayesfast and on its peers at each of several shapes.

    Attributes
    ----------
    name : str
        The job. asv files its history under this name.
    shape_format : str
        A format string that puts a shape's numbers into words.
    shapes : sequence of tuple of int
        The sizes to time. The first number of each counts the rows.
    prepare : callable
        Takes a shape's numbers, and returns the `Workload`.
    target : float, optional
        The speed-up to reach over the first peer, as a geometric mean over the shapes.
    peers : tuple of str
        The other libraries to time. The grid skips one that a shape's workload has no call for.
    same_result : bool
        Whether the peers compute the same thing, so that the results are checked before they are timed.
    tolerance : float
        The largest absolute difference between results that count as the same.
    """

    name: str
    shape_format: str
    shapes: Sequence[Shape]
    prepare: Callable[..., Workload]
    target: float | None = None
    peers: tuple[str, ...] = (SKLEARN,)
    same_result: bool = True
    tolerance: float = 1e-9

    def describe(self, shape: Shape) -> str:
        return self.shape_format.format(*shape).strip()
