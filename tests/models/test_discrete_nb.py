"""Small inputs on which the models of counts and categories can go wrong, with their exact answers."""

import math

import numpy as np
import pytest
import scipy.sparse as sp

import bayesfast as bf
from tests.support import (
    NB,
    agree,
    close,
    peak_mb,
    proba,
)


@pytest.mark.parametrize("fmt", [np.array, sp.csr_array], ids=["dense", "csr"])
def test_a_zero_count_adds_nothing_without_smoothing(fmt):
    close(proba(bf.MultinomialNB(alpha=0), fmt([[3, 0], [1, 1]]), [0, 1], fmt([[2, 0]])), [[0.8, 0.2]])


@pytest.mark.parametrize("classes", [[0, 1], [0, 1, 2]], ids=["binary", "multi"])
def test_an_undeclared_label_is_refused(classes):
    m = bf.MultinomialNB().partial_fit([[1, 0], [0, 1]], [0, 1], classes=classes)
    with pytest.raises(ValueError, match="do not exist in the initial classes"):
        m.partial_fit([[5, 5]], [9])


def test_a_negative_prior_is_refused():
    with pytest.raises(ValueError, match="class 0 has -0.5"):
        bf.MultinomialNB(class_prior=[-0.5, 1.5]).fit([[1, 0], [0, 1]], [0, 1])


def test_an_empty_document_gets_the_normalised_prior():
    m = bf.MultinomialNB(class_prior=[1, 3]).partial_fit([[1, 0], [0, 1]], [0, 1], classes=[0, 1])
    close(m.predict_proba([[0, 0]]), [[0.25, 0.75]])


@pytest.mark.parametrize("name", ["MultinomialNB", "ComplementNB", "BernoulliNB"])
def test_duplicate_entries_add_before_binarising(name):
    X = sp.csr_array(([1.0, 1, 1, 2, 1], [0, 0, 0, 1, 1], [0, 3, 4, 5]), shape=(3, 2))
    want = proba(getattr(bf, name)(), X.toarray(), [0, 1, 1])
    agree(proba(getattr(bf, name)(), X, [0, 1, 1]), want)


@pytest.mark.parametrize("name", ["MultinomialNB", "ComplementNB", "BernoulliNB"])
def test_csr_layouts_equal_dense_and_stay_untouched(name):
    for idx in (np.int32, np.int64):
        X = sp.csr_array(([2.0, 1, 0, 3, 1], [2, 0, 1, 2, 1], [0, 3, 3, 5]), shape=(3, 3))
        X.indices, X.indptr = X.indices.astype(idx), X.indptr.astype(idx)
        want = proba(getattr(bf, name)(), X.toarray(), [0, 1, 1])
        for a in (X.data, X.indices, X.indptr):
            a.flags.writeable = False
        agree(proba(getattr(bf, name)(), X, [0, 1, 1]), want)
        assert X.indices.tolist() == [2, 0, 1, 2, 1]


def test_narrow_dtypes_add_exactly():
    close(bf.MultinomialNB().fit(np.full((6, 1), 200, np.uint8), [0, 1] * 3).feature_count_, 600)
    X = np.float32([[2**24], [1], [1], [1], [0]])
    for fmt in (np.array, sp.csr_array):
        close(bf.MultinomialNB().fit(fmt(X), [0, 0, 0, 0, 1]).feature_count_[0], 2**24 + 3)


def test_a_long_document_keeps_its_log_odds():
    m = bf.MultinomialNB().fit([[1, 0], [0, 1]], [0, 1])
    close(m.predict_log_proba([[53_000, 50_000]]), [[0, -3000 * math.log(2)]], 1e-8)


def test_bernoulli_takes_an_alpha_for_each_column():
    m = bf.BernoulliNB(alpha=[1, 9]).fit([[1, 1], [0, 1]], [0, 1])
    close(np.exp(m.feature_log_prob_), [[2 / 3, 10 / 19], [1 / 3, 10 / 19]])


@pytest.mark.parametrize("name", NB)
def test_one_class_has_probability_one(name):
    p = proba(getattr(bf, name)(), [[1, 0], [0, 2]], ["a", "a"])
    assert p.shape == (2, 1)
    close(p, 1)


