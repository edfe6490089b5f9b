from collections.abc import Sequence
from typing import Literal, TypeAlias

from bayesfast._typing import Array, Floats

Output: TypeAlias = Literal["scores", "log_odds", "log_proba", "proba", "likeliest", "risk", "least_risk"]

class Rule:
    def __init__(
        self,
        name: Output,
        n_classes: int,
        rescalings: Sequence[Floats] = (),
        labels: Array | None = None,
        loss: Floats | None = None,
        row_costs: Sequence[tuple[int, int, Array]] = (),
    ) -> None: ...
    @property
    def width(self) -> int: ...
    @property
    def chooses(self) -> bool: ...
    def new_output(self, count: int, single_precision: bool) -> Array: ...
