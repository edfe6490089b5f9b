"""Count models give the same results from sparse tables as from dense ones, in memory that follows the counts."""

import io
import pickle
import zipfile
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import sklearn.naive_bayes
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csc_array, csr_array
from sklearn.base import clone

import bayesfast as bf
from bayesfast._parameters.class_sizes import ClassSizes
from bayesfast._statistics import count_tables, counts
from bayesfast._statistics.sparse_table import SparseTable
from tests.support import agree, close, peak_mb

WIDTH = 700
ALPHAS = np.random.default_rng(0).uniform(0.1, 2, WIDTH)
MODELS = {
    "multinomial": bf.MultinomialNB(),
    "complement": bf.ComplementNB(),
    "norm": bf.ComplementNB(norm=True),
    "bernoulli": bf.BernoulliNB(),
    "threshold": bf.BernoulliNB(binarize=1.5),
}
SMOOTHINGS = {"half": 0.5, "tiny": 1e-200, "huge": 1e9, "zero": 0, "each": ALPHAS, "some zero": ALPHAS * (ALPHAS > 0.5)}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
each_smoothing = pytest.mark.parametrize("alpha", SMOOTHINGS.values(), ids=SMOOTHINGS)


@contextmanager
def tables(form):
    """Make tables of any size "sparse" or "dense"."""
    with pytest.MonkeyPatch.context() as patch:
        for module in (count_tables, counts):
            patch.setattr(module, "most_sparse_cells", lambda shape: np.inf if form == "sparse" else -1)
        yield


def is_sparse(model):
    return isinstance(getattr(model, "estimator_", model)._state.statistics.per_class, SparseTable)


def in_both_forms(fit):
    with tables("sparse"):
        sparse = fit()
    with tables("dense"):
        dense = fit()
    assert is_sparse(sparse)
    assert not is_sparse(dense)
    return sparse, dense


def documents(n_rows=120, n_classes=21, width=WIDTH, words=12, seed=0):
    """Some words are common, most are rare and some never occur."""
    rng = np.random.default_rng(seed)
    columns = (width ** rng.random((n_rows, words))).astype(int) - 1
    X = csr_array((np.ones(columns.size), (np.arange(n_rows).repeat(words), columns.ravel())), (n_rows, width))
    return X, np.arange(n_rows) % n_classes


def texts(X):
    words = np.char.add("w", X.indices.astype(str)).repeat(X.data.astype(int))
    return [" ".join(row) for row in np.split(words, X.sum(axis=1).cumsum()[:-1].astype(int))]


def assert_alike(sparse, dense, X):
    for method in ("predict_joint_log_proba", "predict_log_proba"):
        agree(getattr(sparse, method)(X), getattr(dense, method)(X), rtol=1e-12)
    for name in ("feature_count_", "feature_log_prob_", "class_count_", "feature_all_"):
        own, other = (getattr(getattr(model, "estimator_", model), name, 0) for model in (sparse, dense))
        close(own, other, 1e-12, 1e-12)


@each_model
@each_smoothing
def test_both_forms_score_alike_with_weights_and_an_empty_class(model, alpha, isa):
    X, y = documents()
    weights = np.random.default_rng(1).uniform(0.1, 3, len(y)) * (y != 4)
    sparse, dense = in_both_forms(lambda: clone(model).set_params(alpha=alpha).fit(X, y, weights))
    assert_alike(sparse, dense, X[y != 4])
    assert_alike(sparse, dense, X[y != 4].toarray())


@each_model
@each_smoothing
def test_both_forms_explain_alike(model, alpha):
    X, y = documents(125)
    sparse, dense = in_both_forms(lambda: clone(model).set_params(alpha=alpha).fit(X, y))
    for rows in (X, X.toarray()):
        got, expected = (each.explain(rows, target=y, versus=(y + 1) % 21) for each in (sparse, dense))
        close(got.baseline, expected.baseline)
        assert type(got.contributions) is type(expected.contributions)
        close(csr_array(got.contributions).toarray(), csr_array(expected.contributions).toarray())
    close(sparse.feature_importances_, dense.feature_importances_, 1e-9, 1e-3 if np.all(alpha == 1e9) else 0)


@each_model
def test_many_classes_are_sparse_by_default_and_agree_with_sklearn(model):
    X, y = documents(1500, 500, 3000)
    ours = clone(model).fit(X, y)
    theirs = getattr(sklearn.naive_bayes, type(model).__name__)(**model.get_params()).fit(X, y)
    assert is_sparse(ours)
    agree(ours.predict_joint_log_proba(X), theirs.predict_joint_log_proba(X))
    close(ours.feature_log_prob_, theirs.feature_log_prob_)
    assert not is_sparse(clone(model).fit(X, y % 3))


