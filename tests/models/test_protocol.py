"""The models as scikit-learn estimators."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import bayesfast as bf
from tests.support import ALL, LDA, QDA, agree, blobs, close, counts

every_model = pytest.mark.parametrize("kind", [getattr(bf, name) for name in ALL])


@parametrize_with_checks(
    [getattr(bf, name)() for name in ALL if "Quadratic" not in name]
    + [
        bf.ScorecardClassifier(),
        QDA(reg_param=0.1),
        LDA("eigen"),
        LDA("eigen", "auto"),
        bf.NearestCentroid("manhattan"),
        bf.NearestCentroid(shrink_threshold=0.1),
    ]
)
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(estimator, check):
    check(estimator)


@every_model
def test_copies_give_the_same_bits_and_go_on_learning(kind):
    X, y = counts()
    model = kind().fit(X, y)
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model), copy.copy(model)):
        agree(twin.predict_proba(X), model.predict_proba(X), 0)
        agree(
            twin.partial_fit(X[:9], y[:9]).predict_proba(X),
            kind().fit(np.r_[X, X[:9]], np.r_[y, y[:9]]).predict_proba(X),
        )
    assert not hasattr(clone(model), "classes_")


def test_models_work_inside_meta_estimators():
    X, y = counts(300)
    voters = VotingClassifier([(name, getattr(bf, name)()) for name in ALL], voting="soft")
    assert voters.fit(X, y).score(X, y) > 0.45
    assert CalibratedClassifierCV(bf.GaussianNB()).fit(X, y).score(X, y) > 0.45
    search = GridSearchCV(
        make_pipeline(MinMaxScaler(), LDA(), QDA()), {"quadraticdiscriminantanalysis__reg_param": [0, 0.5]}, n_jobs=2
    )
    assert search.fit(X, y).best_score_ > 0.45


@every_model
def test_weights_are_routed(kind):
    (X, y), weights = counts(), np.linspace(0.5, 3, 60)
    with sklearn.config_context(enable_metadata_routing=True):
        model = kind().set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        folds = cross_validate(
            model,
            X,
            y,
            params={"sample_weight": weights},
            cv=[(np.arange(40), np.arange(40, 60))],
            return_estimator=True,
        )
    agree(folds["estimator"][0].predict_proba(X), kind().fit(X[:40], y[:40], weights[:40]).predict_proba(X))


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_lda_transforms_into_frames(library):
    X, y = blobs(3, 4)
    frame = LDA().set_output(transform=library).fit_transform(X, y)
    assert list(frame.columns) == ["lineardiscriminantanalysis0", "lineardiscriminantanalysis1"]
    close(frame.to_numpy(), LDA().fit(X, y).transform(X))


@every_model
@pytest.mark.parametrize("rows", [60, 100_000])
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_of_mixed_dtypes_equal_arrays(kind, rows, library):
    X, y = counts(rows)
    frame = library({"a": X[:, 0], "b": X[:, 1].astype(np.int16), "c": X[:, 2].astype(np.float32)})
    model = kind().fit(frame, y)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    agree(model.predict_proba(frame), kind().fit(X, y).predict_proba(X))
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(X)


@pytest.mark.parametrize(
    "column",
    [
        list,
        np.array,
        lambda y: np.array(y, "T"),
        pd.Series,
        lambda y: pd.Series(y, dtype="category"),
        pl.Series,
        lambda y: pl.Series(y, dtype=pl.Categorical),
        pa.array,
    ],
)
def test_string_labels_come_in_any_column(column):
    X, y = counts(3000)
    labels = np.array(["zebra", "ant", "moth"])[y].tolist()
    model = bf.MultinomialNB().fit(X, column(labels))
    assert model.classes_.tolist() == ["ant", "moth", "zebra"]
    close(model.feature_count_, bf.MultinomialNB().fit(X, y).feature_count_[[1, 2, 0]])


def test_many_distinct_labels_are_all_kept():
    labels = np.random.default_rng(0).permutation(5000) * 2**40 - 7
    for y in (labels, labels.astype(str), labels.astype(float), labels.astype(object)):
        model = bf.MultinomialNB().fit(np.arange(5000)[:, None], y)
        close(model.feature_count_[:, 0], np.argsort(y))
