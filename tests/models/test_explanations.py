"""A baseline plus a row's contributions is its log-odds, in every model."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.stats import norm

import bayesfast as bf
from tests.sequences.test_model import LABELS, TRAIN
from tests.support import ALL, LDA, QDA, blobs, close, counts
from tests.tables import test_naive_bayes, test_text

X, Y = counts()
READS = ["ACGTNGGTAC", "", "TTGCA", "G"]
FRAME, CLASSES = test_naive_bayes.customers()
CASES = [
    *((getattr(bf, name)().fit(X[4:], Y[4:]), X + 1) for name in ALL),
    *(
        (kind().fit(X[4:], Y[4:]), sp.coo_array(X))
        for kind in (bf.MultinomialNB, bf.ComplementNB, bf.BernoulliNB, LDA, bf.NearestCentroid)
    ),
    (LDA("lsqr").fit(X, Y == 1), X),
    (bf.MultinomialNB(alpha=0).fit([[1, 0], [1, 1], [2, 0]], [0, 1, 2]), [[1, 0], [3, 1]]),
    (bf.BernoulliNB(alpha=0).fit([[1, 0], [0, 1], [1, 1]], [0, 1, 1]), [[1, 1], [0, 1], [1, 0]]),
    *(
        (bf.MarkovClassifier(2, both_strands=both, smoothing=smoothing).fit(TRAIN, LABELS), READS)
        for both in (False, True)
        for smoothing in ("additive", "interpolated")
    ),
    (bf.NaiveBayes(test_naive_bayes.DECLARED | {"age": "kernel"}).fit(FRAME, CLASSES), FRAME),
    *((bf.TextClassifier(model).fit(test_text.TEXTS, test_text.LABELS), test_text.TEXTS) for model in test_text.MODELS),
]


def totals(explanation):
    parts = explanation.contributions
    return explanation.baseline + ([part.sum() for part in parts] if isinstance(parts, list) else parts.sum(axis=1))


@pytest.mark.parametrize(("model", "rows"), CASES, ids=lambda value: type(value).__name__)
def test_contributions_add_up_to_the_log_odds(model, rows):
    log_proba, (first, second) = model.predict_log_proba(rows), model.classes_[:2]
    default = model.explain(rows)
    close(totals(default), np.diff(np.sort(log_proba)[:, -2:])[:, 0])
    assert np.array_equal(default.target, model.predict(rows))
    assert (default.target != default.versus).all()
    close(
        totals(model.explain(rows, target=second, versus=[first] * len(log_proba))), log_proba[:, 1] - log_proba[:, 0]
    )
    assert sp.issparse(default.contributions) == (sp.issparse(rows) or isinstance(model, bf.TextClassifier))


def test_a_gaussian_column_contributes_its_own_log_likelihood_ratio():
    rows, y = blobs()
    frame = pd.DataFrame(rows, columns=["age", "height"])
    model = bf.GaussianNB(priors=[0.2, 0.8]).fit(frame, y)
    explanation, densities = model.explain(frame, 1, 0), norm.logpdf(rows[:, None], model.theta_, np.sqrt(model.var_))
    close(explanation.contributions, densities[:, 1] - densities[:, 0])
    close(explanation.baseline, np.log(4))
    assert explanation.top(3, 9) == sorted(
        zip(frame, explanation.contributions[3], strict=True), key=lambda pair: -abs(pair[1])
    )


def test_qda_splits_a_cross_term_evenly():
    precisions = np.array([[[1, 0], [0, 1]], [[1, 0.5], [0.5, 1]]])
    model = QDA.from_parameters(np.zeros((2, 2)), np.linalg.inv(precisions), [1, 1])
    close(model.explain([[2, 3]], 0, 1).contributions, 0.5 * 2 * 3 / 2)


def test_positions_are_named_and_unknown_symbols_contribute_nothing():
    explanation = bf.MarkovClassifier().fit(TRAIN, LABELS).explain(READS)
    assert [len(part) for part in explanation.contributions] == [10, 0, 5, 1]
    assert (explanation.top(0, 10)[-1], explanation.top(3)[0][0]) == (("4:?", 0), "0:G")


def test_an_unknown_class_is_named():
    with pytest.raises(ValueError, match=r"versus names \[7\], but the classes are \[0, 1, 2\]"):
        bf.GaussianNB().fit(X, Y).explain(X, versus=7)
