"""On ordinary data, the drop-ins give scikit-learn's answers."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import discriminant_analysis, naive_bayes, neighbors
from sklearn.covariance import OAS

import bayesfast as bf
from tests.support import ALL, close

LDA, QDA = ALL[5:7]
PRIORS = [0.1, 0.2, 0.3, 0.4]
CASES = [
    *((name, {}) for name in ALL),
    ("GaussianNB", {"priors": PRIORS, "var_smoothing": 0.1}),
    ("MultinomialNB", {"alpha": np.linspace(0.1, 2, 6), "fit_prior": False}),
    ("MultinomialNB", {"class_prior": [1, 2, 3, 4]}),
    ("ComplementNB", {"norm": True, "alpha": 0.3}),
    ("BernoulliNB", {"binarize": 3.0, "class_prior": PRIORS}),
    ("CategoricalNB", {"min_categories": 30, "alpha": 0.2}),
    *(
        (LDA, {"solver": solver, "priors": priors, "store_covariance": True})
        for solver in ("svd", "lsqr", "eigen")
        for priors in (None, PRIORS)
    ),
    *(
        (LDA, {"solver": solver, "shrinkage": shrinkage, "priors": PRIORS})
        for solver in ("lsqr", "eigen")
        for shrinkage in (0.3, "auto")
    ),
    (LDA, {"solver": "eigen", "covariance_estimator": OAS(), "n_components": 2}),
    (LDA, {"n_components": 1}),
    (QDA, {"reg_param": 0.2, "priors": [1, 2, 3, 4], "store_covariance": True}),
    *((QDA, {"solver": "eigen", "shrinkage": shrinkage, "store_covariance": True}) for shrinkage in (0.3, "auto")),
    (QDA, {"solver": "eigen", "covariance_estimator": OAS()}),
    ("NearestCentroid", {"shrink_threshold": 0.5}),
    ("NearestCentroid", {"metric": "manhattan", "shrink_threshold": 0.2}),
]
SIGNLESS = ("scalings_", "rotations_")


def theirs(name):
    return next(
        getattr(module, name) for module in (naive_bayes, discriminant_analysis, neighbors) if hasattr(module, name)
    )


def table(classes=4):
    rng = np.random.default_rng(0)
    y = rng.choice(classes, 400, p=np.arange(1, classes + 1) / sum(range(classes + 1)))
    return np.abs((rng.normal(size=(400, 6)) + rng.normal(size=(classes, 6))[y]) @ rng.normal(size=(6, 6)) + 3), y


def fitted_names(model):
    """By `dir`, since our fitted attributes are descriptors and are not in `vars`."""
    return {name for name in dir(model) if name.endswith("_") and not name.startswith("_") and hasattr(model, name)}


def check_agreement(name, ours, expected, X):
    assert np.array_equal(ours.predict(X), expected.predict(X))
    for method in ("predict_proba", "predict_log_proba", "predict_joint_log_proba", "decision_function"):
        if hasattr(expected, method) and name != "NearestCentroid":
            close(getattr(ours, method)(X), getattr(expected, method)(X))
    assert fitted_names(ours) - {"feature_importances_"} == fitted_names(expected)
    for attribute in fitted_names(expected):
        got, want = getattr(ours, attribute), getattr(expected, attribute)
        assert isinstance(got, list) == isinstance(want, list)
        for a, b in zip(got, want, strict=True) if isinstance(want, list) else [(got, want)]:
            if attribute == "scalings_" and name == LDA:  # further directions are arbitrary
                a, b = (each[:, : len(ours.classes_) - 1] for each in (a, b))
            if attribute == "explained_variance_ratio_" and b.sum() > 1:  # no shares; ours keep their proportions
                assert a.sum() <= 1 + 1e-12
                a, b = a / a.sum(), b / b.sum()
            assert np.shape(a) == np.shape(b), attribute
            close(*((np.abs(a), np.abs(b)) if attribute in SIGNLESS else (a, b)), 1e-8)


@pytest.mark.parametrize(("name", "options"), CASES, ids=str)
def test_outputs_and_attributes_agree(name, options):
    X, y = table()
    ours, expected = getattr(bf, name)(**options).fit(X, y), theirs(name)(**options).fit(X, y)
    check_agreement(name, ours, expected, X)
    if name == LDA and ours.solver != "lsqr":
        close(np.abs(ours.transform(X)), np.abs(expected.transform(X)))


@pytest.mark.parametrize("name", ALL)
def test_two_classes_agree(name):
    X, y = table(2)
    check_agreement(name, getattr(bf, name)().fit(X, y), theirs(name)().fit(X, y), X)


@pytest.mark.parametrize("name", ALL)
def test_parameters_and_defaults_are_the_same(name):
    assert getattr(bf, name)().get_params() == theirs(name)().get_params()


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("labels", [np.int8, float, bool, str, object])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_output_dtypes_are_the_same(name, dtype, labels):
    X, y = table(2)
    X, y = X.astype(dtype), (y.astype(str) if labels is object else y).astype(labels)
    ours, expected = getattr(bf, name)().fit(X, y), theirs(name)().fit(X, y)
    assert ours.predict(X).dtype.kind == expected.predict(X).dtype.kind
    for method in ("predict_proba", "predict_log_proba", "decision_function", "transform"):
        if hasattr(expected, method):
            assert getattr(ours, method)(X).dtype == getattr(expected, method)(X).dtype, method


@pytest.mark.parametrize("name", ["MultinomialNB", "ComplementNB", "BernoulliNB"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"])
@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_every_sparse_format_agrees_under_weights(name, layout):
    X, y = table()
    X, weights = sp.csr_matrix(np.where(X > 4, X, 0)), np.linspace(0.1, 3, len(y))
    check_agreement(
        name,
        getattr(bf, name)().fit(X.asformat(layout), y, weights),
        theirs(name)().fit(X, y, weights),
        X.asformat(layout),
    )
