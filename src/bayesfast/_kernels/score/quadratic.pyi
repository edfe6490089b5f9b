from collections.abc import Sequence

from bayesfast._kernels.score.scorer import Scorer
from bayesfast._typing import Floats

class QuadraticScorer(Scorer):
    def __init__(self, means: Floats, whitening: Sequence[Floats], bias: Floats) -> None: ...
