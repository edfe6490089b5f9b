from collections.abc import Callable
from typing import Self

from bayesfast._kernels.input.batches import Batch
from bayesfast._kernels.strings.symbols import Coder
from bayesfast._typing import Codes, Floats

def total_length(batch: Batch) -> int: ...

class NgramSurvey:
    def __new__(cls, order: int, coder: Coder, report: Callable[[float, float], None]) -> Self: ...
    def add(self, batch: Batch, codes: Codes, weights: Floats | None) -> None: ...
