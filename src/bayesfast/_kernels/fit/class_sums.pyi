from bayesfast._kernels.input.batches import Batch
from bayesfast._typing import Codes, Floats

def sum_counts(
    batch: Batch, codes: Codes, weights: Floats | None, n_classes: int, threshold: float | None
) -> list[Floats]: ...
def sum_moments(
    batch: Batch, codes: Codes, weights: Floats | None, origin: Floats, n_scatter_matrices: int
) -> list[Floats]: ...
def sum_categories(
    batch: Batch, codes: Codes, weights: Floats | None, n_classes: int, starts: Codes
) -> list[Floats]: ...
