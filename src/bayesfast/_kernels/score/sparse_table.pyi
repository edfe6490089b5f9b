from typing import Self

from bayesfast._typing import Array, Codes, Floats, Positions

class PackedTable:
    @property
    def feature_cost(self) -> float: ...
    def __new__(
        cls, starts: Array, classes: Array, weights: Floats, n_classes: int, dense_share: float = 0.25
    ) -> Self: ...

def look_up(classes: Codes, values: Floats, starts: Positions, stops: Positions, wanted: Positions) -> Floats: ...
