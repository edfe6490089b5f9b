from bayesfast._kernels.input.batches import Batch
from bayesfast._typing import Positions

def in_order(batch: Batch) -> tuple[Positions, Positions, Positions, Positions] | None: ...
