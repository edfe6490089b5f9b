"""Is the Gaussian model good enough for this data, and which one?

Findings rest on effect sizes, since p-values flag everything on large data. Each must also exceed its own
sampling error, so that small data is not flagged by chance.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import ndimage, signal, stats

from bayesfast._input.labels import read_labels, require_same_length
from bayesfast._input.numeric import NumericReader
from bayesfast._statistics.batch import LabelledBatch
from bayesfast._statistics.roots import column_norms, whitening_of
from bayesfast._statistics.scatter import Scatter
from bayesfast._typing import Data, Floats

__all__ = ["ClassFindings", "GaussianReport", "gaussian_report"]

Suggestion = Literal["naive Bayes", "LDA", "QDA", "shrinkage"]

_MIN_ROWS = 8  # a smaller class is not judged
_MAX_ROWS = 50_000  # sampled evenly from a class; more would not change a finding
_MIN_DISTINCT_VALUES = 6  # a column with fewer is discrete
_MIN_VALLEY_DEPTH = 0.2  # as a share of the lower peak's height
_MIN_EXCESS_KURTOSIS = 1.0
_OUTLIER_TAIL = 1e-3  # the share of normal rows that lie beyond the outlier distance
_MAX_OUTLIER_SHARE = 5e-3
_GROSS_OUTLIER_TAIL = 1e-9  # one row this far out is enough for a finding
_MAX_COVARIANCE_ERROR = 0.35  # reached at about 8 rows for each column
_MAX_COVARIANCE_GAP = 0.2
_MAX_CORRELATION = 0.2
_STANDARD_ERRORS = 4  # how far beyond chance an effect must be
_BINS = 512

_ADVICE = {
    "naive Bayes": "the columns are nearly uncorrelated within classes, so use GaussianNB()",
    "LDA": "the classes can share one covariance, so use LinearDiscriminantAnalysis()",
    "QDA": "the covariances differ and each is well estimated, so use QuadraticDiscriminantAnalysis()",
    "shrinkage": "there are too few rows for plain covariances, so use LDA or QDA with solver='eigen', "
    "shrinkage='auto'",
}


def _list_largest(effects: dict[str, float], form: str) -> str:
    ranked = sorted(effects, key=effects.__getitem__, reverse=True)
    more = f" and {len(ranked) - 5} more" if len(ranked) > 5 else ""
    return ", ".join(f"{name!r} ({form.format(effects[name])})" for name in ranked[:5]) + more


@dataclass(frozen=True)
class ClassFindings:
    """One class's departures from a normal distribution.

    Attributes
    ----------
    n_rows : int
    constant, discrete : list of str
        Columns with one value, and with fewer than six.
    multimodal : dict
        Columns with a second mode, and how far the valley lies below the lower peak (0 to 1).
    heavy_tailed : dict
        Columns and their excess kurtosis, which is 0 for a normal.
    outlier_share : float
        The share of rows beyond the distance that 0.1% of normal rows would pass.
    has_outliers : bool
    covariance_error : float
        The covariance's expected relative error at this sample size; infinite if it is singular.
    """

    n_rows: int
    constant: list[str]
    discrete: list[str]
    multimodal: dict[str, float]
    heavy_tailed: dict[str, float]
    outlier_share: float
    has_outliers: bool
    covariance_error: float

    @property
    def is_stable(self) -> bool:
        """Whether there are enough rows for this class's own covariance."""
        return self.covariance_error <= _MAX_COVARIANCE_ERROR

    def _lines(self) -> list[str]:
        if self.n_rows < _MIN_ROWS:
            return ["Too few rows to judge its shape or to estimate its covariance."]
        lines = []
        if self.constant:
            lines.append(f"Constant: {_list_largest(dict.fromkeys(self.constant, 0), 'one value')}.")
        if self.discrete:
            columns = _list_largest(dict.fromkeys(self.discrete, 0), "few values")
            lines.append(f"Discrete, so better as categories: {columns}.")
        lines.append(
            f"Several modes: {_list_largest(self.multimodal, 'valley {:.0%} deep')}."
            if self.multimodal
            else "No column has a second mode."
        )
        lines.append(
            f"Heavy tails: {_list_largest(self.heavy_tailed, 'excess kurtosis {:.1f}')}."
            if self.heavy_tailed
            else "No heavy tails."
        )
        if self.has_outliers:
            lines.append(f"Outliers: {self.outlier_share:.1%} of rows lie where 0.1% would, or a few lie very far out.")
        if np.isinf(self.covariance_error):
            return [*lines, "The covariance is singular: too few rows, or collinear columns."]
        return [
            *lines,
            f"The covariance is {'stable' if self.is_stable else 'unstable'}: "
            f"it is off by about {self.covariance_error:.0%}.",
        ]


