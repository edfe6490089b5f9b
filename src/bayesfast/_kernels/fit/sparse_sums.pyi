from bayesfast._kernels.input.batches import Batch
from bayesfast._typing import Array, Codes, Floats, Positions

def sum_sparse_counts(
    batch: Batch, order: Positions, class_sizes: Positions, weights: Floats | None, threshold: float | None
) -> tuple[Floats, Codes, Array]: ...
