from collections.abc import Callable
from typing import Self

from bayesfast._kernels.input.batches import Batch
from bayesfast._kernels.strings.symbols import Coder
from bayesfast._kernels.strings.trie import Trie
from bayesfast._typing import Array, Codes, Floats

class NgramCounter:
    def __new__(
        cls, order: int, coder: Coder, n_classes: int, step: int, take_cells: Callable[[Array, Codes, Floats], int]
    ) -> Self: ...
    @property
    def trie(self) -> Trie: ...
    def add(self, batch: Batch, codes: Codes, weights: Floats | None) -> None: ...
    def finish(self) -> None: ...
