"""Sigmoid and temperature calibration, with extreme scores compressed where that fits the labels better.

A few log-odds of 1e10 would set the slope alone. So the gaps below each row's top score may be floored, and
compressed by asinh. The floor and the scale are chosen by likelihood.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesfast._scoring.predictor import rescaling
from bayesfast._typing import Floats
from bayesfast.decision._calibration_maps import SoftmaxMap, shifted
from bayesfast.decision._scores import HUGE, TINY, finite_limit, margins, predictor_of_scores
from bayesfast.decision._softmax_regression import Regression, fit_softmax_regression
from bayesfast.decision._training import ScoredRows

# Compression replaces plain scaling if it gains this many nats in all, and this share of the loss.
_MIN_GAIN = 4.0
_MIN_GAIN_SHARE = 0.002
_OUTLIER_RATIO = 20  # a gap this many times their upper quartile is an outlier, and then any gain is enough
_FLOOR_RATIO = 3  # compressed gaps are floored at this many times their 90th percentile
_N_SCALES = 7
# Below this share of its scale, asinh changes no gap. Such a scale is not tried, since slope × scale could overflow.
_LINEAR_RANGE = 1e-8
_SEARCH_ROWS = (400, 3000)  # the lower and upper limit on the subsample's rows
_SEARCH_CELLS = 20_000
_MIN_ROWS_PER_CLASS = 12
_MIN_SLOPE = 1e-6  # in log-odds for a typical gap, where the scores tell nothing


class _Compression(NamedTuple):
    centre: float = 0.0  # with two classes, the log-odds from which gaps are measured
    scale: float = np.inf
    floor: float = HUGE

    def offsets(self, n_classes: int) -> Floats:
        return np.append(np.zeros(n_classes - 1), 0 - self.centre)

    def gaps(self, scores: Floats) -> Floats:
        n_classes = scores.shape[1]
        step = rescaling(np.zeros(n_classes), floor=self.floor, scale=self.scale)
        return shifted(predictor_of_scores(scores), self.offsets(n_classes)).rescaled(step).run(scores, "scores")


class _Candidate(NamedTuple):
    compression: _Compression
    regression: Regression


@dataclass(frozen=True)
class _Objective:
    scored: ScoredRows
    targets: Floats  # (rows, classes)
    with_intercepts: bool
    tolerance: float

    def fit(self, compression: _Compression, start: Regression | None = None) -> _Candidate:
        regression = fit_softmax_regression(
            compression.gaps(self.scored.scores),
            self.targets,
            self.scored.weights,
            with_intercepts=self.with_intercepts,
            tolerance=self.tolerance,
            start=start,
        )
        return _Candidate(compression, regression)


class _Quantiles:
    """The quantiles of weighted values. A weight of 2 counts as the value twice."""

    def __init__(self, values: Floats, weights: Floats) -> None:
        order = np.argsort(values)
        self.values = values[order]
        self._below = weights[order].cumsum()

    @classmethod
    def of_gaps(cls, scored: ScoredRows, centre: float = 0.0) -> _Quantiles:
        """The quantiles of the gaps' sizes, without ties and infinities. If no gap is left, every quantile is 1."""
        sizes = -_Compression(centre).gaps(scored.scores)
        is_used = (sizes >= TINY) & (sizes < HUGE)
        if not is_used.any():
            return cls(np.ones(1), np.ones(1))
        return cls(sizes[is_used], np.broadcast_to(scored.weights[:, None], sizes.shape)[is_used])

    def at(self, share: float) -> float:
        return float(self.values[np.searchsorted(self._below, share * self._below[-1] * (1 - 1e-9))])


def _targets(scored: ScoredRows, *, smoothed: bool) -> Floats:
    """Platt's targets: a row's own class gets (N + 1) / (N + 2), which keeps the optimum finite."""
    n_rows, n_classes = scored.scores.shape
    off_target = 1 / (scored.class_weights()[scored.codes] + 2) if smoothed else np.zeros(n_rows)
    targets = np.repeat(off_target[:, None] / (n_classes - 1), n_classes, axis=1)
    targets[np.arange(n_rows), scored.codes] = 1 - off_target
    return targets


