from bayesfast._kernels.input.batches import Batch
from bayesfast._typing import Floats, Positions

def read_rows(batch: Batch, positions: Positions) -> Floats: ...
