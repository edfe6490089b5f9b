from typing import Self

from bayesfast._kernels.strings.trie import Trie
from bayesfast._statistics.sparse_table import SparseTable
from bayesfast._typing import Array, Codes, Floats, Positions

class StepReader:
    def __new__(cls, trie: Trie, table: SparseTable, n_classes: int, n_symbols: int, interpolated: bool) -> Self: ...
    def log_steps(self, codes: Codes, ends: Array, classes: Positions, from_start: bool) -> Floats: ...
