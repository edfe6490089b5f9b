from collections.abc import Sequence

from bayesfast._kernels.score.scorer import Scorer
from bayesfast._kernels.score.sparse_table import PackedTable
from bayesfast._typing import Array, Floats

class SparseLinearScorer(Scorer):
    def __init__(
        self,
        table: PackedTable,
        products: Sequence[tuple[Floats | float, Floats | None]],
        bias: Floats,
        *,
        threshold: float | None = None,
        log_sums: tuple[Floats, Floats] | None = None,
        allowed: tuple[PackedTable, Array] | None = None,
        required: tuple[PackedTable, Floats] | None = None,
    ) -> None: ...
