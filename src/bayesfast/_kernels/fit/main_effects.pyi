from bayesfast._typing import Codes, Floats

def move_main_effects(
    pair: Floats, rows: Floats, outer: Floats, outer_bins: Codes, inner: Floats, inner_bins: Codes, inner_size: int
) -> None: ...
