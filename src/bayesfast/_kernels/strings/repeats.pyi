from bayesfast._kernels.input.batches import Batch
from bayesfast._typing import Positions

def distinct_sequences(batch: Batch) -> tuple[Positions, Positions]: ...
