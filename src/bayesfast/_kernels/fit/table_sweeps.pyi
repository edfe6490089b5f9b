from collections.abc import Sequence
from typing import Self, final

from bayesfast._typing import Array, Codes, Floats, Positions

@final
class Axis:
    def __new__(
        cls, codes: Array, size: int, n_ordered: int = 0, correlation: float = 0, direction: int = 0
    ) -> Self: ...
    @property
    def codes(self) -> Array: ...
    @property
    def size(self) -> int: ...

@final
class Tables:
    def __new__(cls, axes: Sequence[Axis], terms: Codes) -> Self: ...
    @property
    def axes(self) -> tuple[Axis, ...]: ...
    @property
    def terms(self) -> Codes: ...
    @property
    def starts(self) -> Positions: ...
    def __len__(self) -> int: ...
    def tally(self, first: int, last: int, weights: Floats | None, totals: Floats) -> None: ...

@final
class Rows:
    def __new__(cls, labels: Array, weights: Floats | None, n_classes: int) -> Self: ...
    @property
    def state(self) -> Floats: ...

@final
class Sweep:
    def __new__(
        cls,
        rows: Rows,
        tables: Tables,
        first: int,
        last: int,
        n_summed: int,
        penalties: Floats,
        weights: Floats,
        energies: Floats,
    ) -> Self: ...
    @property
    def n_shards(self) -> int: ...
    def work(self, preferred_shard: int) -> None: ...

def write_evidence(
    rows: Rows, tables: Tables, first: int, last: int, n_rows: int, damping: float, out: Floats
) -> None: ...
