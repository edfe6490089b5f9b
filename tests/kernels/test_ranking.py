"""The ROC sweep against the reference, on every instruction set."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesfast import metrics, reference
from tests.exact import ap_exact, auc_exact
from tests.support import close

pytestmark = pytest.mark.usefixtures("isa")

SCORES = {
    "distinct": lambda rng, n: rng.normal(size=n),
    "tied": lambda rng, n: rng.integers(-3, 4, n).astype(np.float32),
    "saturated": lambda rng, n: np.where(rng.random(n) < 0.1, -1e300, 1 - rng.integers(0, 5000, n) * 2.0**-53),
    "huge integers": lambda rng, n: 2**62 + rng.integers(0, n, n),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize("n", [2, 3, 511, 512, 513, 1025, 60_000])
def test_curve_and_area_equal_the_reference(n, kind, weighted):
    rng = np.random.default_rng(n)
    y, scores = rng.permutation(n) % 3 == 0, SCORES[kind](rng, n)
    weights = rng.random(n) + 0.01 if weighted else None
    fpr, tpr, thresholds = metrics.roc_curve(y, scores, sample_weight=weights, drop_intermediate=False)
    expected = reference.roc_curve(y, scores, weights)
    close([fpr, tpr], expected[:2], 1e-12)
    assert np.array_equal(thresholds[1:], expected[2].astype(float))
    close(metrics.roc_auc_score(y, scores, sample_weight=weights), reference.roc_auc(y, scores, weights), 1e-12)


@given(
    st.lists(
        st.tuples(st.booleans(), st.floats(allow_nan=False) | st.sampled_from([0.0, -0.0, 1.0]), st.floats(1e-3, 1e3)),
        max_size=30,
    ),
    st.sampled_from([1, 1e-300, 1e300]),
)
def test_areas_equal_their_definitions(rows, unit):
    y, scores, weights = map(list, zip(*rows, (True, 0.0, 1.0), (False, -0.0, 2.0), strict=True))
    scaled = np.array(weights) * unit
    close(metrics.roc_auc_score(y, scores, sample_weight=scaled), auc_exact(y, scores, weights), 1e-10)
    close(metrics.average_precision_score(y, scores, sample_weight=scaled), ap_exact(y, scores, weights), 1e-10)
    close(metrics.roc_auc_score(y, scores), auc_exact(y, scores), 1e-14)


@given(st.integers(2, 400), st.integers(1, 1000), st.floats(0.02, 0.98), st.sampled_from("dfl"))
def test_every_pair_is_counted_once_however_ties_fall(n, kinds, share, dtype):
    rng = np.random.default_rng(n)
    y, scores = np.append([True, False], rng.random(n - 2) < share), rng.integers(0, kinds, n).astype(dtype)
    expected = (np.sign(scores[y][:, None] - scores[~y]).mean(dtype=float) + 1) / 2
    close(metrics.roc_auc_score(y, scores), expected, 1e-15)
    assert metrics.roc_auc_score(y, scores) == metrics.roc_auc_score(y.tolist(), scores.tolist())


@pytest.mark.parametrize("weights", [None, np.ones(40), np.arange(40.0) % 7])
@pytest.mark.parametrize("nan", [np.nan, -np.nan])
@pytest.mark.parametrize("row", [0, 7, 39])
def test_nan_in_either_half_is_located(row, nan, weights):
    scores = np.linspace(-1, 1, 40)
    scores[[1, 2, row]] = np.inf, -np.inf, nan
    with pytest.raises(ValueError, match=f"NaN in row {row},"):
        metrics.roc_auc_score(np.arange(40) % 2, scores, sample_weight=weights)


def test_a_class_whose_rows_weigh_nothing_is_missing():
    with pytest.warns(UserWarning, match="Only one class"):
        assert np.isnan(metrics.roc_auc_score(np.array([0, 1, 0]), np.arange(3.0), sample_weight=np.array([1.0, 0, 1])))
