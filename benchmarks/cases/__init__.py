"""Every benchmark case. `make targets` and asv time `CASES`, and `make compare` times `GRID`."""

from . import (
    ageing,
    decisions,
    explanations,
    grid,
    many_counts,
    metrics,
    models,
    scorecard,
    sequences,
    tables,
    taxonomy,
    text,
    top_classes,
)

CASES = [*models.CASES, *sequences.CASES, *metrics.CASES, *decisions.CASES, *tables.CASES, *scorecard.CASES]
CASES += many_counts.CASES
CASES += top_classes.CASES
CASES += taxonomy.CASES
CASES += text.CASES
CASES += explanations.CASES
CASES += ageing.CASES
GRID = grid.CASES
