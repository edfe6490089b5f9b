from bayesfast._typing import Array, Floats

class PackedTable:
    @property
    def feature_cost(self) -> float: ...
    def __init__(
        self, starts: Array, classes: Array, weights: Floats, n_classes: int, dense_share: float = 0.25
    ) -> None: ...
