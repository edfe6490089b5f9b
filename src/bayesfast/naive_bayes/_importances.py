"""`feature_importances_` of the naive Bayes models: how much each column alone says about the class.

Each measure is in nats, and approximates the mutual information between the class and one column under the model's
parameters and priors. Where the model has its statistics too, they discount what new rows would not bear out.
"""

from collections.abc import Callable
from typing import Any, Self, overload

import numpy as np
from scipy.special import entr, kl_div, softmax

from bayesfast._core.estimator import Estimator
from bayesfast._core.read_only import read_only
from bayesfast._core.state import FittedState
from bayesfast._parameters.columns.parametric import Gaussian, Poisson
from bayesfast._parameters.columns.piecewise import KernelDensity
from bayesfast._parameters.columns.table import TableParameters
from bayesfast._parameters.counts import (
    BernoulliParameters,
    CategoricalParameters,
    ComplementParameters,
    MultinomialParameters,
)
from bayesfast._parameters.gaussian import GaussianParameters
from bayesfast._parameters.priors import Priors
from bayesfast._parameters.smoothed_tables import BernoulliTable, MultinomialTable
from bayesfast._statistics.batch import per_weight
from bayesfast._statistics.columns import Categories, ColumnStatistics
from bayesfast._statistics.count_tables import CountTable, as_dense, class_totals
from bayesfast._statistics.counts import CategoryCounts, Counts
from bayesfast._statistics.densities import Densities
from bayesfast._statistics.moments import Moments
from bayesfast._statistics.sparse_table import SparseTable
from bayesfast._typing import Array, Floats
from bayesfast.naive_bayes import _sparse_information as sparse

_ROUNDING = 1e-15  # less information than this is none
_LEAST_SHARE = 1e-9  # above 0, so that the columns which chance could explain still have an order
_ADDED_VARIANCE = 5  # times the pooled variance; added to each class's before their spreads are compared


class ImportanceAttribute:
    """A measure of each column, scaled to sum to 1. It is computed when first read, and kept with the state.

    Programs written for scikit-learn's naive Bayes assign importances of their own. Such a value stays the user's.
    """

    def __init__(self, measure: Callable[[Any, Any], Floats]) -> None:
        self.measure = measure  # takes the parameters, and the statistics or None

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, model: None, owner: type) -> Self: ...
    @overload
    def __get__(self, model: Estimator[Any, Any], owner: type) -> Floats: ...
    def __get__(self, model: Estimator[Any, Any] | None, owner: type) -> Any:
        if model is None:
            return self
        if self.name in vars(model):
            return vars(model)[self.name]
        state = model._state
        if not isinstance(state, FittedState) or state.parameters is None:
            raise AttributeError(f"{type(model).__name__!r} object has no attribute {self.name!r}")
        if self.name not in state.shown_attributes:
            model._predictor_of(state)  # refuses assigned attributes that do not fit together
            information = self.measure(state.parameters, state.statistics)
            shares = information if information.any() else np.ones(len(information))
            state.shown_attributes[self.name] = read_only(shares / shares.sum())
        return state.shown_attributes[self.name]

    def __set__(self, model: Estimator[Any, Any], value: Any) -> None:
        vars(model)[self.name] = value

    def __delete__(self, model: Estimator[Any, Any]) -> None:
        vars(model).pop(self.name, None)


def gaussian_information(parameters: GaussianParameters, moments: Moments | None) -> Floats:
    """The variances are taken without smoothing, which depends on the units of the other columns."""
    variances = parameters.variances if moments is None else moments.variance
    return _normal_information(parameters.means, variances, _class_shares(parameters.priors))


def multinomial_information(parameters: MultinomialParameters, counts: Counts | None) -> Floats:
    table = parameters.log_probabilities
    class_shares = _class_shares(parameters.priors)
    if isinstance(table, MultinomialTable):
        information = _above_rounding(*sparse.multinomial_terms(table, class_shares))
    else:
        information = _information_terms(np.exp(as_dense(table)), class_shares)
    if counts is None or counts.per_class.shape != table.shape:
        return information
    return _word_information(information, counts, class_shares)


def complement_information(parameters: ComplementParameters, counts: Counts | None) -> Floats:
    """The counts come first, since weights that `norm` has scaled no longer tell a common word from a rare one."""
    class_shares = _class_shares(parameters.nominal_priors)
    if counts is None:
        return _information_terms(softmax(-as_dense(parameters.log_probabilities), axis=1), class_shares)
    information = _rate_information(counts.per_class, class_totals(counts.per_class), class_shares)
    return _word_information(information, counts, class_shares)


def bernoulli_information(parameters: BernoulliParameters, counts: Counts | None) -> Floats:
    class_shares = _class_shares(parameters.priors)
    table = parameters.log_probabilities
    if isinstance(table, BernoulliTable):
        information = _above_rounding(*sparse.bernoulli_terms(table, class_shares, of_absence=False))
        information += _above_rounding(*sparse.bernoulli_terms(table, class_shares, of_absence=True))
    else:
        information = _information_terms(np.exp(table), class_shares)
        information += _information_terms(np.exp(parameters.log_absent(table)), class_shares)
    if counts is None or counts.per_class.shape != table.shape:
        return information
    if isinstance(counts.per_class, SparseTable):
        association = sparse.presence_association(counts.per_class, counts.weight)
        return information * _share_of_chi_square(*association, float(counts.weight.sum()))
    absent = np.maximum(counts.weight[:, None] - counts.per_class, 0)
    return information * _share_beyond_chance(np.stack([counts.per_class.T, absent.T], axis=-1))


