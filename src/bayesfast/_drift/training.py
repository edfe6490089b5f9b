"""Finding what a model has kept of its training columns."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from bayesfast._core.estimator import Estimator
from bayesfast._statistics.columns import TWO_VALUED, Categories, ColumnStatistics, ColumnSummary
from bayesfast._statistics.densities import Densities
from bayesfast._statistics.histogram import Histogram
from bayesfast._statistics.profiles import Frequencies, TableProfile, WeekHours
from bayesfast._statistics.sample import SampleSize
from bayesfast._typing import Data
from bayesfast.decision._decisions import last_step
from bayesfast.naive_bayes import NaiveBayes
from bayesfast.scorecard import ScorecardClassifier


class Flags(NamedTuple):
    """A Bernoulli column, in which any number above 0 is true."""

    frequencies: Frequencies


class MeanAndDeviation(NamedTuple):
    """All that a file of version 1 has of a numeric column."""

    weight: float  # of the cells that were present; NaN for a kernel column, whose deviation is only a stand-in
    mean: float
    deviation: float
    is_of_logs: bool


# None for a column that was missing throughout.
type TrainingColumn = Histogram | Frequencies | WeekHours | Flags | MeanAndDeviation | None


def table_model(model: Any, X: Data) -> tuple[Any, Data]:
    """The table model inside any wrappers, and X as it reaches that model."""
    model, X = last_step(model, X)
    if isinstance(model, NaiveBayes | ScorecardClassifier):
        return model, X
    if isinstance(model, Estimator) and model._wraps_estimator:
        check_is_fitted(model)
        return table_model(getattr(model, "estimator_", None), X)
    raise TypeError(
        f"drift needs a fitted NaiveBayes or ScorecardClassifier, bare or wrapped, but got {type(model).__name__}. "
        "To watch another model's columns, fit a NaiveBayes on its training rows."
    )


def training_columns(statistics: ColumnStatistics | TableProfile) -> tuple[SampleSize, dict[Any, TrainingColumn]]:
    """The size of the training sample, and each column that the model does not ignore."""
    if isinstance(statistics, TableProfile):
        return statistics.size, dict(statistics.columns)
    columns = statistics.columns.items()
    return statistics.size, {name: _of_summary(each) for name, each in columns if each.distribution != "ignore"}


def _of_summary(summary: ColumnSummary) -> TrainingColumn:
    statistics = summary.statistics
    if statistics is None or summary.histogram is not None:
        return summary.histogram
    if isinstance(statistics, Categories):
        if summary.distribution == TWO_VALUED:
            return statistics.as_histogram()
        if not statistics.counts.any():
            return None
        frequencies = Frequencies.of_all(statistics)
        are_flags = summary.distribution == "bernoulli" and not frequencies.holds_strings
        return Flags(frequencies) if are_flags else frequencies
    if isinstance(statistics, Densities):
        # Its centre is the mean, and 1 / softness the mean absolute deviation, which no outlier moves the mean by
        # more than half of. A column that never varied has neither.
        if not statistics.softness:
            return MeanAndDeviation(np.nan, np.nan, np.nan, is_of_logs=False)
        return MeanAndDeviation(np.nan, statistics.centre, 2 / statistics.softness, is_of_logs=False)
    if not statistics.weight.any():
        return None
    mean, deviation = statistics.between_classes()[0][0], np.sqrt(statistics.overall_variance()[0])
    return MeanAndDeviation(statistics.weight.sum(), mean, deviation, summary.distribution == "lognormal")
