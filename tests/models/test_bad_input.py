"""Bad input is named, and leaves the model as it was."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.exceptions import NotFittedError

import bayesfast as bf
from tests.support import ALL, LDA, QDA, blobs, close, counts

every_model = pytest.mark.parametrize("kind", [getattr(bf, name) for name in ALL])
X, Y = counts()


def changed(array, index, value):
    array = np.array(array, dtype=object if value is None or isinstance(value, str) else float)
    array[index] = value
    return array


@every_model
@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ((changed(X, (41, 2), np.nan), Y, None), "NaN in row 41, column 2"),
        ((changed(X, (41, 2), np.nan), Y, changed(np.ones(60), 41, 0)), "NaN in row 41, column 2"),
        ((changed(X, (0, 1), -np.inf), Y, None), "infinity in row 0, column 1"),
        ((X, changed(Y, 7, np.nan), None), "missing label.*row 7"),
        ((X, changed(Y, 7, None), None), "missing label.*row 7"),
        ((X, changed(Y, 7, 0.5), None), "continuous.*row 7"),
        ((X, changed(Y, 7, "one"), None), "string and number"),
        ((X, ["a"] * 59 + [np.nan], None), "missing label.*row 59"),
        ((X, Y[:-1], None), "X has 60, y has 59"),
        ((X, Y, changed(np.ones(60), 9, -1)), "-1.0 in row 9"),
        ((X, Y, changed(np.ones(60), 9, np.nan)), "nan in row 9"),
        ((X, Y, np.full(60, 1e308)), "overflows"),
        ((X[:0], Y[:0], None), "0 sample"),
        ((X + 0j, Y, None), "Complex"),
    ],
)
def test_a_refused_batch_is_explained_and_changes_nothing(kind, batch, message):
    model = kind().fit(X, Y)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.fit(*batch)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(*batch[:2], sample_weight=batch[2])
    assert pickle.dumps(model) == before


@every_model
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("classes", [2, 3])
def test_scoring_names_the_first_bad_cell(kind, value, classes):
    frame = pd.DataFrame(np.tile(X, (2000, 1)), columns=["age", "height", "weight"])
    model = kind().fit(frame[:60], Y % classes)
    frame.iloc[[70_812, 110_000], 1] = value
    for method in (model.predict, model.predict_proba, model.predict_joint_log_proba):
        with pytest.raises(ValueError, match="row 70812, column 'height'"):
            method(frame)
        with pytest.raises(ValueError, match="row 0, column 'height'"):
            method(frame[70_812:70_813])


@every_model
def test_an_unfitted_model_or_a_wrong_width_is_refused(kind):
    with pytest.raises(NotFittedError):
        kind().predict(X)
    with pytest.raises(ValueError, match="X has 2 features, but .* is expecting 3"):
        kind().fit(X, Y).predict(X[:, :2])


@every_model
@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ([0.5, 0.5], "Number of priors must match"),
        ([np.nan, 0.5, 0.5], "class 0 has nan"),
        ([-1, 1, 1], "class 0 has -1"),
        ([0, 0, 0], "priors are all 0|sum of the priors"),
        ({0: 0.5, 9: 0.5}, "labels of priors name"),
        ([[0.2, 0.3, 0.5]], "Number of priors must match"),
    ],
)
def test_bad_priors_are_refused(kind, priors, message):
    with pytest.raises(ValueError, match=message):
        kind(**{"priors" if "priors" in kind().get_params() else "class_prior": priors}).fit(X, Y)
    with pytest.raises(ValueError, match=message):
        kind().fit(X, Y).with_priors(priors)


@pytest.mark.parametrize(
    "model",
    [
        bf.GaussianNB(var_smoothing=-1),
        bf.MultinomialNB(alpha=np.nan),
        LDA("qr"),
        QDA(reg_param=2),
        bf.NearestCentroid("cosine"),
    ],
    ids=str,
)
def test_a_bad_option_is_named(model):
    with pytest.raises(ValueError, match="parameter of .* must be"):
        model.fit(X, Y)


@pytest.mark.parametrize("kind", [bf.GaussianNB, LDA, QDA, bf.NearestCentroid])
@pytest.mark.parametrize(("unit", "message"), [(1e200, "overflow"), (1e-200, "underflow")])
def test_values_whose_squares_do_not_exist_are_refused(kind, unit, message):
    rows, y = blobs()
    with pytest.raises(ValueError, match=message):
        kind().fit(rows * unit, y)


def test_a_bad_value_in_a_sparse_matrix_is_located():
    with pytest.raises(ValueError, match=r"Negative values.*-1.0 in row 30, column 1"):
        bf.MultinomialNB().fit(sp.csr_array(changed(X, (30, 1), -1)), Y)
    with pytest.raises(ValueError, match="NaN in row 30, column 1"):
        bf.BernoulliNB().fit(X, Y).predict(sp.csr_array(changed(X, (30, 1), np.nan)))


def test_a_text_column_is_named():
    with pytest.raises(ValueError, match="Column 'city' of X is not numeric"):
        bf.GaussianNB().fit(pd.DataFrame({"age": [1, 2], "city": ["Oslo", "Lima"]}), [0, 1])


def test_a_huge_category_code_is_refused_before_allocating():
    with pytest.raises(ValueError, match="Column 1 of X has categories up to 1000000000000"):
        bf.CategoricalNB().fit([[0, 10**12], [1, 0]], [0, 1])


def test_a_rare_high_category_is_still_counted():
    rows = np.zeros((200_001, 2), int)
    rows[100_001, 1] = 5000
    model = bf.CategoricalNB().fit(rows, np.arange(len(rows)) % 2)
    assert model.n_categories_.tolist() == [1, 5001]
    close(model.category_count_[1][:, 5000], [0, 1])
