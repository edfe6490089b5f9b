"""Working memory does not grow with X."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bayesfast as bf
from tests.support import ALL, peak_mb

HOLDERS = {
    "C": np.ascontiguousarray,
    "Fortran float32": lambda X: np.asfortranarray(X, np.float32),
    "pandas": lambda X: pd.DataFrame(X).astype({0: np.int64}),
    "polars": pl.DataFrame,
}


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("holder", HOLDERS)
def test_fitting_and_scoring_make_no_copy_of_x(name, holder):
    rng = np.random.default_rng(0)
    X, y = HOLDERS[holder](rng.integers(0, 5, (100_000, 40)).astype(float)), rng.integers(0, 20, 100_000)
    model = getattr(bf, name)()
    with bf.threads(1):
        assert peak_mb(lambda: model.fit(X, y)) < 4  # X takes 16 or 32 MB
        # The lower bounds are the outputs, and show that the measurement sees them.
        assert 0.8 <= peak_mb(lambda: model.predict(X)) < 0.8 + 1
        assert 8 <= peak_mb(lambda: model.predict_proba(X)) < 16 + 1


def test_object_labels_need_no_array_of_positions():
    X = np.random.default_rng(0).random((1_000_000, 1))
    model = bf.NearestCentroid().fit(X[:10], np.array(["a", "b"] * 5, object))
    assert peak_mb(lambda: model.predict(X)) < 8 + 3
    assert model.predict(X).shape == (len(X),)
