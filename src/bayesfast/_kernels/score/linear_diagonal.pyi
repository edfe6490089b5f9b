from typing import Literal

from bayesfast._kernels.score.scorer import Scorer
from bayesfast._typing import Array, Floats

class TermScorer(Scorer):
    def __init__(
        self,
        name: Literal["product", "square", "distance"],
        a: Floats,
        bias: Floats,
        *,
        b: Floats | float = 0.0,
        centre: Floats | None = None,
        threshold: float | None = None,
        absent: Floats | None = None,
        zero_probability_counts: tuple[Array, Array] | None = None,
        relative: bool = False,
        reads_sparse: bool = True,
    ) -> None: ...
