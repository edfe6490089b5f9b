from collections.abc import Sequence

from bayesfast._typing import Floats, Positions

class StudentShares:
    def __init__(
        self, means: Floats, precisions: Floats, weights: Sequence[float], degrees_of_freedom: float
    ) -> None: ...
    def add(
        self, scaled: Floats, pair: tuple[Positions, Positions], start: int, places: Positions, out: Floats
    ) -> None: ...
