from typing import final

from bayesfast._kernels.score.scorer import Scorer
from bayesfast._kernels.strings.symbols import Coder
from bayesfast._kernels.strings.trie import Trie
from bayesfast._statistics.sparse_table import SparseTable
from bayesfast._typing import Array, Floats

@final
class MarkovScorer(Scorer):
    def __init__(
        self,
        trie: Trie,
        table: SparseTable,
        dense: Array | None,
        bias: Floats,
        coder: Coder,
        reverse: Coder | None,
        from_start: bool,
        interpolated: bool,
        step: int,
    ) -> None: ...
