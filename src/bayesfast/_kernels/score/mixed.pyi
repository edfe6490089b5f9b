from collections.abc import Sequence

from bayesfast._kernels.input.batches import Batch
from bayesfast._kernels.score.scorer import Scorer
from bayesfast._typing import Floats, Positions

class MixedScorer(Scorer):
    def __init__(
        self,
        counts: Sequence[int],
        a: Floats,
        b: Floats,
        constants: Floats,
        tail_slopes: Floats,
        tail_offsets: Floats,
        curves: Sequence[tuple[Floats, Floats, Floats, float, float]],
        categories: object,
        bias: Floats,
    ) -> None: ...
    def contributions(
        self, batch: Batch, pair: tuple[Positions, Positions], places: Positions, out: Floats
    ) -> None: ...