@pytest.mark.parametrize("model", [MODELS["multinomial"], MODELS["threshold"]])
@pytest.mark.parametrize(
    "form",
    [
        csc_array,
        lambda X: X.astype(np.float32),
        lambda X: np.asfortranarray(X.toarray(), np.int16),
        lambda X: pd.DataFrame(X.toarray()).astype({3: int}),
        lambda X: csr_array((np.repeat(X.data / 2, 2), X.indices.repeat(2), 2 * X.indptr), X.shape),
    ],
)
def test_every_layout_gives_the_same_model_and_scores(model, form, isa):
    X, y = documents(30, 7, 1500, 8000)  # with rows that are longer than a kernel reads at a time
    expected = clone(model).fit(X, y)
    with tables("sparse"):
        fitted = clone(model).fit(form(X), y)
    assert is_sparse(fitted)
    close(fitted.feature_count_, expected.feature_count_)
    agree(fitted.predict_joint_log_proba(form(X)), expected.predict_joint_log_proba(X), rtol=1e-12)
    close(fitted.predict_proba(form(0 * X)), expected.predict_proba(0 * X))


@pytest.mark.parametrize("model", [MODELS["norm"], MODELS["bernoulli"]])
@given(st.lists(st.sampled_from(["sparse", "dense"]), min_size=5, max_size=5), st.booleans())
def test_batches_of_either_form_add_up_to_one_fit(model, forms, as_text):
    X, y = documents(60)
    X = np.array(texts(X)) if as_text else X
    model = bf.TextClassifier(model, min_df=2) if as_text else model
    with tables(forms[0]):
        first = clone(model).partial_fit(X[:10], y[:10], np.arange(15))
    with tables(forms[1]):
        first.partial_fit(X[10:15], y[10:15])
    with tables(forms[2]):
        second = clone(model).fit(X[15:], y[15:])
    with tables(forms[3]):
        merged = first.merge(second)
    with tables(forms[4]):
        assert_alike(merged, clone(model).fit(X, y), X)


@each_model
def test_priors_and_assigned_tables_take_effect(model):
    X, y = documents()
    sparse, dense = in_both_forms(lambda: clone(model).fit(X, y).with_priors(np.arange(1, 22)))
    assert_alike(sparse, dense, X)
    for name in ("feature_count_", "feature_log_prob_"):
        before = sparse.predict_proba(X)
        value = getattr(dense, name) / 2
        with tables("sparse"):
            setattr(sparse, name, value)
        setattr(dense, name, value)
        assert not np.allclose(sparse.predict_proba(X), before, atol=0)
        assert_alike(sparse, dense, X)
        close(sparse.feature_importances_, dense.feature_importances_)


def test_wrappers_decide_alike_over_both_forms(isa):
    X, y = documents(420)
    X += csr_array(np.eye(WIDTH)[-1 - y])  # a word that tells the class
    loss = np.random.default_rng(0).random((21, 21))
    rule = bf.MinimumRiskClassifier(bf.CalibratedClassifier(bf.MultinomialNB(), cv=2), loss)
    with tables("sparse"):
        sparse = clone(rule).fit(X, y)
    dense = clone(rule).fit(X, y)
    agree(sparse.predict_proba(X), dense.predict_proba(X), 1e-7)
    agree(sparse.predict(X), dense.predict(X))


def test_a_complement_is_exact_where_one_class_has_nearly_all_the_counts():
    X, y = documents()
    weights = np.where(y == 0, 1e18, 1.0)
    assert_alike(*in_both_forms(lambda: bf.ComplementNB().fit(X, y, weights)), X)


@pytest.mark.parametrize("norm", [False, True])
def test_an_unsmoothed_complement_allows_all_counts_to_be_in_one_class(norm):
    X, y = documents()
    only_first = csr_array(X.toarray() * (y == 0)[:, None])
    assert_alike(*in_both_forms(lambda: bf.ComplementNB(alpha=0, norm=norm).fit(only_first, y)), X)


def test_editing_alpha_after_fitting_changes_nothing():
    X, y = documents()
    alpha = ALPHAS.copy()
    sparse, dense = in_both_forms(lambda: bf.MultinomialNB(alpha=alpha).fit(X, y))
    alpha *= 2
    assert_alike(sparse, dense, X)


@each_model
@pytest.mark.parametrize("alpha", [0, 1])
@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN in row 7, column 699"), (np.inf, "infinity in row 7")])
def test_a_bad_value_is_named(model, alpha, value, message):
    X, y = documents()
    bad = X.toarray()
    bad[7, -1] = value
    with tables("sparse"):
        fitted = clone(model).set_params(alpha=alpha).fit(X, y)
        for rows in (bad, csr_array(bad)):
            with pytest.raises(ValueError, match=message):
                fitted.predict(rows)
            with pytest.raises(ValueError, match=message):
                fitted.fit(rows, y, np.arange(len(y)) != 7)


def test_counts_that_a_model_cannot_have_are_refused():
    X, y = documents()
    malformed = X.copy()
    malformed.indices[-1] = WIDTH
    with tables("sparse"):
        with pytest.raises(ValueError, match="Negative values"):
            bf.MultinomialNB().fit(-X, y)
        with pytest.raises(ValueError, match="Column 0 of X has values above 1"):
            bf.BernoulliNB(binarize=None).fit(X, y)
        with pytest.raises(ValueError, match="more than float64 holds"):
            bf.ComplementNB(alpha=1e308).fit(X, y)
        with pytest.raises(ValueError, match="malformed"):
            bf.MultinomialNB().fit(malformed, y)
        with pytest.raises(ValueError, match="malformed"):
            bf.MultinomialNB().fit(X, y).predict(malformed)