def test_complement_ignores_class_prior():
    close(proba(bf.ComplementNB(class_prior=[0.01, 0.99]), [[1, 0], [0, 1]], [0, 1], [[1, 0]]), [[2 / 3, 1 / 3]])


def test_many_classes_need_no_one_hot_labels():
    X, y, m = sp.csr_array(np.ones((5000, 2))), np.arange(5000) % 500, bf.MultinomialNB()
    mb = peak_mb(lambda: m.fit(X, y))
    assert mb < 4, f"peak {mb:.0f} MB"


def test_a_normalised_complement_of_one_column_is_uninformative():
    close(proba(bf.ComplementNB(norm=True), [[1], [2]], [0, 1]), 0.5)


def test_binarising_is_strict_and_in_the_input_precision():
    close(bf.BernoulliNB(binarize=0.1).fit(np.float32([[0.1], [0.2]]), [0, 1]).feature_count_, [[0], [1]])
    close(bf.BernoulliNB(binarize=1.5).fit([[1], [2]], [0, 1]).feature_count_, [[0], [1]])


@pytest.mark.parametrize("name", ["GaussianNB", "MultinomialNB"])
def test_negative_weights_are_refused(name):
    with pytest.raises(ValueError, match="-1.0 in row 1"):
        getattr(bf, name)().fit([[1, 0], [9, 1], [0, 1], [1, 2]], [0, 0, 1, 1], sample_weight=[3, -1, 1, 1])


def test_negative_counts_and_codes_are_refused():
    with pytest.raises(ValueError, match="-1.0 in row 1, column 0"):
        bf.MultinomialNB().fit([[5, 1], [-1, 1], [1, 1]], [0, 0, 1])
    m = bf.CategoricalNB().fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="-1.0 in row 0, column 0"):
        m.predict([[-1]])


def test_a_row_impossible_under_every_class_is_refused():
    m = bf.CategoricalNB(alpha=0).fit([[0, 0], [1, 1]], [0, 1])
    with pytest.raises(ValueError, match="Row 0 of X is impossible"):
        m.predict_proba([[0, 1]])


def test_an_unseen_category_is_skipped():
    X, y = [[0, 0], [1, 0], [1, 1], [0, 1], [1, 1]], [0, 0, 0, 1, 1]
    close(proba(bf.CategoricalNB(), X, y, [[7, 0]])[0, 0], 18 / 23)


@pytest.mark.parametrize("kind", [bf.BernoulliNB, bf.CategoricalNB])
def test_the_seven_row_example_gives_27_in_35(kind):
    X = [[0, 0, 1], [0, 1, 0], [1, 1, 0], [0, 0, 1], [1, 1, 1], [0, 0, 1], [1, 1, 0]]
    close(proba(kind(alpha=0), X, [0, 0, 0, 1, 1, 1, 1], [[0, 0, 1]]), [[8 / 35, 27 / 35]], 1e-15)


@pytest.mark.parametrize("fmt", [np.array, sp.csr_array])
def test_certain_presence_and_absence_rule_classes_out(fmt):
    model = bf.BernoulliNB(alpha=0).fit(fmt([[1, 0], [1, 1], [0, 1], [1, 1]]), [0, 0, 1, 1])
    close(model.predict_proba(fmt([[0, 1], [1, 0], [1, 1]])), [[0, 1], [1, 0], [0.5, 0.5]])
    with pytest.raises(ValueError, match="Row 1 of X is impossible"):
        model.predict(fmt([[1, 1], [0, 0]]))


def test_a_tiny_alpha_does_not_cancel():
    bernoulli = bf.BernoulliNB(alpha=1e-30).fit([[1], [1], [1]], [0, 1, 1])
    close(bernoulli.predict_proba([[0]]), [[0.5, 0.5]])
    complement = bf.ComplementNB(alpha=1e-30).fit([[1e17, 1], [1, 1]], [0, 1])
    close(complement.feature_log_prob_[0], math.log(2))


def test_complement_without_smoothing_favours_the_only_class_with_a_word():
    model = bf.ComplementNB(alpha=0).fit([[2, 0, 1], [0, 2, 1]], [0, 1])
    close(model.predict_proba([[1, 0, 0], [0, 1, 5], [0, 0, 1]]), [[1, 0], [0, 1], [0.5, 0.5]])
