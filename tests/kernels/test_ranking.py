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
