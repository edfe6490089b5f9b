"""From posteriors to decisions: by cost, by a guaranteed false-positive rate or by minimax."""

from bayesfast.decision._calibration import CalibratedClassifier
from bayesfast.decision._evaluation import evaluate
from bayesfast.decision._formulas import conditional_risk, cost_threshold, error_probability, log_posterior, posterior
from bayesfast.decision._minimax import MinimaxClassifier
from bayesfast.decision._minimum_risk import MinimumRiskClassifier
from bayesfast.decision._neyman_pearson import NeymanPearsonClassifier
from bayesfast.decision._prior_shift import estimate_priors, log_likelihood_ratio
from bayesfast.decision._report import Report

__all__ = [
    "CalibratedClassifier",
    "MinimaxClassifier",
    "MinimumRiskClassifier",
    "NeymanPearsonClassifier",
    "Report",
    "conditional_risk",
    "cost_threshold",
    "error_probability",
    "estimate_priors",
    "evaluate",
    "log_likelihood_ratio",
    "log_posterior",
    "posterior",
]
