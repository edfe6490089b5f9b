from collections.abc import Sequence

from bayesfast._kernels.input.batches import Batch
from bayesfast._kernels.score.scorer import Scorer
from bayesfast._typing import Floats

class DiscriminantScorer(Scorer):
    def __init__(
        self,
        tables: Scorer,
        columns: Sequence[int],
        scaling: object,
        quadratic: object,
        linear: object,
        weights: Sequence[float],
        degrees_of_freedom: float,
        bias: Floats,
    ) -> None: ...
    def scaled(self, batch: Batch) -> Floats: ...
