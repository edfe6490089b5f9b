"""Pictures of models and decisions. Needs the `plot` extra.

Each function draws on `ax`, or on a new figure, and returns the axes.
"""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("bayesfast.plot needs matplotlib. Install it with: pip install matplotlib") from error

from bayesfast.plot._cost import expected_cost
from bayesfast.plot._densities import class_densities, decision_regions, mahalanobis_qq
from bayesfast.plot._explanation import explanation
from bayesfast.plot._markov import transitions
from bayesfast.plot._reliability import reliability
from bayesfast.plot._roc import roc
from bayesfast.plot._scorecard import term

__all__ = [
    "class_densities",
    "decision_regions",
    "expected_cost",
    "explanation",
    "mahalanobis_qq",
    "reliability",
    "roc",
    "term",
    "transitions",
]