@dataclass(frozen=True, repr=False)
class GaussianReport:
    """What `gaussian_report` found. It prints in plain words.

    Attributes
    ----------
    classes : dict
        The `ClassFindings` of each label.
    covariance_gap : float
        How far the classes' covariances typically lie from the pooled one, beyond chance, relative to it.
    correlation : float
        The typical strongest correlation of a column with another within a class, beyond chance.
    suggestion : {"naive Bayes", "LDA", "QDA", "shrinkage"}
    """

    classes: dict[Any, ClassFindings]
    covariance_gap: float
    correlation: float
    suggestion: Suggestion

    @property
    def shares_covariance(self) -> bool:
        """Whether one covariance would do for all the classes."""
        return self.covariance_gap <= _MAX_COVARIANCE_GAP

    def __repr__(self) -> str:
        lines = []
        for label, findings in self.classes.items():
            lines += [f"Class {label!r}, {findings.n_rows:,} rows", *(f"  {line}" for line in findings._lines())]
        verdict = "show no sign of different covariances" if self.shares_covariance else "have different covariances"
        lines.append(
            f"The classes {verdict}: beyond chance, they differ from the pooled one by {self.covariance_gap:.0%}."
        )
        lines.append(
            f"Within classes, a column's strongest correlation is typically {self.correlation:.2f} beyond chance."
        )
        lines.append(f"Suggestion: {self.suggestion}; {_ADVICE[self.suggestion]}.")
        if any(each.multimodal or each.heavy_tailed or each.discrete for each in self.classes.values()):
            lines.append("For the columns named above, try a transform, or NaiveBayes with another distribution.")
        return "\n".join(lines)


def _valley_depth(column: Floats) -> float:
    """The depth of the deepest valley in a kernel density estimate, as a share of the lower peak beside it.

    Valleys that sampling noise could explain are ignored. With none left, the depth is 0.
    """
    low, first, third, high = np.quantile(column, [0.002, 0.25, 0.75, 0.998])
    if not high > low:
        return 0.0
    spread = min(column.std(), (third - first) / 1.34) or column.std()
    # Whole numbers and rounded values would otherwise have a mode at each one.
    bandwidth = max(0.9 * spread * len(column) ** -0.2, 0.75 * np.median(np.diff(np.unique(column))))
    counts, edges = np.histogram(column, _BINS, (low - 3 * bandwidth, high + 3 * bandwidth))
    width = max(bandwidth / (edges[1] - edges[0]), 1)
    rows_near = (
        ndimage.gaussian_filter1d(counts.astype(np.float64), width, mode="constant") * width * 2 * np.sqrt(np.pi)
    )
    peaks, found = signal.find_peaks(rows_near, prominence=0)
    heights, drops = rows_near[peaks], found["prominences"]
    is_significant = (drops > 3 * np.sqrt(2 * heights - drops)) & (heights > 0.05 * rows_near.max())
    is_significant[np.argmax(heights) if len(peaks) else []] = False
    return float((drops / heights)[is_significant].max(initial=0))


def _outliers(squares: Floats, n_columns: int) -> tuple[float, bool]:
    """The share of outlying rows, and whether to report them, from squared Mahalanobis distances.

    The distances are rescaled by their median, since outliers inflate the covariance and would mask each other.
    """
    scaled = squares * stats.chi2.median(n_columns) / (np.median(squares) or np.inf)
    count = int((scaled > stats.chi2.isf(_OUTLIER_TAIL, n_columns)).sum())
    are_many = count > max(_MAX_OUTLIER_SHARE * len(squares), stats.binom.isf(1e-5, len(squares), _OUTLIER_TAIL))
    return count / len(squares), bool(are_many or squares.max() > stats.chi2.isf(_GROSS_OUTLIER_TAIL, n_columns))


def _findings(centred: Floats, n_rows: int, whitening: Floats, names: list[str]) -> ClassFindings:
    n_values = [len(np.unique(column)) for column in centred.T]
    constant = [name for name, count in zip(names, n_values, strict=True) if count == 1]
    if n_rows < _MIN_ROWS:
        return ClassFindings(n_rows, constant, [], {}, {}, 0.0, False, np.inf)
    discrete = [name for name, count in zip(names, n_values, strict=True) if 1 < count < _MIN_DISTINCT_VALUES]
    continuous = {
        name: column / np.abs(column).max()
        for name, column, count in zip(names, centred.T, n_values, strict=True)
        if count >= _MIN_DISTINCT_VALUES
    }
    multimodal = {
        name: depth for name, column in continuous.items() if (depth := _valley_depth(column)) > _MIN_VALLEY_DEPTH
    }
    least_kurtosis = max(_MIN_EXCESS_KURTOSIS, _STANDARD_ERRORS * np.sqrt(24 / len(centred)))
    heavy = {
        name: excess
        for name, column in continuous.items()
        if (excess := float(stats.kurtosis(column))) > least_kurtosis
    }
    rank = whitening.shape[1]
    if not rank or rank < len(names) - len(constant):
        return ClassFindings(n_rows, constant, discrete, multimodal, heavy, 0.0, False, np.inf if rank else 0.0)
    squares = column_norms((centred @ whitening).T) ** 2
    error = np.sqrt(max(np.mean(squares**2) / rank - 1, rank) / n_rows)
    return ClassFindings(n_rows, constant, discrete, multimodal, heavy, *_outliers(squares, rank), float(error))