def _subsample(scored: ScoredRows, *, by_class: bool) -> ScoredRows:
    """Fewer rows, on which to compare compressions quickly.

    The rows, or each class's, are ranked by their own class's margin. Both ends stay, since the outliers are there.
    Between them, one row stands for each run of neighbours, and has their weight.
    """
    n_rows, n_classes = scored.scores.shape
    n_groups = n_classes if by_class else 1
    budget = int(np.clip(_SEARCH_CELLS // n_classes, *_SEARCH_ROWS))
    quota = max(budget // n_groups, _MIN_ROWS_PER_CLASS)
    if n_rows <= quota * n_groups:
        return scored
    own_margins = margins(scored.scores)[np.arange(n_rows), scored.codes]
    n_at_each_end = quota // 4
    rows, weights = [], []
    groups = [np.flatnonzero(scored.codes == k) for k in range(n_classes)] if by_class else [np.arange(n_rows)]
    for members in filter(len, groups):
        ranked = members[np.argsort(own_margins[members])]
        edges = np.arange(len(ranked) + 1)
        if len(ranked) > quota:
            n_runs = quota - 2 * n_at_each_end
            middle = np.linspace(n_at_each_end, len(ranked) - n_at_each_end, n_runs + 1).astype(np.intp)
            edges = np.concatenate([edges[:n_at_each_end], middle, edges[-n_at_each_end:]])
        rows.append(ranked[(edges[:-1] + edges[1:]) // 2])
        weights.append(np.add.reduceat(scored.weights[ranked], edges[:-1]))
    kept = np.concatenate(rows)
    return ScoredRows(scored.scores[kept], scored.codes[kept], np.concatenate(weights), scored.positions[kept])


def _centres(scored: ScoredRows) -> list[float]:
    """Candidates for the log-odds at which the curve of two classes is steepest.

    A biased model is least sure not at 0, but at the log-odds that split the rows into the classes' true shares.
    A centre near one end suits scores that have a long tail only at the other end.
    """
    if scored.scores.shape[1] > 2:
        return [0.0]
    log_odds = _Quantiles(scored.scores[:, 1] - scored.scores[:, 0], scored.weights)
    centres = [0.0, *(log_odds.at(share) for share in (scored.class_shares()[0], 0.1, 0.5, 0.9))]
    return [centre for centre in dict.fromkeys(centres) if abs(centre) < HUGE]


def _best_of(candidates: list[_Candidate]) -> _Candidate:
    """The candidate with the least loss. If several are within rounding of it, the first."""
    least = min(candidate.regression.loss for candidate in candidates)
    return next(candidate for candidate in candidates if candidate.regression.loss <= least + 1e-12)


def _search(objective: _Objective, centre: float, limit: float) -> _Candidate:
    """The best compression about this centre, with a floor of at most `limit`."""
    scored = objective.scored
    sizes = _Quantiles.of_gaps(scored, centre)

    def at_scale(log_scale: float) -> _Candidate:
        scale = float(np.exp(np.clip(log_scale, np.log(TINY), np.log(HUGE))))
        with np.errstate(over="ignore"):
            floor = float(scale * np.sinh(_FLOOR_RATIO * np.arcsinh(sizes.at(0.9) / scale)))
        return objective.fit(_Compression(centre, scale, min(floor, limit)))

    lowest = np.log(sizes.at(0.1 / (scored.scores.shape[1] - 1))) - np.log(100)
    grid, step = np.linspace(np.log(sizes.at(0.9)), lowest, _N_SCALES, retstep=True)
    best = _best_of([at_scale(log_scale) for log_scale in grid])
    while abs(step) > 1:
        step /= 2
        log_scale = np.log(best.compression.scale)
        best = _best_of([best, at_scale(log_scale - step), at_scale(log_scale + step)])

    # A floor ties all the gaps beyond it. That suits far classes, but with two it would spoil the ranking.
    if scored.scores.shape[1] == 2:
        scales = [np.inf]
        floors = [2 * sizes.at(share) for share in (0.99, 0.75)]
    else:
        scales = [np.inf, best.compression.scale]
        floors = [sizes.at(share) for share in (0.99, 0.75, 0.5, 0.3, 0.15, 0.05)]
    floored = [
        objective.fit(_Compression(centre, scale, min(floor, limit)))
        for scale in scales
        for floor in floors
        if scale == np.inf or floor > _LINEAR_RANGE * scale
    ]
    return _best_of([best, *floored])


def _choose_compression(scored: ScoredRows, *, with_intercepts: bool) -> _Candidate:
    """Plain scaling, unless some compression gains clearly over it."""
    gaps = _Compression().gaps(scored.scores)
    is_separable = bool((gaps[np.arange(len(gaps)), scored.codes] == 0).all())
    smoothed = with_intercepts or is_separable
    total = float(scored.weights.sum())
    subsample = _subsample(scored, by_class=with_intercepts)
    rough = _Objective(subsample, _targets(subsample, smoothed=smoothed), with_intercepts, tolerance=1e-5)
    exact = _Objective(scored, _targets(scored, smoothed=smoothed), with_intercepts, tolerance=1e-15)

    limit = finite_limit(gaps) if gaps.min() <= -HUGE else HUGE
    plain = rough.fit(_Compression(floor=limit))
    centres = _centres(subsample) if with_intercepts else [0.0]
    compressed = _best_of([_search(rough, centre, limit) for centre in centres])
    has_outliers = -gaps[gaps > -HUGE].min() > _OUTLIER_RATIO * _Quantiles.of_gaps(subsample).at(0.75)
    needed = 1e-12 if has_outliers else max(_MIN_GAIN / total, _MIN_GAIN_SHARE * plain.regression.loss)
    is_promising = has_outliers or plain.regression.loss - compressed.regression.loss > needed

    plain = exact.fit(*plain)
    if is_promising:
        compressed = exact.fit(*compressed)
        if plain.regression.loss - compressed.regression.loss > needed:
            return compressed
    return plain


def fit_softmax_map(scored: ScoredRows, *, with_intercepts: bool) -> SoftmaxMap:
    """Platt's scaling or, without intercepts, a temperature. Its priors are the shares of these rows."""
    compression, (_, slope, intercepts) = _choose_compression(scored, with_intercepts=with_intercepts)
    if slope == 0:
        # The scores tell nothing, or mislead. They keep their order, but barely move the probabilities.
        compression = _Compression(scale=_Quantiles.of_gaps(scored).at(0.5))
        slope = _MIN_SLOPE / compression.scale
    return SoftmaxMap(
        priors=scored.class_shares(),
        offsets=compression.offsets(len(intercepts)),
        floor=min(compression.floor, HUGE / max(slope, 1)),
        scale=compression.scale,
        slope=slope,
        intercepts=intercepts,
    )
