from bayesfast._kernels.input.batches import Batch
from bayesfast._kernels.score.taxonomy import TaxonomyScorer
from bayesfast._typing import Array, Codes, Positions

def classify(
    scorer: TaxonomyScorer, batch: Batch, members: Positions, taxa: Codes, n_bootstraps: int, seed: int
) -> tuple[Codes, Array, Codes]: ...
