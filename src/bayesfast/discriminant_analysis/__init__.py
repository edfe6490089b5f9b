"""Gaussian classifiers with full covariances: drop-ins for `sklearn.discriminant_analysis`."""

from bayesfast.discriminant_analysis._linear import LinearDiscriminantAnalysis
from bayesfast.discriminant_analysis._quadratic import QuadraticDiscriminantAnalysis

__all__ = ["LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"]
