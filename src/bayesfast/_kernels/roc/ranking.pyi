from bayesfast._typing import Array, Data, Floats

def curve(
    negatives: Array, positives: Array, negative_weights: Floats | None, positive_weights: Floats | None
) -> tuple[Floats, Floats, Array]: ...
def area(
    negatives: Array,
    positives: Array,
    negative_weights: Floats | None,
    positive_weights: Floats | None,
    precision: bool,
) -> float: ...
def plain_roc_area(labels: Data, scores: Data, weights: Data, most: int) -> float: ...
def drop_intermediate(fps: Floats, tps: Floats, thresholds: Array, by_recall: bool) -> int: ...
