from bayesfast._kernels.score.scorer import Scorer

class PrecomputedScorer(Scorer):
    def __init__(self, n_classes: int) -> None: ...
