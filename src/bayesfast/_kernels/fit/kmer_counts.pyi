from bayesfast._kernels.input.batches import Batch
from bayesfast._kernels.strings.kmers import KmerReader
from bayesfast._typing import Array, Floats, Positions

def count_kmers(
    batch: Batch, reader: KmerReader, members: Positions, weights: Floats | None
) -> tuple[Array, Floats]: ...
