from bayesfast._kernels.score.rounded_table import RoundedTable
from bayesfast._kernels.score.scorer import Scorer
from bayesfast._kernels.score.sparse_table import PackedTable
from bayesfast._kernels.strings.kmers import KmerIndex
from bayesfast._typing import Array, Floats

MAX_KMERS: int

class TaxonomyScorer(Scorer):
    def __init__(
        self,
        index: KmerIndex,
        table: PackedTable,
        rounded: RoundedTable,
        log_shares: Floats,
        bias: Floats,
        has_rows: Array,
    ) -> None: ...
