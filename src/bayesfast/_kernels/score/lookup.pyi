from bayesfast._kernels.score.scorer import Scorer
from bayesfast._typing import Codes, Floats

class CategoryScorer(Scorer):
    def __init__(self, entries: Floats, starts: Codes, bias: Floats) -> None: ...
