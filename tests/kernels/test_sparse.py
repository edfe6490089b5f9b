"""The CSR kernel against the reference, and against malformed matrices, on every instruction set."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import bayesfast as bf
from bayesfast import reference
from tests.support import LDA, agree, close, peak_mb

pytestmark = pytest.mark.usefixtures("isa")


def documents(rng, rows, columns, longest, dtype=np.int64, index=np.int32):
    """Unsorted rows of any length from 0 up, with duplicate entries."""
    indptr = np.concatenate([[0], rng.integers(0, longest + 1, rows).cumsum()])
    X = sp.csr_array(
        (rng.integers(0, 4, indptr[-1]).astype(dtype), rng.integers(0, columns, indptr[-1]), indptr),
        shape=(rows, columns),
    )
    X.indices, X.indptr = X.indices.astype(index), X.indptr.astype(index)
    return X


@pytest.mark.parametrize("classes", [1, 2, 3, 4, 5, 6, 9, 10, 17, 25, 26, 49, 50, 1000])
@pytest.mark.parametrize(("columns", "longest"), [(1, 2), (300, 40), (5000, 1500)])
def test_scores_equal_the_reference(classes, columns, longest):
    rng = np.random.default_rng(classes)
    train, X = documents(rng, 2 * classes, columns, longest), documents(rng, 67, columns, longest)
    for kind, formula in [(bf.MultinomialNB, reference.multinomial), (bf.BernoulliNB, reference.bernoulli)]:
        model = kind().fit(train, np.arange(2 * classes) % classes)
        joint = formula(X.toarray(), model.feature_log_prob_, np.exp(model.class_log_prior_))
        for rows in (1, 31, 32, 33, 67):
            close(model.predict_joint_log_proba(X[:rows]), joint[:rows], 1e-9, 1e-12)
            close(model.predict_proba(X[:rows]), reference.softmax(joint[:rows]))
            close(model.predict_joint_log_proba(X[:rows].tocsc()), joint[:rows], 1e-9, 1e-12)
            close(model.predict_proba(X[:rows].tocsc()), reference.softmax(joint[:rows]))


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64, np.int32, np.uint8])
def test_every_dtype_is_read_without_a_copy(dtype, index):
    rng = np.random.default_rng(0)
    X, y = documents(rng, 2000, 100_000, 1000, dtype, index), np.arange(2000) % 2
    model = bf.MultinomialNB().fit(X, y)
    close(model.feature_count_[1], X.astype(np.float64)[y == 1].sum(axis=0))
    close(model.predict_proba(X), reference.softmax(reference.multinomial(X, model.feature_log_prob_, np.full(2, 0.5))))
    for matrix in (X, X.tocsc()):
        assert peak_mb(lambda matrix=matrix: model.predict_proba(matrix)) < 0.5


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_bad_value_in_a_csc_matrix_is_located(value):
    X = np.ones((5, 4))
    model = bf.MultinomialNB().fit(X, [0, 1, 0, 1, 0])
    X[3, 2] = value
    with pytest.raises(ValueError, match=r"row 3.*column 2"):
        model.predict_proba(sp.csc_array(X))


@pytest.mark.parametrize("classes", [2, 3])
def test_a_row_does_not_see_the_entries_after_it(classes):
    rng = np.random.default_rng(0)
    X = documents(rng, 90, 50, 9, np.float64)
    model = bf.MultinomialNB().fit(X, np.arange(90) % classes)
    agree(model.predict_proba(X), np.vstack([model.predict_proba(X[row : row + 1]) for row in range(90)]), atol=0)
    for row in np.flatnonzero(np.diff(X.indptr))[:20]:
        spoilt = X.copy()
        spoilt.data[X.indptr[row]] = np.inf
        with pytest.raises(ValueError, match=f"infinity in row {row},"):
            model.predict(spoilt)


@given(
    st.lists(st.sampled_from([0, 0, 0, 1, 2, 510, 511, 512, 1100]), min_size=1, max_size=12),
    st.sampled_from([2, 3, 10]),
)
def test_csc_columns_of_any_length_are_added_up(lengths, classes):
    rng, indptr = np.random.default_rng(0), np.cumsum([0, *lengths])
    X = sp.csc_array((rng.random(indptr[-1]), rng.integers(0, 40, indptr[-1]), indptr), shape=(40, len(lengths)))
    model = bf.MultinomialNB().fit(rng.random((classes, len(lengths))), np.arange(classes))
    joint = reference.multinomial(X.toarray(), model.feature_log_prob_, np.full(classes, 1 / classes))
    close(model.predict_joint_log_proba(X), joint)
    close(model.predict_proba(X), reference.softmax(joint))


@pytest.mark.parametrize("kind", [bf.NearestCentroid, lambda: bf.NearestCentroid("manhattan"), LDA])
def test_distance_models_score_sparse_rows_like_dense_ones(kind):
    rng = np.random.default_rng(0)
    X, y = documents(rng, 200, 9, 30), np.arange(200) % 5
    model = kind().fit(X.toarray(), y)
    for method in ("predict", "decision_function", "predict_joint_log_proba", "mahalanobis"):
        if hasattr(model, method):
            dense = getattr(model, method)(X.toarray())
            agree(getattr(model, method)(X), dense)
            agree(getattr(model, method)(X.tocsc()), dense)


@given(
    st.sampled_from(["csr", "csc"]),
    st.sampled_from(["indices", "indptr"]),
    st.integers(0, 1000),
    st.sampled_from([-1, -(2**31), 10**6, 2**31 - 1]),
)
def test_an_index_out_of_range_is_named(layout, part, position, value):
    rng = np.random.default_rng(position)
    X, y = documents(rng, 70, 20, 8).asformat(layout), np.arange(70) % 3
    models = [kind().fit(X, y) for kind in (bf.MultinomialNB, bf.BernoulliNB, bf.NearestCentroid)]
    array = getattr(X, part)
    array[position % len(array)] = value
    for model in models:
        with pytest.raises(ValueError, match=f"malformed.*{part}"):
            model.predict_proba(X)
        with pytest.raises(ValueError, match=f"malformed.*{part}"):
            model.fit(X, y)


@pytest.mark.parametrize("part", ["data", "indices", "indptr"])
def test_an_array_that_is_too_short_is_refused(part):
    X = documents(np.random.default_rng(0), 40, 20, 8)
    model = bf.MultinomialNB().fit(X, np.arange(40) % 2)
    setattr(X, part, getattr(X, part)[:-3])
    with pytest.raises(ValueError, match="malformed"):
        model.predict(X)


@pytest.mark.parametrize("kind", [bf.GaussianNB, bf.QuadraticDiscriminantAnalysis, bf.CategoricalNB, bf.NaiveBayes])
@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_a_dense_model_refuses_even_a_small_sparse_matrix(kind, layout):
    X = np.random.default_rng(0).integers(0, 9, (40, 3))
    model = kind().fit(X, np.arange(40) % 2)
    with pytest.raises(TypeError, match="dense data is required"):
        model.predict(sp.csr_array(X[:1]).asformat(layout))
