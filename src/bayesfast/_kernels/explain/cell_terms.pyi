from bayesfast._kernels.input.batches import Batch
from bayesfast._typing import Floats, Positions

def dense(
    batch: Batch,
    pair: tuple[Positions, Positions],
    out: Floats,
    weights: Floats,
    means: Floats | None,
    constants: Floats | None,
    threshold: float,
) -> None: ...
def look_up(weights: Floats, classes: Positions, columns: Positions) -> Floats: ...
def stored(batch: Batch, cells: Floats, weights: Floats, threshold: float) -> Floats: ...