def _squared_gap(whitened: Floats, n_rows: int, n_in_all: int) -> float:
    """|S - I|² / d for a class whitened by the pooled covariance, less what sampling alone would give."""
    count, rank = whitened.shape
    gram = (whitened.T @ whitened if count > rank else whitened @ whitened.T) / count * n_rows / (n_rows - 1)
    squared_norm = np.sum(gram**2)
    chance = max(np.mean(column_norms(whitened.T) ** 4) - squared_norm, 0) / (count - 1) * (1 - count / n_in_all)
    return float((squared_norm - 2 * np.trace(gram) + rank - chance * (1 + _STANDARD_ERRORS / rank)) / rank)


def _strongest_correlation(root: Floats, n_rows: int) -> float:
    """The root mean square of each column's largest correlation with another, less what chance would give."""
    scale = column_norms(root)
    standardised = root[:, scale > 0] / scale[scale > 0]
    if (n_columns := standardised.shape[1]) < 2:
        return 0.0
    some = np.arange(0, n_columns, n_columns // 256 + 1)
    correlations = np.abs(standardised[:, some].T @ standardised)
    correlations[np.arange(len(some)), some] = 0
    by_chance = np.tanh(stats.norm.isf(0.05 / n_columns) / np.sqrt(max(n_rows - 3, 1e-9)))
    return float(np.sqrt(np.mean(np.maximum(correlations.max(axis=1) - by_chance, 0) ** 2)))


def gaussian_report(X: Data, y: Data) -> GaussianReport:
    """Check how well Gaussian models suit the data, and suggest one.

    Each class is checked for columns with several modes or heavy tails, for outliers, and for having enough rows to
    estimate its covariance. The classes' covariances are then compared with each other.

    Parameters
    ----------
    X : array-like or frame of shape (n_samples, n_features)
        Numeric columns without missing values.
    y : array-like of shape (n_samples,)
        Each row's class.

    Returns
    -------
    GaussianReport
        The findings and the `suggestion`. Print it to read them as sentences.

    Examples
    --------
    >>> y = np.arange(2000) % 2
    >>> X = np.random.default_rng(0).normal(size=(2000, 2)) @ [[1, 0.8], [0, 0.6]] + y[:, None]
    >>> gaussian_report(X, y).suggestion
    'LDA'
    """
    table = NumericReader("gaussian_report").read(X)
    classes, codes = read_labels(y)
    require_same_length(X=table.n_rows, y=len(codes))
    batch = LabelledBatch(table, codes, None, len(classes))
    names = list(table.column_names)
    scatter = Scatter.of(batch, pooled=False)
    means = scatter.moments.mean
    pooled = whitening_of(scatter.pooled_root(), np.abs(means).max(axis=0), scatter.precision)
    findings = {}
    gaps = np.zeros(len(classes))
    correlations = np.zeros(len(classes))
    for k, (label, rows) in enumerate(zip(classes.tolist(), batch.rows_by_class(), strict=True)):
        centred = table.dense_rows(rows[:: len(rows) // _MAX_ROWS + 1]) - means[k]
        findings[label] = _findings(
            centred, len(rows), whitening_of(scatter.roots[k], np.abs(means[k]), scatter.precision).matrix, names
        )
        if len(rows) >= _MIN_ROWS and pooled.rank:
            gaps[k] = _squared_gap(centred @ pooled.matrix, len(rows), table.n_rows)
        correlations[k] = _strongest_correlation(scatter.roots[k], len(rows))
    gap = float(np.sqrt(max(gaps.mean(), 0)))
    correlation = max(
        float(scatter.weight @ correlations / table.n_rows),
        _strongest_correlation(scatter.pooled_root(), table.n_rows - len(classes)),
    )
    suggestion: Suggestion = "shrinkage"
    if pooled.rank + 1 <= _MAX_COVARIANCE_ERROR**2 * (table.n_rows - len(classes)):
        if correlation <= _MAX_CORRELATION and min(each.n_rows for each in findings.values()) >= _MIN_ROWS:
            suggestion = "naive Bayes"
        elif gap <= _MAX_COVARIANCE_GAP:
            suggestion = "LDA"
        elif all(each.is_stable and not each.constant for each in findings.values()):
            suggestion = "QDA"
    return GaussianReport(findings, gap, correlation, suggestion)
