from collections.abc import Sequence
from typing import Any, Self

from bayesfast._typing import Array, Floats, Output

class OutputPlan:
    def __new__(
        cls,
        name: Output,
        n_classes: int,
        rescalings: Sequence[Floats] = (),
        labels: Array | None = None,
        loss: Floats | None = None,
        row_costs: Sequence[tuple[int, int, Array]] = (),
        n_top: int = 0,
    ) -> Self: ...
    @property
    def width(self) -> int: ...
    @property
    def chooses(self) -> bool: ...
    def with_costs_of(self, record: dict[Any, Any], cells: list[tuple[int, int, str]]) -> OutputPlan | None: ...
    def new_output(self, count: int, single_precision: bool) -> Array: ...
