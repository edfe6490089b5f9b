"""Parameters that have labels are read by them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

import bayesfast as bf
from bayesfast.decision import estimate_priors
from tests.support import ALL, agree, close

each = pytest.mark.parametrize
RNG = np.random.default_rng(0)
Y = np.repeat(["c", "a", "b"], [30, 20, 10])
X = pd.DataFrame(RNG.poisson(np.repeat([[2, 5], [4, 3], [6, 6]], [30, 20, 10], axis=0)), columns=["u", "v"])
OTHER_LABELS = list("bbbbbcccaa")
SHARES = [0.2, 0.5, 0.3]

COUNTED = {
    "series": pd.Series(OTHER_LABELS).value_counts(normalize=True),
    "categories": pd.Series(pd.Categorical(OTHER_LABELS, list("cdba"))).value_counts(normalize=True),
    "of a frame": pd.DataFrame({"y": OTHER_LABELS}).value_counts(normalize=True),
    "two columns": pd.Series(OTHER_LABELS).value_counts(normalize=True).reset_index(),
    "polars": pl.Series(OTHER_LABELS).value_counts(sort=True, normalize=True),
    "arrow": pa.StructArray.from_arrays([list("bca"), [0.5, 0.3, 0.2]], ["values", "counts"]),
}


@each("priors", COUNTED.values(), ids=COUNTED)
@each("name", [*ALL, "NaiveBayes", "MarkovClassifier"])
def test_counted_priors_are_read_by_label_and_keep_their_labels(name, priors, tmp_path):
    kind = getattr(bf, name)
    rows = X.to_numpy()
    expected = kind(**{kind._compat.prior_hyperparameter: SHARES}).fit(rows, Y)
    model = kind(**{kind._compat.prior_hyperparameter: priors}).fit(rows, Y)
    bf.save(model, tmp_path / "model")
    loaded = bf.load(tmp_path / "model")
    for same in (model, clone(model).fit(rows, Y), loaded, clone(loaded).fit(rows, Y)):
        agree(same.predict_proba(rows), expected.predict_proba(rows))
    agree(loaded.merge(model).predict_proba(rows), expected.merge(expected).predict_proba(rows))
    plain = kind().fit(rows, Y)
    agree(plain.with_priors(priors).predict_proba(rows), plain.with_priors(SHARES).predict_proba(rows))


@given(st.sampled_from([[0, 1, 2], [1, 2, 3], [False, True], [0, 1], ["x", "y"]]).flatmap(st.permutations))
def test_the_order_of_a_series_does_not_matter(labels):
    y = np.resize(labels, 12)
    priors = pd.Series(np.arange(1.0, len(labels) + 1), labels)
    model = bf.GaussianNB().fit(np.arange(12.0)[:, None], y).with_priors(priors)
    close(model.class_prior_, priors.sort_index() / priors.sum())


def test_priors_from_other_places_are_read_by_label():
    priors = COUNTED["series"]
    texts = [f"w{u} w{v}" for u, v in X.to_numpy()]
    text_model = bf.TextClassifier(bf.MultinomialNB(class_prior=priors)).fit(texts, Y)
    close(np.exp(text_model.estimator_.class_log_prior_), SHARES)
    model = bf.GaussianNB().fit(X, Y)
    close(estimate_priors(model, X, priors=priors), estimate_priors(model, X, priors=SHARES))
    close(model.with_priors(pa.array(OTHER_LABELS).value_counts()).class_prior_, SHARES)


def test_a_series_without_labels_is_positional(tmp_path):
    bf.save(bf.GaussianNB(priors=pd.Series(SHARES)), tmp_path / "model")
    close(bf.load(tmp_path / "model").fit(X, Y).class_prior_, SHARES)
    close(bf.GaussianNB(priors=pd.Series(SHARES)).fit(X, Y).class_prior_, SHARES)


@each(
    "priors",
    [
        pd.Series(SHARES, list("abd")),
        pd.Series(SHARES, [2, 0, 1]),
        pd.Series([0.1, 0.1, 0.5, 0.3], list("aabc")),
        pd.Series([0.1, 0.1, 0.5, 0.3], list("dabc")),
        pl.DataFrame({"x": list("abc"), "z": SHARES}),
    ],
)
def test_priors_with_other_labels_are_refused(priors):
    with pytest.raises(ValueError, match="labels of priors name|occurs twice in priors|priors is a frame"):
        bf.GaussianNB(priors=priors).fit(X, Y)


def test_models_whose_priors_differ_only_in_their_labels_do_not_merge():
    first, second = (bf.GaussianNB(priors=pd.Series(SHARES, list(order))).fit(X, Y) for order in ("abc", "cba"))
    with pytest.raises(ValueError, match="differ in priors"):
        first.merge(second)


@each(
    ("kind", "name"),
    [
        (bf.GaussianNB, "class_prior_"),
        (bf.GaussianNB, "class_count_"),
        (bf.GaussianNB, "theta_"),
        (bf.NaiveBayes, "class_prior_"),
        (bf.NearestCentroid, "class_prior_"),
        (bf.MultinomialNB, "class_log_prior_"),
        (bf.MultinomialNB, "feature_count_"),
        (bf.LinearDiscriminantAnalysis, "priors_"),
        (bf.LinearDiscriminantAnalysis, "coef_"),
        (bf.QuadraticDiscriminantAnalysis, "priors_"),
        (bf.QuadraticDiscriminantAnalysis, "means_"),
    ],
)
def test_an_assigned_attribute_is_read_by_label(kind, name):
    model = kind().fit(X, Y)
    value = getattr(model, name)[::-1]
    labelled = (
        pd.Series(value, list("abc")) if value.ndim == 1 else pd.DataFrame(value, list("abc"), ["u", "v"])[["v", "u"]]
    )
    setattr(model, name, labelled.loc[list("bca")])
    close(getattr(model, name), value)


def test_labels_cannot_be_assigned_before_the_classes():
    with pytest.raises(ValueError, match="Assign classes_ first"):
        bf.GaussianNB().class_prior_ = COUNTED["series"]


def test_frames_of_parameters_are_read_by_label():
    groups = X.groupby(Y)
    means, priors = groups.mean(), COUNTED["series"]
    matrices = {label: rows[["v", "u"]].cov() for label, rows in groups}
    for kind, labelled, plain in [
        (bf.GaussianNB, groups.var().iloc[::-1, ::-1], groups.var().to_numpy()),
        (bf.LinearDiscriminantAnalysis, matrices["a"], X[Y == "a"].cov().to_numpy()),
        (bf.QuadraticDiscriminantAnalysis, matrices, [rows.cov().to_numpy() for _, rows in groups]),
        (bf.NearestCentroid, 2.0, 2.0),
    ]:
        expected = kind.from_parameters(means.to_numpy(), plain, SHARES, list("abc")).predict_proba(X.to_numpy())
        for given_priors in (priors, SHARES):
            model = kind.from_parameters(means, labelled, given_priors)
            assert model.classes_.tolist() == list("abc")
            agree(model.predict_proba(X), expected)
        with pytest.raises(ValueError, match="same order"):
            model.predict(X[["v", "u"]])
        with pytest.raises(ValueError, match="rows of means"):
            kind.from_parameters(means, labelled, SHARES, list("xyz"))


def test_a_series_of_priors_names_the_rows_of_plain_parameters():
    model = bf.GaussianNB.from_parameters([[5.0], [0.0]], [[1.0], [1.0]], pd.Series({"high": 0.1, "base": 0.9}))
    assert model.predict([[0], [5]]).tolist() == ["base", "high"]
    close(model.class_prior_, [0.9, 0.1])


def test_frames_of_transitions_are_read_by_label():
    initial = np.array([[0.9, 0.1], [0.4, 0.6]])
    transitions = np.array([[[0.8, 0.2], [0.3, 0.7]], [[0.1, 0.9], [0.5, 0.5]]])
    frames = {k: pd.DataFrame(transitions[k], list("HT"), list("HT")).iloc[::-1, ::-1] for k in (1, 0)}
    labelled = bf.MarkovClassifier.from_parameters(
        pd.DataFrame(initial[:, ::-1], columns=list("TH")), frames, [1, 1], "HT"
    )
    plain = bf.MarkovClassifier.from_parameters(initial, transitions, [1, 1], "HT")
    agree(labelled.predict_proba(["HHT", "TTH"]), plain.predict_proba(["HHT", "TTH"]))


@each(("kind", "name"), [(bf.MultinomialNB, "alpha"), (bf.BernoulliNB, "alpha"), (bf.CategoricalNB, "min_categories")])
def test_a_value_for_each_column_is_read_by_name(kind, name, tmp_path):
    expected = kind(**{name: [20, 90]}).fit(X, Y).predict_proba(X)
    model = kind(**{name: pd.Series({"v": 90, "u": 20})})
    bf.save(model, tmp_path / "model")
    for same in (model, bf.load(tmp_path / "model")):
        agree(same.fit(X, Y).predict_proba(X), expected)
    with pytest.raises(ValueError, match="the columns are"):
        model.fit(X.rename(columns={"v": "w"}), Y)
    with pytest.raises(ValueError, match="names or positions"):
        kind(**{name: pd.Series({1: 90, 0: 20})}).fit(X.to_numpy(), Y)
