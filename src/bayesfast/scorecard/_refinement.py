"""Refining tables in stages. Each stage loosens its tables' prior for as long as the held-out rows gain."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesfast._kernels.fit import table_sweeps
from bayesfast._threads import get_num_threads, map_all, row_blocks
from bayesfast._typing import Floats
from bayesfast.scorecard._rows import TrainingRows

_MOST_SWEEPS = 6
_LOOSENING = 3  # each sweep divides the penalties by this
_PATIENCE = 2  # sweeps in a row that may fail to gain one standard error
_FINISHING_SWEEPS = 2
_SHARED_LOOSENESS = 0.15  # a table that has not grown keeps this much, beside the average table's 1
_DAMPING = 10.0  # added to a cell's sum of |r| in its evidence, so that a few rows make little
_SHARED_NUMBERS = 1 << 21  # of work, from which threads pay
_BLOCK_NUMBERS = 1 << 28  # of work in one call to a kernel, which Ctrl-C must wait for


@dataclass
class Stage:
    """Tables that are refined together."""

    tables: table_sweeps.Tables
    weights: Floats  # float32 (cells, width)
    penalties: Floats  # float32 (tables,): the precision of each table's prior
    energies: Floats  # float32 (tables,): how far each table has grown, as w' Q w


class Evidence(NamedTuple):
    """What each of some tables would explain of the residuals, and the same in theory if those were noise."""

    explained: Floats
    noise_mean: Floats
    noise_variance: Floats

    @property
    def z(self) -> Floats:
        return (self.explained - self.noise_mean) / np.sqrt(self.noise_variance + 1e-12)

    @property
    def overall_z(self) -> float:
        return float(Evidence(*np.sum(self, axis=1)).z)


class Refinement:
    """A model in the making: its stages so far, and every training row's probabilities under them."""

    def __init__(self, rows: TrainingRows, class_shares: Floats, offsets: Floats | None = None) -> None:
        """Start from the classes' shares, and from `offsets` (rows of X, classes) that are added to their logs."""
        self.rows = rows
        self.stages: list[Stage] = []
        self._kernel_rows = table_sweeps.Rows(rows.labels, rows.weights, len(class_shares))
        self._state = self._kernel_rows.state
        self.width: int = self._state.shape[1]
        _initialise(self._state, rows, class_shares, offsets)
        self.losses = self._held_out_losses()

    def new_stage(self, tables: table_sweeps.Tables, penalty: float) -> Stage:
        weights = np.zeros((tables.starts[-1], self.width), np.float32)
        return Stage(tables, weights, np.full(len(tables), penalty, np.float32), np.zeros(len(tables), np.float32))

    def refine(self, tables: table_sweeps.Tables, penalty: float, clear_gain: float) -> Stage | None:
        """Add a stage, if in all it gains this much log-likelihood on the held-out rows."""
        if not self.rows.has_held_out:
            return None
        stage = self.new_stage(tables, penalty)
        best = None
        first_state = best_state = self._state.copy()
        best_losses = self.losses
        failures = 0
        for _ in range(_MOST_SWEEPS):
            self.sweep(stage, self.rows.n_learning)
            # Tables that have grown get a looser prior than the rest.
            norms = np.sqrt(np.maximum(stage.energies, 0) + 1e-12)
            stage.penalties = penalty * (1 + _SHARED_LOOSENESS) / (norms / norms.mean() + _SHARED_LOOSENESS)
            losses = self._held_out_losses()
            failures += 1
            if _standard_errors(best_losses - losses) > 1:
                best = Stage(tables, stage.weights.copy(), stage.penalties.copy(), stage.energies.copy())
                best_state = self._state.copy()
                best_losses = losses
                failures = 0
            if failures == _PATIENCE:
                break
            penalty /= _LOOSENING
            stage.penalties /= _LOOSENING
        if best is None or (self.losses - best_losses).sum() < clear_gain:
            self._state[:] = first_state
            return None
        self._state[:] = best_state
        self.losses = best_losses
        self.stages.append(best)
        return best

    def add(self, tables: table_sweeps.Tables, penalty: float) -> Stage:
        """Add a stage without asking the held-out rows."""
        stage = self.new_stage(tables, penalty)
        self.sweep(stage, self.rows.n_learning)
        self.losses = self._held_out_losses()
        self.stages.append(stage)
        return stage

    def finish(self) -> None:
        """Learn from the held-out rows too, under the priors that they chose."""
        for _ in range(_FINISHING_SWEEPS):
            for stage in self.stages:
                self.sweep(stage, len(self.rows))

    def sweep(self, stage: Stage, n_rows: int) -> None:
        """Take one step on each table, learning from the first rows."""
        numbers = self._state.size
        for first, last in row_blocks(len(stage.tables), max(_BLOCK_NUMBERS / numbers, 8)):
            sweep = table_sweeps.Sweep(
                self._kernel_rows, stage.tables, first, last, n_rows, stage.penalties, stage.weights, stage.energies
            )
            n_workers = min(get_num_threads(), sweep.n_shards) if numbers * (last - first) > _SHARED_NUMBERS else 1
            map_all(sweep.work, [worker * sweep.n_shards // n_workers for worker in range(n_workers)])

    def evidence(self, tables: table_sweeps.Tables, n_rows: int) -> Evidence:
        """Among the first rows."""
        out = np.empty((len(tables), len(Evidence._fields)))
        map_all(
            lambda block: table_sweeps.write_evidence(self._kernel_rows, tables, *block, n_rows, _DAMPING, out),
            row_blocks(len(tables), 4 * _SHARED_NUMBERS / (n_rows * self.width)),
        )
        return Evidence(*out.T)

    def _held_out_losses(self) -> Floats:
        """Each held-out row's weighted log loss."""
        rows = self.rows
        state = self._state[rows.n_learning :]
        if self.width == 1:
            losses = np.log1p(state[:, 0])
        else:
            losses = -np.log(state[np.arange(len(state)), rows.labels[rows.n_learning :]])
        return losses if rows.weights is None else losses * rows.weights[rows.n_learning :]


def _standard_errors(gains: Floats) -> float:
    """The total gain over its standard error."""
    total = float(gains.sum(dtype=np.float64))
    spread = float(np.square(gains).sum(dtype=np.float64)) - total**2 / max(len(gains), 1)
    return total / max(spread, 1e-12) ** 0.5


def _initialise(state: Floats, rows: TrainingRows, class_shares: Floats, offsets: Floats | None) -> None:
    """Write the rows' state, as `_kernels/fit/residual_sums.pxd` defines it."""
    scores: Floats = np.log(np.maximum(class_shares, 1e-30)).astype(np.float32)[None]
    if offsets is not None:
        scores = offsets[rows.positions] + scores
    if len(class_shares) == 2:
        log_odds = np.clip(scores[:, 1] - scores[:, 0], -45, 45)
        state[:, 0] = np.exp(np.where(rows.labels, -log_odds, log_odds))
        return
    scores -= scores.max(axis=1, keepdims=True)
    odds = np.exp(np.maximum(scores, -34, out=scores), out=scores)
    np.divide(odds, odds.sum(axis=1, keepdims=True), out=state[:, : len(class_shares)])
