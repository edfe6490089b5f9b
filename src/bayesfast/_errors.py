"""Errors that more rows may cure."""

import numpy as np


class TooLittleData(ValueError):
    """The rows so far give no model. `fit` raises this; `partial_fit` and `merge` leave it to scoring."""


class SingularCovariance(TooLittleData, np.linalg.LinAlgError):
    """Also the type that scikit-learn's QDA raises."""
