"""The scorecard: an accurate model of a table, whose log-odds are a sum of weights that can be looked up."""

from bayesfast.scorecard._classifier import ScorecardClassifier

__all__ = ["ScorecardClassifier"]
