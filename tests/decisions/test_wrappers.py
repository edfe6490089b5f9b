"""The rules and the calibrator as scikit-learn estimators, over any model and any input."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import bayesfast as bf
from tests.support import agree, blobs, close

LOSS = [[0, 3], [1, 0]]
WRAPPERS = {
    "risk": lambda model: bf.MinimumRiskClassifier(model, LOSS),
    "limit": lambda model: bf.NeymanPearsonClassifier(model, 0.2),
    "minimax": bf.MinimaxClassifier,
    "calibrated": bf.CalibratedClassifier,
    "nested": lambda model: bf.MinimumRiskClassifier(bf.CalibratedClassifier(model, method="isotonic"), LOSS),
}
every_wrapper = pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)


@parametrize_with_checks(
    [
        *(bf.CalibratedClassifier(bf.GaussianNB(), method=method, cv=2) for method in ("sigmoid", "isotonic")),
        bf.MinimaxClassifier(bf.GaussianNB(), cv=2),
    ]
)
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(estimator, check):
    check(estimator)


@every_wrapper
def test_a_pipeline_gives_what_the_kernel_gives(wrap):
    X, y = blobs(2, 3, 100)
    agree(wrap(make_pipeline(bf.GaussianNB())).fit(X, y).predict(X), wrap(bf.GaussianNB()).fit(X, y).predict(X))


@every_wrapper
@pytest.mark.parametrize(
    "model", [LogisticRegression(), make_pipeline(StandardScaler(), bf.NearestCentroid())], ids=["foreign", "pipeline"]
)
@pytest.mark.parametrize("holder", [np.ndarray.tolist, pd.DataFrame, pl.DataFrame])
def test_other_classifiers_and_frames_are_taken(wrap, model, holder):
    X, y = blobs(2, 3, 100)
    rule = wrap(model).fit(holder(X), y)
    assert np.array_equal(rule.predict(holder(X)), wrap(model).fit(X, y).predict(X))
    assert (rule.predict(holder(X)) == y).mean() > 0.65


@every_wrapper
def test_sparse_rows_and_strings_are_taken(wrap):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = rng.poisson([[1, 2, 1], [2, 1, 1]], (100, 2, 3)).reshape(200, 3)
    agree(
        wrap(bf.MultinomialNB()).fit(sp.coo_array(X), y).predict(sp.csc_array(X)),
        wrap(bf.MultinomialNB()).fit(X, y).predict(X),
    )
    texts, chain = ["a" * a + "b" * b + "c" for a, b, _ in X], bf.MarkovClassifier()
    expected = wrap(chain).fit(texts, y).predict(texts)
    for held in (
        np.array(texts),
        pd.Series(texts),
        pl.Series(texts),
        pa.array(texts),
        [list(text) for text in texts],
        clone(chain).fit(texts, y).encode(texts),
    ):
        agree(wrap(chain).fit(held, y).predict(held), expected)


@every_wrapper
def test_wrappers_clone_pickle_and_search(wrap):
    X, y = blobs(2, 3, 100)
    rule = wrap(bf.GaussianNB())
    with pytest.raises(NotFittedError):
        rule.predict(X)
    (smoothing,) = (name for name in rule.get_params() if name.endswith("var_smoothing"))
    best = GridSearchCV(rule, {smoothing: [1e-9, 1e-3]}, cv=2).fit(X, y).best_estimator_
    agree(pickle.loads(pickle.dumps(best)).predict_proba(X), best.predict_proba(X), 0)
    assert best.n_features_in_ == 3
    assert not hasattr(rule.estimator, "classes_")


@every_wrapper
def test_a_refused_fit_changes_nothing(wrap):
    X, y = blobs(2, 3, 100)
    rule = wrap(bf.GaussianNB()).fit(X, y)
    before = pickle.dumps(rule)
    with pytest.raises(ValueError, match="NaN"):
        rule.fit(np.where(X > 3, np.nan, X), y)
    assert pickle.dumps(rule) == before


def test_a_rule_follows_what_is_assigned_to_it_and_to_its_own_estimator():
    X, y = blobs(2, 3, 100)
    rule = bf.MinimumRiskClassifier(bf.GaussianNB(), LOSS, calibrate=False).fit(X, y)
    rule.estimator_.class_prior_ = [0.9, 0.1]
    rule.loss_ = [[0, 1], [1, 0]]
    agree(rule.risk(X), bf.GaussianNB(priors=[0.9, 0.1]).fit(X, y).predict_proba(X)[:, ::-1])


def test_weights_reach_the_last_step_of_a_pipeline():
    X, y = blobs(2, 3, 100)
    rule = bf.MinimumRiskClassifier(make_pipeline(StandardScaler(), bf.GaussianNB()), LOSS).fit(X, y, 1 + 2 * y)
    close(rule.class_prior_, [0.25, 0.75])


def test_what_cannot_be_fitted_is_explained():
    X, y = blobs(2, 3, 4)
    with pytest.raises(ValueError, match="Class 0 has 4 sample.*Lower cv"):
        bf.CalibratedClassifier(bf.GaussianNB()).fit(X, y)
    with pytest.raises(TypeError, match="wrap it in CalibratedClassifier"):
        bf.MinimumRiskClassifier(LinearSVC(), LOSS).fit(X, y)
    with pytest.raises(ValueError, match=r"y has the labels \[2\]"):
        bf.MinimaxClassifier(FrozenEstimator(bf.GaussianNB().fit(X, y))).fit(X, y + 1)


def masked_records(columns):
    array = np.ma.array(np.zeros(200, [("a", float), ("b", "U1")]), mask=False)
    array["a"], array["b"] = np.ma.masked_invalid(columns["a"]), columns["b"]
    return array


CONTAINERS = {
    "lists": lambda columns: columns,
    "library_arrays": lambda columns: {"a": pl.Series(columns["a"]), "b": pd.Categorical(columns["b"])},
    "other_arrays": lambda columns: {"a": pd.Series(columns["a"], range(200, 0, -1)), "b": pa.array(columns["b"])},
    "records": lambda columns: pd.DataFrame(columns).to_dict("records"),
    "lazy": pl.LazyFrame,
    "table": pa.table,
    "batch": pa.record_batch,
    "structured": lambda columns: pd.DataFrame(columns).to_records(index=False),
    "masked": masked_records,
}


@every_wrapper
@pytest.mark.parametrize("hold", CONTAINERS.values(), ids=CONTAINERS)
def test_a_wrapper_takes_every_table_that_its_model_takes(wrap, hold):
    X, y = blobs(2, 2, 100)
    columns = {"a": [np.nan, *X[1:, 0].tolist()], "b": np.where(X[:, 1] > 0.5, "u", "v").tolist()}
    frame, held = pd.DataFrame(columns), hold(columns)
    expected, rule = wrap(bf.NaiveBayes()).fit(frame, y), wrap(bf.NaiveBayes()).fit(held, y)
    close(rule.predict_proba(held), expected.predict_proba(frame))
    assert rule.score(held, y) == expected.score(frame, y)
    assert repr(bf.evaluate(rule, held, y)) == repr(bf.evaluate(expected, frame, y))


def rows_sorted_by_category():
    """Ten categories whose rates are 10% and 90% in turn. A contiguous fold holds categories that the others lack."""
    rates = np.tile([0.1, 0.9], 5)
    return np.arange(10).repeat(500)[:, None], np.concatenate([np.arange(500) < 500 * rate for rate in rates]), rates


@pytest.mark.parametrize(
    "wrapper",
    [
        *(bf.CalibratedClassifier(bf.CategoricalNB(), method=name) for name in ("sigmoid", "isotonic", "temperature")),
        *(bf.MinimumRiskClassifier(bf.CategoricalNB(), LOSS, calibrate=choice) for choice in (True, "auto")),
    ],
    ids=["sigmoid", "isotonic", "temperature", "calibrated risk", "auto risk"],
)
def test_sorted_rows_are_calibrated_to_the_true_rates_and_alike_each_time(wrapper):
    X, y, rates = rows_sorted_by_category()
    first, second = (clone(wrapper).fit(X, y).predict_proba(np.arange(10)[:, None]) for _ in range(2))
    close(first[:, 1], rates, 0.03)
    assert np.array_equal(first, second)


def test_sorted_rows_give_the_true_minimax_risks():
    X, y, _ = rows_sorted_by_category()
    close(bf.MinimaxClassifier(bf.CategoricalNB()).fit(X, y).class_risks_, [0.1, 0.1], 0.01)


def test_sorting_adult_by_a_column_does_not_change_the_calibrated_error(data):
    train, test = (pd.read_csv(data / f"adult_{part}.csv.gz") for part in ("train", "test"))
    truth = test.pop("class").str.rstrip(".")
    accuracies = [
        bf.CalibratedClassifier(bf.NaiveBayes(), cv=3).fit(rows.drop(columns="class"), rows["class"]).score(test, truth)
        for rows in (train, train.sort_values("relationship", kind="stable"))
    ]
    close(accuracies, 0.833, 0.003)


def test_a_splitter_counts_the_rows_of_a_dict():
    X, y = blobs(2, 1, 50)
    model = bf.CalibratedClassifier(bf.NaiveBayes(), cv=KFold(3))
    close(clone(model).fit({"a": X[:, 0]}, y).slope_, model.fit(X, y).slope_)


def test_a_key_that_one_record_has_is_known_to_every_fold():
    X, y = blobs(2, 1, 50)
    records = [{"rare": "u"}, *({"a": value} for value in X[1:, 0])]
    assert bf.CalibratedClassifier(bf.NaiveBayes()).fit(records, y).score(records, y) > 0.6


@every_wrapper
@pytest.mark.parametrize("inner", ["risk", "limit", "minimax"])
@pytest.mark.parametrize(
    "hide",
    [
        lambda rule, X, y: rule,
        lambda rule, X, y: FrozenEstimator(rule.fit(X, y)),
        lambda rule, X, y: FrozenEstimator(make_pipeline(StandardScaler(), rule).fit(X, y)),
        lambda rule, X, y: GridSearchCV(make_pipeline(rule), {}),
        lambda rule, X, y: GridSearchCV(make_pipeline(bf.GaussianNB()), {"gaussiannb": [rule]}),
    ],
    ids=["bare", "frozen", "pipeline", "search", "grid"],
)
def test_a_rule_inside_a_wrapper_is_refused(wrap, inner, hide):
    X, y = blobs(2, 2, 40)
    with pytest.raises(ValueError, match="cannot wrap the rule"):
        wrap(hide(WRAPPERS[inner](bf.GaussianNB()), X, y)).fit(X, y)


def test_a_version_1_file_with_a_rule_inside_a_rule_keeps_its_answers():
    rule = bf.load(Path(__file__).with_name("version_1") / "rule_in_rule.bf")
    assert rule.calibrate is False
    close(
        rule.risk([[0.0] * 4, [1.0] * 4]),
        [[1.0186742392054244, 0.6604419202648585], [1.8304471468376362, 0.38985095105412126]],
        1e-12,
    )


@every_wrapper
def test_a_masked_label_is_refused_by_score(wrap):
    X, y = blobs(2, 2, 40)
    with pytest.raises(ValueError, match="missing"):
        wrap(bf.GaussianNB()).fit(X, y).score(X, np.ma.array(y, mask=np.arange(80) == 3))


class Hedged(bf.GaussianNB):
    def predict_proba(self, X):
        return 0.25 + super().predict_proba(X) / 2


@pytest.mark.parametrize("model", [Hedged(), make_pipeline(Hedged())])
def test_a_subclass_that_overrides_only_predict_proba_is_heard(model):
    rows, labels = np.array([[0.0], [1.0], [8.0], [9.0]]), [0, 0, 1, 1]
    rule = bf.MinimumRiskClassifier(model, [[0, 1], [1, 0]]).fit(rows, labels)
    close(rule.predict_proba(rows)[:, 1], [0.25, 0.25, 0.75, 0.75])