def categorical_information(parameters: CategoricalParameters, counts: CategoryCounts | None) -> Floats:
    class_shares = _class_shares(parameters.priors)
    information = np.array([_table_information(table, class_shares) for table in parameters.log_probabilities])
    if counts is None or len(counts.per_column) != len(information):
        return information
    return information * np.array([_share_beyond_chance(table) for table in counts.per_column])


def mixed_information(parameters: TableParameters, statistics: ColumnStatistics) -> Floats:
    """A missing cell is skipped, so a column counts only for the share of the rows that have it."""
    class_shares = _class_shares(parameters.priors)
    total_weight = statistics.weight.sum()
    information = dict.fromkeys(parameters.distribution_names, 0.0)
    for name, distribution in parameters.distributions.items():
        information[name] = _distribution_information(distribution, class_shares)
        summary = statistics.columns[name].statistics
        if isinstance(summary, Categories):
            information[name] *= float(summary.counts.sum() / total_weight * _share_beyond_chance(summary.counts))
        elif isinstance(summary, Moments):
            information[name] *= float(summary.weight.sum() / total_weight)
    return np.array(list(information.values()))


def _class_shares(priors: Priors) -> Floats:
    return softmax(priors.bias)


def _information_terms(likelihoods: Floats, class_shares: Floats) -> Floats:
    """What each outcome adds to the mutual information, from P(outcome | class) of shape (classes, outcomes)."""
    is_possible = class_shares > 0
    likelihoods = likelihoods[is_possible]
    class_shares = class_shares[is_possible]
    overall = np.maximum(class_shares @ likelihoods, np.finfo(np.float64).tiny)
    return _above_rounding(overall, class_shares @ kl_div(likelihoods, overall))


def _above_rounding(overall: Floats, terms: Floats) -> Floats:
    return np.where(terms > _ROUNDING * overall + _ROUNDING**2, terms, 0)


def _rate_information(counts: CountTable, divisors: Floats, class_shares: Floats) -> Floats:
    """`_information_terms` of the counts, with each class's divided by a number."""
    if isinstance(counts, SparseTable):
        return _above_rounding(*sparse.rate_terms(counts, divisors, class_shares))
    return _information_terms(per_weight(counts, divisors), class_shares)


def _table_information(log_probabilities: Floats, class_shares: Floats) -> float:
    return float(_information_terms(np.exp(log_probabilities), class_shares).sum())


def _share_beyond_chance(counts: Floats) -> Floats:
    """The share of Pearson's χ² that shuffled classes would not give, for counts of shape (..., classes, categories).

    It is near 1 for a real association. It is 0 for an identifier, whose χ² is the same however the classes fall.
    """
    by_class = counts.sum(axis=-1, keepdims=True)
    by_category = counts.sum(axis=-2, keepdims=True)
    total = counts.sum(axis=(-2, -1))
    degrees_of_freedom = ((by_class > 0).sum(axis=(-2, -1)) - 1) * ((by_category > 0).sum(axis=(-2, -1)) - 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        chi_square_per_row = np.nansum((counts / by_class) * (counts / by_category), axis=(-2, -1)) - 1
    return _share_of_chi_square(chi_square_per_row, degrees_of_freedom, total)


def _share_of_chi_square(chi_square_per_row: Floats, degrees_of_freedom: Array, total: Floats | float) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        share = 1 - degrees_of_freedom / (total - 1) / chi_square_per_row
    return np.where((total > 1) & (chi_square_per_row > _ROUNDING), np.fmax(share, _LEAST_SHARE), _LEAST_SHARE)


def _word_information(from_shares: Floats, counts: Counts, class_shares: Floats) -> Floats:
    """The lesser of what a word's share of its class says, and what its count in a row says.

    Where one class has longer rows, a constant column differs in its share, and a common word in its count.
    """
    row_length = class_shares @ per_weight(class_totals(counts.per_class), counts.weight)
    return np.minimum(from_shares, _rate_information(counts.per_class, counts.weight * (row_length or 1), class_shares))


def _normal_information(means: Floats, variances: Floats, class_shares: Floats) -> Floats:
    """The entropy of one normal for all the classes, less the mean entropy of each class's own.

    Two things keep that in bounds. Differences in spread are damped, since one outlier or a class without any spread
    would otherwise outrank every difference in means. And the result levels off at the entropy of the classes.
    """
    is_possible = class_shares > 0
    class_shares = class_shares[is_possible]
    variances = variances[is_possible]
    gaps = means[is_possible] - means[is_possible.argmax()]  # exactly 0 in a constant column
    class_entropy = entr(class_shares).sum()
    pooled = class_shares @ variances
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        between = class_shares @ (gaps - class_shares @ gaps) ** 2
        from_means = np.log1p(between / pooled) / 2
        from_spreads = -class_shares @ np.log1p((variances / pooled - 1) / (1 + _ADDED_VARIANCE)) / 2
        information = np.where(pooled > 0, from_means + from_spreads, from_means)
        return np.where(information > _ROUNDING, class_entropy * np.tanh(information / class_entropy), 0)


def _kernel_log_probabilities(densities: Densities) -> Floats:
    """log P(the knot that is nearest to x | class)."""
    masses = np.gradient(densities.knots) * (1 if densities.overall is None else densities.overall)
    with np.errstate(divide="ignore"):
        return np.log(softmax(densities.log_ratios + np.log(masses), axis=1))


def _distribution_information(distribution: Any, class_shares: Floats) -> float:
    if isinstance(distribution, Gaussian):
        return _normal_information(distribution.means[:, None], distribution.variances[:, None], class_shares).item()
    if isinstance(distribution, Poisson):
        return _normal_information(distribution.rates[:, None], distribution.rates[:, None], class_shares).item()
    if isinstance(distribution, KernelDensity):
        return _table_information(_kernel_log_probabilities(distribution.densities), class_shares)
    return _table_information(distribution.log_probabilities, class_shares)
