from bayesfast._kernels.strings.trie import Trie
from bayesfast._statistics.sparse_table import SparseTable
from bayesfast._typing import Array, Codes, Floats

def smoothed_terms(
    trie: Trie, longest_counts: SparseTable, n_symbols: int, alpha: float, interpolated: bool
) -> tuple[Array, Codes, Floats]: ...
