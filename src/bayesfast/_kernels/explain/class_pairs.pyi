from collections.abc import Sequence

from bayesfast._typing import Floats, Positions

def choose_likeliest(scores: Floats, pair: tuple[Positions, Positions], start: int) -> None: ...
def choose_for_actions(
    scores: Floats,
    pair: tuple[Positions, Positions],
    start: int,
    actions: Positions,
    matrix: Floats,
    row_costs: Sequence[tuple[int, int, Floats]],
) -> None: ...
def undecided(n_rows: int) -> Positions: ...
def scale(baseline: Floats, by_column: Floats | None, terms: Floats) -> None: ...
def gaps(values: Floats, pair: tuple[Positions, Positions]) -> Floats: ...
def calibration_terms(
    scores: Floats,
    calibrated: Floats,
    pair: tuple[Positions, Positions],
    start: int,
    pivots: Floats,
    slope: float,
    softness: float,
    most_damping: float,
    out: Floats,
) -> list[tuple[int, float]]: ...
