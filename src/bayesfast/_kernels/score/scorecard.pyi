from collections.abc import Sequence

from bayesfast._kernels.input.batches import Batch
from bayesfast._kernels.score.scorer import Scorer
from bayesfast._typing import Codes, Floats, Positions

class ScorecardScorer(Scorer):
    def __init__(
        self,
        n_columns: int,
        features: Sequence[tuple[int, Floats | None, Codes, Codes]],
        terms: Codes,
        weights: Floats,
        bias: Floats,
    ) -> None: ...
    def contributions(
        self, batch: Batch, pair: tuple[Positions, Positions], places: Positions, out: Floats
    ) -> None: ...
