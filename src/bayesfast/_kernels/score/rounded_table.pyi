from typing import Self

from bayesfast._typing import Array, Floats

class RoundedTable:
    def __new__(cls, starts: Array, classes: Array, weights: Floats, penalties: Floats) -> Self: ...
    @property
    def n_classes(self) -> int: ...
    @property
    def n_features(self) -> int: ...