def test_sums_do_not_depend_on_the_threads(monkeypatch):
    X, y = documents(1500, 500, 3000)
    weights = np.random.default_rng(0).random(len(y))
    monkeypatch.setattr(count_tables, "_ENTRIES_PER_THREAD", 100)
    one, three = (bf.threads(n)(bf.MultinomialNB().fit)(X, y, weights) for n in (1, 3))
    agree(three.feature_count_, one.feature_count_, 0)


def test_text_that_is_read_in_many_blocks_is_counted_alike(monkeypatch):
    X, y = documents(1500, 600, 5000)
    weights = np.arange(len(y)) % 7 / 2
    monkeypatch.setattr("bayesfast._input.documents._BLOCK_ROWS", 40)
    monkeypatch.setattr("bayesfast._statistics.words._FEWEST_ADDED_ENTRIES", 0)
    model = bf.TextClassifier().fit(texts(X), y, weights)
    with tables("dense"):
        assert_alike(model, clone(model).fit(texts(X), y, weights), texts(X[:50]))
    assert is_sparse(model)


@pytest.mark.parametrize(
    ("name", "as_text"), [("multinomial", False), ("norm", False), ("bernoulli", False), ("complement", True)]
)
def test_nothing_makes_an_array_of_classes_by_features(name, as_text, tmp_path):
    X, y = documents(3000, 2000, 30_000)  # such an array would take 480 MB, or over 100 MB for the text
    X = np.array(texts(X)) if as_text else X
    model = bf.TextClassifier(MODELS[name]) if as_text else clone(MODELS[name])

    def use():
        fitted = model.fit(X[:2000], y[:2000]).merge(clone(model).fit(X[2000:2500], y[2000:2500]))
        fitted = fitted.partial_fit(X[2500:], y[2500:]).with_priors(np.ones(2000))
        bf.save(fitted, tmp_path / "model.bf")
        for twin in (bf.load(tmp_path / "model.bf"), pickle.loads(pickle.dumps(fitted))):
            agree(twin.predict_proba(X[:20]), fitted.predict_proba(X[:20]), 0)
        assert fitted.explain(X[:20]).top(0)
        close(getattr(fitted, "estimator_", fitted).feature_importances_.sum(), 1)
        assert fitted._repr_mimebundle_()

    assert peak_mb(use) < 25
    assert (tmp_path / "model.bf").stat().st_size < 1e6


@pytest.mark.parametrize("stored_parameters", [False, True])
@each_model
def test_a_damaged_sparse_file_is_refused_or_still_scores(model, stored_parameters, tmp_path):
    X, y = documents()
    with tables("sparse"):
        fitted = clone(model).fit(X, y)
    if stored_parameters:
        fitted.classes_ = fitted.classes_ + 1
    bf.save(fitted, path := tmp_path / "model.bf")
    agree(bf.load(path).predict_proba(X), fitted.predict_proba(X), 0)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    refusals = 0
    for name in set(members) - {"model.json"}:
        array = np.load(io.BytesIO(members[name]))
        for damaged in (array[None], np.flip(array), np.zeros_like(array), array * 3.0, array.ravel()[1:]):
            np.save(buffer := io.BytesIO(), damaged)
            with zipfile.ZipFile(path, "w") as archive:
                for each, content in (members | {name: buffer.getvalue()}).items():
                    archive.writestr(each, content)
            try:
                close(bf.load(path).predict_proba(X).sum(axis=1), 1)
            except ValueError:
                refusals += 1
    assert refusals >= 2 * (len(members) - 1)


@pytest.mark.parametrize("scale", [0.01, 1e9])
@pytest.mark.parametrize("alpha", ["half", "each", "some zero"])
def test_classes_of_many_different_weights_score_as_in_a_dense_table(isa, alpha, scale):
    X, y = documents(600, 300)
    weights = scale * np.random.default_rng(0).random(600) * (y != 7)
    sparse, dense = in_both_forms(lambda: bf.BernoulliNB(alpha=SMOOTHINGS[alpha]).fit(X, y, weights))
    assert len(ClassSizes.of(sparse.class_count_).nodes) < 100
    agree(sparse.predict_joint_log_proba(X[:7]), dense.predict_joint_log_proba(X[:7]), rtol=1e-12)
    np.testing.assert_allclose(sparse.feature_importances_, dense.feature_importances_, rtol=1e-6, atol=1e-12)


def test_a_class_of_subnormal_weight_scores_as_in_a_dense_table(isa):
    X, y = documents()
    model = bf.BernoulliNB(alpha=SMOOTHINGS["some zero"], fit_prior=False)
    sparse, dense = in_both_forms(lambda: clone(model).fit(X, y, np.where(y == 0, 1e-310, 1)))
    agree(sparse.predict_joint_log_proba(X), dense.predict_joint_log_proba(X), rtol=1e-12)
