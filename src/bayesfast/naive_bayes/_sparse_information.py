"""The sums over classes behind `feature_importances_`, at a cost that follows the non-zero counts."""

import numpy as np
from scipy.special import kl_div

from bayesfast._parameters.smoothed_tables import BernoulliTable, MultinomialTable
from bayesfast._statistics.sparse_table import CellFunction, SparseTable
from bayesfast._typing import Array, Floats

# For each feature: its probability over all classes, and what it adds to the mutual information.
type Terms = tuple[Floats, Floats]


def _mean_and_spread(likelihoods: Floats, class_shares: Floats) -> Terms:
    mean = class_shares @ likelihoods
    return mean, class_shares @ kl_div(likelihoods, np.maximum(mean, np.finfo(np.float64).tiny))


def _corrected(without_counts: Terms, counts: SparseTable, likelihood: CellFunction, class_shares: Floats) -> Terms:
    """From the terms that a table of no counts would have.

    The mean divergence of some numbers from m is their mean divergence from their own mean, plus that mean's from m.
    """
    mean, spread = without_counts
    no_count = np.zeros(())
    overall = counts.sums_by_feature(
        lambda count, classes, features: (
            class_shares[classes] * (likelihood(count, classes, features) - likelihood(no_count, classes, features))
        )
    )
    np.maximum(overall + mean, np.finfo(np.float64).tiny, out=overall)

    def added_divergence(count: Floats, classes: Array, features: Array) -> Floats:
        actual, assumed = (kl_div(likelihood(each, classes, features), overall[features]) for each in (count, no_count))
        shares = class_shares[classes]
        return shares * np.where(shares > 0, actual - assumed, 0)  # an impossible class may diverge without limit

    terms = counts.sums_by_feature(added_divergence)
    terms += spread
    terms += kl_div(mean, overall)
    return overall, terms


def rate_terms(counts: SparseTable, divisors: Floats, class_shares: Floats) -> Terms:
    """For the likelihoods counts / divisors, which has one for each class."""
    zeros = np.zeros(counts.n_features)
    divisors = np.where(divisors > 0, divisors, 1)
    return _corrected((zeros, zeros), counts, lambda count, classes, _: count / divisors[classes], class_shares)


def multinomial_terms(table: MultinomialTable, class_shares: Floats) -> Terms:
    """Without counts, a likelihood is the feature's share of the smoothing × the smoothing's share of the class."""
    alpha_sum = table.alpha_sum or 1.0
    by_feature = np.broadcast_to(table.alpha / alpha_sum, table.shape[1])
    is_possible = class_shares > 0
    by_class = np.exp(np.log(alpha_sum) - table.log_totals[is_possible])
    mean, spread = _mean_and_spread(by_class[:, None], class_shares[is_possible])
    without_counts = (by_feature * mean, by_feature * spread)
    return _corrected(without_counts, table.counts, lambda *cells: np.exp(table.values_for(*cells)), class_shares)


def bernoulli_terms(table: BernoulliTable, class_shares: Floats, *, of_absence: bool) -> Terms:
    """Classes of equal weight differ only where they have counts, and so do features of equal α."""
    shares = class_shares @ table.sizes.blends
    is_possible = shares != 0  # an interpolated share may be negative
    blocks = []
    for weights, alphas, _ in table.by_weight_and_alpha():
        weights = weights[is_possible]
        blocks.append(_mean_and_spread((of_absence * weights + alphas) / (weights + 2 * alphas), shares[is_possible]))
    which_alpha = np.broadcast_to(np.unique(table.alpha, return_inverse=True)[1], table.shape[1])
    mean, spread = (np.concatenate(parts)[which_alpha] for parts in zip(*blocks, strict=True))
    logs = table.log_absent if of_absence else table.values_for
    return _corrected((mean, spread), table.counts, lambda *cells: np.exp(logs(*cells)), class_shares)


def presence_association(counts: SparseTable, weight: Floats) -> tuple[Floats, Array]:
    """For each feature's table of classes by present and absent: χ² per row, and the degrees of freedom."""
    total = weight.sum()
    present = counts.feature_totals()
    absent = total - present
    squares = counts.sums_by_feature(lambda count, classes, _: count * (count / weight[classes]))
    varies = (present > 0) & (absent > 1e-12 * total)
    with np.errstate(divide="ignore", invalid="ignore"):
        chi_square_per_row = np.where(varies, (squares / present - present / total) * (total / absent), 0)
    return chi_square_per_row, (np.count_nonzero(weight) - 1) * varies
