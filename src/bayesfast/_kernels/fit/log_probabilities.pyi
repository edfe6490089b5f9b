from bayesfast._typing import Floats

def write_log_probabilities(
    counts: Floats, alpha: Floats, log_totals: Floats, class_totals: Floats | None, out: Floats
) -> None: ...
