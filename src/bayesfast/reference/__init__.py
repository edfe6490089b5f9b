"""The models' scores in plain NumPy: the oracle of the tests, and the baseline of the benchmarks.

The scoring functions return log p(x, class), of shape (n_samples, n_classes); `softmax` turns that into posteriors.
Parameters are indexed by class first. Nothing here checks its input.

Examples
--------
>>> import numpy as np
>>> scores = gaussian_diagonal(np.array([[1.0]]), np.array([[0.0], [2.0]]), np.ones((2, 1)), np.array([0.2, 0.8]))
>>> softmax(scores).round(6).tolist()
[[0.2, 0.8]]
"""

from bayesfast.reference._discrete import bernoulli, categorical, multinomial
from bayesfast.reference._gaussian import gaussian_diagonal, gaussian_linear, gaussian_quadratic
from bayesfast.reference._markov import Chains, Encoded, encode, markov, markov_fit
from bayesfast.reference._posteriors import log_softmax, softmax
from bayesfast.reference._roc import roc_auc, roc_curve
from bayesfast.reference._scorecard import ScorecardTerm, interval_codes, scaled_cells, scorecard, student_t
from bayesfast.reference._taxonomy import KmerModel, taxonomy, taxonomy_bootstrap, taxonomy_fit

__all__ = [
    "Chains",
    "Encoded",
    "KmerModel",
    "ScorecardTerm",
    "bernoulli",
    "categorical",
    "encode",
    "gaussian_diagonal",
    "gaussian_linear",
    "gaussian_quadratic",
    "interval_codes",
    "log_softmax",
    "markov",
    "markov_fit",
    "multinomial",
    "roc_auc",
    "roc_curve",
    "scaled_cells",
    "scorecard",
    "softmax",
    "student_t",
    "taxonomy",
    "taxonomy_bootstrap",
    "taxonomy_fit",
]
