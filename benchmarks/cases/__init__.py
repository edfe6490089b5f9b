"""Every benchmark case. `make targets` and asv time `CASES`, and `make compare` times `GRID`."""

from . import decisions, grid, metrics, models, sequences, tables

CASES = [*models.CASES, *sequences.CASES, *metrics.CASES, *decisions.CASES, *tables.CASES]
GRID = grid.CASES
